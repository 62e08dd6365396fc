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
	// Wake takes a token that is no longer valid for no error.
	Wake(ctx context.Context, token string) error
}

// Tokens keeps the task tokens of the steps that wait, and wakes each when its answer changes.
type Tokens struct {
	records      *state.Store
	admission    *admission.Controller
	outbox       *outbox.Outbox
	orchestrator Waker
}

// NewTokens returns the tokens of a store.
func NewTokens(records *state.Store, surveyor *admission.Controller, alerts *outbox.Outbox, orchestrator Waker) *Tokens {
	return &Tokens{records: records, admission: surveyor, outbox: alerts, orchestrator: orchestrator}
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
		if err := workers.OfferReady(ctx, t.records, v); err != nil {
			return err
		}
		// As with a token, a new entry among another run's waiters calls for another look.
		if added, err := enlist(ctx, t.records, v); err != nil || !added {
			return err
		}
	}
}

// waiter is a run with a token that waits for another run.
type waiter struct {
	state.Stored
	Run jobs.RunID `json:"run"`
}

func waiterKey(on, waiting jobs.RunID) store.Key {
	return store.Key{Partition: waiterPartition(on), Sort: waiting.String()}
}

func enlist(ctx context.Context, records *state.Store, v *state.View) (added bool, err error) {
	seen := []jobs.RunID{v.Run.ID}
	for _, name := range v.StepsThatAre(state.StepStuck, state.StepQueued) {
		for _, on := range v.WaitOf(name).On {
			if slices.Contains(seen, on) {
				continue
			}
			seen = append(seen, on)
			entry := waiter{Run: v.Run.ID}
			if err := records.Get(ctx, waiterKey(on, v.Run.ID), &entry); err != nil {
				return false, err
			}
			if entry.Exists() {
				continue
			}
			var c state.Change
			c.Put(waiterKey(on, v.Run.ID), store.Any, entry)
			if err := records.Commit(ctx, &c); err != nil {
				return false, err
			}
			added = true
		}
	}
	return added, nil
}

// wakeAround follows a change to a run: it wakes its tokens, and those of the runs that wait for it. Those that still
// do enlist again.
func (t *Tokens) wakeAround(ctx context.Context, id jobs.RunID) error {
	faults := t.Wake(ctx, id)
	waiters, err := state.List[waiter](ctx, t.records, store.Query{Partition: waiterPartition(id)})
	for _, entry := range waiters {
		faults = errors.Join(faults, t.records.Remove(ctx, waiterKey(id, entry.Run), entry.Revision()), t.Wake(ctx, entry.Run))
	}
	return errors.Join(faults, err)
}

// Follow does what a commit to a run calls for: waking, and sending its alerts.
func (t *Tokens) Follow(ctx context.Context, id jobs.RunID, committed *state.Change) {
	t.records.LeaveToTick(ctx, id, t.wakeAround(ctx, id))
	if committed.HasAlerts() {
		t.records.LeaveToTick(ctx, id, t.outbox.Send(ctx, state.Now()))
	}
}

func parkedPartition(id jobs.RunID) string { return "parked/" + id.String() }

// waiterPartition lists the runs with a token that waits for this one.
func waiterPartition(id jobs.RunID) string { return "waiters/" + id.String() }
