package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/spec"
)

// renewal is what a new pass should do again.
type renewal struct {
	redo, retry []string
	newParams   map[string]string
	// keep names steps that the newest version must still have.
	keep []string
}

// renew moves v.run to a new pass on the newest version, and returns the steps whose results that voids.
// It stores nothing. If it refuses, v is as it was.
func (e *Engine) renew(ctx context.Context, v *view, wanted renewal) ([]string, error) {
	run := v.run
	head, newest, err := e.newest(ctx)
	if err != nil {
		return nil, err
	}
	group, ok := newest.Project.Groups[run.ID.Group]
	if !ok {
		return nil, refuse(Conflict, "the newest version has no group %s, so %s cannot be redone", run.ID.Group, run.ID)
	}
	if _, err := newest.cycle(StartRequest{Group: run.ID.Group, Cycle: run.ID.Cycle}); err != nil {
		return nil, refuse(Conflict, "%s cannot be redone on the newest version: %s", run.ID, err)
	}
	kept := merged(run.Params, nil)
	maps.DeleteFunc(kept, func(name, _ string) bool { _, declared := group.Params[name]; return !declared })
	next := basis{Version: newest.ID, Params: merged(kept, wanted.newParams)}
	if _, err := group.BindParams(next.Params); err != nil {
		return nil, refuse(Invalid, "%s", err)
	}
	guards, err := e.guards(ctx, v, next)
	if err != nil {
		return nil, err
	}

	graph := newest.graphs[run.ID.Group].guarded(guards...)
	if err := v.checkVanished(graph, wanted.keep); err != nil {
		return nil, err
	}
	void := v.voided(graph, wanted.redo, guards)
	if !slices.Equal(group.Needs, v.group().Needs) {
		run.Admitted, run.Built = len(group.Needs) == 0, nil
	}
	changed := !next.equal(run.basis)
	run.basis, run.Machine, run.Guards = next, head.Machines[run.ID.Group], guards
	v.version, v.graph = newest, graph
	v.markVoid(void)
	run.Retry = marked(run.Retry, wanted.retry, run.Pass)
	// A decision to skip was about the step as it was.
	maps.DeleteFunc(run.Skips, func(name string, _ []Decision) bool {
		return !graph.has(name) || graph.byName[name].Audit != nil && changed
	})
	return slices.DeleteFunc(graph.names(), func(name string) bool { return run.Redo[name] != run.Pass }), nil
}

// markVoid starts a new pass, in which the steps are done again.
func (v *view) markVoid(steps []string) {
	v.run.nextPass()
	v.run.Renewed = v.run.Pass
	v.run.Early = v.run.Early && (len(steps) < len(v.graph.steps) || now().Before(v.run.Ends))
	v.run.Redo = marked(v.run.Redo, steps, v.run.Pass)
	for _, name := range steps {
		delete(v.run.Skips, name)
	}
	clear(v.standings)
}

// checkVanished refuses a graph in which a step seems to have been renamed after it wrote rows. Under its new name it
// would not replace them, but add to them.
func (v *view) checkVanished(next *graph, keep []string) error {
	gained := slices.ContainsFunc(next.steps, func(step *spec.Step) bool { return !v.graph.has(step.Name) && step.ChangesData() })
	for _, step := range v.graph.steps {
		if !next.has(step.Name) && (slices.Contains(keep, step.Name) || gained && step.AddsUnderNewName() && v.wrote(step.Name)) {
			return refuse(Conflict, "%s has written rows, and the newest version has other steps in its place, which would write them again. "+
				"Give the step its name back, or first take its rows back: %s",
				v.run.ID.Step(step.Name), advice.Rollback(v.run.ID.Step(step.Name).String()))
		}
	}
	return nil
}

// voided names the steps whose results cannot stand once redo is done again and the graph becomes next.
func (v *view) voided(next *graph, redo []string, guards []guard) []string {
	void := v.graph.after(redo...)
	for _, name := range redo {
		void[name] = true
	}
	for _, step := range next.steps {
		if v.step(step.Name).exists() && !v.builtAsIn(step.Name, next) {
			void[step.Name] = true
		}
	}
	for _, guard := range guards {
		// Nothing tells any longer what a removed audit was built on.
		if guard.Removed && len(redo) > 0 {
			void[guard.Audit] = true
		}
	}
	for _, step := range next.steps {
		// Rows that are gone must be loaded again, unless a rejection stands in their way.
		rejected := func(audit string) bool { return !void[audit] && v.hasBegun(audit) && v.step(audit).Latest.rejected() }
		if v.holds(step.Name) && !v.step(step.Name).Latest.Held.Discarded.IsZero() && !slices.ContainsFunc(step.HeldBy, rejected) {
			void[step.Name] = true
		}
	}
	maps.Copy(void, next.after(slices.Collect(maps.Keys(void))...))
	return slices.Collect(maps.Keys(void))
}

// builtAsIn is false if next makes a step another kind of step, gives its held rows to other audits, or has it wait for
// something that it did not.
func (v *view) builtAsIn(name string, next *graph) bool {
	was, is := v.graph.byName[name], next.byName[name]
	if was == nil || was.Kind() != is.Kind() || v.holds(name) && !slices.Equal(was.HeldBy, is.HeldBy) {
		return false
	}
	if slices.Equal(was.Needs, is.Needs) {
		return true
	}
	before := v.graph.before(name)
	return !slices.ContainsFunc(is.Needs, func(need string) bool { return !before[need] })
}

func marked(marks map[string]int, names []string, pass int) map[string]int {
	if marks == nil {
		marks = map[string]int{}
	}
	for _, name := range names {
		marks[name] = pass
	}
	return marks
}
