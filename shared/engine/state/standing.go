package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
)

// Standing is where a step is on its way.
type Standing int

const (
	// StepAwaitingNeeds steps have a need that may yet be met; blocked ones, a need that failed or was stopped.
	StepAwaitingNeeds Standing = iota + 1
	StepBlocked
	// StepStuck steps are ready but for another run, or a worker, that will not move without a person.
	// Queued ones wait for something that is moving.
	StepStuck
	StepQueued
	StepReady
	StepRunning
	// StepLost is an attempt whose process died, and expired a gate whose time is up, until that is recorded.
	StepLost
	StepExpired
	StepBackingOff
	StepAtGate
	StepFailed
	// StepStopped steps were stopped, by themselves or with their run.
	StepStopped
	// StepDone lets followers start: the step succeeded, was skipped, or failed and is optional.
	StepDone
)

func (v *View) Standing(name string) Standing {
	if v.standings[name] == 0 {
		v.standings[name] = v.deriveStanding(name)
	}
	return v.standings[name]
}

func (v *View) deriveStanding(name string) Standing {
	if lease := v.Step(name).Lease; lease != nil && v.LeaseHolds(lease) {
		// Even a void attempt must stop before the next one starts.
		return StepRunning
	}
	if name == v.NextUndo() {
		return v.undoStanding(name)
	}
	own := v.OwnStanding(name)
	if own != StepDone && own != StepFailed && v.Stopped(name) {
		return StepStopped
	}
	// An audit that is to be confirmed waits for the gates before it to be.
	if own != 0 && (own != StepReady || !v.ToConfirm(name)) {
		return own
	}
	result := StepReady
	for _, need := range v.needs(name) {
		switch v.Standing(need) {
		case StepFailed, StepBlocked, StepStopped:
			return StepBlocked
		case StepDone:
		default:
			result = StepAwaitingNeeds
		}
	}
	if result == StepReady && len(v.draining(name)) > 0 {
		return StepAwaitingNeeds
	}
	return result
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
		if lease := v.Step(after).Lease; lease != nil && v.LeaseHolds(lease) {
			running = append(running, after)
		}
	}
	slices.Sort(running)
	return running
}

// OwnStanding is zero if the step needs a new attempt, and so depends on its needs.
func (v *View) OwnStanding(name string) Standing {
	step := v.Step(name)
	switch attempt := step.Latest; {
	case !step.Exists() || v.Void(name) || attempt.Status == Stopped:
		return 0
	case v.ToConfirm(name) && step.Lease != nil:
		return StepLost
	case v.ToConfirm(name):
		return StepReady
	case attempt.Status == Succeeded || attempt.Status == Skipped:
		return StepDone
	case attempt.Status == Waiting && !attempt.Expires.IsZero() && v.At.After(attempt.Expires):
		return StepExpired
	case attempt.Status == Waiting:
		return StepAtGate
	case v.RetriedByHand(name):
		return 0
	case attempt.Status == Running && step.Lease != nil:
		return StepLost
	case attempt.Status == Running && !step.RetryAt.After(v.At):
		return StepReady
	case step.RetryAt.After(v.At):
		return StepBackingOff
	case !step.RetryAt.IsZero():
		return 0
	case v.Graph.Step(name).Optional:
		return StepDone
	}
	return StepFailed
}

// NextUndo names the step that a rollback has come to, if any.
func (v *View) NextUndo() string {
	for _, name := range v.Run.Undoing {
		if v.Step(name).ToTakeBack() {
			return name
		}
	}
	return ""
}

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

func (v *View) Void(name string) bool {
	attempt := v.Step(name).Latest
	return attempt.Pass < v.Run.Redo[name] || attempt.Rollback
}

func (v *View) HasBegun(name string) bool { return v.Step(name).Exists() && !v.Void(name) }

func (v *View) RetriedByHand(name string) bool { return v.Step(name).Latest.Pass < v.Run.Retry[name] }

func (v *View) Stopped(name string) bool {
	return v.Run.Closed != nil || slices.Contains(v.Run.Stopped, name)
}

// ToSkip tells whether enough people have decided to skip a step.
func (v *View) ToSkip(name string) bool {
	return len(v.Run.Skips[name]) > 0 && len(v.Run.Skips[name]) >= v.Rule(name).Approvals
}

// NeedsNoWork steps do no work when their turn comes, so nothing outside the run can hold them up.
func (v *View) NeedsNoWork(name string) bool {
	guard := v.Run.guard(name)
	return name != v.NextUndo() && (v.ToSkip(name) && !v.Graph.Publishes(name) || guard != nil && guard.Removed)
}

// StepsThatAre names the steps with one of the standings, in the group's order.
func (v *View) StepsThatAre(standings ...Standing) []string {
	return slices.DeleteFunc(v.Graph.Names(), func(name string) bool { return !slices.Contains(standings, v.Standing(name)) })
}

func (v *View) Has(standings ...Standing) bool { return len(v.StepsThatAre(standings...)) > 0 }

// Active tells whether the run can go further without a person.
func (v *View) Active() bool {
	return v.Has(StepReady, StepQueued, StepRunning, StepLost, StepExpired, StepBackingOff)
}

// Over tells whether the pass has nothing left to wait for.
func (v *View) Over() bool { return !slices.Contains([]Status{Pending, Running, Waiting}, v.Status()) }

// Abandoned runs hold up no other.
func (v *View) Abandoned() bool { return v.Run.Closed != nil || v.Status() == Stopped }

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
