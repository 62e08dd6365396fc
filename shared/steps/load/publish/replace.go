package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// replacer puts rows in the place of a slice of the table: the rows that meet to.where, or else all.
type replacer struct {
	receipt *receipts.Receipt
	indexes *Indexes
}

func (r replacer) publish(ctx context.Context, to *openTable, from incoming) (outcome, error) {
	x, err := beginExchange(ctx, to, from, r.receipt, to.slice())
	if err != nil {
		return outcome{}, err
	}
	var deleted int64
	if !to.created {
		if deleted, err = x.change.ClearSlice(ctx); err != nil {
			return outcome{}, err
		}
	}
	x.logDeleted(deleted)
	if to.whileEmpty != nil {
		if err := to.whileEmpty(); err != nil {
			return outcome{}, err
		}
	}
	if err := claimEmptied(ctx, to); err != nil {
		return outcome{}, err
	}
	if err := x.insert(ctx, r.indexes); err != nil {
		return outcome{}, err
	}
	if err := checkAllInSlice(ctx, to, from); err != nil {
		return outcome{}, err
	}
	if err := x.digestInserted(ctx, digests.Pick{Where: to.where}); err != nil {
		return outcome{}, err
	}
	inserted, err := x.sums(ctx, to.slice())
	if err != nil {
		return outcome{}, err
	}
	return x.finish(ctx, inserted, deleted)
}

// claimEmptied claims the slice that has just been cleared, and the rows that the load is about to put in it.
func claimEmptied(ctx context.Context, to *openTable) error {
	if err := to.claimStamped(ctx, to.where == ""); err != nil {
		return err
	}
	return to.claimSlice(ctx, digests.FromNothing)
}

func checkAllInSlice(ctx context.Context, to *openTable, from incoming) error {
	if to.where == "" {
		return nil
	}
	inside, err := warehouse.Count(ctx, to.tx, to.target.SQL, to.where)
	if err != nil {
		return fmt.Errorf("to.where: %w", err)
	}
	if inside != from.loaded() {
		return fmt.Errorf("%s has %s, of which to.where matches %d. A rerun would double the rest, "+
			"so nothing was loaded",
			from.shape.Source, steps.Count(from.loaded(), "row"), inside)
	}
	return nil
}
