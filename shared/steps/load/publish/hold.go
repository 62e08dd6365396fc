package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

const holdFormat = 1

// holds has a row for each load whose rows wait for an audit.
var holds = warehouse.OwnTable{
	Name: "weir_holds",
	Key:  []warehouse.OwnColumn{warehouse.Integer("etl_load")},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.LongText("entry")},
}

// hold is an entry of that table. It is a stored format.
type hold struct {
	// Step is for whoever looks at the table. State and Attempt say whose rows these are.
	Step    string `json:"step"`
	State   string `json:"state"`
	Attempt int    `json:"attempt"`
	Staged
}

// hold puts rows in a staging table, and leaves the table itself as it is.
func (t *Target) hold(ctx context.Context, rows Rows) (jobs.Result, error) {
	var staged Staged
	err := t.db.Transact(ctx, t.job.Log, func(tx warehouse.Tx) (err error) {
		if staged, err = t.stage(ctx, tx, rows); err != nil {
			return err
		}
		return t.saveHold(ctx, tx, staged)
	})
	return t.heldResult(staged), err
}

func (t *Target) stage(ctx context.Context, tx warehouse.Tx, rows Rows) (staged Staged, err error) {
	found, err := t.Describe(ctx, tx)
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
		if staging, err = t.CreateStaging(ctx, tx, t.NewStagingName(), found.Table, columns, rows.Fit); err != nil {
			return staged, err
		}
	}
	// Files that lack even a header have no staging table.
	if staging.SQL != "" {
		staged = Staged{Table: staging.SQL, Promotable: found.Table == nil && t.Promotes()}
		if staged.Shape, err = rows.Fit(Judged(found.Table, staging)); err != nil {
			return staged, err
		}
		if err := rows.Insert(ctx, tx, warehouse.Insertion{Table: staging.SQL, Columns: staged.Shape.Sent(t.dialect)}); err != nil {
			return staged, err
		}
	}
	staged.Tally = rows.Tally()
	staged.Report, err = rows.Report()
	return staged, err
}

// Judged gives the table to fit staged rows to. The real one knows which columns may not be NULL. Where that is
// missing, the staging table shows what the database makes of its types.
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
	result.Target, result.Held = t.Place(), &jobs.Hold{By: t.job.HeldBy}
	return result
}

func (t *Target) ofLoad() warehouse.Field {
	return warehouse.Field{Name: "etl_load", SQL: strconv.FormatInt(receipts.LoadOf(t.job), 10)}
}

// saveHold commits no receipt, since the work is not done until the rows are published.
func (t *Target) saveHold(ctx context.Context, tx warehouse.Tx, staged Staged) error {
	entry, err := json.Marshal(hold{Step: t.job.ID.String(), State: t.job.Counter(), Attempt: t.job.Attempt, Staged: staged})
	if err != nil {
		return err
	}
	if err := t.receipt.Fence(ctx, tx); err != nil {
		return err
	}
	table, err := holds.Ensure(ctx, tx)
	if err != nil {
		return err
	}
	return warehouse.Put(ctx, tx, table.SQL, []warehouse.Field{t.ofLoad()},
		[]warehouse.Field{{Name: "format", SQL: strconv.Itoa(holdFormat)}, {Name: "entry", SQL: t.dialect.Text(string(entry))}})
}

// readHold returns nil if no attempt of the step holds any rows.
func (t *Target) readHold(ctx context.Context, reader warehouse.Reader) (*hold, error) {
	table, err := warehouse.Find(ctx, reader, holds.Name)
	if table == nil || err != nil {
		return nil, err
	}
	found, err := warehouse.Entries[hold](ctx, reader, holds.Name, holdFormat, "select format, entry from "+table.SQL+" where etl_load = "+t.ofLoad().SQL)
	if len(found) == 0 || err != nil {
		return nil, err
	}
	return &found[0], nil
}

func (t *Target) forgetHold(ctx context.Context, tx warehouse.Tx) error {
	return warehouse.ExecAll(ctx, tx, "delete from "+holds.Name+" where etl_load = "+t.ofLoad().SQL)
}

// dropHold drops the rows that this attempt or an earlier one has held.
func (t *Target) dropHold(ctx context.Context) error {
	return t.db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		// This waits for an audit that is publishing the rows, or for an attempt that is beginning.
		if err := receipts.Lock(ctx, tx, t.job); err != nil {
			return err
		}
		held, err := t.readHold(ctx, tx)
		if held == nil || err != nil || held.State == t.job.Counter() && held.Attempt > t.job.Attempt {
			return err
		}
		if held.Table != "" {
			if err := warehouse.Drop(ctx, tx, held.Table); err != nil {
				return fmt.Errorf("cannot drop the held rows of %s: %w", t.table, err)
			}
		}
		return t.forgetHold(ctx, tx)
	})
}

// Discard drops the rows that the attempt holds, or that it left when it was cut short.
func (t *Target) Discard(ctx context.Context) error {
	if err := t.dropHold(ctx); err != nil {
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
	return t.Sweep(ctx, "")
}
