package state

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Step is the record of one step of one run. It holds the latest attempt; earlier ones are items of their own.
type Step struct {
	Stored
	// stateAsRead is where the next write's transition starts.
	stateAsRead lifecycle.State
	// limited is set if the record was read for a caller who may not see all of it.
	limited bool

	Latest Attempt `json:"latest"`
	Lease  *Lease  `json:"lease,omitempty"`
	// Checkpoint is where the attempt last paused.
	Checkpoint json.RawMessage `json:"checkpoint,omitempty"`
	// FirstAttempt is the first since the step was last redone. An earlier one's receipt does not count as its work.
	FirstAttempt int `json:"first_attempt"`
	// Alerted names the alerts that the latest attempt has raised while it ran.
	Alerted []spec.AlertKind `json:"alerted,omitempty"`

	Effect
	Retries
	Gate

	Ledger ledger.Chain `json:"ledger"`
}

// Effect is what a step's attempts have left in the warehouse.
type Effect struct {
	// Undo is set while finished work stands, which a redo or a rollback must take back.
	Undo bool `json:"undo,omitempty"`
	// Done is what that work was done under, and Published is when it reached its table.
	Done      Basis     `json:"done,omitzero"`
	Published time.Time `json:"published,omitzero"`
	// WasHeld is set if that work was held until its audit had passed.
	WasHeld bool `json:"vetted,omitempty"`
	// Unsettled is set if an attempt was cut short, and only its receipt can tell whether it committed.
	Unsettled bool `json:"unsettled,omitempty"`
}

// Retries counts what has gone wrong since a person last retried or redid a step.
type Retries struct {
	Failures      int `json:"failures,omitempty"`
	Interruptions int `json:"interruptions,omitempty"`
	// RetryAt is when a failed attempt is to be followed by another, or a paused one is to go on.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Gate is what an audit remembers from one attempt to the next.
type Gate struct {
	// BlockedUnder lists the definitions under which the audit has waited or failed. An approval leaves only its own.
	BlockedUnder []Basis `json:"held,omitempty"`
	// Rule is the strictest under which the audit has waited or failed since it was last approved.
	Rule GateRule `json:"rule,omitzero"`
	// RemindAt is when the alert of a waiting gate is next repeated.
	RemindAt time.Time `json:"remind_at,omitzero"`

	// Fingerprint is that of the rows in the evidence which passed or was approved.
	Fingerprint string `json:"approved,omitempty"`
	// Unconfirmed is set until the rows are found to have that fingerprint still, and the held ones are published.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// ConfirmedIn is the pass that last compared the rows with the fingerprint.
	ConfirmedIn int `json:"confirmed,omitempty"`
	// Relied is set if other steps had already been built on the audit at that time.
	Relied bool `json:"relied,omitempty"`

	Lapse
}

// Lapse says why an audit that had let its rows through must run again. It is zero otherwise.
type Lapse struct {
	// ApprovalLapsed makes the next attempt wait at the gate, whatever its checks find. That clears it.
	ApprovalLapsed bool `json:"reopened,omitempty"`
	// PassLapsed is set if the audit had passed by itself. The next attempt may do so too.
	PassLapsed bool `json:"rechecked,omitempty"`
	// RowsUnread is set if the rows could not be read or published. Otherwise they were found to have changed.
	RowsUnread bool `json:"unread,omitempty"`
}

// State derives the state of the latest attempt. The run may have made that attempt void: see View.Standing.
func (s *Step) State() lifecycle.State {
	switch s.Latest.Status {
	case Running:
		if s.Lease == nil {
			return lifecycle.Paused
		}
		return lifecycle.Running
	case Waiting:
		return lifecycle.Waiting
	case Succeeded:
		return s.stateOfSuccess()
	case Failed:
		return s.stateOfFailure()
	case Skipped:
		return lifecycle.Skipped
	case Stopped:
		return lifecycle.Stopped
	}
	return lifecycle.NotStarted
}

func (s *Step) stateOfSuccess() lifecycle.State {
	switch {
	case s.Unconfirmed && s.Lease != nil:
		return lifecycle.Confirming
	case s.Unconfirmed:
		return lifecycle.Unconfirmed
	case !s.Latest.Holds():
		return lifecycle.Succeeded
	case s.Latest.Held.Discarded.IsZero():
		return lifecycle.Held
	}
	return lifecycle.Discarded
}

func (s *Step) stateOfFailure() lifecycle.State {
	if decision := s.Latest.Decision; decision != nil {
		switch decision.Choice {
		case ledger.ChoiceApprove:
			return lifecycle.Lapsed
		case ledger.ChoiceReject:
			return lifecycle.Rejected
		case ledger.ChoiceSendBack:
			return lifecycle.SentBack
		}
	}
	// Only an attempt that has waited at its gate has a time to expire.
	if !s.Latest.Expires.IsZero() {
		return lifecycle.Expired
	}
	return lifecycle.Failed
}

func (s *Step) noteRead(revision store.Revision) {
	s.Stored.noteRead(revision)
	s.stateAsRead = s.State()
}

// checkTransition refuses a change to the record, since it was read, that the lifecycle does not have.
func (s *Step) checkTransition() error {
	return lifecycle.Check(cmp.Or(s.stateAsRead, lifecycle.NotStarted), s.State())
}

// IsLeasedTo is false once the lease has been superseded, after which its writes are refused.
func (s *Step) IsLeasedTo(lease string) bool { return s.Lease != nil && s.Lease.ID == lease }

// MayHaveWritten tells whether the warehouse may hold any of the step's work.
func (s *Step) MayHaveWritten() bool { return s.Undo || s.Unsettled || s.Lease != nil }

// ToTakeBack tells whether a rollback has work to do on the step. Held work counts, since an audit that was cut short
// may have published it.
func (s *Step) ToTakeBack() bool { return s.MayHaveWritten() || s.Latest.Holds() }

// PublishedAt is when the step's work reached its table. A record from the first release has only the attempt's end.
func (s *Step) PublishedAt() time.Time { return cmp.Or(s.Published, s.Latest.Ended) }

// NotePublished records that the latest attempt's work has just reached its table.
func (s *Step) NotePublished(wasHeld bool) {
	s.Effect = Effect{Undo: true, Done: s.Latest.Basis(), Published: Now(), WasHeld: wasHeld}
}

// MayRunAgainAlone tells whether a lapsed audit can be retried although its followers have begun. It cannot if they
// were built on the approval that lapsed.
func (g *Gate) MayRunAgainAlone() bool { return g.ApprovalLapsed && !g.Relied || g.PassLapsed }

// ReadStep returns a record that does not exist if the step has had no attempt.
func (s *Store) ReadStep(ctx context.Context, id jobs.StepID) (*Step, error) {
	step := &Step{}
	return step, s.Get(ctx, stepKey(id), step)
}
