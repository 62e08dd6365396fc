package passes

import (
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Ask is an orchestrator's question about one step, or about the end of a pass.
type Ask struct {
	Pass jobs.Pass
	// Step is empty in a question about the end of the pass.
	Step string
	// Token is kept if the step has to wait, and woken when the answer changes. Without one, the asker must poll.
	Token string
}

// Outcome tells an orchestrator what to do next.
type Outcome string

// These are all the outcomes that an orchestrator has to handle.
const (
	// OutcomeDone lets the step's followers start.
	OutcomeDone Outcome = "done"
	// OutcomeFailed means that the step has failed or, at the end of a pass, that the run has failed or was stopped.
	OutcomeFailed Outcome = "failed"
	// OutcomeBlocked means that the step cannot go on in this pass, because another failed.
	OutcomeBlocked Outcome = "blocked"
	// OutcomeParked means that the step has to wait.
	OutcomeParked Outcome = "parked"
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

// answerAtEnd is answerTo for the end of a pass, where the only work to do is the next step of a rollback.
func answerAtEnd(v *state.View) Answer {
	undo := v.NextUndo()
	if undo != "" && (v.Standing(undo) == state.StepReady || v.Standing(undo) == state.StepLost) {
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
