package publish

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// exchange is what an append and a replace share: each deletes some rows, and then inserts all of the source's.
type exchange struct {
	to     *openTable
	from   incoming
	change *history.Change
	// loadedBefore lists the tables that the step has loaded for this cycle before, as SQL.
	loadedBefore []string
	// gathered, unless empty, is a scratch table that the rows went to first, to show which partitions they need.
	gathered string
}

func beginExchange(
	ctx context.Context, to *openTable, from incoming, receipt *receipts.Receipt, slice string,
) (x *exchange, err error) {
	x = &exchange{to: to, from: from}
	if to.partitions != nil {
		if x.gathered, err = from.gather(ctx, to.tx); err != nil {
			return nil, err
		}
		if err := to.partitions.add(ctx, x.gathered); err != nil {
			return nil, err
		}
	}
	if x.change, err = to.begin(ctx, slice); err != nil {
		return nil, err
	}
	x.loadedBefore, err = receipt.Targets(ctx, to.tx)
	return x, err
}

func (x *exchange) logDeleted(deleted int64) {
	if deleted > 0 {
		x.to.logf("Replacing %s of %s.", steps.Count(deleted, "row"), x.to.table)
	}
}

func (x *exchange) insert(ctx context.Context, indexes *Indexes) error {
	to, from := x.to, x.from
	into := warehouse.Insertion{Table: to.target.SQL, Columns: from.shape.Sent(to.dialect), Constants: to.stamps}
	return indexes.without(ctx, to.tx, to.target, func() error {
		if x.gathered == "" {
			return from.send(ctx, to.tx, into)
		}
		selected := to.dialect.Names(into.Columns, nil)
		return to.InsertFrom(ctx, to.tx, into, from.shape.Source, selected, x.gathered, from.loaded())
	})
}

// digestInserted adds the new rows to the table's digests. They must be all that pick has.
func (x *exchange) digestInserted(ctx context.Context, pick digests.Pick) error {
	to, tally := x.to, x.from.rows.Tally()
	return to.book.Inserted(ctx, digests.Sent{
		Pick: pick, Stamp: to.stamp(), Columns: x.from.shape.Sent(to.dialect), Stamps: to.stamps,
		Count: tally.Loaded, Passed: tally.Digest,
	})
}

// sums adds up the totals of the table's rows that meet a condition.
func (x *exchange) sums(ctx context.Context, where string) ([]*rows.Sum, error) {
	return x.from.shape.sums(ctx, x.to.tx, x.to.target.SQL, where)
}

// finish compares the sums of the inserted rows with what was read, and records the change.
func (x *exchange) finish(ctx context.Context, inserted []*rows.Sum, deleted int64) (outcome, error) {
	tally := x.from.rows.Tally()
	if err := x.from.shape.compareTotals(tally.Sums, inserted, x.to.table); err != nil {
		return outcome{}, err
	}
	did := outcome{changed: jobs.TableChange{Inserted: tally.Loaded, Deleted: deleted}}
	return did, x.change.Record(ctx, tally.Loaded)
}
