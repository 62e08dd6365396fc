// Package sql is the step that runs a script of statements.
package sql

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Run does a sql step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (result jobs.Result, err error) {
	definition := job.Step.Definition.(*SQL)
	result.Target = definition.Connection
	db, err := site.Database(ctx, definition.Connection)
	if err != nil {
		return result, err
	}
	work, err := prepare(job, db.Dialect(), definition.Run, definition.File, "run")
	if err != nil {
		return result, err
	}
	if job.Step.Transactional() {
		return Once(ctx, db, job, result, definition.Undo, func(tx warehouse.Tx, result *jobs.Result) error {
			changed, err := work.run(ctx, tx, job.Log)
			work.record(result, changed)
			return err
		})
	}
	if result.Undone, err = UndoInSession(ctx, db, job, definition.Undo); err != nil || job.Rollback {
		return result, err
	}
	changed, err := inSession(ctx, db, job, work)
	if err == nil {
		work.record(&result, changed)
	}
	return result, err
}

// Work changes a database, and notes what it did in the result.
type Work func(warehouse.Tx, *jobs.Result) error

// Once commits the undo, if the job calls for it, the work and the receipt together. If it fails, it returns result as
// it was given.
func Once(
	ctx context.Context, db warehouse.Database, job jobs.Job, result jobs.Result, undo string, work Work,
) (jobs.Result, error) {
	receipt, err := receipts.Claim(ctx, db, job)
	if err != nil {
		return result, err
	}
	if receipt.Done != nil {
		fmt.Fprintln(job.Log, "An earlier attempt had already committed these statements.")
		receipt.Done.Undone = job.Rollback || job.Undo && undo != ""
		return *receipt.Done, nil
	}
	done := result
	err = db.Transact(ctx, job.Log, func(tx warehouse.Tx) error {
		locks, err := digests.Locks(ctx, tx, job)
		if err != nil {
			return err
		}
		for _, name := range locks {
			if err := tx.Lock(ctx, name); err != nil {
				return err
			}
		}
		return Within(ctx, tx, receipt, job, &done, undo, work)
	})
	if err != nil {
		return result, err
	}
	return done, nil
}

// Within does what Once does, inside a transaction that the caller has begun.
func Within(
	ctx context.Context, tx warehouse.Tx, receipt *receipts.Receipt, job jobs.Job, result *jobs.Result, undoText string,
	work Work,
) error {
	undo, err := prepare(steps.ForUndo(job), tx.Dialect(), undoText, "", "undo")
	if err != nil {
		return err
	}
	if job.Trial && tx.Dialect().DDLCommits {
		if err := refuseLasting(ctx, tx, job); err != nil {
			return err
		}
	}
	for _, done := range job.TakeBack {
		if err := TakeBack(ctx, tx, done, job); err != nil {
			return err
		}
	}
	stands, err := receipt.Stands(ctx, tx)
	if err != nil {
		return err
	}
	undoing, err := steps.MustUndo(job, stands, len(undo) > 0)
	if err != nil {
		return err
	}
	if !undoing {
		undo = nil
	}
	result.Undone = job.Rollback || undoing
	own, err := digests.Script(ctx, tx, job, job, func() error {
		changed, err := undo.run(ctx, tx, job.Log)
		if err != nil {
			return err
		}
		if job.Rollback {
			undo.record(result, changed)
			return nil
		}
		return work(tx, result)
	})
	if err != nil {
		return err
	}
	result.Slices = own
	return receipt.Commit(ctx, tx, *result)
}

// TakeBack runs the undo of an sql or update step within the transaction of another job, unless that has been done.
func TakeBack(ctx context.Context, tx warehouse.Tx, done, by jobs.Job) error {
	_, _, text := done.Step.Script()
	undo, err := prepare(steps.ForUndo(done), tx.Dialect(), text, "", "the undo of "+done.ID.String())
	if err != nil {
		return err
	}
	if stood, err := receipts.TakeBack(ctx, tx, done, by.ID); !stood || err != nil {
		return err
	}
	_, err = digests.Script(ctx, tx, steps.ForUndo(done), by, func() error {
		_, err := undo.run(ctx, tx, cmp.Or(by.Log, io.Discard))
		return err
	})
	return err
}

// UndoInSession runs the undo of a step that has no receipt, if the job calls for it, and tells whether it did.
func UndoInSession(ctx context.Context, db warehouse.Database, job jobs.Job, text string) (bool, error) {
	undo, err := prepare(steps.ForUndo(job), db.Dialect(), text, "", "undo")
	if err != nil {
		return false, err
	}
	if undoing, err := steps.MustUndo(job, job.Undo || job.Rollback, len(undo) > 0); !undoing {
		return false, err
	}
	_, err = inSession(ctx, db, job, undo)
	return err == nil, err
}

func inSession(ctx context.Context, db warehouse.Database, job jobs.Job, s script) (changed int64, err error) {
	err = db.Session(ctx, job.Log, func(writer warehouse.Writer) error {
		changed, err = s.run(ctx, writer, job.Log)
		return err
	})
	if err != nil && len(s) > 1 {
		fmt.Fprintln(job.Log, "These statements run with transaction: false, "+
			"so what they committed before the failure stays.")
	}
	return changed, err
}
