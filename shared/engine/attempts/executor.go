// Package attempts takes one attempt from its claim to its end, in this process or on a worker.
//
// An attempt holds a lease, and renews it at each heartbeat. A result that comes under a superseded lease is dropped.
package attempts

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Follower sets a run going again after one of its steps has changed.
type Follower interface {
	// Follow wakes whatever waited for a change, and sends its alerts.
	Follow(ctx context.Context, id jobs.RunID, committed *state.Change)
	// Wake looks again at the steps of a run that wait.
	Wake(ctx context.Context, id jobs.RunID) error
}

// Process describes this process, as the owner of leases.
type Process struct {
	// Name is the owner of its leases.
	Name string
	// Heartbeat is how often it renews them.
	Heartbeat time.Duration
}

// Executor makes attempts.
type Executor struct {
	records  *state.Store
	runner   jobs.StepRunner
	holds    *holds.Keeper
	outbox   *outbox.Outbox
	follower Follower
	process  Process
}

// NewExecutor returns an executor, whose work the runner does.
func NewExecutor(
	records *state.Store, runner jobs.StepRunner, held *holds.Keeper, alerts *outbox.Outbox,
	follower Follower, process Process,
) *Executor {
	return &Executor{
		records: records, runner: runner, holds: held, outbox: alerts, follower: follower, process: process,
	}
}
