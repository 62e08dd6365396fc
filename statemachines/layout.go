package statemachines

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// maxDepth bounds the nesting of Parallel states, so that the console can draw any group.
const maxDepth = 10

// A sequence is what one branch does, in order.
type sequence []stage

// A stage is one step, or branches that run side by side.
type stage struct {
	step     *spec.Step
	branches []sequence
}

// graph numbers a group's steps so that each comes after everything that it needs.
type graph struct {
	steps []*spec.Step
	// after[b][a] tells whether b needs a, directly or not.
	after [][]bool
}

// layOut draws checked steps as sequences and branches. A step is placed after another only if it needs it. Nesting
// cannot express every graph, so some needs may be left out: the engine enforces those.
func layOut(steps []*spec.Step) sequence {
	g := newGraph(steps)
	all := make([]int, len(g.steps))
	for i := range all {
		all[i] = i
	}
	return g.sequence(all, 0)
}

func newGraph(steps []*spec.Step) *graph {
	byName := make(map[string]*spec.Step, len(steps))
	for _, step := range steps {
		byName[step.Name] = step
	}
	g := &graph{}
	numbers := make(map[string]int, len(steps))
	var number func(step *spec.Step) int
	number = func(step *spec.Step) int {
		if known, ok := numbers[step.Name]; ok {
			return known
		}
		after := make([]bool, len(steps))
		for _, name := range step.Needs {
			need := number(byName[name])
			after[need] = true
			for earlier, needed := range g.after[need] {
				after[earlier] = after[earlier] || needed
			}
		}
		numbers[step.Name] = len(g.steps)
		g.steps = append(g.steps, step)
		g.after = append(g.after, after)
		return len(g.steps) - 1
	}
	for _, step := range steps {
		number(step)
	}
	return g
}

// related tells whether two steps are the same, or one needs the other.
func (g *graph) related(a, b int) bool { return a == b || g.after[a][b] || g.after[b][a] }

// sequence lays out some of the steps, inside depth Parallel states.
func (g *graph) sequence(steps []int, depth int) sequence {
	var result sequence
	for _, part := range g.series(steps) {
		if len(part) == 1 {
			result = append(result, stage{step: g.steps[part[0]]})
			continue
		}
		split := g.branches
		if depth == maxDepth-1 {
			split = g.chains
		}
		var parallel stage
		for _, branch := range split(part) {
			parallel.branches = append(parallel.branches, g.sequence(branch, depth+1))
		}
		result = append(result, parallel)
	}
	return result
}

// series cuts steps wherever all that follow need all that went before.
func (g *graph) series(steps []int) [][]int {
	var parts [][]int
	start, end := 0, 0
	for i, step := range steps {
		end = max(end, i)
		for later := len(steps) - 1; later > end; later-- {
			if !g.after[steps[later]][step] {
				end = later
			}
		}
		if end == i {
			parts = append(parts, steps[start:i+1])
			start = i + 1
		}
	}
	return parts
}

// branches divides steps that series cannot cut into parts that it can.
func (g *graph) branches(steps []int) [][]int {
	var parts [][]int
	for _, component := range g.components(steps) {
		if len(component) == 1 || len(g.series(component)) > 1 {
			parts = append(parts, component)
			continue
		}
		// No nesting draws this part exactly. The best-connected step keeps all its edges, in a branch of its own.
		branch := g.aroundBestConnected(component)
		rest := slices.DeleteFunc(component, func(step int) bool { return slices.Contains(branch, step) })
		parts = append(parts, branch)
		parts = append(parts, g.branches(rest)...)
	}
	return parts
}

// aroundBestConnected finds the step that is related to the most others, and returns it together with those.
func (g *graph) aroundBestConnected(steps []int) []int {
	var most []int
	for _, hub := range steps {
		related := slices.DeleteFunc(slices.Clone(steps), func(step int) bool { return !g.related(hub, step) })
		if len(related) > len(most) {
			most = related
		}
	}
	return most
}

// components groups the steps that needs connect.
func (g *graph) components(steps []int) [][]int {
	var parts [][]int
	for rest := slices.Clone(steps); len(rest) > 0; {
		part := []int{rest[0]}
		rest = rest[1:]
		for i := 0; i < len(part); i++ {
			rest = slices.DeleteFunc(rest, func(step int) bool {
				if !g.related(part[i], step) {
					return false
				}
				part = append(part, step)
				return true
			})
		}
		slices.Sort(part)
		parts = append(parts, part)
	}
	return parts
}

// chains divides steps into branches that need no further nesting.
func (g *graph) chains(steps []int) [][]int {
	var chains [][]int
	for _, step := range steps {
		i := slices.IndexFunc(chains, func(chain []int) bool { return g.after[step][chain[len(chain)-1]] })
		if i < 0 {
			chains = append(chains, []int{step})
		} else {
			chains[i] = append(chains[i], step)
		}
	}
	return chains
}
