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
func (d *Driver) Advance(ctx context.Context, ask Ask) (Answer, error) {
	id := ask.Pass.Step(ask.Step)
	for worked, losses := false, 0; ; {
		v, cleared, err := d.admission.ViewForStep(ctx, id)
		if err != nil {
			return Answer{}, err
		}
		answer := answerTo(v, ask)
		switch {
		case answer.Outcome == OutcomeParked:
			wait := v.Step(id.Name).RetryAt.Sub(v.At)
			// A step that has waited long for a file is left to the ticks, so that it holds no function.
			patient := v.Step(id.Name).Checkpoint != nil && v.At.Sub(v.Step(id.Name).Latest.Started) > shortBackoff
			if v.Standing(id.Name) != state.StepBackingOff || wait > shortBackoff || patient || ask.Token == "" {
				return d.tokens.park(ctx, ask, answer)
			}
			err = sleep(ctx, wait)
		case answer.Outcome != OutcomeAgain:
			return answer, nil
		case v.Standing(id.Name) == state.StepLost:
			err = d.attempts.RecordLoss(ctx, v, id)
		case v.Standing(id.Name) == state.StepExpired:
			err = d.expireGate(ctx, v, id)
		case v.Standing(id.Name) != state.StepReady:
			err = d.endPass(ctx, v)
		case cleared.Outdated:
			err = d.SpreadRedos(ctx)
		case cleared.Admit != nil:
			if err = admission.Admit(ctx, d.records, v, cleared.Admit); err == nil {
				err = d.tokens.Wake(ctx, id.RunID)
			}
		case worked:
			return answer, nil
		default:
			err = d.attempts.Make(ctx, v, id, cleared)
			worked = err == nil
		}
		if errors.Is(err, store.ErrConflict) {
			state.BackOff(losses)
			losses++
		} else if err != nil {
			return Answer{}, err
		}
	}
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
