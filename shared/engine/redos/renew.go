// Package redos decides what has to be done again, and refuses a redo that would leave wrong rows.
//
// Renew voids steps in one run and moves it to the newest version. A Notice then spreads the redo to later cycles and
// to the runs that need this one. Foresee goes through the same notices in memory, so a preview cannot differ from
// what is done.
package redos

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/guards"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// Renewal is what a new pass should do again.
type Renewal struct {
	// Redo names the steps to void, together with all that follow them.
	Redo []string
	// Retry names the failed or interrupted steps that may try again.
	Retry []string
	// NewParams take the place of the run's parameters of the same names.
	NewParams map[string]string
	// Keep names steps that the newest version must still have.
	Keep []string
}

// Renew moves the view's run to a new pass on the newest version, and returns the steps whose results that voids.
// It stores nothing. If it refuses, the view is as it was.
func Renew(ctx context.Context, records *state.Store, v *state.View, wanted Renewal) ([]string, error) {
	run := v.Run
	head, newest, err := records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	basis, err := nextBasis(run, newest, wanted.NewParams)
	if err != nil {
		return nil, err
	}
	guarding, err := guards.For(ctx, records, v, basis)
	if err != nil {
		return nil, err
	}
	graph := newest.Graph(run.ID.Group).Guarded(guarding...)
	if err := checkVanished(v, graph, wanted.Keep); err != nil {
		return nil, err
	}

	void := voidedBy(v, graph, wanted.Redo, guarding)
	basisChanged := !basis.Equal(run.Basis)
	oldNeeds := v.Group().Needs
	run.Basis = basis
	run.Machine = head.Machines[run.ID.Group]
	run.Guards = guarding
	v.Version = newest
	v.Graph = graph
	if !slices.Equal(v.Group().Needs, oldNeeds) {
		AwaitNeeds(v)
	}
	MarkVoid(v, void)
	run.Retry = Marked(run.Retry, wanted.Retry, run.Pass)
	// A decision to skip was about the step as it was.
	maps.DeleteFunc(run.Skips, func(name string, _ []ledger.Decision) bool {
		return !graph.Has(name) || graph.Step(name).Audit != nil && basisChanged
	})
	return slices.DeleteFunc(graph.Names(), func(name string) bool { return run.Redo[name] != run.Pass }), nil
}

// nextBasis is what a run has once it takes the newest version. It keeps those of its parameters that the version
// still declares. It refuses a version that has no place for the run.
func nextBasis(run *state.Run, newest *state.Version, newParams map[string]string) (state.Basis, error) {
	group, ok := newest.Project.Groups[run.ID.Group]
	if !ok {
		return state.Basis{}, refusal.Conflictf("the newest version has no group %s, so %s cannot be redone",
			run.ID.Group, run.ID)
	}
	if _, err := newest.Cycle(run.ID.Group, run.ID.Cycle); err != nil {
		return state.Basis{}, refusal.Conflictf("%s cannot be redone on the newest version: %s", run.ID, err)
	}
	params := map[string]string{}
	for name, value := range run.Params {
		if _, declared := group.Params[name]; declared {
			params[name] = value
		}
	}
	maps.Copy(params, newParams)
	if _, err := group.BindParams(params); err != nil {
		return state.Basis{}, refusal.Invalidf("%s", err)
	}
	return state.Basis{Version: newest.ID, Params: params}, nil
}

// checkVanished refuses a graph that lacks a step to keep, or in which a step seems to have been renamed after it wrote
// rows. Under its new name it would not replace them, but add to them.
func checkVanished(v *state.View, next *graphs.Graph, keep []string) error {
	hasNewWriter := slices.ContainsFunc(next.Steps, func(step *spec.Step) bool {
		return !v.Graph.Has(step.Name) && step.ChangesData()
	})
	for _, step := range v.Graph.Steps {
		if next.Has(step.Name) {
			continue
		}
		if slices.Contains(keep, step.Name) || hasNewWriter && step.AddsUnderNewName() && v.Wrote(step.Name) {
			id := v.Run.ID.Step(step.Name)
			return refusal.Conflictf("%s has written rows, and the newest version has other steps in its place, "+
				"which would write them again. Give the step its name back, or first take its rows back: %s",
				id, advice.Rollback(id.String()))
		}
	}
	return nil
}

