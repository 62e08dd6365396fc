package state

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// RunSummary is a run's entry in its group's lists.
type RunSummary struct {
	ID       jobs.RunID `json:"id"`
	Begins   time.Time  `json:"begins"`
	Ends     time.Time  `json:"ends"`
	Pass     int        `json:"pass"`
	Outcome  Status     `json:"outcome,omitempty"`
	LeftRows bool       `json:"left_rows,omitempty"`
	Early    bool       `json:"early,omitempty"`
	// Dropped is set if the run was deleted, or skipped by the setting overlap: skip.
	Dropped bool `json:"dropped,omitempty"`
	// Undoing is set if the run has been rolled back, or is being.
	Undoing bool      `json:"undoing,omitempty"`
	Redone  time.Time `json:"redone,omitzero"`
	// Locked is set if the run is under a seal, even one that is still being made.
	Locked bool `json:"locked,omitempty"`
}

// Summary is the run's entry in the lists.
func (r *Run) Summary() RunSummary {
	skipped := r.ClosedBy(ledger.ChoiceSkip)
	return RunSummary{
		ID: r.ID, Begins: r.Begins, Ends: r.Ends, Pass: r.Pass, Outcome: r.Outcome, LeftRows: r.LeftRows,
		Dropped: r.ClosedBy(ledger.ChoiceDelete) || skipped && r.Closed.Actor == ledger.Weir,
		Early:   r.Early && !skipped,
		Undoing: len(r.Undoing) > 0,
		Redone:  r.Redone,
		Locked:  r.Locked(),
	}
}

// Place is the same as the run's own.
func (s RunSummary) Place() string { return place(s.ID, s.Ends) }

// Deleted tells whether a person has deleted the run.
func (s RunSummary) Deleted() bool { return s.Dropped && s.Outcome != Skipped }

// MayHaveRows tells whether the warehouse may hold rows of the run.
func (s RunSummary) MayHaveRows() bool { return !s.Dropped || s.LeftRows }

// OpenRuns lists the runs whose pass has not ended.
func (s *Store) OpenRuns(ctx context.Context) ([]jobs.RunID, error) {
	return List[jobs.RunID](ctx, s, store.Query{Partition: OpenPartition})
}

// RunsWithin lists a group's runs whose cycles overlap a period.
func (s *Store) RunsWithin(ctx context.Context, group string, begin, end time.Time) (runs []RunSummary, err error) {
	endingLater := store.Query{Partition: GroupPartition(group), After: AfterAll(begin)}
	for run, err := range Scan[RunSummary](ctx, s, endingLater) {
		if err != nil || !run.Begins.Before(end) {
			return runs, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// HasLaterRuns tells whether the group has a run of any later cycle.
func (s *Store) HasLaterRuns(ctx context.Context, v *View) (bool, error) {
	next := store.Query{Partition: GroupPartition(v.Run.ID.Group), After: v.Run.Place(), Limit: 1}
	later, err := s.items.List(ctx, next)
	return len(later) > 0, err
}
