package spec

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// resolveNeeds makes every step list its needs, and checks that they exist and form no loop.
func (g *groupResolver) resolveNeeds(list *decode.Node, steps []*Step) {
	index, allNamed := map[string]int{}, true
	for i, step := range slices.Backward(steps) {
		index[step.Name] = i
		allNamed = allNamed && step.Name != ""
	}
	edges := make([][]int, len(steps))
	for i, step := range steps {
		if !list.Item(i).Has("needs") && i > 0 {
			step.Needs, edges[i] = []string{steps[i-1].Name}, []int{i - 1}
			continue
		}
		written, seen := step.Needs, map[string]bool{}
		step.Needs = nil
		for j, name := range written {
			need, ok := g.writtenStep(name, steps, index)
			if !ok && allNamed && !g.report.Full() {
				list.Item(i).Get("needs").Item(j).Fault("needs an %v", unknown("step", name, index))
			}
			if ok && name != "" && !seen[name] {
				seen[name] = true
				step.Needs, edges[i] = append(step.Needs, name), append(edges[i], need)
			}
		}
	}
	findLoops(edges, func(loop []int) bool {
		reportLoop(list, steps, loop)
		return !g.report.Full()
	})
}

// writtenStep finds the step that a need names, or whose expansion holds what it names, as land holds land.551.
func (g *groupResolver) writtenStep(need string, steps []*Step, index map[string]int) (int, bool) {
	if i, ok := index[need]; ok {
		return i, true
	}
	for dot := strings.LastIndexByte(need, '.'); dot > 0 && CheckName(need) == nil; dot = strings.LastIndexByte(need[:dot], '.') {
		if i, ok := index[need[:dot]]; ok && (steps[i].Group != "" || len(steps[i].Checks) > 0 || g.repetitions[steps[i]] != nil || g.parts[steps[i]] != nil) {
			return i, true
		}
	}
	return 0, false
}

// findLoops calls found with each loop that a depth-first walk meets, until it returns false.
func findLoops(edges [][]int, found func(loop []int) bool) {
	const done = -1
	// depth is a step's place on the path, counted from 1.
	depth := make([]int, len(edges))
	var path []int
	var visit func(step int) bool
	visit = func(step int) bool {
		if depth[step] != 0 {
			return depth[step] == done || found(path[depth[step]-1:])
		}
		path = append(path, step)
		depth[step] = len(path)
		for _, need := range edges[step] {
			if !visit(need) {
				return false
			}
		}
		path, depth[step] = path[:len(path)-1], done
		return true
	}
	for step := range edges {
		if !visit(step) {
			return
		}
	}
}

func reportLoop(list *decode.Node, steps []*Step, loop []int) {
	// The step that is written first needs a later one, so its needs are written out.
	first := slices.Index(loop, slices.Min(loop))
	var names []string
	note := ""
	for i := range len(loop) + 1 {
		step := loop[(first+i)%len(loop)]
		names = append(names, steps[step].Name)
		if !list.Item(step).Has("needs") {
			note = " (a step without needs follows the one above it)"
		}
	}
	list.Item(loop[first]).Get("needs").Fault("these steps need each other in a loop: %s%s",
		strings.Join(names, " -> "), note)
}
