package redos

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
)

// Affected is what an operation does to one run.
type Affected struct {
	Run   string   `json:"run"`
	Steps []string `json:"steps"`
	// Approvals names the audits among Steps whose approval is voided.
	Approvals []string `json:"approvals,omitempty"`
	// NoUndo names the commands that are run again without their work being taken back first.
	NoUndo []string `json:"no_undo,omitempty"`
	advice.Remarks
}

// ApprovedAudits names the audits that have an approval, or part of one.
func ApprovedAudits(v *state.View) []string {
	return slices.DeleteFunc(v.Graph.Names(), func(name string) bool {
		attempt := v.Step(name).Latest
		undecided := attempt.Decision == nil && len(attempt.Approvals) == 0
		return v.Void(name) || attempt.Evidence == "" || attempt.Rejected() || undecided
	})
}

// AffectedIn describes steps that have been voided. approved is what ApprovedAudits gave before they were.
func AffectedIn(v *state.View, steps, approved []string) Affected {
	return Affected{
		Run:       v.Run.ID.String(),
		Steps:     steps,
		Approvals: slices.DeleteFunc(approved, func(name string) bool { return !slices.Contains(steps, name) }),
	}
}

// Foresee previews a redo, and refuses it if any run would then be wrong, or is sealed. Otherwise it completes own,
// which describes the run of v, and lists the other runs that will be done again, in order. It stores nothing.
func Foresee(
	ctx context.Context, records *state.Store, v *state.View, notice Notice, own *Affected,
) (others []Affected, err error) {
	if err := v.Run.RefuseIfLocked(); err != nil {
		return nil, err
	}
	f := &forecast{
		records: records,
		views:   map[jobs.RunID]*state.View{v.Run.ID: v},
		queue:   []Notice{notice},
		stale:   map[string]*staleRuns{},
	}
	if err := f.spreadAll(ctx); err != nil {
		return nil, err
	}
	if v.Run.Closed == nil {
		if err := Examine(ctx, records, v, own, true); err != nil {
			return nil, err
		}
	}
	if err := f.examineOthers(ctx, v.Run.ID.Group); err != nil {
		return nil, err
	}
	if err := f.remarkOnLeftOut(ctx, own); err != nil {
		return nil, err
	}
	return f.others, nil
}

// forecast is a redo as it spreads in memory.
type forecast struct {
	records *state.Store
	// views keeps the runs as the redo has changed them.
	views map[jobs.RunID]*state.View
	// queue has the notice that is being spread, and then those that have yet to be.
	queue []Notice

	// others are the runs that will be done again, each once.
	others []Affected
	// closed describes the runs that are voided too, but will not go on by themselves.
	closed []string
	// stale has, by group, the later runs that are left as they are although they may be wrong.
	stale map[string]*staleRuns
}

func (f *forecast) spreadAll(ctx context.Context) error {
	s := &spreader{
		records:      f.records,
		view:         func(id jobs.RunID) (*state.View, error) { return f.viewOnce(ctx, id) },
		onVoided:     f.addVoided,
		onSealed:     func(run *state.Run, notice Notice) error { return refuseToSpread(notice.Run.ID, run) },
		onUnadmitted: func(*state.View) error { return nil },
		onStale:      f.addStale,
	}
	for ; len(f.queue) > 0; f.queue = f.queue[1:] {
		if err := s.spread(ctx, f.queue[0]); err != nil {
			return err
		}
	}
	return nil
}

func (f *forecast) viewOnce(ctx context.Context, id jobs.RunID) (*state.View, error) {
	if v, ok := f.views[id]; ok {
		return v, nil
	}
	v, err := f.records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	f.views[id] = v
	return v, nil
}

// addVoided refuses the whole redo if a run that would go on cannot take the newest version.
func (f *forecast) addVoided(voided voidedRun) error {
	f.queue = append(f.queue, voided.notice)
	if run := voided.Run; run.Closed != nil {
		f.closed = lists.AppendNew(f.closed, fmt.Sprintf("%s (%s)", run.ID, run.Closed.Choice.Past()))
		return nil
	}
	f.addAffected(voided.affected)
	return voided.refused
}

// addAffected merges what several notices do to the same run.
func (f *forecast) addAffected(more Affected) {
	i := slices.IndexFunc(f.others, func(other Affected) bool { return other.Run == more.Run })
	if i < 0 {
		f.others = append(f.others, more)
		return
	}
	known := &f.others[i]
	for _, name := range more.Steps {
		known.Steps = lists.AppendNew(known.Steps, name)
	}
	known.Approvals = append(known.Approvals, more.Approvals...)
}

func (f *forecast) addStale(later *state.View) {
	group := later.Run.ID.Group
	if f.stale[group] == nil {
		f.stale[group] = &staleRuns{corrected: f.queue[0].Run.ID}
	}
	f.stale[group].add(later)
}

func (f *forecast) examineOthers(ctx context.Context, ownGroup string) error {
	examined := map[string]bool{ownGroup: true}
	for i := range f.others {
		id, _ := jobs.ParseID(f.others[i].Run) // it was written from a RunID
		if err := Examine(ctx, f.records, f.views[id.RunID], &f.others[i], !examined[id.Group]); err != nil {
			return err
		}
		examined[id.Group] = true
	}
	return nil
}

// remarkOnLeftOut tells of the runs that the redo concerns, and does not do again.
func (f *forecast) remarkOnLeftOut(ctx context.Context, own *Affected) error {
	if len(f.closed) > 0 {
		own.Notices = append(own.Notices, "These runs are not redone unless they are started again, "+
			"and their rows may be replaced or taken back: "+lists.Some(f.closed)+".")
	}
	for _, group := range slices.Sorted(maps.Keys(f.stale)) {
		sentence, err := f.stale[group].describe(ctx, f.records)
		if err != nil {
			return err
		}
		own.Remark("Afterwards %s", sentence)
	}
	return nil
}
