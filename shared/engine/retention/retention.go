// Package retention deletes the logs, rejected rows and rollback copies that are past a project's retention.
package retention

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Copies is where loads keep what a rollback needs.
type Copies interface {
	// Prune drops a load's rollback copy, if it has expired.
	Prune(ctx context.Context, load jobs.Job) error
}

// Pruner goes through the result log, and deletes what has expired.
type Pruner struct {
	records *state.Store
	copies  Copies
}

// New returns a pruner.
func New(records *state.Store, copies Copies) *Pruner {
	return &Pruner{records: records, copies: copies}
}

// pruneTimeout keeps a database that does not answer from holding up a tick.
const pruneTimeout = 20 * time.Second

// sweep marks how far through the result log one kind of pruning has come.
type sweep struct {
	state.Stored
	After string `json:"after"`
}

// Prune deletes the logs, rejected rows and rollback copies that are past the project's retention. It never touches
// the ledger or evidence.
func (p *Pruner) Prune(ctx context.Context, head *state.Head, at time.Time) error {
	newest, err := p.records.Version(ctx, head.Version)
	if err != nil {
		return err
	}
	retention := time.Duration(newest.Project.Retention)
	if retention > 0 {
		err = p.sweep(ctx, "output", at.Add(-retention), func(entry state.ResultEntry) error {
			return logs.Delete(ctx, p.records.Blobs, entry.StepID, entry.Attempt)
		})
	}
	return errors.Join(err, p.sweep(ctx, "copies", at.Add(-cmp.Or(retention, state.DefaultCopyLife)), func(entry state.ResultEntry) error {
		if entry.Kind.KeepsExpiringCopies() && entry.Status == state.Succeeded && entry.Worker == "" {
			// A database that is out of reach must not hold up the rest. Its next load drops its expired copies too.
			p.records.LeaveToTick(ctx, entry.RunID, p.pruneCopy(ctx, entry.StepID, newest.Project.Retention))
		}
		return ctx.Err()
	}))
}

func (p *Pruner) pruneCopy(ctx context.Context, id jobs.StepID, retention spec.Duration) error {
	v, err := p.records.ViewOfStep(ctx, id)
	if err != nil {
		return err
	}
	job, err := assignments.LastJob(ctx, p.records, v, id.Name)
	if err != nil || job.Step == nil || !job.Step.FillsTable() {
		return err
	}
	job.Project.Retention = retention
	ctx, cancel := context.WithTimeout(ctx, pruneTimeout)
	defer cancel()
	return p.copies.Prune(ctx, job)
}

// sweepTime leaves the rest of a backlog to the next ticks.
const sweepTime = 10 * time.Second

func (p *Pruner) sweep(ctx context.Context, name string, before time.Time, prune func(state.ResultEntry) error) error {
	key, began := store.Key{Partition: "project", Sort: "pruned " + name}, state.Now()
	var position sweep
	if err := p.records.Get(ctx, key, &position); err != nil {
		return err
	}
	start := position.After
	var fault error
	for entry, err := range state.Scan[state.ResultEntry](ctx, p.records, store.Query{Partition: state.ResultsPartition, After: start}) {
		if fault = err; fault != nil || !entry.Ended.Before(before) || state.Now().Sub(began) > sweepTime {
			break
		}
		if fault = prune(entry); fault != nil {
			break
		}
		position.After = entry.Key().Sort
	}
	if position.After == start {
		return fault
	}
	// What is done is noted even if the tick has run out of time.
	var c state.Change
	c.Put(key, store.Any, position)
	return errors.Join(fault, p.records.Commit(context.WithoutCancel(ctx), &c))
}
