// Package gates turns an audit's findings into evidence, keeps the data at a gate while there is a doubt, and takes
// people's decisions there.
package gates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

// Desk is where people see the gates that wait, and decide on them.
type Desk struct {
	records *state.Store
	signer  proof.Signer
	launch  func(context.Context, jobs.RunID)
}

// NewDesk returns a desk. It calls launch for each run that a decision has changed.
func NewDesk(records *state.Store, signer proof.Signer, launch func(context.Context, jobs.RunID)) *Desk {
	return &Desk{records: records, signer: signer, launch: launch}
}

// DecisionRequest is a choice on one piece of evidence.
type DecisionRequest struct {
	Choice   ledger.Choice  `json:"decision" enum:"approve,reject,send_back"`
	Evidence string         `json:"evidence" doc:"The digest of the evidence that was judged."`
	Note     string         `json:"note,omitempty" maxLength:"4000" doc:"Needed, except to approve evidence with no failed check."`
	Verdict  ledger.Verdict `json:"verdict,omitempty" enum:"normal,anomaly" doc:"Default: normal for an approval, and otherwise anomaly."`
	To       string         `json:"to,omitempty" doc:"For send_back: the step to redo, by name or, in a run that this one needs, in full."`
	DryRun   bool           `json:"dry_run,omitempty"`
}

// Decided is the result of Decide.
type Decided struct {
	ledger.Decision
	// Missing is how many more people must approve.
	Missing int `json:"missing,omitempty"`
	// Redo lists what a send-back voids.
	Redo   []redos.Affected `json:"redo,omitempty"`
	DryRun bool             `json:"dry_run,omitempty"`
}

// Decide records a decision at a gate. The same person's same decision again changes nothing and is no error.
func (d *Desk) Decide(ctx context.Context, who ledger.Requester, id jobs.StepID, request DecisionRequest) (decided Decided, err error) {
	decision := ledger.Decision{
		Choice: request.Choice, On: id.String(), Evidence: request.Evidence, Note: strings.TrimSpace(request.Note),
		Verdict: cmp.Or(request.Verdict, ledger.Anomaly), To: strings.TrimPrefix(request.To, id.RunID.String()+"/"), Actor: who.Actor, At: state.Now(),
	}
	switch {
	case !slices.Contains([]ledger.Choice{ledger.ChoiceApprove, ledger.ChoiceReject, ledger.ChoiceSendBack}, request.Choice):
		return decided, refusal.Invalidf("the decision must be approve, reject or send_back")
	case (request.Choice == ledger.ChoiceSendBack) != (request.To != ""):
		return decided, refusal.Invalidf("a send-back, and no other decision, names the step to go back to")
	case request.Choice == ledger.ChoiceApprove:
		decision.Verdict = cmp.Or(request.Verdict, ledger.Normal)
	}
	err = state.RetryConflicts(func() error {
		decided, err = d.decide(ctx, who, id, decision, request.DryRun)
		return err
	})
	return decided, err
}

func (d *Desk) decide(ctx context.Context, who ledger.Requester, id jobs.StepID, decision ledger.Decision, dryRun bool) (Decided, error) {
	v, err := d.records.View(ctx, id.RunID)
	if err != nil {
		return Decided{}, err
	}
	step := v.Step(id.Name)
	if before := repeatedDecision(v, id.Name, decision); before != nil {
		return Decided{Decision: *before, Missing: ApprovalsMissing(v, id.Name)}, nil
	}
	if err := checkDecision(v, who, id, decision); err != nil {
		return Decided{}, err
	}
	var evidence FrozenEvidence
	if decision.Choice == ledger.ChoiceApprove {
		if evidence, err = ReadFrozen(ctx, d.records, decision.Evidence); err != nil {
			return Decided{}, err
		}
	}

	var c state.Change
	decided, rule := Decided{DryRun: dryRun}, v.Rule(id.Name)
	if decision.Choice == ledger.ChoiceSendBack {
		decided.Redo, err = sendBack(ctx, d.records, &c, v, id, decision)
	} else {
		// Writing the run too makes this conflict with a redo, which would void the evidence.
		v.Run.ResumePass()
		if decision.Choice == ledger.ChoiceApprove && letsEarlierRowsGo(v, id.Name) {
			v.Run.NextPass()
			v.Run.Renewed = v.Run.Pass
		}
		c.PutRun(v.Run)
	}
	decided.Decision = decision
	if err != nil || dryRun {
		return decided, err
	}
	if err := checkNote(decision, evidence); err != nil {
		return Decided{}, err
	}
	if err := decided.Sign(ctx, d.signer); err != nil {
		return Decided{}, err
	}
	entry := decided.Entry(string(decision.Verdict))
	entry.Attempt, entry.Version = step.Latest.Number, step.Latest.Version
	if decision.Choice == ledger.ChoiceSendBack {
		entry.Detail = "to " + decision.To + "; " + entry.Detail
	}
	if decision.Choice == ledger.ChoiceApprove && len(step.Latest.Approvals)+1 < rule.Approvals {
		step.Latest.Approvals = append(step.Latest.Approvals, decided.Decision)
		decided.Missing = rule.Approvals - len(step.Latest.Approvals)
		entry.Detail += fmt.Sprintf("; %d of %d approvals", len(step.Latest.Approvals), rule.Approvals)
	} else {
		settleGate(step, &c, id, decided.Decision, evidence, v.Graph.Publishes(id.Name))
	}
	c.PutStep(id, step, entry)
	if err := d.records.Commit(ctx, &c); err != nil {
		return Decided{}, err
	}
	for _, run := range decided.Redo {
		if other, _ := jobs.ParseID(run.Run); other.RunID != id.RunID {
			d.launch(ctx, other.RunID)
		}
	}
	d.launch(ctx, id.RunID)
	return decided, nil
}

