package passes

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Waker makes a parked token's step ask again.
type Waker interface {
	// Wake has the token's step ask again. A token that is no longer valid is not an error.
	Wake(ctx context.Context, token string) error
}

// Tokens keeps the task tokens of the steps that wait, and wakes each when its answer changes.
type Tokens struct {
	records      *state.Store
	admission    *admission.Controller
	outbox       *outbox.Outbox
	orchestrator Waker
}

// NewTokens returns the keeper of a store's parked tokens.
func NewTokens(records *state.Store, controller *admission.Controller, alerts *outbox.Outbox, waker Waker) *Tokens {
	return &Tokens{records: records, admission: controller, outbox: alerts, orchestrator: waker}
}

// parked is a task token that waits for its answer to change.
type parked struct {
	state.Stored
	Pass  jobs.Pass `json:"pass"`
	Step  string    `json:"step,omitempty"`
	Token string    `json:"token"`
}

func (p parked) key() store.Key {
	return store.Key{Partition: parkedPartition(p.Pass.RunID), Sort: state.Sortable(p.Pass.Number) + "/" + p.Step}
}

// park stores the token and then looks again. Whoever changes the answer commits and then looks for tokens, so at
// least one of the two sees the other.
func (t *Tokens) park(ctx context.Context, ask Ask, answer Answer) (Answer, error) {
	if ask.Token == "" {
		return answer, nil
	}
	token := parked{Pass: ask.Pass, Step: ask.Step, Token: ask.Token}
	var c state.Change
	c.Put(token.key(), store.Any, token)
	if err := t.records.Commit(ctx, &c); err != nil {
		return Answer{}, err
	}
	return answer, t.Wake(ctx, ask.Pass.RunID)
}

// Wake wakes each of a run's tokens whose answer has changed, and makes sure that the others will be looked at again.
func (t *Tokens) Wake(ctx context.Context, id jobs.RunID) error {
	for {
		tokens, err := state.List[parked](ctx, t.records, store.Query{Partition: parkedPartition(id)})
		if err != nil || len(tokens) == 0 {
			return err
		}
		v, err := t.admission.View(ctx, id)
		if err != nil {
			return err
		}
		if err := t.wakeAnswered(ctx, v, tokens); err != nil {
			return err
		}
		if err := workers.OfferReady(ctx, t.records, v); err != nil {
			return err
		}
		// The other run may have changed just before this one became its waiter, so a new entry calls for another look.
		added, err := t.addAsWaiter(ctx, v)
		if err != nil || !added {
			return err
		}
	}
}

// wakeAnswered wakes and forgets the tokens that need wait no longer.
func (t *Tokens) wakeAnswered(ctx context.Context, v *state.View, tokens []parked) error {
	for _, token := range tokens {
		if answerTo(v, Ask{Pass: token.Pass, Step: token.Step}).Outcome == OutcomeParked {
			continue
		}
		if err := t.orchestrator.Wake(ctx, token.Token); err != nil {
			return err
		}
		if err := t.records.Remove(ctx, token.key(), token.Revision()); err != nil {
			return err
		}
	}
	return nil
}

// waiter is a run with a token that waits for another run.
type waiter struct {
	state.Stored
	Run jobs.RunID `json:"run"`
}

func waiterKey(on, waiting jobs.RunID) store.Key {
	return store.Key{Partition: waiterPartition(on), Sort: waiting.String()}
}

// addAsWaiter lists a run among the waiters of each run that its steps wait for, and tells whether any entry is new.
func (t *Tokens) addAsWaiter(ctx context.Context, v *state.View) (added bool, err error) {
	seen := []jobs.RunID{v.Run.ID}
	for _, name := range v.StepsThatAre(state.StepStuck, state.StepQueued) {
		for _, on := range v.WaitOf(name).On {
			if slices.Contains(seen, on) {
				continue
			}
			seen = append(seen, on)
			entry := waiter{Run: v.Run.ID}
			if err := t.records.Get(ctx, waiterKey(on, v.Run.ID), &entry); err != nil {
				return false, err
			}
			if entry.Exists() {
				continue
			}
			var c state.Change
			c.Put(waiterKey(on, v.Run.ID), store.Any, entry)
			if err := t.records.Commit(ctx, &c); err != nil {
				return false, err
			}
			added = true
		}
	}
	return added, nil
}

// wakeWithWaiters follows a change to a run: it wakes the run's tokens, and those of the runs that wait for it. A run
// that still has to wait adds itself to the waiters again. One run's fault keeps no other from being woken.
func (t *Tokens) wakeWithWaiters(ctx context.Context, id jobs.RunID) error {
	faults := t.Wake(ctx, id)
	waiters, err := state.List[waiter](ctx, t.records, store.Query{Partition: waiterPartition(id)})
	for _, entry := range waiters {
		removeErr := t.records.Remove(ctx, waiterKey(id, entry.Run), entry.Revision())
		wakeErr := t.Wake(ctx, entry.Run)
		faults = errors.Join(faults, removeErr, wakeErr)
	}
	return errors.Join(faults, err)
}

// Follow does what a committed change to a run calls for: it wakes tokens, and sends the change's alerts. Whatever of
// that fails is left to the next tick.
func (t *Tokens) Follow(ctx context.Context, id jobs.RunID, committed *state.Change) {
	t.records.LeaveToTick(ctx, id, t.wakeWithWaiters(ctx, id))
	if committed.HasAlerts() {
		t.records.LeaveToTick(ctx, id, t.outbox.Send(ctx, state.Now()))
	}
}

// parkedPartition lists a run's parked tokens.
func parkedPartition(id jobs.RunID) string { return "parked/" + id.String() }

// waiterPartition lists the runs with a token that waits for this one.
func waiterPartition(id jobs.RunID) string { return "waiters/" + id.String() }
