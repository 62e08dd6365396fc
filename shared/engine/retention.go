package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const defaultCopyLife = 7 * 24 * time.Hour

// sweep marks how far through the result log one kind of pruning has come.
type sweep struct {
	stored
	After string `json:"after"`
}

// prune deletes the logs, rejected rows and rollback copies that are past the project's retention. It never touches
// the ledger or evidence.
func (e *Engine) prune(ctx context.Context, head *headRecord, at time.Time) error {
	newest, err := e.version(ctx, head.Version)
	if err != nil {
		return err
	}
	retention := time.Duration(newest.Project.Retention)
	if retention > 0 {
		err = e.sweep(ctx, "output", at.Add(-retention), func(entry ResultEntry) error {
			blobs := e.options.Blobs
			return errors.Join(blobs.Delete(ctx, logBlob(entry.StepID, entry.Attempt)), blobs.Delete(ctx, rejectsBlob(entry.StepID, entry.Attempt)))
		})
	}
	return errors.Join(err, e.sweep(ctx, "copies", at.Add(-cmp.Or(retention, defaultCopyLife)), func(entry ResultEntry) error {
		if entry.Kind.KeepsExpiringCopies() && entry.Status == Succeeded && entry.Worker == "" {
			// A database that is out of reach must not hold up the rest. Its next load drops its expired copies too.
			e.leaveToTick(ctx, entry.RunID, e.pruneCopy(ctx, entry.StepID, newest.Project.Retention))
		}
		return ctx.Err()
	}))
}

func (e *Engine) pruneCopy(ctx context.Context, id jobs.StepID, retention spec.Duration) error {
	v, err := e.viewOf(ctx, id)
	if err != nil {
		return err
	}
	job, err := e.lastJob(ctx, v, id.Name)
	if err != nil || job.Step == nil || !job.Step.FillsTable() {
		return err
	}
	job.Project.Retention = retention
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return e.options.Runner.Prune(ctx, job)
}

// sweepTime leaves the rest of a backlog to the next ticks.
const sweepTime = 10 * time.Second

func (e *Engine) sweep(ctx context.Context, name string, before time.Time, prune func(ResultEntry) error) error {
	key, began := store.Key{Partition: "project", Sort: "pruned " + name}, now()
	var position sweep
	if err := e.get(ctx, key, &position); err != nil {
		return err
	}
	start := position.After
	var fault error
	for entry, err := range scan[ResultEntry](ctx, e, store.Query{Partition: resultLog, After: start}) {
		if fault = err; fault != nil || !entry.Ended.Before(before) || now().Sub(began) > sweepTime {
			break
		}
		if fault = prune(entry); fault != nil {
			break
		}
		position.After = entry.key().Sort
	}
	if position.After == start {
		return fault
	}
	// What is done is noted even if the tick has run out of time.
	var c change
	c.put(key, store.Any, position)
	return errors.Join(fault, e.commit(context.WithoutCancel(ctx), &c))
}
