package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Restored is what a rollback did to one table.
type Restored struct {
	Table string
	// Removed and Returned count rows.
	Removed, Returned int64
	Dropped           bool
	// Summary is set for a summary table, which is computed again and has no counts.
	Summary bool
}

// targets lists the tables that the job's load stands in. They are several if to.table was changed between attempts.
func (h *History) targets(ctx context.Context, reader warehouse.Reader) ([]string, error) {
	entries, err := h.entries(ctx, reader, h.ofLoad())
	var targets, parts []string
	for _, e := range entries {
		if !e.Void && e.Rollup == nil {
			targets = append(targets, e.Target)
		} else if !e.Void {
			parts = append(parts, e.Target)
		}
	}
	slices.Sort(targets)
	slices.Sort(parts)
	// A load locks a summary's parts last, so a rollback does too.
	return slices.Compact(append(targets, parts...)), err
}

// Check says why the loads of jobs, all in one database, cannot be rolled back in that order.
func Check(ctx context.Context, reader warehouse.Reader, dialect warehouse.Dialect, jobs []jobs.Job) error {
	tables := map[string]*layers{}
	for _, job := range jobs {
		h, err := Find(ctx, reader, dialect, job)
		if h == nil || err != nil {
			return err
		}
		targets, err := h.targets(ctx, reader)
		if err != nil {
			return err
		}
		for _, target := range targets {
			if tables[target] == nil {
				if tables[target], err = h.layersOf(ctx, reader, target); err != nil {
					return err
				}
			}
			if err := tables[target].takeBack(ctx, h.load); err != nil {
				return h.refusal(err)
			}
		}
	}
	return nil
}

func (h *History) refusal(cause error) error {
	return fmt.Errorf("%s/%s cannot be rolled back: %w", h.job.ID.RunID, h.job.ID.Name, cause)
}

// RollBack restores each table that the job's load has changed.
func (h *History) RollBack(ctx context.Context, tx warehouse.Tx) ([]Restored, error) {
	targets, err := h.targets(ctx, tx)
	if err != nil {
		return nil, err
	}
	all := make([]Restored, len(targets))
	for i, target := range targets {
		if all[i], err = h.restore(ctx, tx, target); err != nil {
			return nil, h.refusal(err)
		}
	}
	return all, nil
}

func (h *History) restore(ctx context.Context, tx warehouse.Tx, target string) (Restored, error) {
	done := Restored{Table: h.show(target)}
	if err := tx.Lock(ctx, steps.LockName(h.dialect, target)); err != nil {
		return done, err
	}
	l, err := h.layersOf(ctx, tx, target)
	if err != nil {
		return done, err
	}
	if err := l.takeBack(ctx, h.load); err != nil {
		return done, err
	}
	if err := l.liftAll(ctx, tx, &done); err != nil {
		return done, err
	}
	if l.table != nil && len(l.lifted) > 0 && l.lifted[0].Rollup != nil {
		err = h.restoreSummary(ctx, tx, l, &done)
	} else if l.table != nil && len(l.stack) == 0 && len(l.lifted) > 0 && l.lifted[0].Created {
		done.Dropped, err = h.dropIfUnused(ctx, tx, target)
	}
	return done, err
}

func (l *layers) liftAll(ctx context.Context, tx warehouse.Tx, done *Restored) error {
	for _, e := range l.voided {
		if err := l.save(ctx, tx, e); err != nil {
			return err
		}
	}
	for i := 0; ; i++ {
		for _, part := range l.partly {
			if part.after != i {
				continue
			}
			if err := l.liftPart(ctx, tx, *l.table, part, done); err != nil {
				return err
			}
		}
		if i == len(l.lifted) {
			return nil
		}
		if l.table != nil {
			if err := l.lift(ctx, tx, *l.table, l.lifted[i], done); err != nil {
				return err
			}
		}
		if err := l.forget(ctx, tx, l.lifted[i]); err != nil {
			return err
		}
	}
}

// lift deletes an entry's rows, and puts back those that it replaced.
func (h *History) lift(ctx context.Context, tx warehouse.Tx, table warehouse.Table, e entry, done *Restored) error {
	// Where it can, it goes by etl_load: a condition that reads another table or the clock may mean other rows by now.
	where := e.Own
	switch {
	case e.Versions != nil:
		return h.unversion(ctx, tx, table, e, done)
	case e.Merge != nil:
		return h.unmerge(ctx, tx, table, e, nil, done)
	case e.appends() && e.Own == "":
		return nil
	case e.appends():
		if err := h.purge(ctx, tx, e, e.Own); err != nil {
			return err
		}
	case e.Slice == EveryRow || e.Own == "":
		where = e.Slice
	case e.Void:
		where += " and " + e.Slice
	}
	removed, err := h.DeleteRows(ctx, tx, table, where)
	if err != nil {
		return err
	}
	if e.Own == "" && e.Slice != EveryRow && removed != e.Loaded {
		return fmt.Errorf("it put %s in %s, and to.where now matches %d; without a column etl_load, "+
			"its own cannot be told from the rest",
			steps.Count(e.Loaded, "row"), done.Table, removed)
	}
	done.Removed += removed
	if e.Copy == "" {
		return nil
	}
	columns, err := restorable(ctx, tx, table, e)
	if err != nil {
		return err
	}
	names := h.dialect.Names(columns, nil)
	var returned int64
	err = h.changing(ctx, tx, table, e.Slice, func() (err error) {
		returned, err = tx.Exec(ctx, h.dialect.InsertFrom(table.SQL, names, "select "+names+" from "+e.Copy))
		if err != nil {
			return fmt.Errorf("the table %s refused one of its old rows: %w", done.Table, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	done.Returned += returned
	return checkReturned(ctx, tx, e.Copy, returned, done.Table)
}

// restorable lists the columns that an entry's copy can give back. The table may have gained others since.
func restorable(ctx context.Context, tx warehouse.Tx, table warehouse.Table, e entry) ([]warehouse.Column, error) {
	kept, err := tx.Describe(ctx, e.Copy)
	return slices.DeleteFunc(slices.Clone(table.Columns), func(c warehouse.Column) bool {
		_, found := kept.Column(c.Name)
		return c.Generated || !found
	}), err
}

func checkReturned(ctx context.Context, tx warehouse.Tx, from string, returned int64, table string) error {
	kept, err := warehouse.Count(ctx, tx, from, EveryRow)
	if err == nil && kept != returned {
		err = fmt.Errorf("the table %s took back %d of %s, perhaps because of a trigger or a rule",
			table, returned, steps.Count(kept, "row"))
	}
	return err
}

// dropIfUnused drops a table that a load created, unless someone else has put rows in it or built on it.
func (h *History) dropIfUnused(ctx context.Context, tx warehouse.Tx, target string) (bool, error) {
	if used, err := warehouse.Any(ctx, tx, target, EveryRow); used || err != nil {
		return false, err
	}
	if free, err := h.standsAlone(ctx, tx, target); !free || err != nil {
		return false, err
	}
	err := warehouse.Drop(ctx, tx, target)
	return err == nil, err
}

func (h *History) standsAlone(ctx context.Context, reader warehouse.Reader, target string) (bool, error) {
	dependents, err := warehouse.All(ctx, reader, h.dialect.Dependents(target))
	if len(dependents) > 0 {
		h.logf("The table %s stays, with no rows, since %s has been built on it.", h.show(target), *dependents[0][0])
	}
	return len(dependents) == 0, err
}
