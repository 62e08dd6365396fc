package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	defaultRetention = 7 * 24 * time.Hour
	// maxCopies caps the copies that one step keeps of one table, however often it runs.
	maxCopies = 200
)

func (h *History) expired(e entry) bool {
	return time.Since(e.At) > cmp.Or(time.Duration(h.job.Project.Retention), defaultRetention)
}

// Prune drops the copies of target that are past the project's retention. With no target, it drops the job's own.
func (h *History) Prune(ctx context.Context, db warehouse.Database, target string) error {
	where := h.ofLoad()
	if target != "" {
		where = h.ofTarget(target)
	}
	var stale []entry
	err := db.Read(ctx, func(reader warehouse.Reader) error {
		copies, err := h.entries(ctx, reader, where+" and "+hasCopy)
		kept := map[string]int{}
		for _, e := range slices.Backward(copies) {
			// Another project may keep its copies for longer.
			if w := h.job.Writer(); e.Project != w.Project || e.Env != w.Env {
				continue
			}
			kept[e.Step]++
			if h.expired(e) || kept[e.Step] > maxCopies {
				stale = append(stale, e)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(stale) {
		if err := db.Transact(ctx, nil, func(tx warehouse.Tx) error { return h.expire(ctx, tx, e) }); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) expire(ctx context.Context, tx warehouse.Tx, stale entry) error {
	if err := tx.Lock(ctx, steps.LockName(h.dialect, stale.Target)); err != nil {
		return err
	}
	// A rollback may have changed or removed the entry since it was read.
	current, err := h.entries(ctx, tx,
		h.ofTarget(stale.Target)+" and copy = "+h.dialect.Text(cmp.Or(stale.Copy, stale.keys())))
	if err != nil || len(current) == 0 {
		return err
	}
	if err := BeImpatient(ctx, tx); err != nil {
		return err
	}
	e := current[0]
	if err := dropCopy(ctx, tx, e); err != nil {
		return err
	}
	e.Copy, e.Columns = "", nil
	if e.Merge != nil {
		e.Merge.Keys = ""
	}
	return h.save(ctx, tx, e)
}

func dropCopy(ctx context.Context, tx warehouse.Tx, e entry) error {
	for _, table := range []string{e.Copy, e.keys()} {
		if table == "" {
			continue
		}
		if err := warehouse.Drop(ctx, tx, table); err != nil {
			return fmt.Errorf("cannot drop the rollback copy %s: %w", table, err)
		}
	}
	return nil
}

// findKept returns nil if an entry has no such copy, or someone has dropped it.
func findKept(ctx context.Context, reader warehouse.Reader, table string) (*warehouse.Table, error) {
	if table == "" {
		return nil, nil
	}
	return warehouse.Find(ctx, reader, table)
}

// purge deletes a load's rows from the copies above one of its entries, so that no rollback brings them back.
func (h *History) purge(ctx context.Context, tx warehouse.Tx, below entry, own string) error {
	above, err := h.entries(ctx, tx,
		fmt.Sprintf("%s and %s and layer > %d", h.ofTarget(below.Target), hasCopy, below.Layer))
	if err != nil {
		return err
	}
	for _, e := range above {
		kept, err := findKept(ctx, tx, e.Copy)
		if err == nil && kept != nil && e.Own != "" {
			if err = h.disown(ctx, tx, e, *kept, own); err == nil {
				_, err = tx.Exec(ctx, "delete from "+e.Copy+" where "+own)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot update the rollback copy of %s: %w", e.name(), err)
		}
	}
	return nil
}
