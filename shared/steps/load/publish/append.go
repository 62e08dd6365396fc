package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// appender adds rows. It first deletes those that the same step added for the same cycle, so that a redo doubles none.
type appender struct {
	receipt *receipts.Receipt
	indexes *Indexes
}

func (a appender) publish(ctx context.Context, to *openTable, from incoming) (outcome, error) {
	x, err := beginExchange(ctx, to, from, a.receipt, "")
	if err != nil {
		return outcome{}, err
	}
	deleted, err := clearOwn(ctx, x)
	if err != nil {
		return outcome{}, err
	}
	x.logDeleted(deleted)

	// Without etl_load, the new rows' totals are those of the whole table afterwards, less those from before.
	ours := cmp.Or(to.own(to.stamps), everyRow)
	var before []*rows.Sum
	if !hasLoadStamp(to.target) {
		if before, err = x.sums(ctx, ours); err != nil {
			return outcome{}, err
		}
	}
	if err := a.insert(ctx, x); err != nil {
		return outcome{}, err
	}
	inserted, err := x.sums(ctx, ours)
	if err != nil {
		return outcome{}, err
	}
	for i := range before {
		before[i].Negate()
		inserted[i].AddSum(before[i])
	}
	return x.finish(ctx, inserted, deleted)
}

// insert adds the rows, and takes their digest.
func (a appender) insert(ctx context.Context, x *exchange) error {
	to := x.to
	if to.stamp() == "" {
		return to.book.Anywhere(ctx, func() error { return x.insert(ctx, a.indexes) })
	}
	if err := x.insert(ctx, a.indexes); err != nil {
		return err
	}
	if err := to.claimStamped(ctx, true); err != nil {
		return err
	}
	return x.digestInserted(ctx, digests.Pick{Stamp: to.stamp()})
}

// clearOwn deletes the rows that the load appended before, and counts them.
func clearOwn(ctx context.Context, x *exchange) (int64, error) {
	to := x.to
	switch {
	case to.created:
	case hasLoadStamp(to.target):
		// A first load is spared a scan of the whole table.
		if len(x.loadedBefore) > 0 || to.job.Attempt > 1 {
			return x.change.ClearOwn(ctx)
		}
	case slices.Contains(x.loadedBefore, to.target.SQL):
		if kept, err := warehouse.Any(ctx, to.tx, to.target.SQL, everyRow); err != nil || !kept {
			return 0, err
		}
		return 0, fmt.Errorf("this step has already appended to %s for this cycle, and without a column etl_load "+
			"those rows cannot be told from the rest. Use mode: replace with to.where; "+
			"or delete those rows, and add the column etl_load bigint", to.table)
	}
	return 0, nil
}
