package engine

import (
	"slices"
	"sync"

	"github.com/weir-etl/weir/shared/spec"
)

// graph is a group's steps, with the edges in both directions.
type graph struct {
	steps     []*spec.Step
	byName    map[string]*spec.Step
	followers map[string][]string
	// holds is set if any step is held.
	holds bool

	accounts
	// gates gives the audits that vouch for what each step reads.
	gates func() map[string][]string
}

// accounts say what each step reads and writes, and what redoing it involves. Few commands need them, so they are worked
// out on first use.
type accounts struct {
	access func() map[string]spec.Access
	redo   func() map[string]spec.Redo
}

func graphOf(project *spec.Project, group string) *graph {
	steps := project.Groups[group].Steps
	return newGraph(steps, accounts{access: byName(steps, group, project.Accesses), redo: byName(steps, group, project.Redos)})
}

func byName[T any](steps []*spec.Step, group string, inOrder func(group string) []T) func() map[string]T {
	return sync.OnceValue(func() map[string]T {
		named := map[string]T{}
		for i, one := range inOrder(group) {
			named[steps[i].Name] = one
		}
		return named
	})
}

func newGraph(steps []*spec.Step, accounts accounts) *graph {
	g := &graph{steps: steps, byName: map[string]*spec.Step{}, followers: map[string][]string{}, accounts: accounts}
	g.gates = sync.OnceValue(g.findGates)
	for _, step := range steps {
		g.byName[step.Name], g.holds = step, g.holds || step.HeldBy != nil
		for _, need := range step.Needs {
			g.followers[need] = append(g.followers[need], step.Name)
		}
	}
	return g
}

func (g *graph) has(name string) bool { return g.byName[name] != nil }

func (g *graph) names() []string {
	names := make([]string, len(g.steps))
	for i, step := range g.steps {
		names[i] = step.Name
	}
	return names
}

// before returns every step that name waits for, directly or not.
func (g *graph) before(name string) map[string]bool {
	return reach(func(name string) []string {
		if !g.has(name) {
			return nil
		}
		return g.byName[name].Needs
	}, name)
}

// after returns every step that waits for one of names, directly or not.
func (g *graph) after(names ...string) map[string]bool {
	return reach(func(name string) []string { return g.followers[name] }, names...)
}

// withFollowers returns the named steps and all that follow them, in the group's order.
func (g *graph) withFollowers(names ...string) []string {
	after := g.after(names...)
	return slices.DeleteFunc(g.names(), func(name string) bool { return !after[name] && !slices.Contains(names, name) })
}

// stretch returns the steps that lead up to an audit with no other gate between.
func (g *graph) stretch(audit string) map[string]bool {
	near := g.justBefore(audit)
	return reach(func(from string) []string {
		if from != audit && g.byName[from].Audit != nil && !near[from] {
			return nil
		}
		return g.byName[from].Needs
	}, audit)
}

// lastFirst orders the steps so that each comes before its needs.
func (g *graph) lastFirst() (order []string) {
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
	for _, step := range slices.Backward(g.steps) {
		visit(step.Name)
	}
	return order
}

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
