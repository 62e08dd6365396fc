package console

import (
	"html/template"
	"net/http"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/chart"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// gateTrends and gateHops are how many of each the gate page shows.
const gateTrends, gateHops = 12, 60

// gateView is an audit's page, whether or not it waits.
type gateView struct {
	ID       jobs.StepID
	Run      queries.RunStatus
	Step     queries.StepStatus
	Attempts []state.Attempt
	// Gate is set if the evidence shown is what waits for a decision.
	Gate *waitingGate
	// Findings is nil if the attempt has no evidence.
	Findings *findings
	Held     *heldRows
	Changes  evidence.Changes
	Charts   []chart.Chart
	// MoreCharts counts those left out.
	MoreCharts int
	Hops       hops

	// These are set when a decision has been refused.
	Refused template.HTML
	Note    string
	Verdict ledger.Verdict
}

// Path is that of the step, under which its pages and downloads are.
func (g gateView) Path() string { return stepPath(g.Run.Run, g.ID.Name) }

// Standing is the step's status, or the decision that gave it that: "succeeded" would read oddly above a failed check.
func (g gateView) Standing() string {
	leadsTo := map[ledger.Choice]state.Status{ledger.ChoiceApprove: state.Succeeded, ledger.ChoiceReject: state.Failed}
	if decision := g.Step.Decision; decision != nil && leadsTo[decision.Choice] == g.Step.Status {
		return decision.Choice.Past()
	}
	return string(g.Step.Status)
}

// Refreshes tells whether the page will change by itself. Evidence that can be decided on never changes under the
// reader's eyes.
func (g gateView) Refreshes() bool {
	latest := g.Findings == nil || g.Findings.Attempt == g.Findings.Executions
	underWay := g.Step.Status == state.Pending || g.Step.Status == state.Running || g.Held.Pending()
	return g.Gate == nil && g.Refused == "" && g.Run.Active && latest && underWay
}

// hops are the steps that moved rows on the way to an audit.
type hops struct {
	Steps    []queries.StepStatus
	Total    int
	Rejected int64
}

func gatePage(v *visit) error {
	page, err := readGate(v, v.number("attempt"))
	if err != nil {
		return err
	}
	return v.show("gate", page.ID.String(), page)
}

func readGate(v *visit, attempt int) (page gateView, err error) {
	page.ID = v.step()
	if page.Attempts, err = api.ListAttempts.Call(v.ctx, v.api, api.Step(page.ID)); err != nil {
		return page, err
	}
	slices.Reverse(page.Attempts)
	found, err := api.GetEvidence.Call(v.ctx, v.api, api.Attempt(page.ID, attempt))
	if err != nil && (client.StatusOf(err) != http.StatusNotFound || attempt > 0) {
		return page, err
	}
	// The run is read after the evidence, so that its rows are never from before that was taken.
	if page.Run, err = api.GetRun.Call(v.ctx, v.api, api.Run(page.ID.RunID)); err != nil {
		return page, err
	}
	i := slices.IndexFunc(page.Run.Steps, func(step queries.StepStatus) bool { return step.Name == page.ID.Name })
	if i >= 0 {
		page.Step = page.Run.Steps[i]
	}
	if found.Digest == "" {
		if page.Step.Kind != spec.KindAudit {
			return page, client.Refuse(http.StatusNotFound, "%s is not an audit, so it has no gate.", page.ID)
		}
		return page, nil
	}
	if gate, err := api.GetGate.Call(v.ctx, v.api, api.Step(page.ID)); err == nil && gate.Evidence == found.Digest {
		page.Gate = &waitingGate{gate}
	} else if err != nil && client.StatusOf(err) != http.StatusNotFound {
		return page, err
	}
	if found.Current {
		page.Hops = hopsTo(page.ID.Name, page.Run.Steps)
	}
	if page.Changes, err = api.GetChanges.Call(v.ctx, v.api, api.Attempt(page.ID, found.Attempt)); err != nil {
		return page, err
	}
	if page.comparesWithSealed(found) {
		page.Changes = evidence.Changes{}
	}
	trends, err := api.GetTrends.Call(v.ctx, v.api, api.TrendsQuery{
		AttemptPath: api.Attempt(page.ID, found.Attempt), Offset: 0, Limit: gateTrends,
	})
	page.Charts = chart.DrawAll(trends.Trends)
	page.MoreCharts = trends.Total - len(trends.Trends)
	page.Findings = layFindings(found, page.Charts)
	page.Held = layHeld(found, page.Run.Steps)
	return page, err
}

// comparesWithSealed tells whether the changes since the attempt before would only repeat the restatement.
func (g gateView) comparesWithSealed(found gates.Evidence) bool {
	return found.Restatement != nil && slices.ContainsFunc(g.Attempts, func(attempt state.Attempt) bool {
		return attempt.Number == g.Changes.Since && attempt.Started.Before(found.Restatement.Reopened.At)
	})
}

// upstream returns the steps that one waits for, directly or not.
func upstream(name string, steps []queries.StepStatus) map[string]bool {
	needs := map[string][]string{}
	for _, step := range steps {
		needs[step.Name] = step.Needs
	}
	found := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for _, need := range needs[queue[0]] {
			if !found[need] {
				found[need] = true
				queue = append(queue, need)
			}
		}
	}
	return found
}

