package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
)

// Choice is what a person has decided: at a gate, or about a run.
type Choice string

// The choices.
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
)

var pastTense = map[Choice]string{
	ChoiceApprove: "approved", ChoiceReject: "rejected", ChoiceSendBack: "sent back",
	ChoiceRerun: "rerun", ChoiceStop: "stopped", ChoiceSkip: "skipped", ChoiceRollback: "rolled back", ChoiceDelete: "deleted",
	ChoicePause: "paused",
}

// Past is the choice as something that has happened, such as "sent back".
func (v Choice) Past() string { return pastTense[v] }

// Verdict is what an auditor takes the data to be.
type Verdict string

// The verdicts.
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

func (e *Engine) sign(ctx context.Context, decision *Decision) (err error) {
	if decision.Signature, err = proof.Sign(ctx, e.options.Signer, decision); err != nil {
		return fmt.Errorf("cannot sign the decision: %w", err)
	}
	return nil
}

func (d *Decision) account() string {
	return strings.TrimSuffix(d.Choice.Past()+" by "+d.Actor.Name+": "+d.Note, ": ")
}

func (d *Decision) entry(detail string) Entry {
	return Entry{Actor: d.Actor, Event: d.Choice.Past(), Evidence: d.Evidence, Note: d.Note, Detail: detail, Decision: d}
}

// gateRule says who may let data through a gate.
type gateRule struct {
	FourEyes  bool     `json:"four_eyes,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	Approvals int      `json:"approvals,omitempty"`
}

// tightened keeps whichever is stricter, so that editing the definitions opens no gate that has held.
func (r gateRule) tightened(project *spec.Project, audit *spec.Audit) gateRule {
	r.FourEyes, r.Approvals = r.FourEyes || *project.FourEyes, max(r.Approvals, audit.Approvals, 1)
	if len(r.Approvers) == 0 {
		r.Approvers = audit.Approvers
	}
	return r
}

func (v *view) rule(name string) gateRule {
	audit := v.graph.byName[name].Audit
	if audit == nil {
		return gateRule{Approvals: 1}
	}
	return v.step(name).Rule.tightened(v.version.Project, audit)
}

// Bar is what keeps someone from approving at a gate. With the last two, they may still reject or send back.
type Bar string

// The bars.
const (
	BarRole      Bar = "role"
	BarApprovers Bar = "approvers"
	BarOwnRun    Bar = "own_run"
	BarApproved  Bar = "approved"
)

func (v *view) bar(who Requester, name string) Bar {
	named := func(approver string) bool {
		if user, ok := strings.CutPrefix(approver, "user:"); ok {
			return strings.EqualFold(user, who.Name)
		}
		return slices.Contains(who.Groups, strings.TrimPrefix(approver, "group:"))
	}
	switch rule := v.rule(name); {
	case !who.MayAudit:
		return BarRole
	case len(rule.Approvers) > 0 && !slices.ContainsFunc(rule.Approvers, named):
		return BarApprovers
	case rule.FourEyes && slices.ContainsFunc(v.run.Starters, who.is):
		return BarOwnRun
	case decidedBy(v.step(name).Latest.Approvals, who.Actor):
		return BarApproved
	}
	return ""
}

// checkRight refuses someone who may not decide at an audit's gate. passing is set if the data would go through.
func (v *view) checkRight(who Requester, name string, passing bool) error {
	rule, id := v.rule(name), v.run.ID.Step(name)
	switch bar := v.bar(who, name); {
	case bar == BarRole:
		return refuse(Forbidden, "this decides on the audit %s, and so needs the role auditor, which %s does not have", id, who.Name)
	case bar == BarApprovers:
		return refuse(Forbidden, "%s is not among the approvers of %s: %s", who.Name, id, strings.Join(rule.Approvers, ", "))
	case !passing || bar != BarOwnRun:
		return nil
	}
	wayOn := advice.Sprintf("To work alone, set four_eyes: false in weir.yaml, which applies from the next run.")
	if !who.Verified {
		wayOn = advice.Sprintf("Working alone? %s, which the ledger marks as unverified, "+
			"and set four_eyes: false in weir.yaml for later runs.", advice.AddName())
	}
	return refuse(Forbidden, "four-eyes: %s started or reran %s, so someone else must approve it.\n%s", who.Name, id.RunID, wayOn)
}

func decidedBy(decisions []Decision, actor Actor) bool {
	return slices.ContainsFunc(decisions, func(d Decision) bool { return d.Actor.is(actor) })
}
