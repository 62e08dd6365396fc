package state

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// EventKind names what happened.
type EventKind string

// The kinds of event.
const (
	EventRunCreated  EventKind = "run_created"
	EventRunEnded    EventKind = "run_ended"
	EventStepStarted EventKind = "step_started"
	EventStepEnded   EventKind = "step_ended"
	EventGateWaits   EventKind = "gate_waits"
	EventAlert       EventKind = "alert"
	// EventLeftToTick means that a change is stored, but what should follow from it has yet to happen.
	EventLeftToTick EventKind = "left_to_tick"
)

// Event is something that operators may want logged or counted.
type Event struct {
	Kind EventKind
	// ID has no step name for an event of a whole run.
	ID      jobs.StepID
	Attempt int
	Status  Status
	// Alert is set for EventAlert.
	Alert   spec.AlertKind
	Message string
	// Next holds the actions that Message may name.
	Next []advice.Action
	Took time.Duration
	Rows *jobs.RowCounts
}

// Detail is the event's message with its actions.
func (e Event) Detail() advice.Message { return advice.Message{Text: e.Message, Next: e.Next} }

// LeaveToTick reports a fault that came after a commit. The change stands, and the next tick repairs the gap.
func (s *Store) LeaveToTick(ctx context.Context, id jobs.RunID, err error) {
	if err != nil {
		s.Observe(ctx, Event{Kind: EventLeftToTick, ID: id.Step(""), Message: err.Error(), Next: advice.Of(err).Next})
	}
}
