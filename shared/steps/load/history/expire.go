package history

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Loaded is a table that the job's group has loaded, with one of the cycles that did.
type Loaded struct{ SQL, Cycle string }

// Tables lists the tables whose oldest entry is of the job's project, environment and group.
func (h *History) Tables(ctx context.Context, reader warehouse.Reader) (tables []Loaded, err error) {
	lowest, err := h.entries(ctx, reader,
		fmt.Sprintf("layer = (select min(layer) from %s other where other.target = %[1]s.target)", h.table))
	for _, e := range lowest {
		group, cycle, _ := strings.Cut(e.Run, "/")
		if w := h.job.Writer(); e.Project == w.Project && e.Env == w.Env && group == w.Group {
			tables = append(tables, Loaded{SQL: e.Target, Cycle: cycle})
		}
	}
	return tables, err
}

// Created tells whether a load created the table, which is SQL.
func (h *History) Created(ctx context.Context, reader warehouse.Reader, target string) (bool, error) {
	top, err := h.top(ctx, reader, target)
	return top.Created, err
}

// Brought is the condition for the rows of a table that loads have put there.
func (h *History) Brought(target string) string {
	return fmt.Sprintf("etl_load in (select etl_load from %s where %s)", h.table, h.ofTarget(target))
}

// DropExpired drops a table with its entries and copies, if all its rows meet expired, which may be empty, and nothing
// has been built on it.
func (h *History) DropExpired(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table, expired string,
) (bool, error) {
	live, err := warehouse.Any(ctx, tx, table.SQL, warehouse.Unless(cmp.Or(expired, "1 = 0")))
	if live || err != nil {
		return false, err
	}
	if free, err := h.standsAlone(ctx, tx, table.SQL); !free || err != nil {
		return false, err
	}
	if err := BeImpatient(ctx, tx); err != nil {
		return false, err
	}
	if h.dialect.DDLCommits {
		if _, err := h.DeleteRows(ctx, tx, table, EveryRow); err != nil {
			return false, err
		}
	}
	err = h.Removing(ctx, tx, table, EveryRow, func() error { return warehouse.Drop(ctx, tx, table.SQL) })
	if err != nil {
		return false, fmt.Errorf("cannot drop %s: %w", h.show(table.SQL), err)
	}
	return true, h.forgetTable(ctx, tx, table.SQL)
}

// BeImpatient makes a transaction fail rather than wait long to drop a table. A backup holds every table for as long as
// it runs.
func BeImpatient(ctx context.Context, tx warehouse.Tx) error {
	if statement := tx.Dialect().ShortLockWait; statement != "" {
		return warehouse.ExecAll(ctx, tx, statement)
	}
	return nil
}
