package console

import (
	"cmp"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/graph"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/jobs"
)

type sendBackView struct {
	ID jobs.StepID
	gates.DecisionRequest
	// From is the run whose steps are offered: the audit's own, or one of Needed.
	From    string
	Needed  []string
	Graph   graph.Graph
	Options []sendBackOption
	Redo    []redos.Affected
	Refused template.HTML
}

type sendBackOption struct{ To, Name string }

// Path is that of the step.
func (s sendBackView) Path() string { return stepPath(s.ID.RunID.String(), s.ID.Name) }

// sendBackPage previews a send-back, and changes nothing. The gate's form also posts to it, so that a note that was
// typed comes along.
func sendBackPage(v *visit) error {
	read := func(name string) string { return cmp.Or(v.field(name), v.query(name)) }
	if read("evidence") == "" {
		return v.redirect(Path(v.step()), "")
	}
	return showSendBack(v, gates.DecisionRequest{
		Choice: ledger.ChoiceSendBack, Evidence: read("evidence"), To: cmp.Or(v.field("pick"), v.query("to")),
		Note: v.field("note"), Verdict: ledger.Verdict(read("verdict")),
	}, nil)
}

func showSendBack(v *visit, request gates.DecisionRequest, refused error) error {
	id := v.step()
	status := http.StatusOK
	// Trying the audit itself, when no step is picked yet, tells whether this evidence can be sent back at all.
	trial := request
	trial.To = cmp.Or(request.To, id.Name)
	trial.DryRun = true
	preview, err := api.Decide.Call(v.ctx, v.api, api.StepWith(id, trial))
	switch {
	case client.StatusOf(err) == http.StatusBadRequest:
		refused = err
		request.To = ""
	case err != nil:
		return refuseDecision(v, request, err)
	case !preview.DryRun:
		return v.redirect(gatePath(id.RunID.String(), id.Name), "You have already sent this back.")
	}
	page := sendBackView{ID: id, DecisionRequest: request, From: cmp.Or(v.query("from"), id.RunID.String())}
	if refused != nil {
		page.Refused = v.linker().explained(refused)
		status = client.StatusOf(refused)
	}
	if request.To != "" {
		page.Redo = preview.Redo
	}
	if to, err := jobs.ParseID(request.To); err == nil {
		page.From = to.RunID.String()
	}
	found, err := api.GetEvidence.Call(v.ctx, v.api, api.Attempt(id, 0))
	if err != nil {
		return err
	}
	page.Needed = slices.Sorted(maps.Keys(found.NeededRuns))
	from, err := jobs.ParseID(page.From)
	if err != nil {
		return client.Refuse(http.StatusBadRequest, "%v", err)
	}
	run, err := api.GetRun.Call(v.ctx, v.api, api.Run(from.RunID))
	if err != nil {
		return err
	}
	page.offer(run)
	return v.showAs(status, "sendback", "Send back "+id.String(), page)
}

// offer draws a run's graph, with a link on each step that the data can go back to.
func (s *sendBackView) offer(run queries.RunStatus) {
	own := run.Run == s.ID.RunID.String()
	before := upstream(s.ID.Name, run.Steps)
	redone := map[string]bool{}
	for _, affected := range s.Redo {
		for _, name := range affected.Steps {
			redone[name] = redone[name] || affected.Run == run.Run
		}
	}
	s.Graph = graph.Draw("The steps of "+run.Run, run.Steps, func(n *graph.Node) {
		to := strings.TrimPrefix(run.Run+"/"+n.Name, s.ID.RunID.String()+"/")
		if !own || before[n.Name] || n.Name == s.ID.Name {
			n.Link = s.Path() + "/send-back?" + url.Values{
				"evidence": {s.Evidence}, "to": {to}, "verdict": {string(s.Verdict)},
			}.Encode() + "#preview"
			s.Options = append(s.Options, sendBackOption{to, n.Name})
		}
		switch {
		case to == s.To:
			n.Mark, n.Note = "picked", "redo from here"
		case redone[n.Name] && n.Attempt > 0:
			n.Mark, n.Note = "affected", "will be redone"
		case n.Link == "":
			n.Mark = "faded"
		}
	})
}
