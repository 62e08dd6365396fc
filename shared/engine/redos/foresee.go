package redos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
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
		return v.Void(name) || attempt.Evidence == "" || attempt.Rejected() || attempt.Decision == nil && len(attempt.Approvals) == 0
	})
}

// AffectedIn describes steps that have been voided, given what was approved before that.
func AffectedIn(v *state.View, steps, approved []string) Affected {
	return Affected{
		Run: v.Run.ID.String(), Steps: steps,
		Approvals: slices.DeleteFunc(approved, func(name string) bool { return !slices.Contains(steps, name) }),
	}
}

// Foresee is the one preview of a redo. It refuses if any run would then be wrong. Otherwise it completes own, which
// describes the run of v, and lists the other runs that will be done again, in order. It stores nothing.
func Foresee(ctx context.Context, records *state.Store, v *state.View, notice Notice, own *Affected) (others []Affected, err error) {
	views, queue := map[jobs.RunID]*state.View{v.Run.ID: v}, []Notice{notice}
	stale := map[string]*staleness{}
	var closed []string
	s := &spreading{
		records: records,
		open: func(id jobs.RunID) (_ *state.View, err error) {
			if views[id] == nil {
				views[id], err = records.View(ctx, id)
			}
			return views[id], err
		},
		voided: func(k knockOn) error {
			queue = append(queue, k.notice)
			if k.Run.Closed != nil {
				closed = lists.AppendNew(closed, fmt.Sprintf("%s (%s)", k.Run.ID, k.Run.Closed.Choice.Past()))
				return nil
			}
			others = withAffected(others, k.affected)
			return k.refused
		},
		unadmitted: func(*state.View) error { return nil },
		stale: func(later *state.View) {
			group := later.Run.ID.Group
			if stale[group] == nil {
				stale[group] = &staleness{corrected: queue[0].Run.ID}
			}
			stale[group].add(later)
		},
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if err := s.spread(ctx, queue[0]); err != nil {
			return nil, err
		}
	}
	if v.Run.Closed == nil {
		if err := Examine(ctx, records, v, own, true); err != nil {
			return nil, err
		}
	}
	for i := range others {
		id, _ := jobs.ParseID(others[i].Run) // it was written from a RunID
		first := id.Group != v.Run.ID.Group && !slices.ContainsFunc(others[:i], func(a Affected) bool { return strings.HasPrefix(a.Run, id.Group+"/") })
		if err := Examine(ctx, records, views[id.RunID], &others[i], first); err != nil {
			return nil, err
		}
	}
	if len(closed) > 0 {
		own.Notices = append(own.Notices, "These runs are not redone unless they are started again, and their rows may be replaced or taken back: "+lists.Some(closed)+".")
	}
	for _, group := range slices.Sorted(maps.Keys(stale)) {
		sentence, err := describeStale(ctx, records, *stale[group])
		if err != nil {
			return nil, err
		}
		own.Remark("Afterwards %s", sentence)
	}
	return others, nil
}

// withAffected adds to a list, in which a run stands once.
func withAffected(all []Affected, more Affected) []Affected {
	at := slices.IndexFunc(all, func(a Affected) bool { return a.Run == more.Run })
	if at < 0 {
		return append(all, more)
	}
	for _, name := range more.Steps {
		all[at].Steps = lists.AppendNew(all[at].Steps, name)
	}
	all[at].Approvals = append(all[at].Approvals, more.Approvals...)
	return all
}

// Examine refuses to redo a step on top of its own work, and notes what the others will read. What holds for every
// cycle is noted only for a group's first.
func Examine(ctx context.Context, records *state.Store, v *state.View, a *Affected, first bool) error {
	var live []string
	for _, step := range v.Graph.Steps {
		name := step.Name
		if !v.Void(name) && !slices.Contains(a.Steps, name) || !*step.Enabled || v.ToSkip(name) {
			continue
		}
		if v.Step(name).Undo && RepeatHarms(v, name) {
			return refuseRepeat(ctx, records, v, name)
		}
		if err := refuseReadingAhead(ctx, records, v, name); err != nil {
			return err
		}
		if step.RepeatsBlindly() && v.Wrote(name) {
			a.NoUndo = append(a.NoUndo, name)
		}
		if file := v.Run.Files[name]; file != "" {
			a.Notices = append(a.Notices, fmt.Sprintf("%s reads the corrected file %s, not its own.", v.Run.ID.Step(name), file))
		} else if sources := v.Graph.RedoOf(name).Live; len(sources) > 0 && first {
			live = append(live, fmt.Sprintf("%s (%s)", strings.Join(sources, ", "), name))
		}
	}
	if len(live) == 0 {
		return nil
	}
	old, err := records.HasLaterRuns(ctx, v)
	if old {
		a.Notices = append(a.Notices, fmt.Sprintf("%s is an old cycle, but reads these as they are today: %s.", v.Run.ID, lists.Some(live)))
	}
	return err
}

// RepeatHarms tells whether a step, done again, would build on its earlier work.
func RepeatHarms(v *state.View, name string) bool {
	redo := v.Graph.RedoOf(name)
	cleared := len(redo.With) > 0 && !slices.ContainsFunc(redo.With, func(earlier string) bool {
		return !v.Void(earlier) && !v.Holds(earlier) && !v.Step(earlier).PublishedAt().After(v.Step(name).PublishedAt())
	})
	return redo.Harm != "" && !cleared
}

func refuseRepeat(ctx context.Context, records *state.Store, v *state.View, name string) error {
	redo := v.Graph.RedoOf(name)
	var way advice.Message
	if len(redo.With) == 1 {
		rerun, err := RerunToSuggest(ctx, records, v.Run.ID.Step(redo.With[0]))
		if err != nil {
			return err
		}
		way = advice.Sprintf(". Or redo it from the step that clears its work: %s", rerun)
	}
	return refusal.Conflictf("nothing was changed, since %s %s, and nothing takes back what it did before. Give it an undo, or repeatable: true if doing it twice is harmless%s",
		v.Run.ID.Step(name), redo.Harm, way)
}

// refuseReadingAhead refuses to redo a step that would take in the rows of later cycles, as it did not the first time.
func refuseReadingAhead(ctx context.Context, records *state.Store, v *state.View, name string) error {
	whole := v.Graph.RedoOf(name).Whole
	if len(whole) == 0 || !v.Step(name).Undo {
		return nil
	}
	for run, err := range state.Scan[state.RunSummary](ctx, records, store.Query{Partition: state.GroupPartition(v.Run.ID.Group), After: v.Run.Place()}) {
		if err != nil {
			return err
		}
		later, err := records.View(ctx, run.ID)
		if err != nil {
			return err
		}
		for _, writer := range later.Graph.Names() {
			if table, shared := whole.Shared(later.Graph.AccessOf(writer).Writes.Named()); shared && later.Step(writer).Undo {
				return refusal.Conflictf("nothing was changed, since %s reads %s with no last cycle, and would now find the rows of %s there. "+
					"Give its SQL a condition on the cycle, such as etl_cycle <= '{{cycle}}'", v.Run.ID.Step(name), table.Name, run.ID)
			}
		}
	}
	return nil
}
