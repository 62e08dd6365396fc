package spec

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
)

const defaultCatchup = Duration(7 * 24 * time.Hour)

func (s *Schedule) rule() calendar.Rule {
	return calendar.Rule{Cron: s.Cron, Every: s.Every, At: s.At, From: s.From, Until: s.Until}
}

func (p *parser) resolveSchedule(group *node, g *Group) {
	n, s := group.get("schedule"), g.Schedule
	setDefault(&s.Catchup, defaultCatchup)
	if s.Watch != nil {
		p.resolveWatch(n, s)
	}
	// Each half is tried alone, so that a fault in one does not hide a fault in the other.
	rules := []calendar.Rule{{Cron: "@daily", From: s.From, Until: s.Until}}
	if n.kind != mapNode || n.has("cron") || n.has("every") && p.filled(n, "every", s.Every) || n.has("at") && p.filled(n, "at", s.At) {
		rules = append(rules, calendar.Rule{Cron: s.Cron, Every: s.Every, At: s.At})
	}
	for _, rule := range rules {
		_, err := calendar.NewSchedule(rule, p.project.Timezone)
		if fault, ok := errors.AsType[calendar.RuleError](err); ok {
			p.fault(n.get(fault.Key), "%v", err)
		}
	}
	for _, key := range []string{"from", "until"} {
		if n.has("at") && n.has(key) {
			p.fault(n.key(key), "at fires once, so it takes no %s", key)
		}
	}
	for name, param := range g.Params {
		if param.Default == nil {
			p.fault(group.get("params", name), "the parameter %s needs a default, because scheduled runs are given no value for it", name)
		}
	}
}

// resolveGroupNeeds checks that the groups which groups need exist and form no loop.
func (p *parser) resolveGroupNeeds() {
	edges := make([][]int, len(p.groups.keys))
	for i, name := range p.groups.keys {
		group := p.project.Groups[name.text]
		written := group.Needs
		group.Needs = nil
		for j, need := range written {
			at := p.groups.items[i].get("needs").item(j)
			switch {
			case p.full():
				return
			case !p.groups.has(need) && !p.incomplete:
				p.fault(at, "needs an %v", unknown("group", need, p.groups.index))
			case p.groups.has(need) && !slices.Contains(group.Needs, need):
				group.Needs, edges[i] = append(group.Needs, need), append(edges[i], p.groups.index[need])
				if p.needsTooMany(name.text, need) {
					p.fault(at, "one cycle of %s would need more than %d cycles of %s; put a group with a cycle of middling length between them", name.text, maxNeededCycles, need)
				}
			}
		}
	}
	findLoops(edges, func(loop []int) bool {
		p.fault(p.groups.items[loop[0]].get("needs"), "these groups need each other in a loop: %s", p.groupPath(loop))
		return !p.full()
	})
}

func (p *parser) groupPath(loop []int) string {
	var names []string
	for i := range len(loop) + 1 {
		names = append(names, p.groups.keys[loop[i%len(loop)]].text)
	}
	return strings.Join(names, " -> ")
}

// needsTooMany tries enough cycles to meet the longest month and each day of the week.
func (p *parser) needsTooMany(group, need string) bool {
	own, ownErr := p.project.Calendar(group)
	needed, neededErr := p.project.Calendar(need)
	schedule, scheduleErr := p.project.Schedule(need)
	if errors.Join(ownErr, neededErr, scheduleErr) != nil || p.project.Groups[need].Watch() != nil {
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