// hopsTo lists the steps that moved rows before an audit. If there are too many, it keeps those nearest to the audit,
// and any that rejected rows.
func hopsTo(audit string, steps []queries.StepStatus) (h hops) {
	before := upstream(audit, steps)
	for _, step := range slices.Backward(steps) {
		if !before[step.Name] || step.Rows == nil && step.Changed == nil {
			continue
		}
		var rejected int64
		if step.Rows != nil {
			rejected = step.Rows.Rejected
		}
		h.Total++
		h.Rejected += rejected
		if h.Total <= gateHops || rejected > 0 {
			h.Steps = append(h.Steps, step)
		}
	}
	slices.Reverse(h.Steps)
	return h
}

var decisionNotices = map[ledger.Choice]string{
	ledger.ChoiceApprove:  "You approved this data. The run carries on.",
	ledger.ChoiceReject:   "You rejected this data. It goes no further.",
	ledger.ChoiceSendBack: "You sent this data back. It will be checked again once the work has been redone.",
}

func decide(v *visit) error {
	id := v.step()
	request := gates.DecisionRequest{
		Choice: ledger.Choice(v.field("decision")), Evidence: v.field("evidence"), Note: v.field("note"),
		Verdict: ledger.Verdict(v.field("verdict")), To: v.field("to"),
	}
	decided, err := api.Decide.Call(v.ctx, v.api, api.StepWith(id, request))
	switch {
	case client.StatusOf(err) == http.StatusBadRequest && request.Choice == ledger.ChoiceSendBack:
		return showSendBack(v, request, err)
	case err != nil:
		return refuseDecision(v, request, err)
	case decided.Missing > 0:
		return v.redirect(gatePath(id.RunID.String(), id.Name),
			"Your approval is recorded. The data waits for someone else’s too.")
	}
	return v.redirect(gatePath(id.RunID.String(), id.Name), decisionNotices[request.Choice])
}

// refuseDecision shows the gate as it now is, with what was typed.
func refuseDecision(v *visit, request gates.DecisionRequest, refused error) error {
	page, err := readGate(v, 0)
	if err != nil {
		return err
	}
	page.Note, page.Verdict = request.Note, request.Verdict
	page.Refused = v.linker().linked(page.explain(request, refused), advice.Of(refused).Next)
	return v.showAs(client.StatusOf(refused), "gate", "Not recorded: "+page.ID.String(), page)
}

func (g gateView) explain(request gates.DecisionRequest, refused error) string {
	status := client.StatusOf(refused)
	same := g.Findings != nil && g.Findings.Digest == request.Evidence
	switch {
	case status == http.StatusConflict && same && g.Findings.Decision != nil:
		decision := g.Findings.Decision
		return "This was already " + decision.Choice.Past() + " by " + evidence.ActorName(decision.Actor) + "."
	case status == http.StatusConflict && !same && g.Gate != nil:
		return "The evidence changed while the page was open. Read the new evidence below, and then decide again."
	case status == http.StatusConflict && (!same || !g.Findings.Current):
		return "The evidence changed while the page was open. This is how the audit stands now."
	case status == http.StatusForbidden && g.Gate != nil && g.Gate.Bar != "":
		return g.Gate.Barred()
	}
	return prose.Sentence(refused.Error())
}
