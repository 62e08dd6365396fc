package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Change is a load that is being published. Its transaction holds the table's LockName.
type Change struct {
	*History
	tx    warehouse.Tx
	table warehouse.Table
	entry entry
	// earlier are this load's entries for the table.
	earlier []entry
	// top is the table's latest entry, if it has one.
	top entry
}

// Begin starts the entry of a load into table. slice is the condition for the rows that the load replaces, and is empty
// for an append. own is the condition for the load's own rows, and is empty if the table has no etl_load.
func (h *History) Begin(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table, created bool, slice, own string,
) (*Change, error) {
	ofTarget := h.ofTarget(table.SQL)
	if created {
		if err := h.forgetTable(ctx, tx, table.SQL); err != nil {
			return nil, err
		}
	}
	c := &Change{History: h, tx: tx, table: table}
	var err error
	if c.top, err = h.top(ctx, tx, table.SQL); err != nil {
		return nil, err
	}
	if c.earlier, err = h.entries(ctx, tx, ofTarget+" and "+h.ofLoad()); err != nil {
		return nil, err
	}
	w := h.job.Writer()
	c.entry = entry{
		Target: table.SQL, Layer: c.top.Layer + 1, Slice: slice, Own: own, Created: created || c.top.Created,
		Load: h.load, Project: w.Project, Env: w.Env, Run: w.Run(h.job.ID.Cycle), Step: w.Step,
		Follows: h.job.Step.Traits().Fills.FollowsColumns,
	}
	return c, nil
}

// Fills notes which columns the load gives values to.
func (c *Change) Fills(names []string) {
	if c.entry.Follows {
		c.entry.Filled = names
	}
}

// top returns a table's latest entry, which is zero if it has none.
func (h *History) top(ctx context.Context, reader warehouse.Reader, target string) (entry, error) {
	top, err := h.entries(ctx, reader,
		fmt.Sprintf("%s and layer = (select max(layer) from %s where %[1]s)", h.ofTarget(target), h.table))
	if len(top) == 0 {
		return entry{}, err
	}
	return top[0], err
}

// forgetTable removes what is left of an earlier table of the same name.
func (h *History) forgetTable(ctx context.Context, tx warehouse.Tx, target string) error {
	copies, err := h.entries(ctx, tx, h.ofTarget(target)+" and "+hasCopy)
	if err != nil {
		return err
	}
	for _, e := range copies {
		if err := dropCopy(ctx, tx, e); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, "delete from "+h.table+" where "+h.ofTarget(target))
	return err
}

// ClearOwn deletes what the load appended before, and returns how many rows the table lost.
func (c *Change) ClearOwn(ctx context.Context) (int64, error) {
	if len(c.earlier) > 0 {
		if err := c.purge(ctx, c.tx, c.earlier[0], c.entry.Own); err != nil {
			return 0, err
		}
	}
	for _, e := range c.earlier {
		if e.appends() && e.Own != "" {
			if err := c.forget(ctx, c.tx, e); err != nil {
				return 0, err
			}
		}
	}
	return c.DeleteRows(ctx, c.tx, c.table, c.entry.Own)
}

// ClearSlice deletes the rows that the load replaces, and returns how many they were. It keeps a copy of all but those
// that the same load put there, since no rollback returns to them.
func (c *Change) ClearSlice(ctx context.Context) (deleted int64, err error) {
	e := &c.entry
	switch {
	case e.Own != "" && len(c.earlier) > 0:
		if deleted, err = c.DeleteRows(ctx, c.tx, c.table, e.Slice+" and "+e.Own); err != nil {
			return 0, err
		}
	case e.Own == "" && c.top.Load == e.Load && c.top.Slice == e.Slice && c.top.Own == "" && c.top.Merge == nil:
		*e = c.top
		return c.DeleteRows(ctx, c.tx, c.table, e.Slice)
	}
	if found, err := warehouse.Any(ctx, c.tx, c.table.SQL, e.Slice); err != nil {
		return 0, fmt.Errorf("cannot read the old rows of %s: %w", c.show(e.Target), err)
	} else if !found {
		return deleted, nil
	}
	// A * would leave out invisible columns.
	if err := c.KeepRows(ctx, "select "+c.dialect.Names(c.table.Columns, nil)+" from "+c.table.SQL+" where "+
		e.Slice); err != nil {
		return 0, err
	}
	replaced, err := c.DeleteRows(ctx, c.tx, c.table, e.Slice)
	if err == nil && replaced != e.Replaced {
		err = fmt.Errorf("%s had %s to replace, and %d were deleted, perhaps because of a trigger or another "+
			"writer, so nothing was loaded",
			c.show(e.Target), steps.Count(e.Replaced, "row"), replaced)
	}
	return deleted + replaced, err
}

