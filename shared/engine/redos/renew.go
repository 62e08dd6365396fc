// Package redos decides what has to be done again, and refuses a redo that would leave wrong rows.
//
// Renew voids steps in one run and moves it to the newest version. A Notice then spreads the redo to later cycles and
// to the runs that need this one. Foresee goes through the same notices in memory, so a preview cannot differ from the act.
package redos

import (
	"cmp"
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
	Redo, Retry []string
	NewParams   map[string]string
	// Keep names steps that the newest version must still have.
	Keep []string
}

// Renew moves v.run to a new pass on the newest version, and returns the steps whose results that voids.
// It stores nothing. If it refuses, v is as it was.
func Renew(ctx context.Context, records *state.Store, v *state.View, wanted Renewal) ([]string, error) {
	run := v.Run
	head, newest, err := records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	group, ok := newest.Project.Groups[run.ID.Group]
	if !ok {
		return nil, refusal.Conflictf("the newest version has no group %s, so %s cannot be redone", run.ID.Group, run.ID)
	}
	if _, err := newest.Cycle(run.ID.Group, run.ID.Cycle); err != nil {
		return nil, refusal.Conflictf("%s cannot be redone on the newest version: %s", run.ID, err)
	}
	kept := state.Merged(run.Params, nil)
	maps.DeleteFunc(kept, func(name, _ string) bool { _, declared := group.Params[name]; return !declared })
	next := state.Basis{Version: newest.ID, Params: state.Merged(kept, wanted.NewParams)}
	if _, err := group.BindParams(next.Params); err != nil {
		return nil, refusal.Invalidf("%s", err)
	}
	guards, err := guards.For(ctx, records, v, next)
	if err != nil {
		return nil, err
	}

	graph := newest.Graph(run.ID.Group).Guarded(guards...)
	if err := checkVanished(v, graph, wanted.Keep); err != nil {
		return nil, err
	}
	void := voidedBy(v, graph, wanted.Redo, guards)
	if !slices.Equal(group.Needs, v.Group().Needs) {
		run.Admitted, run.Built = len(group.Needs) == 0, nil
	}
	changed := !next.Equal(run.Basis)
	run.Basis, run.Machine, run.Guards = next, head.Machines[run.ID.Group], guards
	v.Version, v.Graph = newest, graph
	MarkVoid(v, void)
	run.Retry = Marked(run.Retry, wanted.Retry, run.Pass)
	// A decision to skip was about the step as it was.
	maps.DeleteFunc(run.Skips, func(name string, _ []ledger.Decision) bool {
		return !graph.Has(name) || graph.Step(name).Audit != nil && changed
	})
	return slices.DeleteFunc(graph.Names(), func(name string) bool { return run.Redo[name] != run.Pass }), nil
}

// MarkVoid starts a new pass, in which the steps are done again.
func MarkVoid(v *state.View, steps []string) {
	v.Run.NextPass()
	v.Run.Renewed = v.Run.Pass
	v.Run.Early = v.Run.Early && (len(steps) < len(v.Graph.Steps) || state.Now().Before(v.Run.Ends))
	v.Run.Redo = Marked(v.Run.Redo, steps, v.Run.Pass)
	for _, name := range steps {
		delete(v.Run.Skips, name)
	}
	v.Refresh()
}

// checkVanished refuses a graph in which a step seems to have been renamed after it wrote rows. Under its new name it
// would not replace them, but add to them.
func checkVanished(v *state.View, next *graphs.Graph, keep []string) error {
	gained := slices.ContainsFunc(next.Steps, func(step *spec.Step) bool { return !v.Graph.Has(step.Name) && step.ChangesData() })
	for _, step := range v.Graph.Steps {
		if !next.Has(step.Name) && (slices.Contains(keep, step.Name) || gained && step.AddsUnderNewName() && v.Wrote(step.Name)) {
			return refusal.Conflictf("%s has written rows, and the newest version has other steps in its place, which would write them again. "+
				"Give the step its name back, or first take its rows back: %s",
				v.Run.ID.Step(step.Name), advice.Rollback(v.Run.ID.Step(step.Name).String()))
		}
	}
	return nil
}

