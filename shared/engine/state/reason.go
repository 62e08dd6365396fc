package state

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
)

// ErrLost is the reason of an attempt whose lease ended before it did.
var ErrLost = errors.New("interrupted: the process that ran it stopped")

// Reason says why a step stands as it does. It is empty if there is nothing to explain.
func (v *View) Reason(name string) string {
	step := v.Step(name)
	switch v.Standing(name) {
	case StepAwaitingNeeds:
		if draining := v.draining(name); len(draining) > 0 {
			return "waits for " + lists.Some(draining) + " to stop"
		}
		return "waits for " + lists.Some(v.Unmet(name))
	case StepBlocked:
		return "held back by " + lists.Some(v.Unmet(name))
	case StepStuck, StepQueued:
		return v.WaitOf(name).Reason
	case StepReady:
		if name == v.NextUndo() {
			return "ready to be rolled back"
		}
		return "ready to start"
	case StepLost:
		return ErrLost.Error()
	case StepExpired:
		return "the gate has expired"
	case StepBackingOff:
		if step.Latest.Status == Running {
			break
		}
		return fmt.Sprintf("attempt %d failed (%s); the next starts at %s",
			step.Latest.Number, step.Latest.Reason, step.RetryAt.Format(time.RFC3339))
	case StepStopped:
		if step.Latest.Status != Stopped {
			return ""
		}
	}
	return step.Latest.Reason
}

// Unmet names the needs of a step that are not done.
func (v *View) Unmet(name string) []string {
	return slices.DeleteFunc(slices.Clone(v.needs(name)), func(need string) bool {
		return v.Standing(need) == StepDone
	})
}

// RunReason says why the run has its status. It is empty if there is nothing to explain.
func (v *View) RunReason() string {
	switch status := v.Status(); {
	case status == Pending && v.Has(StepReady, StepLost, StepExpired):
		return "ready to go on with " + lists.Some(v.StepsThatAre(StepReady, StepLost, StepExpired))
	case status == Pending:
		return lists.Some(v.waits())
	case status == Waiting:
		return "waits for a decision at " + lists.Some(v.StepsThatAre(StepAtGate))
	case status == Failed && v.NextUndo() != "":
		return "the rollback of " + v.NextUndo() + " failed: " + v.Reason(v.NextUndo())
	case status == Failed:
		names := v.StepsThatAre(StepFailed)
		return lists.Some(names) + " failed: " + v.Reason(names[0])
	case status != Running && v.Run.Closed != nil:
		return v.Run.Closed.Account()
	case status == Stopped:
		return lists.Some(v.StepsThatAre(StepStopped)) + " was stopped"
	}
	return ""
}

// waits returns what the run's steps wait for elsewhere, each reason once.
func (v *View) waits() (reasons []string) {
	for _, name := range v.StepsThatAre(StepStuck, StepQueued) {
		if reason := v.WaitOf(name).Reason; !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// Wait is what keeps a step from starting although it is ready in its own run.
type Wait struct {
	Reason string
	// Next holds the actions that Reason names.
	Next []advice.Action
	// On names the runs whose next change may end the wait.
	On []jobs.RunID
	// Cause is the run that a person may have to see to.
	Cause jobs.RunID
	// Brief is set if it will end without a person.
	Brief bool
	// ForWorker is set if nothing is in the way, but a worker must run the step.
	ForWorker bool
}

// ActionsFor returns the next actions that a step's latest attempt, or its wait for another run, has named.
func (v *View) ActionsFor(name string) []advice.Action {
	if wait := v.WaitOf(name); wait != nil {
		return slices.Concat(v.Step(name).Latest.Next, wait.Next)
	}
	return v.Step(name).Latest.Next
}

// RunActions returns the next actions that RunReason names.
func (v *View) RunActions() []advice.Action {
	var actions []advice.Action
	for _, step := range v.Graph.Steps {
		actions = append(actions, v.ActionsFor(step.Name)...)
	}
	return advice.Named(v.RunReason(), actions)
}

// Delay has a step that is ready in its own run stand as queued or stuck instead.
func (v *View) Delay(name string, w *Wait) {
	v.delays[name] = w
	v.standings[name] = StepStuck
	if w.Brief {
		v.standings[name] = StepQueued
	}
}

// WaitOf is nil unless the step has been delayed.
func (v *View) WaitOf(name string) *Wait { return v.delays[name] }

// AwaitsWorker tells whether a step would start if a worker of its host took it.
func (v *View) AwaitsWorker(name string) bool {
	return v.delays[name] != nil && v.delays[name].ForWorker
}
