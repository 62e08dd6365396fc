package console

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/graph"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/jobs"
)

// operationWords say what an operation does to a run and to a step.
type operationWords struct {
	Verb, toRun, toStep string
	Danger              bool
}

var wordsOfOperation = map[ledger.Choice]operationWords{
	ledger.ChoiceRerun: {"Rerun", "Every step is done again, with the newest definitions.",
		"The step is done again with the newest definitions, and so is all that follows it.", false},
	ledger.ChoiceStop: {"Stop", "What is running is cancelled, and nothing more starts. The run can be restarted.",
		"The step is cancelled, and what follows it does not start. It can be restarted.", true},
	ledger.ChoiceSkip: {"Skip", "The run goes no further, and the runs that need it go on without it.",
		"The steps that follow go on without this one, once its own needs are met.", false},
	ledger.ChoiceRollback: {"Roll back", "The run’s work is taken back, last step first, and the run is left stopped.",
		"The work of the step and of all that follows it is taken back, last step first. The run is left stopped.",
		true},
	ledger.ChoiceDelete: {"Delete",
		"The run is stopped, and shown as deleted. Its ledger stays, and so do its rows: a rollback removes those.",
		"The step is stopped, and its result is discarded with those that follow it. Its rows stay: " +
			"a rollback removes those.", true},
}

type operateView struct {
	confirmation
	operationWords
	Choice             ledger.Choice
	ID                 jobs.StepID
	Name, Effect, Back string
	Request            operations.OperationRequest
	Params             []paramField
	TakesFile          bool
	Preview            *operations.Operated
	// Version is the run's before the operation.
	Version string
	Graph   *graph.Graph
}

// operatePage previews a rerun, stop, skip, rollback or delete, and does it once that preview is confirmed.
func operatePage(v *visit) error {
	id := v.step()
	choice := ledger.Choice(strings.TrimSuffix(path.Base(v.r.URL.Path), "-audit"))
	page := operateView{
		operationWords: wordsOfOperation[choice], Choice: choice, ID: id, Name: id.RunID.String(),
		Back: runPath(id.RunID.String()),
	}
	page.Effect = page.toRun
	if id.Name != "" {
		page.Name = id.String()
		page.Effect = page.toStep
		page.Back = stepPath(id.RunID.String(), id.Name)
	}
	// A run that was never started can be skipped.
	run, err := api.GetRun.Call(v.ctx, v.api, api.Run(id.RunID))
	if err != nil && client.StatusOf(err) != http.StatusNotFound {
		return err
	}
	if err := page.readForm(v, run); err != nil {
		return err
	}
	request := page.Request
	if v.confirmed() != "" {
		request.Previewed = v.confirmed()
		done, err := api.Operate(v.ctx, v.api, choice, id, request)
		if err == nil {
			return page.finish(v, done)
		}
		if err := v.linker().explain(&page.Refused, err); err != nil {
			return err
		}
	}
	if err := page.preview(v, run); err != nil {
		return err
	}
	return v.showAs(page.status(), "operate", page.Verb+" "+page.Name, page)
}

func (o *operateView) readForm(v *visit, run queries.RunStatus) error {
	o.Version = run.Version
	o.Request = operations.OperationRequest{
		Note: v.field("note"), Through: v.enteredWord("through"), File: v.enteredWord("file"),
	}
	if o.Choice != ledger.ChoiceRerun {
		return nil
	}
	if o.ID.Name != "" {
		o.TakesFile = slices.ContainsFunc(run.Steps, func(step queries.StepStatus) bool {
			return step.Name == o.ID.Name && step.Kind.CopiesRows()
		})
		return nil
	}
	group, err := api.GetGroup.Call(v.ctx, v.api, api.Group(o.ID.Group))
	o.Params, o.Request.Params = v.readParams(group.Params, run.Params)
	return err
}

func (o *operateView) preview(v *visit, run queries.RunStatus) error {
	trial := o.Request
	// A skip needs a note, which is written after the preview has been read.
	trial.DryRun = true
	trial.Note = cmp.Or(strings.TrimSpace(trial.Note), "preview")
	preview, err := api.Operate(v.ctx, v.api, o.Choice, o.ID, trial)
	if err != nil {
		return v.linker().explain(&o.Problem, err)
	}
	o.Preview = &preview
	if len(run.Steps) > 0 {
		drawn := graph.Draw("The steps that are affected", run.Steps, func(n *graph.Node) {
			n.Mark = "faded"
			if slices.Contains(preview.Steps, n.Name) {
				n.Mark = "affected"
			}
		})
		o.Graph = &drawn
	}
	return nil
}

func (o *operateView) finish(v *visit, done operations.Operated) error {
	switch {
	case done.Missing > 0:
		return v.redirect(o.Back,
			"Your decision is recorded. "+o.Name+" is skipped once its other approvers have decided so too.")
	case o.Choice == ledger.ChoiceDelete && o.ID.Name == "":
		return v.redirect(groupPath(o.ID.Group), o.Name+" was deleted.")
	case o.Choice == ledger.ChoiceRerun || o.Choice == ledger.ChoiceRollback:
		return v.redirect(o.Back, o.Name+" is being "+o.Choice.Past()+".")
	}
	return v.redirect(o.Back, o.Name+" was "+o.Choice.Past()+".")
}
