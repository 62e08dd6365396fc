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
	// Dropped runs were deleted, or skipped by overlap: skip.
	Dropped bool `json:"dropped,omitempty"`
	// Undoing is set if the run has been rolled back, or is being.
	Undoing bool      `json:"undoing,omitempty"`
	Redone  time.Time `json:"redone,omitzero"`
}

func (r *Run) Summary() RunSummary {
	dropped := r.ClosedBy(ledger.ChoiceDelete) || r.ClosedBy(ledger.ChoiceSkip) && r.Closed.Actor == ledger.Weir
	return RunSummary{ID: r.ID, Begins: r.Begins, Ends: r.Ends, Pass: r.Pass, Outcome: r.Outcome, LeftRows: r.LeftRows, Dropped: dropped, Early: r.Early && !r.ClosedBy(ledger.ChoiceSkip), Undoing: len(r.Undoing) > 0, Redone: r.Redone}
}

func (s RunSummary) Place() string { return place(s.ID, s.Ends) }

func (s RunSummary) Deleted() bool { return s.Dropped && s.Outcome != Skipped }

func (s RunSummary) MayHaveRows() bool { return !s.Dropped || s.LeftRows }

// OpenRuns lists the runs whose pass has not ended.
func (s *Store) OpenRuns(ctx context.Context) ([]jobs.RunID, error) {
	return List[jobs.RunID](ctx, s, store.Query{Partition: OpenPartition})
}

// RunsWithin lists a group's runs whose cycles overlap a period.
func (s *Store) RunsWithin(ctx context.Context, group string, begin, end time.Time) (runs []RunSummary, err error) {
	for run, err := range Scan[RunSummary](ctx, s, store.Query{Partition: GroupPartition(group), After: AfterAll(begin)}) {
		if err != nil || !run.Begins.Before(end) {
			return runs, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (s *Store) HasLaterRuns(ctx context.Context, v *View) (bool, error) {
	later, err := s.items.List(ctx, store.Query{Partition: GroupPartition(v.Run.ID.Group), After: v.Run.Place(), Limit: 1})
	return len(later) > 0, err
}