// keep puts a query's rows in a new table of the load's, and returns its name as SQL.
func (c *Change) keep(ctx context.Context, kind, query string) (table string, count int64, err error) {
	name := warehouse.Unique(fmt.Sprintf("weir_%s_%016x", kind, c.load))
	if count, err = c.tx.Keep(ctx, name, query); err != nil {
		return "", 0, fmt.Errorf("cannot keep a rollback copy of the old rows of %s: %w", c.show(c.table.SQL), err)
	}
	kept, err := c.tx.Describe(ctx, name)
	return kept.SQL, count, err
}

// Record stores the entry, once the new rows are in the table.
func (c *Change) Record(ctx context.Context, loaded int64) error {
	// A frequent load that finds nothing would otherwise fill the history.
	if c.entry.upserts() && c.entry.Merge.Listed == 0 && c.top.Layer > 0 {
		return nil
	}
	c.entry.Loaded = loaded
	if c.entry.At.IsZero() {
		c.entry.At = time.Now().UTC()
	}
	return c.save(ctx, c.tx, c.entry)
}

// DeleteRows refuses to change other rows through a foreign key.
func (h *History) DeleteRows(ctx context.Context, tx warehouse.Tx, table warehouse.Table, where string) (int64, error) {
	var deleted int64
	some, err := warehouse.Any(ctx, tx, table.SQL, where)
	if some {
		if err := h.checkCascades(ctx, tx, table, "(select * from "+table.SQL+" where "+where+")"); err != nil {
			return 0, err
		}
		err = h.Removing(ctx, tx, table, where, func() (err error) {
			deleted, err = tx.Exec(ctx, "delete from "+table.SQL+" where "+where)
			return err
		})
	}
	if err != nil {
		return 0, fmt.Errorf("cannot delete rows of %s: %w", h.show(table.SQL), err)
	}
	return deleted, nil
}

// Removing does work that removes the rows which meet a condition, and keeps the table's digests in step.
func (h *History) Removing(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table, where string, work func() error,
) error {
	book, err := digests.Open(ctx, tx, h.job, table)
	if err != nil {
		return err
	}
	return book.Remove(ctx, book.Where(where), work)
}

// changing is Removing for any change to those rows. They must meet the condition afterwards too.
func (h *History) changing(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table, where string, work func() error,
) error {
	book, err := digests.Open(ctx, tx, h.job, table)
	if err != nil {
		return err
	}
	return book.Change(ctx, book.Where(where), work)
}

// changingPaired is changing for the rows that have the keys of some others.
func (h *History) changingPaired(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table, pairs warehouse.Pairing, work func() error,
) error {
	book, err := digests.Open(ctx, tx, h.job, table)
	if err != nil {
		return err
	}
	return book.Change(ctx, book.Paired(pairs), work)
}

// columnsOf gives each column's name and type, in an order that does not depend on the table's.
func columnsOf(table warehouse.Table) []string {
	columns := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = nameAndType(column)
	}
	slices.Sort(columns)
	return columns
}

func nameAndType(column warehouse.Column) string {
	return strings.TrimSpace(column.Name + " " + column.Native)
}

// show names a table in a message.
func (h *History) show(table string) string { return h.dialect.Bare(table) }
