package passes

import (
	"context"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/store"
)

// shortBackoff is the longest wait that is slept through. A parked token would wait for the next tick.
const shortBackoff = 30 * time.Second

// Advance does a step's work if it is due, and says what has become of the step. It makes at most one attempt.
// If ctx has a deadline, a step that can pause does so in time.
//
// Each turn of its loop reads the step afresh, and either answers or does the one thing that is due.
func (d *Driver) Advance(ctx context.Context, ask Ask) (Answer, error) {
	id := ask.Pass.Step(ask.Step)
	attempted := false
	conflicts := 0
	for {
		v, cleared, err := d.admission.ViewForStep(ctx, id)
		if err != nil {
			return Answer{}, err
		}
		answer := answerTo(v, ask)
		switch {
		case answer.Outcome == OutcomeParked && !sleepsThrough(v, ask):
			return d.tokens.park(ctx, ask, answer)
		case answer.Outcome == OutcomeParked:
			err = sleep(ctx, backoffLeft(v, id.Name))
		case answer.Outcome != OutcomeAgain:
			return answer, nil
		case v.Standing(id.Name) == state.StepLost:
			err = d.attempts.RecordLoss(ctx, v, id)
		case v.Standing(id.Name) == state.StepExpired:
			err = d.expireGate(ctx, v, id)
		case v.Standing(id.Name) != state.StepReady:
			// The step still waits, but the run can go no further.
			err = d.endPass(ctx, v)
		case cleared.Outdated:
			err = d.SpreadRedos(ctx)
		case cleared.Admit != nil:
			err = d.admit(ctx, v, cleared)
		case attempted:
			return answer, nil
		default:
			err = d.attempts.Make(ctx, v, id, cleared)
			attempted = err == nil
		}
		if errors.Is(err, store.ErrConflict) {
			state.BackOff(conflicts)
			conflicts++
		} else if err != nil {
			return Answer{}, err
		}
	}
}

// admit records that a run's needs are met, and wakes the steps that waited for that.
func (d *Driver) admit(ctx context.Context, v *state.View, cleared admission.Clearance) error {
	if err := admission.Admit(ctx, d.records, v, cleared.Admit); err != nil {
		return err
	}
	return d.tokens.Wake(ctx, v.Run.ID)
}

// sleepsThrough tells whether a step that has to wait does so here, instead of parking its token. An asker with no
// token polls, and so is never kept waiting.
func sleepsThrough(v *state.View, ask Ask) bool {
	if ask.Token == "" || v.Standing(ask.Step) != state.StepBackingOff {
		return false
	}
	// A step that has waited long for a file is left to the ticks, so that it holds no function.
	step := v.Step(ask.Step)
	waitedLong := step.Checkpoint != nil && v.At.Sub(step.Latest.Started) > shortBackoff
	return !waitedLong && backoffLeft(v, ask.Step) <= shortBackoff
}

func backoffLeft(v *state.View, name string) time.Duration { return v.Step(name).RetryAt.Sub(v.At) }

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
