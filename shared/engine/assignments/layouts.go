package assignments

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// lookBack is the most runs, or attempts, that are searched for an earlier layout.
const lookBack = 100

// earlierLayouts finds what a load compares its source with.
func earlierLayouts(ctx context.Context, records *state.Store, w *state.Work) (found jobs.EarlierLayouts, err error) {
	if !w.Definition.CopiesRows() {
		return found, nil
	}
	if w.Definition.LoadedFile() == "" {
		// A table has today's columns whichever cycle reads it, so an old cycle says nothing of the one before.
		later, err := records.HasLaterRuns(ctx, records.NewView(w.Run, w.Version))
		if later || err != nil {
			return found, err
		}
	}
	earlier := store.Query{Partition: state.GroupPartition(w.ID.Group), After: w.Run.Place(), Descending: true}
	searched := 0
	for run, err := range state.Scan[state.RunSummary](ctx, records, earlier) {
		searched++
		if err != nil {
			return found, err
		}
		if searched > lookBack {
			break
		}
		if run.Dropped || run.Undoing {
			continue
		}
		step, err := records.ReadStep(ctx, run.ID.Step(w.ID.Name))
		if err != nil {
			return found, err
		}
		switch attempt := step.Latest; {
		case attempt.Status == state.Succeeded && (attempt.Held == nil || attempt.Held.Discarded.IsZero()):
			found.Before = attempt.SourceLayout
			return found, nil
		case found.Underway == "" && run.Outcome == "" && (attempt.Number == 0 || attempt.Status == state.Running):
			found.Underway = run.ID.Cycle
		}
	}
	found.Redone, err = ownLayout(ctx, records, w)
	return found, err
}

// ownLayout gives the layout that the last of the step's earlier attempts to have one found.
func ownLayout(ctx context.Context, records *state.Store, w *state.Work) (*jobs.SourceLayout, error) {
	latest := w.Record.Latest.Number
	for number := latest - 1; number > max(0, latest-lookBack); number-- {
		if attempt, err := records.EarlierAttempt(ctx, w.ID, number); attempt.SourceLayout != nil || err != nil {
			return attempt.SourceLayout, err
		}
	}
	return nil, nil
}