// repeatedDecision returns the same person's same decision, if that still stands.
func repeatedDecision(v *state.View, name string, decision ledger.Decision) *ledger.Decision {
	attempt := v.Step(name).Latest
	earlier := attempt.Approvals
	if attempt.Decision != nil {
		earlier = append(slices.Clone(earlier), *attempt.Decision)
	}
	for _, before := range earlier {
		same := before.Choice == decision.Choice && before.Evidence == decision.Evidence && before.To == decision.To && before.Actor.Is(decision.Actor)
		if same && (before.Choice == ledger.ChoiceSendBack || !v.Void(name)) && (before.Choice != ledger.ChoiceApprove || attempt.Status != state.Failed) {
			return &before
		}
	}
	return nil
}

func ApprovalsMissing(v *state.View, name string) int {
	if !v.Graph.Has(name) || v.Standing(name) != state.StepAtGate {
		return 0
	}
	return max(1, v.Rule(name).Approvals-len(v.Step(name).Latest.Approvals))
}

func checkDecision(v *state.View, who ledger.Requester, id jobs.StepID, decision ledger.Decision) error {
	step := v.Step(id.Name)
	attempt := step.Latest
	switch {
	case !v.Graph.Has(id.Name):
		return v.NoStep(id.Name)
	case v.Graph.Step(id.Name).Audit == nil:
		return refusal.Conflictf("%s is not an audit, so there is nothing to decide", id)
	case attempt.Decision != nil && (!v.Void(id.Name) || attempt.Decision.Choice == ledger.ChoiceSendBack):
		return refusal.Conflictf("%s was already %s by %s", id, attempt.Decision.Choice.Past(), attempt.Decision.Actor.Name)
	case step.Exists() && v.Void(id.Name):
		return refusal.Conflictf("%s is to be redone, so its evidence no longer counts", id)
	case v.Standing(id.Name) == state.StepExpired:
		return refusal.Conflictf("the gate of %s expired at %s", id, attempt.Expires.Format(time.RFC3339))
	case v.Standing(id.Name) != state.StepAtGate:
		return refusal.Conflictf("%s is not waiting for a decision: its status is %s", id, v.StepStatus(id.Name))
	case decision.Evidence != attempt.Evidence:
		return refusal.Conflictf("that is not the evidence that %s waits on, which is %s. To read it: %s",
			id, attempt.Evidence, advice.Evidence(id.String()))
	}
	return CheckRight(v, who, id.Name, decision.Choice == ledger.ChoiceApprove)
}

func checkNote(decision ledger.Decision, evidence FrozenEvidence) error {
	switch {
	case decision.Note != "":
	case decision.Choice != ledger.ChoiceApprove:
		return refusal.Invalidf("say why the data is %s: %s", decision.Choice.Past(), advice.AddNote())
	case evidence.overridden():
		return refusal.Invalidf("a check has failed, so say why the data may pass: %s", advice.AddNote())
	}
	return nil
}

// settleGate ends the wait at a gate. publishes is set if the audit has rows to publish.
func settleGate(s *state.Step, c *state.Change, id jobs.StepID, decision ledger.Decision, evidence FrozenEvidence, publishes bool) {
	attempt := &s.Latest
	attempt.Status, attempt.Reason, attempt.Decision = state.Failed, decision.Account(), &decision
	c.Remove(gateKey(id))
	if decision.Choice != ledger.ChoiceApprove {
		return
	}
	attempt.Status, s.Fingerprint, s.Unconfirmed = state.Succeeded, evidence.Fingerprint, evidence.Fingerprint != "" || publishes
	s.BlockedUnder, s.Rule = []state.Basis{attempt.Basis()}, state.GateRule{}
	for _, cycle := range evidence.Leftovers {
		c.Remove(leftoverKey(jobs.RunID{Group: id.Group, Cycle: cycle}.Step(id.Name)))
	}
}

// letsEarlierRowsGo tells whether approving an audit lets steps go on with rows that another audit has passed before.
func letsEarlierRowsGo(v *state.View, audit string) bool {
	for step := range v.Graph.After(audit) {
		if slices.ContainsFunc(v.Graph.GatesOf(step), func(gate string) bool { return gate != audit && v.Step(gate).Fingerprint != "" }) {
			return true
		}
	}
	return slices.ContainsFunc(v.Graph.GatesOf(audit), func(gate string) bool { return v.Step(gate).Fingerprint != "" })
}
