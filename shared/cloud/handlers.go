package cloud

import (
	"context"
	"log/slog"

	"github.com/aws/aws-lambda-go/events"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/statemachines"
)

// Steps returns the handler for the requests of state machines.
func Steps(f *Function) func(context.Context, statemachines.Request) error {
	engine := f.Engine(f.Runner())
	return func(ctx context.Context, request statemachines.Request) error {
		err := f.machines.Serve(ctx, engine, request)
		if err != nil {
			run := request.Pass.Group + "/" + request.Pass.Cycle
			slog.ErrorContext(ctx, "fault", "run", run, "step", request.Step, "error", err)
		}
		return err
	}
}

// Ticks returns the handler for the events of the EventBridge rule. An event's time is the one for which it was
// scheduled, however late it comes.
func Ticks(f *Function) func(context.Context, events.EventBridgeEvent) error {
	engine := f.Engine(f.Runner())
	return func(ctx context.Context, tick events.EventBridgeEvent) error {
		err := engine.Tick(ctx, tick.Time)
		slog.InfoContext(ctx, "tick", append(metric(f.stack, names.Ticks, 1), "scheduled", tick.Time)...)
		return err
	}
}
