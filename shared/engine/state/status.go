package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
)

// Status is the word that people are shown for a run, a step or an attempt.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Stopped   Status = "stopped"
	Skipped   Status = "skipped"
	// Deleted is only shown, and only of a run. To the engine's rules such a run is stopped.
	Deleted Status = "deleted"
)

// Status is the run's, derived from the standings of its steps.
func (v *View) Status() Status {
	switch {
	case v.Has(StepRunning, StepBackingOff):
		return Running
	case v.Active():
		return Pending
	case v.NextUndo() != "" && v.Standing(v.NextUndo()) == StepFailed:
		return Failed
	case v.NextUndo() != "":
		return Pending
	case v.Run.ClosedBy(ledger.ChoiceSkip):
		return Skipped
	case v.Run.Closed != nil:
		return Stopped
	case v.Has(StepFailed):
		return Failed
	case v.Has(StepAtGate):
		return Waiting
	case v.Has(StepStuck):
		return Pending
	case v.Has(StepStopped):
		return Stopped
	}
	return Succeeded
}

// Active tells whether the run can go further without a person.
func (v *View) Active() bool {
	return v.Has(StepReady, StepQueued, StepRunning, StepLost, StepExpired, StepBackingOff)
}

// Over tells whether the pass has nothing left to wait for.
func (v *View) Over() bool { return !slices.Contains([]Status{Pending, Running, Waiting}, v.Status()) }

// Abandoned tells whether people have given the run up. It then holds up no other.
func (v *View) Abandoned() bool { return v.Run.Closed != nil || v.Status() == Stopped }

// ShowsAttempt tells whether a step's latest attempt is the result that counts for it now.
func (v *View) ShowsAttempt(name string) bool {
	standing := v.Standing(name)
	return standing == StepAtGate || standing == StepFailed || standing == StepDone || v.ToConfirm(name)
}

// StepStatus is the word that people are shown for a step.
func (v *View) StepStatus(name string) Status {
	switch standing := v.Standing(name); {
	case v.ShowsAttempt(name):
		return v.Step(name).Latest.Status
	case standing == StepRunning:
		return Running
	case v.ToSkip(name), standing == StepStopped && v.Run.ClosedBy(ledger.ChoiceSkip):
		return Skipped
	case standing == StepStopped:
		return Stopped
	}
	return Pending
}
