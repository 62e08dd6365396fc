package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

const holdFormat = 1

// holdsTable has a row for each load whose rows wait for an audit.
var holdsTable = warehouse.OwnTable{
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

// holds keeps one step's entry in that table.
type holds struct{ destination }

func (h *holds) ofLoad() warehouse.Field {
	return warehouse.Field{Name: "etl_load", SQL: strconv.FormatInt(receipts.LoadOf(h.job), 10)}
}

// save notes which staging table holds an attempt's rows. It commits no receipt, since the work is not done until the
// rows are published.
func (h *holds) save(ctx context.Context, tx warehouse.Tx, receipt *receipts.Receipt, staged Staged) error {
	entry, err := json.Marshal(hold{
		Step: h.job.ID.String(), State: h.job.Counter(), Attempt: h.job.Attempt, Staged: staged,
	})
	if err != nil {
		return err
	}
	if err := receipt.Fence(ctx, tx); err != nil {
		return err
	}
	table, err := holdsTable.Ensure(ctx, tx)
	if err != nil {
		return err
	}
	return warehouse.Put(ctx, tx, table.SQL, []warehouse.Field{h.ofLoad()},
		[]warehouse.Field{
			{Name: "format", SQL: strconv.Itoa(holdFormat)}, {Name: "entry", SQL: h.dialect.Text(string(entry))},
		})
}

// read gives the step's entry. It returns nil if no attempt of the step holds any rows.
func (h *holds) read(ctx context.Context, reader warehouse.Reader) (*hold, error) {
	table, err := holdsTable.Find(ctx, reader)
	if table == nil || err != nil {
		return nil, err
	}
	found, err := warehouse.Entries[hold](ctx, reader, holdsTable.Name, holdFormat,
		"select format, entry from "+table.SQL+" where etl_load = "+h.ofLoad().SQL)
	if len(found) == 0 || err != nil {
		return nil, err
	}
	return &found[0], nil
}

func (h *holds) forget(ctx context.Context, tx warehouse.Tx) error {
	return warehouse.ExecAll(ctx, tx, "delete from "+holdsTable.Name+" where etl_load = "+h.ofLoad().SQL)
}

// drop drops the rows that this attempt or an earlier one has held.
func (h *holds) drop(ctx context.Context) error {
	return h.db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		// This waits for an audit that is publishing the rows, or for an attempt that is beginning.
		if err := receipts.Lock(ctx, tx, h.job); err != nil {
			return err
		}
		held, err := h.read(ctx, tx)
		if held == nil || err != nil || held.State == h.job.Counter() && held.Attempt > h.job.Attempt {
			return err
		}
		if held.Table != "" {
			if err := warehouse.Drop(ctx, tx, held.Table); err != nil {
				return fmt.Errorf("cannot drop the held rows of %s: %w", h.table, err)
			}
		}
		return h.forget(ctx, tx)
	})
}
