package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
)

// DecisionRequest is a choice on one piece of evidence.
type DecisionRequest struct {
	Choice   Choice  `json:"decision" enum:"approve,reject,send_back"`
	Evidence string  `json:"evidence" doc:"The digest of the evidence that was judged."`
	Note     string  `json:"note,omitempty" maxLength:"4000" doc:"Needed, except to approve evidence with no failed check."`
	Verdict  Verdict `json:"verdict,omitempty" enum:"normal,anomaly" doc:"Default: normal for an approval, and otherwise anomaly."`
	To       string  `json:"to,omitempty" doc:"For send_back: the step to redo, by name or, in a run that this one needs, in full."`
	DryRun   bool    `json:"dry_run,omitempty"`
}

// Decided is the result of Decide.
type Decided struct {
	Decision
	// Missing is how many more people must approve.
	Missing int `json:"missing,omitempty"`
	// Redo lists what a send-back voids.
	Redo   []Affected `json:"redo,omitempty"`
	DryRun bool       `json:"dry_run,omitempty"`
}

// Decide records a decision at a gate. The same person's same decision again changes nothing and is no error.
func (e *Engine) Decide(ctx context.Context, who Requester, id jobs.StepID, request DecisionRequest) (decided Decided, err error) {
	decision := Decision{
		Choice: request.Choice, On: id.String(), Evidence: request.Evidence, Note: strings.TrimSpace(request.Note),
		Verdict: cmp.Or(request.Verdict, Anomaly), To: strings.TrimPrefix(request.To, id.RunID.String()+"/"), Actor: who.Actor, At: now(),
	}
	switch {
	case !slices.Contains([]Choice{ChoiceApprove, ChoiceReject, ChoiceSendBack}, request.Choice):
		return decided, refuse(Invalid, "the decision must be approve, reject or send_back")
	case (request.Choice == ChoiceSendBack) != (request.To != ""):
		return decided, refuse(Invalid, "a send-back, and no other decision, names the step to go back to")
	case request.Choice == ChoiceApprove:
		decision.Verdict = cmp.Or(request.Verdict, Normal)
	}
	err = untilSettled(func() error {
		decided, err = e.decide(ctx, who, id, decision, request.DryRun)
		return err
	})
	return decided, err
}

func (e *Engine) decide(ctx context.Context, who Requester, id jobs.StepID, decision Decision, dryRun bool) (Decided, error) {
	v, err := e.viewAlone(ctx, id.RunID)
	if err != nil {
		return Decided{}, err
	}
	step := v.step(id.Name)
	if before := v.repeated(id.Name, decision); before != nil {
		return Decided{Decision: *before, Missing: v.approvalsMissing(id.Name)}, nil
	}
	if err := v.checkDecision(who, id, decision); err != nil {
		return Decided{}, err
	}
	var evidence FrozenEvidence
	if decision.Choice == ChoiceApprove {
		if evidence, err = e.thaw(ctx, decision.Evidence); err != nil {
			return Decided{}, err
		}
	}

	var c change
	decided, rule := Decided{DryRun: dryRun}, v.rule(id.Name)
	if decision.Choice == ChoiceSendBack {
		decided.Redo, err = e.sendBack(ctx, &c, v, id, decision)
	} else {
		// Writing the run too makes this conflict with a redo, which would void the evidence.
		v.run.resumePass()
		if decision.Choice == ChoiceApprove && v.letsEarlierRowsGo(id.Name) {
			v.run.nextPass()
			v.run.Renewed = v.run.Pass
		}
		c.putRun(v.run)
	}
	decided.Decision = decision
	if err != nil || dryRun {
		return decided, err
	}
	if err := checkNote(decision, evidence); err != nil {
		return Decided{}, err
	}
	if err := e.sign(ctx, &decided.Decision); err != nil {
		return Decided{}, err
	}
	entry := decided.entry(string(decision.Verdict))
	entry.Attempt, entry.Version = step.Latest.Number, step.Latest.Version
	if decision.Choice == ChoiceSendBack {
		entry.Detail = "to " + decision.To + "; " + entry.Detail
	}
	if decision.Choice == ChoiceApprove && len(step.Latest.Approvals)+1 < rule.Approvals {
		step.Latest.Approvals = append(step.Latest.Approvals, decided.Decision)
		decided.Missing = rule.Approvals - len(step.Latest.Approvals)
		entry.Detail += fmt.Sprintf("; %d of %d approvals", len(step.Latest.Approvals), rule.Approvals)
	} else {
		step.settle(&c, id, decided.Decision, evidence, v.graph.publishes(id.Name))
	}
	c.putStep(id, step, entry)
	if err := e.commit(ctx, &c); err != nil {
		return Decided{}, err
	}
	for _, run := range decided.Redo {
		if other, _ := jobs.ParseID(run.Run); other.RunID != id.RunID {
			e.launch(ctx, other.RunID)
		}
	}
	e.launch(ctx, id.RunID)
	return decided, nil
}

// repeated returns the same person's same decision, if that still stands.
func (v *view) repeated(name string, decision Decision) *Decision {
	attempt := v.step(name).Latest
	earlier := attempt.Approvals
	if attempt.Decision != nil {
		earlier = append(slices.Clone(earlier), *attempt.Decision)
	}
	for _, before := range earlier {
		same := before.Choice == decision.Choice && before.Evidence == decision.Evidence && before.To == decision.To && before.Actor.is(decision.Actor)
		if same && (before.Choice == ChoiceSendBack || !v.void(name)) && (before.Choice != ChoiceApprove || attempt.Status != Failed) {
			return &before
		}
	}
	return nil
}

