package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// takeBack clears the void work that lies on the table, so that a redo meets the rows that its first run did. unfilled
// names the columns that the load gives no values to.
func takeBack(ctx context.Context, to *openTable, unfilled []string, mode spec.Mode) error {
	lifts, obstacle := toLift(ctx, to, unfilled)
	// The rows then stay until their own redo mends them, unless this is a sync, which deletes them itself.
	if obstacle != nil && mode != spec.Sync {
		to.warn("the rows that later cycles added to %s stay there during this redo, since %v", to.table, obstacle)
	}
	for _, done := range to.job.TakeBack {
		if !done.Step.FillsTable() {
			if err := sql.TakeBack(ctx, to.tx, done, to.job); err != nil {
				return err
			}
		} else if slices.Contains(lifts, receipts.LoadOf(done)) {
			if err := lift(ctx, to, done); err != nil {
				return fmt.Errorf("cannot take back the rows of %s: %w", done.ID, err)
			}
		}
	}
	return nil
}

// toLift gives the loads to take back. If one of them cannot be, it gives none, and says why.
func toLift(ctx context.Context, to *openTable, unfilled []string) (loads []int64, obstacle error) {
	for _, done := range to.job.TakeBack {
		if done.Step.FillsTable() {
			loads = append(loads, receipts.LoadOf(done))
		}
	}
	if len(loads) == 0 || to.created || !to.exists() {
		return nil, nil
	}
	if loads, obstacle = to.history.CheckLift(ctx, to.tx, to.target.SQL, loads); obstacle != nil {
		return nil, obstacle
	}
	// A row that is deleted and loaded again would lose the value of such a column, which may be a generated key. One that
	// came with a later cycle's file comes back with that.
	unfilled = slices.DeleteFunc(unfilled, steps.IsStamp)
	if len(unfilled) > 0 && to.job.Step.LoadedFile() != "" {
		later, err := to.history.FilledBy(ctx, to.tx, to.target, loads)
		if err != nil {
			return nil, err
		}
		unfilled = slices.DeleteFunc(unfilled, func(name string) bool { return slices.Contains(later, name) })
	}
	if len(loads) > 0 && len(unfilled) > 0 {
		return nil, fmt.Errorf("the load does not fill its column %s", unfilled[0])
	}
	return loads, nil
}

func lift(ctx context.Context, to *openTable, done jobs.Job) error {
	if stood, err := receipts.TakeBack(ctx, to.tx, done, to.job.ID); !stood || err != nil {
		return err
	}
	to.logf("Taking back the rows of %s.", done.ID)
	created, err := to.history.Lift(ctx, to.tx, to.target.SQL, receipts.LoadOf(done))
	to.bare = to.bare || created
	return err
}
