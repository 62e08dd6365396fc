package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Tick creates the runs that are due by at, repairs what was stored and never acted on, and raises the alerts that
// time alone brings. It may come twice, late or out of order. One group's or run's trouble holds up no other.
func (e *Engine) Tick(ctx context.Context, at time.Time) error {
	head, err := e.head(ctx)
	if err != nil || head.Version == "" {
		return err
	}
	// Runs that this tick creates need no repair, so the list comes first.
	open, openErr := e.OpenRuns(ctx)
	gates, gatesErr := list[jobs.StepID](ctx, e, store.Query{Partition: openGates})
	backfilling, backfillsErr := e.backfilling(ctx)
	cursors, err := e.cursors(ctx)
	if err := errors.Join(openErr, gatesErr, backfillsErr, err); err != nil {
		return err
	}
	latest := func() time.Time { return slices.MaxFunc([]time.Time{at, now()}, time.Time.Compare) }
	return e.makeRounds(ctx,
		roundOver("group", 6, slices.Collect(maps.Keys(head.Scheduled)), func(ctx context.Context, group string) error {
			return e.instantiate(ctx, head, group, cursors[group], at)
		}),
		roundOf("redos", 1, e.spreadRedos),
		roundOver("gate", 2, gates, func(ctx context.Context, id jobs.StepID) error { return e.tendGate(ctx, id, latest()) }),
		roundOver("run", 8, open, func(ctx context.Context, id jobs.RunID) error { return e.repair(ctx, id, latest()) }),
		// Step Functions answers only so many questions a second, which must not delay deadlines and retries.
		roundOver("execution", 4, open, e.revive),
		roundOver("backfill", min(len(backfilling), 2), backfilling, e.advanceBackfills),
		roundOf("workers", 1, func(ctx context.Context) error { return e.checkWorkers(ctx, head, latest()) }),
		roundOf("alerts", 3, func(ctx context.Context) error { return e.sendAlerts(ctx, latest()) }),
		roundOf("held rows", 1, func(ctx context.Context) error { return e.discardAllNeedless(ctx, latest()) }),
		roundOf("retention", 2, func(ctx context.Context) error { return e.prune(ctx, head, latest()) }),
	)
}

func (e *Engine) repair(ctx context.Context, id jobs.RunID, at time.Time) error {
	v, err := e.viewRun(ctx, id)
	if err != nil || v.run.ended() {
		return err
	}
	run := v.run
	if c := (change{}); v.checkDeadline(&c, at) {
		c.putRun(run, Entry{Actor: weir, Event: "alert", Detail: "passed its deadline"})
		if err := e.commit(ctx, &c); err != nil {
			return err
		}
		return e.repair(ctx, id, at)
	}
	if len(run.Guards) > 0 || len(run.Skips) > 0 {
		if _, err := e.doClericalWork(ctx, id); err != nil {
			return err
		}
	}
	return e.wake(ctx, id)
}

// revive makes sure that an open run has an execution.
func (e *Engine) revive(ctx context.Context, id jobs.RunID) error {
	v, err := e.viewRun(ctx, id)
	if err != nil || v.run.ended() {
		return err
	}
	orchestrator, run := e.options.Orchestrator, v.run
	going, err := orchestrator.Running(ctx, run.pass(), run.Machine)
	if err == nil && !going {
		// Either the pass never began, which this puts right, or it was cut short and cannot begin again.
		if err = orchestrator.Start(ctx, run.pass(), run.Machine); err == nil {
			going, err = orchestrator.Running(ctx, run.pass(), run.Machine)
		}
	}
	if err != nil || going {
		return err
	}
	return e.replacePass(ctx, run, "was aborted")
}
