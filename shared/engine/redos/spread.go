package redos

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
)

// spreader takes a notice to the later cycles that were built on a redone run, and to the runs that need it. Spread
// uses it to store the outcome, and Foresee to preview it.
type spreader struct {
	records *state.Store
	// view returns a run as the redo has left it so far.
	view func(jobs.RunID) (*state.View, error)
	// onVoided is given each run that a notice voids.
	onVoided func(voidedRun) error
	// onSealed is given each run that a notice would void, if it were not sealed.
	onSealed func(*state.Run, Notice) error
	// onUnadmitted is given each run that needs the redone one, and has yet to begin.
	onUnadmitted func(*state.View) error
	// onStale, if set, is given each later run with steps that Weir cannot tell to be right.
	onStale func(*state.View)
}

func (s *spreader) spread(ctx context.Context, notice Notice) error {
	if err := s.spreadToLater(ctx, notice); err != nil {
		return err
	}
	_, newest, err := s.records.Newest(ctx)
	if err != nil {
		return err
	}
	dependents, err := dependentsOf(ctx, s.records, newest, notice.Run)
	if err != nil {
		return err
	}
	for _, dependent := range dependents {
		if err := s.spreadToDependent(ctx, dependent.ID, notice); err != nil {
			return err
		}
	}
	return nil
}

func (s *spreader) spreadToDependent(ctx context.Context, id jobs.RunID, notice Notice) error {
	v, err := s.view(id)
	if err != nil {
		return err
	}
	if !v.Run.Admitted {
		return s.onUnadmitted(v)
	}
	if !notice.voids(v.Run) {
		return nil
	}
	if v.Run.Locked() {
		return s.onSealed(v.Run, notice)
	}
	voided, err := voidRun(ctx, s.records, v)
	if err != nil {
		return err
	}
	voided.notice = NewNotice(v, notice.Starter, voided.affected.Steps)
	return s.onVoided(voided)
}

// dependentsOf lists the runs that need a run, directly.
func dependentsOf(
	ctx context.Context, records *state.Store, newest *state.Version, needed state.RunSummary,
) ([]state.RunSummary, error) {
	var dependents []state.RunSummary
	for _, group := range slices.Sorted(maps.Keys(newest.Project.Groups)) {
		if !slices.Contains(newest.Project.Groups[group].Needs, needed.ID.Group) {
			continue
		}
		runs, err := records.RunsWithin(ctx, group, needed.Begins, needed.Ends)
		if err != nil {
			return nil, err
		}
		dependents = append(dependents, runs...)
	}
	return dependents, nil
}

// Spread acts on the stored notices, and on those that this brings about. It gives carryOn each run that it has voided.
func Spread(ctx context.Context, records *state.Store, carryOn func(jobs.RunID)) error {
	for {
		notices, err := pendingNotices(ctx, records)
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

// spreadStored stores each run that one notice voids, and then removes the notice.
func spreadStored(ctx context.Context, records *state.Store, notice Notice, carryOn func(jobs.RunID)) error {
	var toCarryOn []jobs.RunID
	s := &spreader{
		records: records,
		view:    func(id jobs.RunID) (*state.View, error) { return records.View(ctx, id) },
		onVoided: func(voided voidedRun) error {
			toCarryOn = append(toCarryOn, voided.Run.ID)
			return commitVoided(ctx, records, voided, notice.Run.ID)
		},
		onSealed: func(run *state.Run, notice Notice) error { return spare(ctx, records, run, notice) },
		onUnadmitted: func(v *state.View) error {
			// An admission may be on its way that read the needed run before its redo. This write makes it conflict.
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
	for _, id := range toCarryOn {
		carryOn(id)
	}
	return nil
}

func commitVoided(ctx context.Context, records *state.Store, voided voidedRun, cause jobs.RunID) error {
	steps := lists.Some(voided.affected.Steps)
	if len(voided.affected.Steps) == len(voided.Graph.Steps) {
		steps = "every step"
	}
	var c state.Change
	PutRedone(&c, voided.Run, voided.notice, ledger.Entry{
		Actor:   ledger.Weir,
		Event:   "redo",
		Version: voided.Run.Version,
		Detail:  fmt.Sprintf("%s, since %s is being redone", steps, cause),
	})
	return records.Commit(ctx, &c)
}
