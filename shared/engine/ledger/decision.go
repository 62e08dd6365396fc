package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/proof"
)

// Choice is what a person has decided: at a gate, or about a run.
type Choice string

// The first three choices are made at a gate. The others are about a run, a step or a schedule.
const (
	ChoiceApprove  Choice = "approve"
	ChoiceReject   Choice = "reject"
	ChoiceSendBack Choice = "send_back"

	ChoiceRerun    Choice = "rerun"
	ChoiceStop     Choice = "stop"
	ChoiceSkip     Choice = "skip"
	ChoiceRollback Choice = "rollback"
	ChoiceDelete   Choice = "delete"
	ChoicePause    Choice = "pause"
	ChoiceSeal     Choice = "seal"
	ChoiceReopen   Choice = "reopen"
)

var pastTense = map[Choice]string{
	ChoiceApprove:  "approved",
	ChoiceReject:   "rejected",
	ChoiceSendBack: "sent back",
	ChoiceRerun:    "rerun",
	ChoiceStop:     "stopped",
	ChoiceSkip:     "skipped",
	ChoiceRollback: "rolled back",
	ChoiceDelete:   "deleted",
	ChoicePause:    "paused",
	ChoiceSeal:     "sealed",
	ChoiceReopen:   "reopened",
}

// Past is the choice as something that has happened, such as "sent back".
func (c Choice) Past() string { return pastTense[c] }

// Verdict is what an auditor takes the data to be.
type Verdict string

// An approval takes the data either as normal, or as an anomaly, which the certificate lists as an exception.
const (
	Normal  Verdict = "normal"
	Anomaly Verdict = "anomaly"
)

// Decision is a choice as it was recorded and signed.
type Decision struct {
	Choice Choice `json:"decision"`
	// On is the run or step that was decided on.
	On        string    `json:"on"`
	Evidence  string    `json:"evidence,omitempty"`
	Verdict   Verdict   `json:"verdict,omitempty"`
	Note      string    `json:"note,omitempty"`
	To        string    `json:"to,omitempty"`
	Actor     Actor     `json:"actor"`
	At        time.Time `json:"at"`
	Signature string    `json:"signature,omitempty"`
}

// Sign sets the decision's signature.
func (d *Decision) Sign(ctx context.Context, signer proof.Signer) (err error) {
	if d.Signature, err = proof.Sign(ctx, signer, d); err != nil {
		return fmt.Errorf("cannot sign the decision: %w", err)
	}
	return nil
}

// Account tells of the decision in one phrase, such as "rejected by ann: the totals are off".
func (d *Decision) Account() string {
	return strings.TrimSuffix(d.Choice.Past()+" by "+d.Actor.Name+": "+d.Note, ": ")
}

// Entry returns the ledger entry that records the decision. detail is Weir's own account of the change.
func (d *Decision) Entry(detail string) Entry {
	return Entry{
		Actor: d.Actor, Event: d.Choice.Past(), Evidence: d.Evidence, Note: d.Note, Detail: detail, Decision: d,
	}
}

// DecidedBy tells whether the actor made any of the decisions.
func DecidedBy(decisions []Decision, actor Actor) bool {
	return slices.ContainsFunc(decisions, func(d Decision) bool { return d.Actor.Is(actor) })
}
