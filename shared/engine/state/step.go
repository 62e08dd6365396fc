package state

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Step holds a step's latest attempt. Earlier ones are items of their own.
type Step struct {
	Stored
	Latest Attempt `json:"latest"`
	Lease  *Lease  `json:"lease,omitempty"`
	// Checkpoint is set while the attempt is paused, with no lease.
	Checkpoint json.RawMessage `json:"checkpoint,omitempty"`
	// FirstAttempt and Undo are as in Job.
	FirstAttempt int  `json:"first_attempt"`
	Undo         bool `json:"undo,omitempty"`
	// WasHeld is set if that work was held until it had passed.
	WasHeld bool `json:"vetted,omitempty"`
	// Unsettled is set if an attempt was cut short, and only its receipt can tell whether it committed.
	Unsettled bool `json:"unsettled,omitempty"`
	// Done is what the work to undo was done under, and Published when that work reached its table.
	Done      Basis     `json:"done,omitzero"`
	Published time.Time `json:"published,omitzero"`

	// Failures and Interruptions count since the last time that a person retried or redid the step.
	Failures      int `json:"failures,omitempty"`
	Interruptions int `json:"interruptions,omitempty"`
	// RetryAt is set if the failed attempt is to be followed by another.
	RetryAt time.Time `json:"retry_at,omitzero"`

	// BlockedUnder lists the definitions under which this audit has waited or failed. An approval leaves only its own.
	BlockedUnder []Basis `json:"held,omitempty"`
	// Rule is the strictest under which the audit has held since it was last approved.
	Rule GateRule `json:"rule,omitzero"`
	// Fingerprint is the fingerprint of the evidence that passed or was approved. Unconfirmed is set until the rows are
	// found to have it still, and those that the audit holds are published. Confirmed is the pass that last looked.
	Fingerprint string `json:"approved,omitempty"`
	Unconfirmed bool   `json:"unconfirmed,omitempty"`
	ConfirmedIn int    `json:"confirmed,omitempty"`
	// Relied is set if steps had been built on an approval by then.
	Relied bool `json:"relied,omitempty"`
	// If the rows were not confirmed, the audit runs again. Reopened is set if it had been approved, and must therefore
	// open its gate; Rechecked, if it had passed by itself. Unread is set if the rows could not be read at all.
	Reopened  bool `json:"reopened,omitempty"`
	Rechecked bool `json:"rechecked,omitempty"`
	Unread    bool `json:"unread,omitempty"`

	RemindAt time.Time `json:"remind_at,omitzero"`
	// Alerted names the alerts that the latest attempt has raised while it ran.
	Alerted []spec.AlertKind `json:"alerted,omitempty"`

	Ledger ledger.Chain `json:"ledger"`
}

// IsLeasedTo is false once the lease has been superseded, after which its writes are refused.
func (s *Step) IsLeasedTo(lease string) bool { return s.Lease != nil && s.Lease.ID == lease }

func (s *Step) NoteBlocked(under Basis) {
	if !slices.ContainsFunc(s.BlockedUnder, under.Equal) {
		s.BlockedUnder = append(s.BlockedUnder, under)
	}
}

func (s *Step) MayHaveWritten() bool { return s.Undo || s.Unsettled || s.Lease != nil }

// ToTakeBack includes held work, which an audit that was cut short may have published.
func (s *Step) ToTakeBack() bool { return s.MayHaveWritten() || s.Latest.Holds() }

// PublishedAt falls back on the end of the attempt, for a record that has not been written since version 1 of the state.
func (s *Step) PublishedAt() time.Time { return cmp.Or(s.Published, s.Latest.Ended) }

// GateRule says who may let data through a gate.
type GateRule struct {
	FourEyes  bool     `json:"four_eyes,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	Approvals int      `json:"approvals,omitempty"`
}

// Tightened keeps whichever is stricter, so that editing the definitions opens no gate that has held.
func (r GateRule) Tightened(project *spec.Project, audit *spec.Audit) GateRule {
	r.FourEyes, r.Approvals = r.FourEyes || *project.FourEyes, max(r.Approvals, audit.Approvals, 1)
	if len(r.Approvers) == 0 {
		r.Approvers = audit.Approvers
	}
	return r
}

// ReadStep returns a record that does not exist if the step has had no attempt.
func (s *Store) ReadStep(ctx context.Context, id jobs.StepID) (*Step, error) {
	step := &Step{}
	return step, s.Get(ctx, stepKey(id), step)
}
