package history

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Versions is what it takes to lift a load of mode scd2. That needs no copy, since the load's cycle is in each row that it
// began or ended. It is a stored format.
type Versions struct {
	// From and To are the columns valid_from and valid_to. Begins and Ends are the start of the cycle, as a constant of
	// each. All are SQL.
	From   string `json:"from"`
	To     string `json:"to"`
	Begins string `json:"begins"`
	Ends   string `json:"ends"`
}

// Touched is the condition for the versions that begin or end with the cycle.
func (v Versions) Touched() string {
	return fmt.Sprintf("(%s = %s or %s = %s)", v.From, v.Begins, v.To, v.Ends)
}

// Versions makes the change one of mode scd2, and takes back what the same cycle did before. It refuses a table that has
// the versions of later cycles.
func (c *Change) Versions(ctx context.Context, v Versions) error {
	c.entry.Versions = &v
	later := fmt.Sprintf("%s and (%s > %s or %s > %s)", c.entry.Slice, v.From, v.Begins, v.To, v.Ends)
	if found, err := warehouse.Any(ctx, c.tx, c.table.SQL, later); err != nil {
		return err
	} else if found {
		return fmt.Errorf("%s has versions from later cycles, and its history can only be written in order, so nothing "+
			"was loaded. Roll those cycles back, the last first, and run them again after this one", c.show(c.table.SQL))
	}
	for _, e := range c.earlier {
		if err := c.forget(ctx, c.tx, e); err != nil {
			return err
		}
	}
	return c.unversion(ctx, c.tx, c.table, c.entry, &Restored{})
}

// unversion deletes the versions that an entry's cycle began, and makes those that it ended current again.
func (h *History) unversion(ctx context.Context, tx warehouse.Tx, table warehouse.Table, e entry, done *Restored) error {
	v := e.Versions
	removed, err := h.DeleteRows(ctx, tx, table, fmt.Sprintf("%s and %s = %s", e.Slice, v.From, v.Begins))
	if err != nil {
		return err
	}
	done.Removed += removed
	ended := fmt.Sprintf("%s and %s = %s", e.Slice, v.To, v.Ends)
	if found, err := warehouse.Any(ctx, tx, table.SQL, ended); !found || err != nil {
		return err
	}
	book, err := digests.Open(ctx, tx, h.job, table)
	if err != nil {
		return err
	}
	return book.Change(ctx, book.Where(e.Slice+" and ("+v.To+" is null or "+v.To+" = "+v.Ends+")"), func() error {
		returned, err := tx.Exec(ctx, fmt.Sprintf("update %s set %s = null where %s", table.SQL, v.To, ended))
		done.Returned += returned
		return err
	})
}
