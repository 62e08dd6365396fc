package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/rounds"
	"github.com/weir-etl/weir/shared/engine/schedules"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
)

// Tick creates the runs that are due by at, repairs what was stored and never acted on, and raises the alerts that
// time alone brings. It may come twice, late or out of order. One group's or run's trouble holds up no other.
func (e *Engine) Tick(ctx context.Context, at time.Time) error {
	head, err := e.records.Head(ctx)
	if err != nil || head.Version == "" {
		return err
	}
	// Runs that this tick creates need no repair, so the list comes first.
	open, openErr := e.records.OpenRuns(ctx)
	waiting, gatesErr := gates.Listed(ctx, e.records)
	filling, backfillsErr := backfills.UnderWay(ctx, e.records)
	positions, err := schedules.Cursors(ctx, e.records)
	if err := errors.Join(openErr, gatesErr, backfillsErr, err); err != nil {
		return err
	}
	latest := func() time.Time { return slices.MaxFunc([]time.Time{at, state.Now()}, time.Time.Compare) }
	scheduled := slices.Collect(maps.Keys(head.Scheduled))
	// Each number is the round's share of the tick's time.
	return e.rounds.Do(ctx,
		rounds.Over("group", 6, scheduled, func(ctx context.Context, group string) error {
			return e.Schedules.Instantiate(ctx, head, group, positions[group], at)
		}),
		rounds.Of("redos", 1, e.Passes.SpreadRedos),
		rounds.Over("gate", 2, waiting, func(ctx context.Context, id jobs.StepID) error {
			return e.Passes.TendGate(ctx, id, latest())
		}),
		rounds.Over("run", 8, open, func(ctx context.Context, id jobs.RunID) error {
			return e.Passes.Repair(ctx, id, latest())
		}),
		// Step Functions answers only so many questions a second, which must not delay deadlines and retries.
		rounds.Over("execution", 4, open, e.Passes.Revive),
		rounds.Over("backfill", min(len(filling), 2), filling, e.Backfills.AdvanceAll),
		rounds.Of("workers", 1, func(ctx context.Context) error {
			return workers.Check(ctx, e.records, e.admission.View, head, latest())
		}),
		rounds.Of("alerts", 3, func(ctx context.Context) error { return e.outbox.Send(ctx, latest()) }),
		rounds.Of("held rows", 1, func(ctx context.Context) error { return e.holds.DiscardAllNeedless(ctx, latest()) }),
		rounds.Of("retention", 2, func(ctx context.Context) error { return e.retention.Prune(ctx, head, latest()) }),
		// This comes last, so that reading whole tables takes only the time that the others have left.
		rounds.Of("seals", 2, func(ctx context.Context) error { return e.Seals.Watch(ctx, latest()) }),
	)
}