// voidedBy names the steps whose results cannot stand once redo is done again and the graph becomes next.
func voidedBy(v *state.View, next *graphs.Graph, redo []string, guards []graphs.Guard) []string {
	void := v.Graph.After(redo...)
	for _, name := range redo {
		void[name] = true
	}
	for _, step := range next.Steps {
		if v.Step(step.Name).Exists() && !builtAsIn(v, step.Name, next) {
			void[step.Name] = true
		}
	}
	for _, guard := range guards {
		// Nothing tells any longer what a removed audit was built on.
		if guard.Removed && len(redo) > 0 {
			void[guard.Audit] = true
		}
	}
	for _, step := range next.Steps {
		// Rows that are gone must be loaded again, unless a rejection stands in their way.
		rejected := func(audit string) bool { return !void[audit] && v.HasBegun(audit) && v.Step(audit).Latest.Rejected() }
		if v.Holds(step.Name) && !v.Step(step.Name).Latest.Held.Discarded.IsZero() && !slices.ContainsFunc(step.HeldBy, rejected) {
			void[step.Name] = true
		}
	}
	maps.Copy(void, next.After(slices.Collect(maps.Keys(void))...))
	return slices.Collect(maps.Keys(void))
}

// builtAsIn is false if next makes a step another kind of step, gives its held rows to other audits, or has it wait for
// something that it did not.
func builtAsIn(v *state.View, name string, next *graphs.Graph) bool {
	was, is := v.Graph.Step(name), next.Step(name)
	if was == nil || was.Kind() != is.Kind() || v.Holds(name) && !slices.Equal(was.HeldBy, is.HeldBy) {
		return false
	}
	if slices.Equal(was.Needs, is.Needs) {
		return true
	}
	before := v.Graph.Before(name)
	return !slices.ContainsFunc(is.Needs, func(need string) bool { return !before[need] })
}

func Marked(marks map[string]int, names []string, pass int) map[string]int {
	if marks == nil {
		marks = map[string]int{}
	}
	for _, name := range names {
		marks[name] = pass
	}
	return marks
}

// AwaitNeeds has the run's needs worked out afresh.
func AwaitNeeds(v *state.View) { v.Run.Admitted, v.Run.Built = len(v.Group().Needs) == 0, nil }

// ByHand is renew for a person who wants the run to go on, even if it had been stopped.
func ByHand(ctx context.Context, records *state.Store, v *state.View, wanted Renewal) (Affected, error) {
	approved := ApprovedAudits(v)
	if _, err := Reopen(v); err != nil {
		return Affected{}, err
	}
	steps, err := Renew(ctx, records, v, wanted)
	return AffectedIn(v, steps, approved), err
}

// Reopen lifts a stop, and tells whether there was one.
func Reopen(v *state.View) (bool, error) {
	if v.NextUndo() != "" {
		return false, RefuseInRollback(v)
	}
	stopped := v.Run.Closed != nil || len(v.Run.Stopped) > 0
	v.Run.Closed, v.Run.Stopped, v.Run.Undoing = nil, nil, nil
	v.Refresh()
	return stopped, nil
}

func RefuseInRollback(v *state.View) error {
	return refusal.Conflictf("the rollback of %s is unfinished. To finish it: %s. To give it up: %s",
		v.Run.Closed.On, advice.Rollback(v.Run.Closed.On), advice.Stop(v.Run.ID.String()))
}

// Whole is the redo of every step of a run.
type Whole struct {
	// Notice is to be stored with the run.
	Notice Notice
	// Own says what becomes of the run itself, and Others of those that were built on it.
	Own    Affected
	Others []Affected
}

// RedoWhole voids a run whose input has become more complete, with the later cycles whose rows it is to replace.
// It stores nothing.
func RedoWhole(ctx context.Context, records *state.Store, v *state.View, starter *ledger.Actor) (Whole, error) {
	k, err := void(ctx, records, v, v.Graph.Names())
	if err = cmp.Or(err, k.refused); err != nil {
		return Whole{}, err
	}
	AwaitNeeds(v)
	v.Run.Early = false
	v.Run.Through = v.Run.Ends
	whole := Whole{Notice: NewNotice(v, starter, k.affected.Steps), Own: k.affected}
	whole.Notice.Through = v.Run.Through
	whole.Others, err = Foresee(ctx, records, v, whole.Notice, &whole.Own)
	return whole, err
}
