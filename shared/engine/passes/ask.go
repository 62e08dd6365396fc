package passes

import (
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Ask is an orchestrator's question about one step, or about the end of a pass.
type Ask struct {
	Pass jobs.Pass
	Step string
	// Token is kept if the answer is Parked, and woken when the answer changes. Without one, the asker must poll.
	Token string
}

// Outcome tells an orchestrator what to do next.
type Outcome string

// The outcomes.
const (
	// OutcomeDone lets the step's followers start.
	OutcomeDone   Outcome = "done"
	OutcomeFailed Outcome = "failed"
	// OutcomeBlocked means that the step cannot go on in this pass, because another failed.
	OutcomeBlocked Outcome = "blocked"
	OutcomeParked  Outcome = "parked"
	// OutcomeAgain means ask again at once.
	OutcomeAgain Outcome = "again"
	// OutcomeSuperseded means that a newer pass has taken over the run.
	OutcomeSuperseded Outcome = "superseded"
)

// Answer is the reply to an Ask.
type Answer struct {
	Outcome Outcome
	Reason  string
}

// answerTo is what the store says now, without doing any work. OutcomeAgain means that there is work to do.
func answerTo(v *state.View, ask Ask) Answer {
	switch {
	case ask.Pass.Number != v.Run.Pass:
		return Answer{Outcome: OutcomeSuperseded}
	case ask.Step == "":
		return answerAtEnd(v)
	case !v.Graph.Has(ask.Step):
		return Answer{Outcome: OutcomeFailed, Reason: v.NoStep(ask.Step).Error()}
	}
	reason := v.Reason(ask.Step)
	switch v.Standing(ask.Step) {
	case state.StepDone:
		return Answer{Outcome: OutcomeDone}
	case state.StepFailed:
		return Answer{Outcome: OutcomeFailed, Reason: reason}
	case state.StepBlocked, state.StepStopped:
		return Answer{Outcome: OutcomeBlocked, Reason: reason}
	case state.StepReady, state.StepLost, state.StepExpired:
		return Answer{Outcome: OutcomeAgain}
	}
	// A gate keeps waiting in the store, but a failure elsewhere must not wait for it. The end of the pass is stored
	// before a step is given up, so that a decision that comes later starts another.
	switch {
	case v.Run.Ended():
		return Answer{Outcome: OutcomeBlocked, Reason: v.RunReason()}
	case v.Standing(ask.Step) != state.StepQueued && v.Over():
		return Answer{Outcome: OutcomeAgain}
	}
	return Answer{Outcome: OutcomeParked, Reason: reason}
}

func answerAtEnd(v *state.View) Answer {
	if undo := v.NextUndo(); undo != "" && (v.Standing(undo) == state.StepReady || v.Standing(undo) == state.StepLost) {
		return Answer{Outcome: OutcomeAgain}
	}
	switch v.Status() {
	case state.Succeeded, state.Skipped:
		return Answer{Outcome: OutcomeDone}
	case state.Failed, state.Stopped:
		return Answer{Outcome: OutcomeFailed, Reason: v.RunReason()}
	}
	return Answer{Outcome: OutcomeParked, Reason: v.RunReason()}
}