func (v *view) approvalsMissing(name string) int {
	if !v.graph.has(name) || v.standing(name) != atGate {
		return 0
	}
	return max(1, v.rule(name).Approvals-len(v.step(name).Latest.Approvals))
}

func (v *view) checkDecision(who Requester, id jobs.StepID, decision Decision) error {
	step := v.step(id.Name)
	attempt := step.Latest
	switch {
	case !v.graph.has(id.Name):
		return v.noStep(id.Name)
	case v.graph.byName[id.Name].Audit == nil:
		return refuse(Conflict, "%s is not an audit, so there is nothing to decide", id)
	case attempt.Decision != nil && (!v.void(id.Name) || attempt.Decision.Choice == ChoiceSendBack):
		return refuse(Conflict, "%s was already %s by %s", id, attempt.Decision.Choice.Past(), attempt.Decision.Actor.Name)
	case step.exists() && v.void(id.Name):
		return refuse(Conflict, "%s is to be redone, so its evidence no longer counts", id)
	case v.standing(id.Name) == expired:
		return refuse(Conflict, "the gate of %s expired at %s", id, attempt.Expires.Format(time.RFC3339))
	case v.standing(id.Name) != atGate:
		return refuse(Conflict, "%s is not waiting for a decision: its status is %s", id, v.stepStatus(id.Name).Status)
	case decision.Evidence != attempt.Evidence:
		return refuse(Conflict, "that is not the evidence that %s waits on, which is %s. To read it: %s",
			id, attempt.Evidence, advice.Evidence(id.String()))
	}
	return v.checkRight(who, id.Name, decision.Choice == ChoiceApprove)
}

func checkNote(decision Decision, evidence FrozenEvidence) error {
	switch {
	case decision.Note != "":
	case decision.Choice != ChoiceApprove:
		return refuse(Invalid, "say why the data is %s: %s", decision.Choice.Past(), advice.AddNote())
	case evidence.overridden():
		return refuse(Invalid, "a check has failed, so say why the data may pass: %s", advice.AddNote())
	}
	return nil
}

// settle ends the wait at a gate. publishes is set if the audit has rows to publish.
func (s *stepRecord) settle(c *change, id jobs.StepID, decision Decision, evidence FrozenEvidence, publishes bool) {
	attempt := &s.Latest
	attempt.Status, attempt.Reason, attempt.Decision = Failed, decision.account(), &decision
	c.remove(gateKey(id))
	if decision.Choice != ChoiceApprove {
		return
	}
	attempt.Status, s.Approved, s.Unconfirmed = Succeeded, evidence.Fingerprint, evidence.Fingerprint != "" || publishes
	s.Held, s.Rule = []basis{attempt.basis()}, gateRule{}
	for _, cycle := range evidence.Leftovers {
		c.remove(leftoverKey(jobs.RunID{Group: id.Group, Cycle: cycle}.Step(id.Name)))
	}
}

// sendBack adds the writes of the runs that a send-back voids directly, and lists all that it will void.
func (e *Engine) sendBack(ctx context.Context, c *change, v *view, id jobs.StepID, decision Decision) ([]Affected, error) {
	target, redo := v, []string{decision.To, id.Name}
	if to, err := jobs.ParseID(decision.To); err == nil {
		if target, err = e.neededRun(ctx, v, to); err != nil {
			return nil, err
		}
		redo = []string{to.Name}
	}
	switch to := redo[0]; {
	case !target.graph.has(to):
		return nil, refuse(Invalid, "%s", target.noStep(to))
	case target == v && to != id.Name && !v.graph.before(id.Name)[to] && !v.clerical(id.Name):
		return nil, refuse(Invalid, "%s does not come before %s, so redoing it would not change what was audited", to, id.Name)
	}
	affected, err := e.redo(ctx, target, renewal{redo: redo})
	if err != nil {
		return nil, err
	}
	notice := target.notice(nil, affected.Steps)
	others, err := e.foresee(ctx, target, notice, &affected)
	if err != nil {
		return nil, err
	}
	entry := Entry{Actor: decision.Actor, Event: "redo", Version: target.run.Version, Note: decision.Note, Detail: nameSome(affected.Steps) + ", sent back from " + id.String()}
	c.putRedone(target.run, notice, entry)
	if target != v {
		k, err := e.void(ctx, v, v.graph.names())
		if err != nil {
			return nil, err
		}
		v.awaitNeeds()
		entry.Version, entry.Detail = v.run.Version, "every step, since "+decision.To+" is being redone"
		c.putRedone(v.run, v.notice(nil, k.affected.Steps), entry)
	}
	return append([]Affected{affected}, others...), nil
}

// neededRun finds the run of a step among those that v was built on, directly or not.
func (e *Engine) neededRun(ctx context.Context, v *view, to jobs.StepID) (*view, error) {
	seen := map[string]bool{}
	for queue := []*runRecord{v.run}; len(queue) > 0; queue = queue[1:] {
		if _, needed := queue[0].Built[to.RunID.String()]; needed {
			return e.viewAlone(ctx, to.RunID)
		}
		for name := range queue[0].Built {
			if seen[name] {
				continue
			}
			id, _ := jobs.ParseID(name) // it was written from a RunID
			run := &runRecord{}
			if err := e.get(ctx, runKey(id.RunID), run); err != nil {
				return nil, err
			}
			seen[name], queue = true, append(queue, run)
		}
	}
	return nil, refuse(Invalid, "%s does not need %s, so redoing that would not change what was audited", v.run.ID, to.RunID)
}
