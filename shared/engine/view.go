package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/suggest"
)

// view is a run as it was just read. Whatever is said about a run's state is derived from one.
type view struct {
	run     *runRecord
	version *version
	// graph is the version's, with the run's guards added.
	graph *graph
	steps map[string]*stepRecord

	at        time.Time
	alive     func(owner string) bool
	dropped   *sync.Map
	standings map[string]standing
	// clearances say what other runs mean for each step that is ready in this one. See survey.
	clearances map[string]clearance
}

// view reads the whole run, and as much of other runs as it takes to tell what may start.
func (e *Engine) view(ctx context.Context, id jobs.RunID) (*view, error) {
	v, err := e.viewAlone(ctx, id)
	if err != nil {
		return nil, err
	}
	return v, e.survey().clearAll(ctx, v)
}

// viewAlone reads the whole run, and no other. A step that it finds ready may yet have to wait.
func (e *Engine) viewAlone(ctx context.Context, id jobs.RunID) (*view, error) {
	v, err := e.viewRun(ctx, id)
	if err != nil {
		return nil, err
	}
	return v, e.readSteps(ctx, v)
}

// viewOf reads only the run's record and one step's, and makes sure that there is such a step.
func (e *Engine) viewOf(ctx context.Context, id jobs.StepID) (*view, error) {
	v, err := e.viewRun(ctx, id.RunID)
	if err == nil {
		err = e.get(ctx, stepKey(id), v.step(id.Name))
	}
	if err != nil {
		return nil, err
	}
	if !v.graph.has(id.Name) && !v.step(id.Name).exists() {
		return nil, v.noStep(id.Name)
	}
	return v, nil
}

// fewNeeds is the most needs that are quicker to get one by one than by listing the run.
const fewNeeds = 8

// glance reads only as much of a run as it takes to answer for one step, so that a long run costs no more a step.
func (e *Engine) glance(ctx context.Context, id jobs.StepID) (*view, error) {
	v, err := e.viewRun(ctx, id.RunID)
	if err != nil {
		return nil, err
	}
	if !v.graph.has(id.Name) {
		return v, nil
	}
	needs := v.graph.byName[id.Name].Needs
	partial := len(needs) <= fewNeeds && v.run.Closed == nil && !v.opensRedo(id.Name) && !v.mayConfirm(id.Name)
	if partial {
		for _, name := range append([]string{id.Name}, needs...) {
			if err := e.get(ctx, stepKey(id.Step(name)), v.step(name)); err != nil {
				return nil, err
			}
		}
	} else if err := e.readSteps(ctx, v); err != nil {
		return nil, err
	}
	if v.standing(id.Name) == ready {
		if err := e.survey().clear(ctx, v, id.Name, true); err != nil {
			return nil, err
		}
	}
	if standing := v.standing(id.Name); standing == ready || standing == done || v.clearances[id.Name].forWorker && standing == queued {
		return v, nil
	}
	return e.view(ctx, id.RunID)
}

func (e *Engine) viewRun(ctx context.Context, id jobs.RunID) (*view, error) {
	if _, err := e.stateID(ctx); err != nil {
		return nil, err
	}
	run := &runRecord{}
	if err := e.get(ctx, runKey(id), run); err != nil {
		return nil, err
	}
	if !run.exists() {
		return nil, noRun(id)
	}
	version, err := e.version(ctx, run.Version)
	if err != nil {
		return nil, err
	}
	return e.newView(run, version), nil
}

func (e *Engine) newView(run *runRecord, version *version) *view {
	return &view{
		run: run, version: version, graph: version.graphs[run.ID.Group].guarded(run.Guards...), steps: map[string]*stepRecord{},
		at: now(), alive: e.options.Alive, dropped: &e.dropped, standings: map[string]standing{}, clearances: map[string]clearance{},
	}
}

func (e *Engine) readSteps(ctx context.Context, v *view) error {
	items, err := e.options.Store.List(ctx, store.Query{Partition: runPartition(v.run.ID), Prefix: stepPrefix})
	if err != nil {
		return err
	}
	clear(v.standings)
	for _, item := range items {
		step := &stepRecord{}
		if err := decode(item, step); err != nil {
			return err
		}
		v.steps[strings.TrimPrefix(item.Key.Sort, stepPrefix)] = step
	}
	return nil
}

// readStep adds a step's record to a view that may lack it.
func (e *Engine) readStep(ctx context.Context, v *view, name string) error {
	if v.step(name).exists() {
		return nil
	}
	return e.get(ctx, stepKey(v.run.ID.Step(name)), v.step(name))
}

func (v *view) group() *spec.Group { return v.version.Project.Groups[v.run.ID.Group] }

// step returns an empty record for a step that has had no attempt.
func (v *view) step(name string) *stepRecord {
	if v.steps[name] == nil {
		v.steps[name] = &stepRecord{}
	}
	return v.steps[name]
}

func (v *view) noStep(name string) error {
	return refuse(NotFound, "run %s has no step %q%s", v.run.ID, name, suggest.Hint(name, v.graph.names()))
}

func noRun(id jobs.RunID) error {
	return refuse(NotFound, "there is no run %s: %s lists the runs", id, advice.ListRuns())
}
