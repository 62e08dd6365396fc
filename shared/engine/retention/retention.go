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

// New returns a pruner that deletes logs and rejected rows from the state's blobs, and rollback copies from copies.
func New(records *state.Store, copies Copies) *Pruner {
	return &Pruner{records: records, copies: copies}
}

const (
	// pruneTimeout keeps a database that does not answer from holding up a tick.
	pruneTimeout = 20 * time.Second
	// sweepTime is how long one sweep goes on. It leaves the rest of a backlog to the next ticks.
	sweepTime = 10 * time.Second
)

// Prune deletes the logs, rejected rows and rollback copies that are past the project's retention. It never touches
// the ledger or evidence.
func (p *Pruner) Prune(ctx context.Context, head *state.Head, at time.Time) error {
	newest, err := p.records.Version(ctx, head.Version)
	if err != nil {
		return err
	}
	outputErr := p.pruneOutput(ctx, newest.Project.Retention, at)
	copiesErr := p.pruneCopies(ctx, newest.Project.Retention, at)
	return errors.Join(outputErr, copiesErr)
}

// pruneOutput deletes logs and rejected rows. A project that sets no retention keeps them for ever, and so does a run
// that is sealed when their time comes.
func (p *Pruner) pruneOutput(ctx context.Context, retention spec.Duration, at time.Time) error {
	if retention <= 0 {
		return nil
	}
	return p.sweep(ctx, "output", at.Add(-time.Duration(retention)), func(entry state.ResultEntry) error {
		run, err := p.records.ReadRun(ctx, entry.RunID)
		if err != nil || run.Locked() {
			return err
		}
		return logs.Delete(ctx, p.records.Blobs, entry.StepID, entry.Attempt)
	})
}

// pruneCopies drops rollback copies, which expire even if the project sets no retention.
func (p *Pruner) pruneCopies(ctx context.Context, retention spec.Duration, at time.Time) error {
	life := cmp.Or(time.Duration(retention), state.DefaultCopyLife)
	return p.sweep(ctx, "copies", at.Add(-life), func(entry state.ResultEntry) error {
		if entry.Kind.KeepsExpiringCopies() && entry.Status == state.Succeeded && entry.Worker == "" {
			// A database that is out of reach must not hold up the rest. Its next load drops its expired copies too.
			p.records.LeaveToTick(ctx, entry.RunID, p.pruneCopy(ctx, entry.StepID, retention))
		}
		return ctx.Err()
	})
}

func (p *Pruner) pruneCopy(ctx context.Context, id jobs.StepID, retention spec.Duration) error {
	v, err := p.records.ViewOfStep(ctx, id)
	if err != nil {
		return err
	}
	job, err := assignments.LastJob(ctx, p.records, v, id.Name)
	if err != nil {
		return err
	}
	if job.Step == nil || !job.Step.FillsTable() {
		return nil
	}
	job.Project.Retention = retention
	ctx, cancel := context.WithTimeout(ctx, pruneTimeout)
	defer cancel()
	return p.copies.Prune(ctx, job)
}

// cursor marks how far through the result log one kind of pruning has come.
type cursor struct {
	state.Stored
	After string `json:"after"`
}

// sweep calls prune for each result that ended before a time. It goes on from where the last sweep of that name
// stopped.
func (p *Pruner) sweep(ctx context.Context, name string, before time.Time, prune func(state.ResultEntry) error) error {
	stopAt := state.Now().Add(sweepTime)
	key := store.Key{Partition: "project", Sort: "pruned " + name}
	var position cursor
	if err := p.records.Get(ctx, key, &position); err != nil {
		return err
	}
	start := position.After
	moveOn := func() error {
		unswept := store.Query{Partition: state.ResultsPartition, After: start}
		for entry, err := range state.Scan[state.ResultEntry](ctx, p.records, unswept) {
			if err != nil {
				return err
			}
			if !entry.Ended.Before(before) || state.Now().After(stopAt) {
				break
			}
			if err := prune(entry); err != nil {
				return err
			}
			position.After = entry.Key().Sort
		}
		return nil
	}
	fault := moveOn()
	if position.After == start {
		return fault
	}
	// What is done is noted even after a fault, or if the tick has run out of time.
	var c state.Change
	c.Put(key, store.Any, position)
	return errors.Join(fault, p.records.Commit(context.WithoutCancel(ctx), &c))
}
