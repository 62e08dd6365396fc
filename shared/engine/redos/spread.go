package redos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// pendingNotices is the partition of the notices that have yet to reach the runs that they concern.
const pendingNotices = "redone"

// A redo spreads to the later cycles that were built on it, and to the runs that need it. It is stored with a notice,
// which spreadRedos acts on. A preview goes through just the same notices, in memory.

// Notice stays until the runs that were built on a redone one have been voided too.
type Notice struct {
	state.Stored
	Run state.RunSummary `json:"run"`
	// Starter, if set, counts as having rerun them.
	Starter *ledger.Actor `json:"starter,omitempty"`
	// Steps are to be done again. It is empty if the group's later runs have been seen to by another notice.
	Steps []string `json:"steps,omitempty"`
	// Through, if set, is the end of the last cycle in which to redo Named too: a step or, if it is empty, the whole run.
	Through time.Time `json:"through,omitzero"`
	Named   string    `json:"named,omitempty"`
}

func (n Notice) id() string { return n.Run.ID.String() + "/" + state.Sortable(n.Run.Pass) }

func (n Notice) key() store.Key { return store.Key{Partition: pendingNotices, Sort: n.id()} }

func (n Notice) voids(run *state.Run) bool {
	pass, built := run.Built[n.Run.ID.String()]
	return built && pass < n.Run.Pass
}

// Outdated tells whether a notice has yet to void the run, or the later ones whose work it is to take back.
func Outdated(ctx context.Context, records *state.Store, run *state.Run) (bool, error) {
	notices, err := state.List[Notice](ctx, records, store.Query{Partition: pendingNotices})
	return slices.ContainsFunc(notices, func(notice Notice) bool {
		return notice.voids(run) || notice.Run.ID.Group == run.ID.Group && len(notice.Steps) > 0
	}), err
}

// NewNotice is for a run in which steps have just been voided.
func NewNotice(v *state.View, starter *ledger.Actor, steps []string) Notice {
	if starter != nil {
		v.Run.AddStarter(*starter)
	}
	v.Run.Redone = state.Now()
	return Notice{Run: v.Run.Summary(), Starter: starter, Steps: steps}
}

// PutRedone is putRun with a notice.
func PutRedone(c *state.Change, run *state.Run, notice Notice, entries ...ledger.Entry) {
	c.PutRun(run, entries...)
	c.Put(notice.key(), store.Any, notice)
	c.Put(store.Key{Partition: state.RedonePartition(run.ID.Group), Sort: run.Place()}, store.Any, run.Summary())
}

// knockOn is a run that a notice has voided, in memory.
type knockOn struct {
	*state.View
	affected Affected
	notice   Notice
	// refused says why the run could not take the newest version. It has then been voided on its own.
	refused error
}

// spreading takes notices one step further.
type spreading struct {
	records *state.Store
	open    func(jobs.RunID) (*state.View, error)
	// voided is given each run that a notice voids. unadmitted is given each that needs the redone run and has yet to
	// begin, and stale, if set, each later one with steps that Weir cannot tell to be right.
	voided     func(knockOn) error
	unadmitted func(*state.View) error
	stale      func(*state.View)
}

func (s *spreading) spread(ctx context.Context, notice Notice) error {
	if err := s.spreadToLater(ctx, notice); err != nil {
		return err
	}
	dependents, err := dependents(ctx, s.records, notice.Run)
	for _, dependent := range dependents {
		v, err := s.open(dependent.ID)
		switch {
		case err != nil:
		case !v.Run.Admitted:
			err = s.unadmitted(v)
		case notice.voids(v.Run):
			err = s.voidDependent(ctx, v, notice)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *spreading) voidDependent(ctx context.Context, v *state.View, notice Notice) error {
	k, err := void(ctx, s.records, v, v.Graph.Names())
	if err != nil {
		return err
	}
	AwaitNeeds(v)
	k.notice = NewNotice(v, notice.Starter, k.affected.Steps)
	return s.voided(k)
}

// void has steps done again: on the newest version if the run can take that, and otherwise on its own.
func void(ctx context.Context, records *state.Store, v *state.View, redo []string) (knockOn, error) {
	k, approved := knockOn{View: v}, ApprovedAudits(v)
	steps, err := Renew(ctx, records, v, Renewal{Redo: redo})
	if refusal.Is(err) {
		k.refused, steps, err = err, v.Graph.WithFollowers(redo...), nil
		MarkVoid(v, steps)
	}
	k.affected = AffectedIn(v, steps, approved)
	return k, err
}

// dependents lists the runs that need a run, directly.
func dependents(ctx context.Context, records *state.Store, of state.RunSummary) (found []state.RunSummary, err error) {
	_, newest, err := records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	for _, group := range slices.Sorted(maps.Keys(newest.Project.Groups)) {
		if !slices.Contains(newest.Project.Groups[group].Needs, of.ID.Group) {
			continue
		}
		runs, err := records.RunsWithin(ctx, group, of.Begins, of.Ends)
		if err != nil {
			return nil, err
		}
		found = append(found, runs...)
	}
	return found, nil
}

func spreadStored(ctx context.Context, records *state.Store, notice Notice, carryOn func(jobs.RunID)) error {
	var voided []jobs.RunID
	s := &spreading{
		records: records,
		open:    func(id jobs.RunID) (*state.View, error) { return records.View(ctx, id) },
		voided: func(k knockOn) error {
			var c state.Change
			PutRedone(&c, k.Run, k.notice, ledger.Entry{
				Actor: ledger.Weir, Event: "redo", Version: k.Run.Version, Detail: fmt.Sprintf("%s, since %s is being redone", voidedSteps(k.View, k.affected.Steps), notice.Run.ID),
			})
			voided = append(voided, k.Run.ID)
			return records.Commit(ctx, &c)
		},
		unadmitted: func(v *state.View) error {
			// This spoils an admission that is on its way, and that read the needed run before its redo.
			var c state.Change
			c.PutRun(v.Run)
			return records.Commit(ctx, &c)
		},
	}
	if err := state.RetryConflicts(func() error { return s.spread(ctx, notice) }); err != nil {
		return err
	}
	if err := records.Remove(ctx, notice.key(), notice.Revision()); err != nil {
		return err
	}
	for _, id := range voided {
		carryOn(id)
	}
	return nil
}

func voidedSteps(v *state.View, steps []string) string {
	if len(steps) == len(v.Graph.Steps) {
		return "every step"
	}
	return lists.Some(steps)
}

// Spread acts on the stored notices, and on those that this brings about. It gives carryOn each run
// that it has voided.
func Spread(ctx context.Context, records *state.Store, carryOn func(jobs.RunID)) error {
	for {
		notices, err := state.List[Notice](ctx, records, store.Query{Partition: pendingNotices})
		if err != nil || len(notices) == 0 {
			return err
		}
		for _, notice := range notices {
			if err := spreadStored(ctx, records, notice, carryOn); err != nil {
				return err
			}
		}
	}
}

// VoidAll has every step of a run done again, once the runs that it needs have been. It returns the steps.
func VoidAll(ctx context.Context, records *state.Store, v *state.View) ([]string, error) {
	k, err := void(ctx, records, v, v.Graph.Names())
	AwaitNeeds(v)
	return k.affected.Steps, err
}