// voidedBy names the steps whose results cannot stand once redo is done again and the graph becomes next.
func voidedBy(v *state.View, next *graphs.Graph, redo []string, guarding []graphs.Guard) []string {
	void := v.Graph.After(redo...)
	for _, name := range redo {
		void[name] = true
	}
	for _, step := range next.Steps {
		if v.Step(step.Name).Exists() && !resultFits(v, step.Name, next) {
			void[step.Name] = true
		}
	}
	for _, guard := range guarding {
		// Nothing tells any longer what a removed audit was built on.
		if guard.Removed && len(redo) > 0 {
			void[guard.Audit] = true
		}
	}
	rejectionStands := func(audit string) bool {
		return !void[audit] && v.HasBegun(audit) && v.Step(audit).Latest.Rejected()
	}
	for _, step := range next.Steps {
		// Held rows that are gone must be loaded again, unless a rejection stands in their way.
		discarded := v.Holds(step.Name) && !v.Step(step.Name).Latest.Held.Discarded.IsZero()
		if discarded && !slices.ContainsFunc(step.HeldBy, rejectionStands) {
			void[step.Name] = true
		}
	}
	maps.Copy(void, next.After(slices.Collect(maps.Keys(void))...))
	return slices.Collect(maps.Keys(void))
}

// resultFits tells whether a step's result can stand in the next graph. It cannot if that makes it another kind of
// step, gives its held rows to other audits, or has it wait for something that it did not.
func resultFits(v *state.View, name string, next *graphs.Graph) bool {
	oldStep, nextStep := v.Graph.Step(name), next.Step(name)
	if oldStep == nil || oldStep.Kind() != nextStep.Kind() {
		return false
	}
	if v.Holds(name) && !slices.Equal(oldStep.HeldBy, nextStep.HeldBy) {
		return false
	}
	if slices.Equal(oldStep.Needs, nextStep.Needs) {
		return true
	}
	waitedFor := v.Graph.Before(name)
	return !slices.ContainsFunc(nextStep.Needs, func(need string) bool { return !waitedFor[need] })
}

// MarkVoid starts a new pass, in which exactly the given steps are done again. The run keeps its version.
func MarkVoid(v *state.View, steps []string) {
	run := v.Run
	run.NextPass()
	run.Renewed = run.Pass
	run.Spared = ""
	// A run that is done again in full after its cycle has ended sees all of the cycle's data.
	if len(steps) >= len(v.Graph.Steps) && !state.Now().Before(run.Ends) {
		run.Early = false
	}
	run.Redo = Marked(run.Redo, steps, run.Pass)
	for _, name := range steps {
		delete(run.Skips, name)
	}
	v.Refresh()
}

// Marked sets the pass of each named step in a run's Redo or Retry, and returns that map. It makes one if marks is nil.
func Marked(marks map[string]int, names []string, pass int) map[string]int {
	if marks == nil {
		marks = map[string]int{}
	}
	for _, name := range names {
		marks[name] = pass
	}
	return marks
}

// AwaitNeeds makes a run forget the runs that it was built on, so that it waits for its group's needs afresh.
func AwaitNeeds(v *state.View) {
	v.Run.Admitted = len(v.Group().Needs) == 0
	v.Run.Built = nil
}

// ByHand renews a run for a person, who wants it to go on even if it had been stopped. It stores nothing.
func ByHand(ctx context.Context, records *state.Store, v *state.View, wanted Renewal) (Affected, error) {
	approved := ApprovedAudits(v)
	if _, err := Reopen(v); err != nil {
		return Affected{}, err
	}
	steps, err := Renew(ctx, records, v, wanted)
	if err != nil {
		return Affected{}, err
	}
	return AffectedIn(v, steps, approved), nil
}

// Reopen lifts whatever has closed a run or stopped its steps, and tells whether there was anything. It refuses while
// a rollback is unfinished.
func Reopen(v *state.View) (bool, error) {
	if v.NextUndo() != "" {
		return false, RefuseInRollback(v)
	}
	wasStopped := v.Run.Closed != nil || len(v.Run.Stopped) > 0
	v.Run.Closed = nil
	v.Run.Stopped = nil
	v.Run.Undoing = nil
	v.Refresh()
	return wasStopped, nil
}

// RefuseInRollback returns the refusal to change a run whose rollback is unfinished.
func RefuseInRollback(v *state.View) error {
	return refusal.Conflictf("the rollback of %s is unfinished. To finish it: %s. To give it up: %s",
		v.Run.Closed.On, advice.Rollback(v.Run.Closed.On), advice.Stop(v.Run.ID.String()))
}
