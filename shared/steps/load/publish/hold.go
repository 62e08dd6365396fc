package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// hold puts rows in a staging table, and leaves the table itself as it is.
func (t *Target) hold(ctx context.Context, rows Rows) (jobs.Result, error) {
	var staged Staged
	err := t.db.Transact(ctx, t.job.Log, func(tx warehouse.Tx) (err error) {
		if staged, err = t.stage(ctx, tx, rows); err != nil {
			return err
		}
		return t.holds.save(ctx, tx, t.receipt, staged)
	})
	return t.heldResult(staged), err
}

func (t *Target) stage(ctx context.Context, tx warehouse.Tx, rows Rows) (staged Staged, err error) {
	found, err := t.describe(ctx, tx)
	if err != nil {
		return staged, err
	}
	table := found.Table
	if found.Missing {
		table = nil
	}
	columns, err := rows.Open(ctx, tx, table)
	if err != nil {
		return staged, err
	}
	var staging warehouse.Table
	if table != nil || len(columns) > 0 {
		staging, err = t.Staging.Create(ctx, tx, t.Staging.NewName(), found.Table, columns, rows.Fit)
		if err != nil {
			return staged, err
		}
	}
	// Files that lack even a header have no staging table.
	if staging.SQL != "" {
		staged = Staged{Table: staging.SQL, Promotable: found.Table == nil && t.Staging.Promotes()}
		if staged.Shape, err = rows.Fit(Judged(found.Table, staging)); err != nil {
			return staged, err
		}
		into := warehouse.Insertion{Table: staging.SQL, Columns: staged.Shape.Sent(t.dialect)}
		if err := rows.Insert(ctx, tx, into); err != nil {
			return staged, err
		}
	}
	staged.Tally = rows.Tally()
	staged.Report, err = rows.Report()
	return staged, err
}

// Judged gives the table to fit staged rows to. That is the real table if it exists, since only it says which columns
// may not be NULL. Otherwise it is the staging table, which shows what the database made of the column types.
func Judged(found *warehouse.Table, staging warehouse.Table) warehouse.Table {
	if found != nil {
		return *found
	}
	return staging
}

func (t *Target) heldResult(staged Staged) jobs.Result {
	result := staged.Report.Result
	if result.Summary == "" {
		result.Summary = fmt.Sprintf("loaded %s for %s", steps.Count(staged.Tally.Loaded, "row"), t.table)
	}
	result.Summary += staged.Report.Remarks
	result.Target = t.Place()
	result.Held = &jobs.Hold{By: t.job.HeldBy}
	return result
}

// Discard drops the rows that the attempt holds, or that it left when it was cut short.
func (t *Target) Discard(ctx context.Context) error {
	if err := t.holds.drop(ctx); err != nil {
		return err
	}
	// A later attempt drops the staging tables itself, and may be filling one.
	var superseded bool
	err := t.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		superseded, err = receipts.Superseded(ctx, reader, t.job)
		return err
	})
	if superseded || err != nil {
		return err
	}
	return t.Staging.Sweep(ctx, "")
}
