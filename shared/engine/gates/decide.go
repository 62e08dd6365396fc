package gates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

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
func (d *Desk) Decide(
	ctx context.Context, who ledger.Requester, id jobs.StepID, request DecisionRequest,
) (decided Decided, err error) {
	if err := checkRequest(request); err != nil {
		return Decided{}, err
	}
	verdict := ledger.Anomaly
	if request.Choice == ledger.ChoiceApprove {
		verdict = ledger.Normal
	}
	decision := ledger.Decision{
		Choice: request.Choice, On: id.String(), Evidence: request.Evidence, Actor: who.Actor, At: state.Now(),
		Note:    strings.TrimSpace(request.Note),
		Verdict: cmp.Or(request.Verdict, verdict),
		To:      strings.TrimPrefix(request.To, id.RunID.String()+"/"),
	}
	err = state.RetryConflicts(func() error {
		decided, err = d.decide(ctx, who, id, Decided{Decision: decision, DryRun: request.DryRun})
		return err
	})
	return decided, err
}

// decide makes one try at a decision, and fills in what it has come to.
func (d *Desk) decide(ctx context.Context, who ledger.Requester, id jobs.StepID, decided Decided) (Decided, error) {
	v, err := d.records.View(ctx, id.RunID)
	if err != nil {
		return Decided{}, err
	}
	if before := repeatedDecision(v, id.Name, decided.Decision); before != nil {
		return Decided{Decision: *before, Missing: ApprovalsMissing(v, id.Name)}, nil
	}
	if err := checkDecision(v, who, id, decided.Decision); err != nil {
		return Decided{}, err
	}
	var evidence FrozenEvidence
	if decided.Choice == ledger.ChoiceApprove {
		if evidence, err = ReadFrozen(ctx, d.records, decided.Evidence); err != nil {
			return Decided{}, err
		}
	}

	var c state.Change
	if decided.Choice == ledger.ChoiceSendBack {
		decided.Redo, err = sendBack(ctx, d.records, &c, v, id, decided.Decision)
	} else {
		reopenRun(&c, v, id.Name, decided.Choice)
	}
	if err != nil || decided.DryRun {
		return decided, err
	}
	if err := checkNote(decided.Decision, evidence); err != nil {
		return Decided{}, err
	}
	if err := decided.Sign(ctx, d.signer); err != nil {
		return Decided{}, err
	}
	decided.Missing = putDecision(&c, v, id, decided.Decision, evidence)
	if err := d.records.Commit(ctx, &c); err != nil {
		return Decided{}, err
	}

	for _, run := range decided.Redo {
		other, _ := jobs.ParseID(run.Run) // it was written from a RunID
		if other.RunID != id.RunID {
			d.launch(ctx, other.RunID)
		}
	}
	d.launch(ctx, id.RunID)
	return decided, nil
}

// reopenRun gives the run a pass in which to act on an approval or a rejection. Writing the run also makes the decision
// conflict with a redo, which would void its evidence.
func reopenRun(c *state.Change, v *state.View, audit string, choice ledger.Choice) {
	v.Run.ResumePass()
	if choice == ledger.ChoiceApprove && letsEarlierRowsGo(v, audit) {
		v.Run.NextPass()
		v.Run.Renewed = v.Run.Pass
	}
	c.PutRun(v.Run)
}

// putDecision writes a signed decision to the audit's record, and returns how many more people must approve.
func putDecision(
	c *state.Change, v *state.View, id jobs.StepID, decision ledger.Decision, evidence FrozenEvidence,
) (missing int) {
	step := v.Step(id.Name)
	entry := decision.Entry(string(decision.Verdict))
	entry.Attempt = step.Latest.Number
	entry.Version = step.Latest.Version
	if decision.Choice == ledger.ChoiceSendBack {
		entry.Detail = "to " + decision.To + "; " + entry.Detail
	}
	given := len(step.Latest.Approvals) + 1
	if decision.Choice == ledger.ChoiceApprove {
		missing = max(0, v.Rule(id.Name).Approvals-given)
	}
	if missing > 0 {
		step.Latest.Approvals = append(step.Latest.Approvals, decision)
		entry.Detail += fmt.Sprintf("; %d of %d approvals", given, given+missing)
	} else {
		settleGate(c, v, id, decision, evidence)
	}
	c.PutStep(id, step, entry)
	return missing
}

// settleGate ends the wait at a gate.
func settleGate(c *state.Change, v *state.View, id jobs.StepID, decision ledger.Decision, evidence FrozenEvidence) {
	step := v.Step(id.Name)
	attempt := &step.Latest
	attempt.Reason = decision.Account()
	for _, earlier := range attempt.Approvals {
		if decision.Choice == ledger.ChoiceApprove {
			attempt.Reason += "; also " + earlier.Account()
		}
	}
	attempt.Decision = &decision
	Unlist(c, id)
	if decision.Choice != ledger.ChoiceApprove {
		attempt.Status = state.Failed
		return
	}
	attempt.Status = state.Succeeded
	step.Fingerprint = evidence.Fingerprint
	step.Unconfirmed = evidence.Fingerprint != "" || v.Graph.Publishes(id.Name)
	step.BlockedUnder = []state.Basis{attempt.Basis()}
	step.Rule = state.GateRule{}
	for _, cycle := range evidence.Leftovers {
		c.Remove(leftoverKey(jobs.RunID{Group: id.Group, Cycle: cycle}.Step(id.Name)))
	}
}

// letsEarlierRowsGo tells whether approving an audit lets steps go on with rows that another audit has passed before.
func letsEarlierRowsGo(v *state.View, audit string) bool {
	passedBefore := func(gate string) bool { return gate != audit && v.Step(gate).Fingerprint != "" }
	for step := range v.Graph.After(audit) {
		if slices.ContainsFunc(v.Graph.GatesOf(step), passedBefore) {
			return true
		}
	}
	return slices.ContainsFunc(v.Graph.GatesOf(audit), passedBefore)
}

// ApprovalsMissing is how many more people must approve at a step's gate. It is zero unless the gate waits.
func ApprovalsMissing(v *state.View, name string) int {
	if !v.Graph.Has(name) || v.Standing(name) != state.StepAtGate {
		return 0
	}
	return max(1, v.Rule(name).Approvals-len(v.Step(name).Latest.Approvals))
}
