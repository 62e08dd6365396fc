package state

import (
	"context"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Attempt is one try of a step.
type Attempt struct {
	Number  int               `json:"attempt"`
	Pass    int               `json:"pass"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty"`
	// Checkout is the last that was known of the project's folder when the attempt began.
	Checkout ledger.Checkout `json:"checkout,omitzero"`
	// Needed gives the attempt of each step that this one was built on.
	Needed map[string]int `json:"needed,omitempty"`
	// Rollback is set if the attempt takes the step's work back.
	Rollback bool `json:"rollback,omitempty"`
	// Worker names the one that ran the attempt, if any did.
	Worker  string    `json:"worker,omitempty"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Reason says why the attempt failed, waits or was skipped.
	Reason string `json:"reason,omitempty"`
	// Next holds the actions that the reason, or the evidence, names.
	Next []advice.Action `json:"next,omitempty"`
	jobs.Result
	// Evidence is the digest of an audit's evidence.
	Evidence string `json:"evidence,omitempty"`
	// Expires is when the gate fails, if it has not been decided.
	Expires time.Time `json:"expires,omitzero"`
	// Decision settled the gate, or skipped the step. Approvals are those given before it.
	Decision  *ledger.Decision  `json:"decision,omitempty"`
	Approvals []ledger.Decision `json:"approvals,omitempty"`
}

// Basis is what the attempt ran under.
func (a Attempt) Basis() Basis { return Basis{Version: a.Version, Params: a.Params} }

// Rejected tells whether a person has rejected the attempt's evidence.
func (a Attempt) Rejected() bool {
	return a.Decision != nil && a.Decision.Choice == ledger.ChoiceReject
}

// Holds tells whether the attempt has left work that no audit is known to have published.
func (a Attempt) Holds() bool {
	return a.Status == Succeeded && a.Held != nil && a.Held.Published.IsZero()
}

// Entry is the ledger's account of something that has happened to the attempt.
func (a Attempt) Entry(event string) ledger.Entry {
	return ledger.Entry{
		Actor: ledger.Weir, Event: event, Attempt: a.Number, Version: a.Version,
		Evidence: a.Evidence, Detail: a.Detail(), Next: a.Next,
	}
}

// Detail is the attempt's reason or, if it needs none, its summary.
func (a Attempt) Detail() string {
	if a.Reason != "" {
		return a.Reason
	}
	return a.Summary
}

const maxReasonBytes = 4000

// Clip keeps a message to a size that suits a record. The log has all of it.
func Clip(message string) string {
	if len(message) <= maxReasonBytes {
		return message
	}
	return strings.ToValidUTF8(message[:maxReasonBytes], "") + "…"
}

// FindAttempt returns an attempt of a step, with a view of that step. Number zero stands for the latest.
func (s *Store) FindAttempt(ctx context.Context, id jobs.StepID, number int) (*View, Attempt, error) {
	v, err := s.ViewOfStep(ctx, id)
	if err != nil {
		return nil, Attempt{}, err
	}
	latest := v.Step(id.Name).Latest
	switch {
	case latest.Number == 0:
		return nil, Attempt{}, refusal.NotFoundf("step %s has not started", id)
	case number == 0 || number == latest.Number:
		return v, latest, nil
	case number < 0 || number > latest.Number:
		err := refusal.NotFoundf("step %s has no attempt %d: its latest is %d", id, number, latest.Number)
		return nil, Attempt{}, err
	}
	item, err := s.items.Get(ctx, attemptKey(id, number))
	if err != nil {
		return nil, Attempt{}, err
	}
	var attempt Attempt
	err = decodeSeen(ctx, item, &attempt)
	return v, attempt, err
}

// Archive keeps an attempt that a new one is to replace in its step's record.
func (c *Change) Archive(id jobs.StepID, attempt Attempt) {
	c.Put(attemptKey(id, attempt.Number), store.Absent, attempt)
}

// EarlierAttempt reads an attempt that is no longer its step's latest. Its number is zero if there is none.
func (s *Store) EarlierAttempt(ctx context.Context, id jobs.StepID, number int) (attempt Attempt, err error) {
	item, err := s.items.Get(ctx, attemptKey(id, number))
	if err != nil || item.Value == nil {
		return attempt, err
	}
	err = decodeSeen(ctx, item, &attempt)
	return attempt, err
}

// AllAttempts lists a step's attempts up to its latest, the oldest first.
func (s *Store) AllAttempts(ctx context.Context, id jobs.StepID, latest Attempt) ([]Attempt, error) {
	switch latest.Number {
	case 0:
		return []Attempt{}, nil
	case 1:
		return []Attempt{latest}, nil
	}
	earlier, err := List[Attempt](ctx, s, store.Query{Partition: attemptPartition(id), Limit: latest.Number - 1})
	return append(earlier, latest), err
}
