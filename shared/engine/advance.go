package engine

import (
	"context"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Ask is an orchestrator's question about one step, or about the end of a pass.
type Ask struct {
	Pass Pass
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

// shortBackoff is the longest wait that is slept through. A parked token would wait for the next tick.
const shortBackoff = 30 * time.Second

// Advance does a step's work if it is due, and says what has become of the step. It makes at most one attempt.
// If ctx has a deadline, a step that can pause does so in time.
func (e *Engine) Advance(ctx context.Context, ask Ask) (Answer, error) {
	id := ask.Pass.Step(ask.Step)
	for worked, losses := false, 0; ; {
		v, err := e.glance(ctx, id)
		if err != nil {
			return Answer{}, err
		}
		answer := v.answer(ask)
		switch {
		case answer.Outcome == OutcomeParked:
			wait := v.step(id.Name).RetryAt.Sub(v.at)
			// A step that has waited long for a file is left to the ticks, so that it holds no function.
			patient := v.step(id.Name).Checkpoint != nil && v.at.Sub(v.step(id.Name).Latest.Started) > shortBackoff
			if v.standing(id.Name) != backingOff || wait > shortBackoff || patient || ask.Token == "" {
				return e.park(ctx, ask, answer)
			}
			err = sleep(ctx, wait)
		case answer.Outcome != OutcomeAgain:
			return answer, nil
		case v.standing(id.Name) == lost:
			err = e.recordLoss(ctx, v, id)
		case v.standing(id.Name) == expired:
			err = e.expire(ctx, v, id)
		case v.standing(id.Name) != ready:
			err = e.endPass(ctx, v)
		case v.clearances[id.Name].outdated:
			err = e.spreadRedos(ctx)
		case v.clearances[id.Name].admit != nil:
			if err = e.admit(ctx, v, v.clearances[id.Name].admit); err == nil {
				err = e.wake(ctx, id.RunID)
			}
		case worked:
			return answer, nil
		default:
			err = e.attempt(ctx, v, id)
			worked = err == nil
		}
		if errors.Is(err, store.ErrConflict) {
			giveWay(losses)
			losses++
		} else if err != nil {
			return Answer{}, err
		}
	}
}

// answer is what the store says now, without doing any work. OutcomeAgain means that there is work to do.
func (v *view) answer(ask Ask) Answer {
	switch {
	case ask.Pass.Number != v.run.Pass:
		return Answer{Outcome: OutcomeSuperseded}
	case ask.Step == "":
		return v.answerAtEnd()
	case !v.graph.has(ask.Step):
		return Answer{Outcome: OutcomeFailed, Reason: v.noStep(ask.Step).Error()}
	}
	reason := v.reason(ask.Step)
	switch v.standing(ask.Step) {
	case done:
		return Answer{Outcome: OutcomeDone}
	case failed:
		return Answer{Outcome: OutcomeFailed, Reason: reason}
	case blocked, halted:
		return Answer{Outcome: OutcomeBlocked, Reason: reason}
	case ready, lost, expired:
		return Answer{Outcome: OutcomeAgain}
	}
	// A gate keeps waiting in the store, but a failure elsewhere must not wait for it. The end of the pass is stored
	// before a step is given up, so that a decision that comes later starts another.
	switch {
	case v.run.ended():
		return Answer{Outcome: OutcomeBlocked, Reason: v.runReason()}
	case v.standing(ask.Step) != queued && v.over():
		return Answer{Outcome: OutcomeAgain}
	}
	return Answer{Outcome: OutcomeParked, Reason: reason}
}

func (v *view) answerAtEnd() Answer {
	if undo := v.nextUndo(); undo != "" && (v.standing(undo) == ready || v.standing(undo) == lost) {
		return Answer{Outcome: OutcomeAgain}
	}
	switch v.status() {
	case Succeeded, Skipped:
		return Answer{Outcome: OutcomeDone}
	case Failed, Stopped:
		return Answer{Outcome: OutcomeFailed, Reason: v.runReason()}
	}
	return Answer{Outcome: OutcomeParked, Reason: v.runReason()}
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Outlook is what an orchestrator that polls needs to know of a run.
type Outlook struct {
	Pass Pass
	// Due names the steps to ask about now.
	Due []string
	// Unmet gives, for each step that is held, the needs that it still waits for.
	Unmet map[string][]string
	// Active is false once the run has ended or waits for a person.
	Active bool
	// WaitsOn names the runs whose changes may let this one go on. Idle is set if nothing else will.
	WaitsOn []jobs.RunID
	Idle    bool
}

// Outlook reads the whole run, and offers workers the steps that are ready for them.
func (e *Engine) Outlook(ctx context.Context, id jobs.RunID) (Outlook, error) {
	v, err := e.view(ctx, id)
	if err != nil {
		return Outlook{}, err
	}
	outlook := Outlook{Pass: v.run.pass(), Due: v.standingAt(ready, lost, expired), Unmet: map[string][]string{}, Active: v.active()}
	outlook.Idle = !v.has(ready, running, lost, expired, backingOff)
	for _, name := range v.standingAt(interlocked, queued) {
		on := v.clearances[name].wait.on
		outlook.WaitsOn, outlook.Idle = append(outlook.WaitsOn, on...), outlook.Idle && !v.clearances[name].forWorker
	}
	for _, name := range v.standingAt(held) {
		outlook.Unmet[name] = v.unmet(name)
	}
	return outlook, e.offer(ctx, v)
}
