package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/engine/lifecycle"
)

// Standing is what a step is due to do next. It follows from the step's own state, from its needs, from what people
// have asked of its run, and from the clock, so it can change when the step's record does not.
type Standing int

const (
	// dueAnAttempt steps stand as their needs do. Standing never returns it.
	dueAnAttempt Standing = iota
	// StepAwaitingNeeds steps have a need that may yet be met.
	StepAwaitingNeeds
	// StepBlocked steps have a need that failed or was stopped.
	StepBlocked
	// StepStuck steps are ready but for another run, or a worker, that will not move without a person.
	StepStuck
	// StepQueued steps are ready but for something that is moving.
	StepQueued
	// StepReady steps can be claimed: to begin an attempt, to go on with a paused one, or to confirm an audit.
	StepReady
	// StepRunning steps have a lease that holds.
	StepRunning
	// StepLost steps have a lease whose process has died, which has yet to be recorded.
	StepLost
	// StepExpired steps have a gate whose time is up, which has yet to be recorded.
	StepExpired
	// StepBackingOff steps wait for the time of their next retry, or of their next look for a file.
	StepBackingOff
	// StepAtGate steps wait for a decision.
	StepAtGate
	// StepFailed steps go no further without a person.
	StepFailed
	// StepStopped steps were stopped, by themselves or with their run.
	StepStopped
	// StepDone lets followers start: the step succeeded, was skipped, or failed and is optional.
	StepDone
)

// Standing needs the records of the step and of those that it depends on, as FillAround reads them.
func (v *View) Standing(name string) Standing {
	standing, known := v.standings[name]
	if !known {
		standing = v.deriveStanding(name)
		v.standings[name] = standing
	}
	return standing
}

func (v *View) deriveStanding(name string) Standing {
	// Even a void attempt must stop before the next one starts.
	if v.isAtWork(name) {
		return StepRunning
	}
	if name == v.NextUndo() {
		return v.undoStanding(name)
	}
	switch own := v.OwnStanding(name); {
	case own == StepDone || own == StepFailed:
		return own
	case v.Stopped(name):
		return StepStopped
	// An audit that is to be confirmed waits for the gates before it to be.
	case own == dueAnAttempt || own == StepReady && v.ToConfirm(name):
		return v.standingByNeeds(name)
	default:
		return own
	}
}

// OwnStanding is the standing that follows from a step's state alone, taking any lease to be lost. It is zero if the
// step is due a new attempt, and so depends on its needs.
func (v *View) OwnStanding(name string) Standing {
	if v.Void(name) {
		return dueAnAttempt
	}
	step := v.Step(name)
	switch step.State() {
	case lifecycle.NotStarted, lifecycle.Stopped:
		return dueAnAttempt
	case lifecycle.Held, lifecycle.Discarded, lifecycle.Skipped:
		return StepDone
	case lifecycle.Succeeded, lifecycle.Unconfirmed:
		if v.ToConfirm(name) {
			return StepReady
		}
		return StepDone
	case lifecycle.Confirming:
		return StepLost
	case lifecycle.Running:
		if v.RetriedByHand(name) {
			return dueAnAttempt
		}
		return StepLost
	case lifecycle.Paused:
		if step.RetryAt.After(v.At) {
			return StepBackingOff
		}
		return StepReady
	case lifecycle.Waiting:
		if expires := step.Latest.Expires; !expires.IsZero() && v.At.After(expires) {
			return StepExpired
		}
		return StepAtGate
	case lifecycle.Failed, lifecycle.Rejected, lifecycle.SentBack, lifecycle.Expired, lifecycle.Lapsed:
	}
	return v.standingAfterFailure(name)
}

func (v *View) standingAfterFailure(name string) Standing {
	switch retryAt := v.Step(name).RetryAt; {
	case v.RetriedByHand(name):
		return dueAnAttempt
	case retryAt.After(v.At):
		return StepBackingOff
	case !retryAt.IsZero():
		return dueAnAttempt
	case v.Graph.Step(name).Optional:
		return StepDone
	}
	return StepFailed
}

func (v *View) standingByNeeds(name string) Standing {
	standing := StepReady
	for _, need := range v.needs(name) {
		switch v.Standing(need) {
		case StepFailed, StepBlocked, StepStopped:
			return StepBlocked
		case StepDone:
		default:
			standing = StepAwaitingNeeds
		}
	}
	if standing == StepReady && len(v.draining(name)) > 0 {
		return StepAwaitingNeeds
	}
	return standing
}

// undoStanding is the standing of the step that a rollback has come to.
func (v *View) undoStanding(name string) Standing {
	switch step := v.Step(name); {
	case !step.Latest.Rollback || step.Latest.Pass < v.Run.Redo[name]:
		return StepReady
	case step.Lease != nil:
		return StepLost
	case step.RetryAt.After(v.At):
		return StepBackingOff
	case step.RetryAt.IsZero():
		return StepFailed
	}
	return StepReady
}

// opensRedo tells whether a step is among the first that a redo does again, and has followers.
func (v *View) opensRedo(name string) bool {
	redo := v.Run.Redo
	return redo[name] > 0 && len(v.Graph.FollowersOf(name)) > 0 &&
		!slices.ContainsFunc(v.Graph.Step(name).Needs, func(need string) bool { return redo[need] >= redo[name] })
}

// draining names the void attempts after a step that are still running. They would read what it is about to write.
func (v *View) draining(name string) (running []string) {
	if !v.opensRedo(name) {
		return nil
	}
	for after := range v.Graph.After(name) {
		if v.isAtWork(after) {
			running = append(running, after)
		}
	}
	slices.Sort(running)
	return running
}

func (v *View) isAtWork(name string) bool {
	lease := v.Step(name).Lease
	return lease != nil && v.LeaseHolds(lease)
}

// StepsThatAre names the steps with one of the standings, in the group's order.
func (v *View) StepsThatAre(standings ...Standing) []string {
	return slices.DeleteFunc(v.Graph.Names(), func(name string) bool {
		return !slices.Contains(standings, v.Standing(name))
	})
}

// Has tells whether any step has one of the standings.
func (v *View) Has(standings ...Standing) bool { return len(v.StepsThatAre(standings...)) > 0 }
