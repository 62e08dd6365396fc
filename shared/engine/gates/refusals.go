package gates

import (
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// checkRequest refuses a request that would make no sense at any gate.
func checkRequest(request DecisionRequest) error {
	choices := []ledger.Choice{ledger.ChoiceApprove, ledger.ChoiceReject, ledger.ChoiceSendBack}
	switch {
	case !slices.Contains(choices, request.Choice):
		return refusal.Invalidf("the decision must be approve, reject or send_back")
	case (request.Choice == ledger.ChoiceSendBack) != (request.To != ""):
		return refusal.Invalidf("a send-back, and no other decision, names the step to go back to")
	}
	return nil
}

// repeatedDecision returns the same person's same decision, if that still stands.
func repeatedDecision(v *state.View, name string, decision ledger.Decision) *ledger.Decision {
	step := v.Step(name)
	// A send-back makes its own audit void, and stands all the same.
	if v.Void(name) && decision.Choice != ledger.ChoiceSendBack {
		return nil
	}
	if step.Latest.Status == state.Failed && decision.Choice == ledger.ChoiceApprove {
		return nil
	}
	earlier := step.Latest.Approvals
	if step.Latest.Decision != nil {
		earlier = append(slices.Clone(earlier), *step.Latest.Decision)
	}
	for _, before := range earlier {
		same := before.Choice == decision.Choice && before.Evidence == decision.Evidence && before.To == decision.To
		if same && before.Actor.Is(decision.Actor) {
			return &before
		}
	}
	return nil
}

// checkDecision refuses a decision unless the gate waits on that evidence, and the person may decide there.
func checkDecision(v *state.View, who ledger.Requester, id jobs.StepID, decision ledger.Decision) error {
	step := v.Step(id.Name)
	attempt := step.Latest
	switch {
	case !v.Graph.Has(id.Name):
		return v.NoStep(id.Name)
	case v.Graph.Step(id.Name).Audit == nil:
		return refusal.Conflictf("%s is not an audit, so there is nothing to decide", id)
	case attempt.Decision != nil && (!v.Void(id.Name) || step.State() == lifecycle.SentBack):
		return refusal.Conflictf("%s was already %s by %s",
			id, attempt.Decision.Choice.Past(), attempt.Decision.Actor.Name)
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

// checkNote asks for a reason, except to approve evidence with no failed check.
func checkNote(decision ledger.Decision, evidence FrozenEvidence) error {
	switch {
	case decision.Note != "":
		return nil
	case decision.Choice != ledger.ChoiceApprove:
		return refusal.Invalidf("say why the data is %s: %s", decision.Choice.Past(), advice.AddNote())
	case evidence.overridden():
		return refusal.Invalidf("a check has failed, so say why the data may pass: %s", advice.AddNote())
	}
	return nil
}
