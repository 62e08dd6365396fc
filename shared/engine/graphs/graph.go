// Package graphs answers questions about the steps of one group: which waits for which, which reads what another
// writes, and which audit holds whose rows. It reads no state.
package graphs

import (
	"slices"
	"sync"

	"github.com/weir-etl/weir/shared/spec"
)

// Graph is a group's steps, with the edges in both directions.
type Graph struct {
	// Steps are in the group's order.
	Steps []*spec.Step
	// Holds is set if an audit holds the rows of any step.
	Holds bool

	byName    map[string]*spec.Step
	followers map[string][]string
	analyses
	// gates gives the audits that vouch for what each step reads.
	gates func() map[string][]string
	// places gives each step's place in an order in which it comes after its needs.
	places func() map[string]int
}

// analyses say what each step reads and writes, and what redoing it involves. Few commands need them, so they are
// worked out on first use.
type analyses struct {
	access func() map[string]spec.Access
	redo   func() map[string]spec.Redo
}

// Of returns the graph of one of a project's groups, which must exist.
func Of(project *spec.Project, group string) *Graph {
	steps := project.Groups[group].Steps
	return newGraph(steps, analyses{
		access: lazilyByName(steps, group, project.Accesses),
		redo:   lazilyByName(steps, group, project.Redos),
	})
}

// lazilyByName puts off an analysis, which gives a result for each step in order, and keys its results by step.
func lazilyByName[T any](steps []*spec.Step, group string, analyse func(group string) []T) func() map[string]T {
	return sync.OnceValue(func() map[string]T {
		byName := map[string]T{}
		for i, result := range analyse(group) {
			byName[steps[i].Name] = result
		}
		return byName
	})
}

func newGraph(steps []*spec.Step, analyses analyses) *Graph {
	g := &Graph{Steps: steps, byName: map[string]*spec.Step{}, followers: map[string][]string{}, analyses: analyses}
	g.gates = sync.OnceValue(g.findGates)
	g.places = sync.OnceValue(g.findPlaces)
	for _, step := range steps {
		g.byName[step.Name] = step
		if step.HeldBy != nil {
			g.Holds = true
		}
		for _, need := range step.Needs {
			g.followers[need] = append(g.followers[need], step.Name)
		}
	}
	return g
}

// Step returns the step of that name, or nil if there is none.
func (g *Graph) Step(name string) *spec.Step { return g.byName[name] }

// FollowersOf names the steps that need a step directly.
func (g *Graph) FollowersOf(name string) []string { return g.followers[name] }

// AccessOf says which tables a step reads and writes.
func (g *Graph) AccessOf(name string) spec.Access { return g.access()[name] }

// RedoOf says what it involves to do a step again.
func (g *Graph) RedoOf(name string) spec.Redo { return g.redo()[name] }

// GatesOf names the audits that vouch for what a step reads.
func (g *Graph) GatesOf(name string) []string { return g.gates()[name] }

// Has tells whether there is a step of that name.
func (g *Graph) Has(name string) bool { return g.byName[name] != nil }

// Names lists the steps in the group's order. The caller may change the list.
func (g *Graph) Names() []string {
	names := make([]string, len(g.Steps))
	for i, step := range g.Steps {
		names[i] = step.Name
	}
	return names
}

// Before returns every step that name waits for, directly or not.
func (g *Graph) Before(name string) map[string]bool {
	return reach(func(name string) []string {
		if !g.Has(name) {
			return nil
		}
		return g.byName[name].Needs
	}, name)
}

// After returns every step that waits for one of names, directly or not.
func (g *Graph) After(names ...string) map[string]bool {
	return reach(func(name string) []string { return g.followers[name] }, names...)
}

// WithFollowers returns the named steps and all that follow them, in the group's order.
func (g *Graph) WithFollowers(names ...string) []string {
	after := g.After(names...)
	return slices.DeleteFunc(g.Names(), func(name string) bool {
		return !after[name] && !slices.Contains(names, name)
	})
}

// Stretch returns the steps that lead up to an audit with no other gate between.
func (g *Graph) Stretch(audit string) map[string]bool {
	near := g.justBefore(audit)
	return reach(func(from string) []string {
		if from != audit && g.byName[from].Audit != nil && !near[from] {
			return nil
		}
		return g.byName[from].Needs
	}, audit)
}

// InOrder sorts some steps so that each comes after its needs.
func (g *Graph) InOrder(names []string) []string {
	return slices.SortedFunc(slices.Values(names), func(a, b string) int { return g.places()[a] - g.places()[b] })
}

func (g *Graph) findPlaces() map[string]int {
	places := map[string]int{}
	for _, name := range slices.Backward(g.LastFirst()) {
		places[name] = len(places)
	}
	return places
}

// LastFirst orders the steps so that each comes before its needs.
func (g *Graph) LastFirst() (order []string) {
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, follower := range g.followers[name] {
			visit(follower)
		}
		order = append(order, name)
	}
	for _, step := range slices.Backward(g.Steps) {
		visit(step.Name)
	}
	return order
}

// reach returns every step that one or more calls of next lead to, starting from the given ones.
func reach(next func(string) []string, from ...string) map[string]bool {
	reached := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		for _, name := range next(queue[0]) {
			if !reached[name] {
				reached[name] = true
				queue = append(queue, name)
			}
		}
	}
	return reached
}
