package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// RollBack restores the table and commits the receipt in one transaction.
func (t *Target) RollBack(ctx context.Context) (jobs.Result, error) {
	if err := t.holds.drop(ctx); err != nil {
		return jobs.Result{}, err
	}
	if err := t.Staging.Sweep(ctx, ""); err != nil {
		return jobs.Result{}, err
	}
	result := jobs.Result{Undone: true, Target: t.Place()}
	err := t.db.Transact(ctx, t.job.Log, func(tx warehouse.Tx) error {
		h, err := history.Find(ctx, tx, t.dialect, t.job)
		if err != nil {
			return err
		}
		var restored []history.Restored
		if h != nil {
			if restored, err = h.RollBack(ctx, tx); err != nil {
				return err
			}
		}
		if err := t.memory.Forget(ctx, tx); err != nil {
			return err
		}
		result.Summary = summarize(restored)
		return t.receipt.Commit(ctx, tx, result)
	})
	if err != nil {
		return jobs.Result{Target: result.Target}, err
	}
	return result, nil
}

func summarize(restored []history.Restored) string {
	var parts []string
	for _, r := range restored {
		part := fmt.Sprintf("removed %s from %s", steps.Count(r.Removed, "row"), r.Table)
		if r.Summary {
			part = "took them out of " + r.Table
		}
		if r.Dropped {
			part += ", and dropped it"
		} else if r.Returned > 0 {
			part += ", and put back " + steps.Count(r.Returned, "row")
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, "; "), "had no rows to take back")
}

// CheckRollback says why the loads of one run, given last first, cannot be rolled back. It changes nothing. Of a job it
// needs only ID, Project, Step and Macros.
func CheckRollback(ctx context.Context, site steps.Site, lastFirst []jobs.Job) error {
	// Two connections may lead to one database.
	var databases []warehouse.Database
	loads := map[warehouse.Database][]jobs.Job{}
	for _, job := range lastFirst {
		db, err := site.Database(ctx, loadspec.Of(job.Step).To.Connection)
		if err != nil {
			return err
		}
		if !slices.Contains(databases, db) {
			databases = append(databases, db)
		}
		loads[db] = append(loads[db], job)
	}
	for _, db := range databases {
		err := db.Read(ctx, func(reader warehouse.Reader) error {
			return history.Check(ctx, reader, db.Dialect(), loads[db])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Prune drops a load's rollback copies if they have expired. Of job it needs only ID, Project, Step and Macros.
func Prune(ctx context.Context, site steps.Site, job jobs.Job) error {
	db, err := site.Database(ctx, loadspec.Of(job.Step).To.Connection)
	if err != nil {
		return err
	}
	var h *history.History
	err = db.Read(ctx, func(reader warehouse.Reader) (err error) {
		h, err = history.Find(ctx, reader, db.Dialect(), job)
		return err
	})
	if h == nil || err != nil {
		return err
	}
	return h.Prune(ctx, db, "")
}
