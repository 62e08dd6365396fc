package spec

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// resolveGroupNeeds checks that the groups which groups need exist and form no loop.
func resolveGroupNeeds(project *Project, all *outline, report *decode.Report) {
	edges := make([][]int, len(all.groups.Keys))
	for i, name := range all.groups.Keys {
		group := project.Groups[name.Text]
		written := group.Needs
		group.Needs = nil
		for j, need := range written {
			at := all.groups.Items[i].Get("needs").Item(j)
			switch {
			case report.Full():
				return
			case !all.groups.Has(need) && !all.incomplete:
				at.Fault("needs an %v", unknown("group", need, project.Groups))
			case all.groups.Has(need) && !slices.Contains(group.Needs, need):
				group.Needs, edges[i] = append(group.Needs, need), append(edges[i], all.groups.Index(need))
				if needsTooMany(project, name.Text, need) {
					at.Fault("one cycle of %s would need more than %d cycles of %s; "+
						"put a group with a cycle of middling length between them", name.Text, maxNeededCycles, need)
				}
			}
		}
	}
	findLoops(edges, func(loop []int) bool {
		all.groups.Items[loop[0]].Get("needs").Fault("these groups need each other in a loop: %s",
			groupPath(all.groups, loop))
		return !report.Full()
	})
}

func groupPath(groups *decode.Node, loop []int) string {
	var names []string
	for i := range len(loop) + 1 {
		names = append(names, groups.Keys[loop[i%len(loop)]].Text)
	}
	return strings.Join(names, " -> ")
}

// needsTooMany tries enough cycles to meet the longest month and each day of the week.
func needsTooMany(project *Project, group, need string) bool {
	own, ownErr := project.Calendar(group)
	needed, neededErr := project.Calendar(need)
	schedule, scheduleErr := project.Schedule(need)
	if errors.Join(ownErr, neededErr, scheduleErr) != nil || project.Groups[need].Watch() != nil {
		return false
	}
	cycle, small := own.At(sampleTime), needed.At(sampleTime)
	if cycle.End.Sub(cycle.Begin)/small.End.Sub(small.Begin) < maxNeededCycles/2 {
		return false
	}
	if schedule != nil {
		if first, ok := schedule.Next(sampleTime); ok {
			cycle = own.At(first)
		}
	}
	for range 12 {
		count := 0
		for range needed.Covering(schedule, cycle.Begin, cycle.End) {
			count++
			if count > maxNeededCycles {
				return true
			}
		}
		cycle = own.Next(cycle)
	}
	return false
}
