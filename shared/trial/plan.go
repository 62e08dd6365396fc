// Package trial runs a group's steps on the real tables, compares what they leave with what is published, and takes it
// all back. It is weir try, and picks the steps for weir render.
package trial

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/suggest"
)

// ownState is unlike the name of any store, so that a step takes all earlier work for another's, and redoes it.
const ownState = "trial"

// Request picks steps of one run.
type Request struct {
	Group string
	// Cycle is by default the last complete one.
	Cycle  string
	Params map[string]string
	Env    string
	// Select names steps, each with its parts. Followers adds all that waits for them. With no name, it is the group.
	Select    []string
	Followers bool
}

// Plan is the jobs of the enabled steps that were picked, each after those that it waits for.
type Plan struct {
	Run     jobs.RunID
	Jobs    []jobs.Job
	project *spec.Project
}

// NewPlan describes the steps as a run would.
func NewPlan(project *spec.Project, request Request) (*Plan, error) {
	cycle, err := (&state.Version{Project: project}).Cycle(request.Group, request.Cycle)
	if err != nil {
		return nil, err
	}
	graph := graphs.Of(project, request.Group)
	picked, err := pick(graph, request)
	if err != nil {
		return nil, err
	}
	p := &Plan{Run: jobs.RunID{Group: request.Group, Cycle: cycle.Name}, project: project}
	for _, name := range slices.Backward(graph.LastFirst()) {
		step := graph.Step(name)
		if !picked[name] || !*step.Enabled {
			continue
		}
		job, err := jobs.Assignment{
			ID: p.Run.Step(name), Project: project, Params: request.Params, Attempt: 1, FirstAttempt: 1,
			Version: ownState, State: ownState, Env: cmp.Or(request.Env, spec.DefaultEnv),
			Groups:   slices.Sorted(maps.Keys(project.Groups)),
			OnlyOnce: step.LeavesWork() && !step.FillsTable() && graph.RedoOf(name).Harm != "",
		}.Job()
		if err != nil {
			return nil, refusal.Invalidf("%s", err)
		}
		job.Trial = true
		if step.Audit != nil {
			job.Hidden = project.Hidden(step.Audit.Connection)
		}
		p.Jobs = append(p.Jobs, job)
	}
	return p, nil
}

func pick(graph *graphs.Graph, request Request) (map[string]bool, error) {
	var names []string
	for _, wanted := range request.Select {
		found := slices.DeleteFunc(slices.Clone(graph.Names()), func(name string) bool { return !isMeant(name, wanted) })
		if len(found) == 0 {
			return nil, refusal.Invalidf("the group %s has no step %q%s",
				request.Group, wanted, suggest.Hint(wanted, graph.Names()))
		}
		names = append(names, found...)
	}
	if len(names) == 0 {
		names = graph.Names()
	} else if request.Followers {
		names = graph.WithFollowers(names...)
	}
	picked := map[string]bool{}
	for _, name := range names {
		picked[name] = true
	}
	return picked, nil
}

// isMeant matches a step, or a part of it. So marts means each of its models, and totals means marts.totals.
func isMeant(name, wanted string) bool {
	_, model, _ := strings.Cut(name, ".")
	return slices.ContainsFunc([]string{name, model}, func(own string) bool {
		return own == wanted || strings.HasPrefix(own, wanted+".") || strings.HasPrefix(own, wanted+"[")
	})
}

// Recall gives the jobs their baselines, and the names under which they write. ask reads those from the state.
func (p *Plan) Recall(ask func(assignments.BasisRequest) (assignments.Basis, error)) error {
	previous, lastYear, err := jobs.BaselineRuns(p.project, p.Run)
	if err != nil {
		return err
	}
	request := assignments.BasisRequest{Group: p.Run.Group}
	for _, job := range p.Jobs {
		if job.Step.Audit != nil {
			request.Audits = append(request.Audits, previous.Step(job.ID.Name), lastYear.Step(job.ID.Name))
		}
	}
	basis, err := ask(request)
	for i := range p.Jobs {
		job := &p.Jobs[i]
		job.Adoption = basis.Adoption
		job.Previous = basis.Baselines[previous.Step(job.ID.Name).String()]
		job.LastYear = basis.Baselines[lastYear.Step(job.ID.Name).String()]
	}
	return err
}
