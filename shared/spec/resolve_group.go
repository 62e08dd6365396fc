package spec

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
)

func (p *parser) resolveGroups() {
	p.names(p.tasks, "task")
	p.names(p.groups, "group")
	for i, name := range p.tasks.keys {
		task, n := p.project.Tasks[name.text], p.tasks.items[i]
		p.checkParams(n, task.Params)
		p.resolveAction(n, task.Action)
	}
	steps, used := 0, map[string]bool{}
	for i, name := range p.groups.keys {
		group, n := p.project.Groups[name.text], p.groups.items[i]
		steps += len(group.Steps)
		if steps > maxSteps {
			p.add(name.position, "a project may have at most %d steps", maxSteps)
			return
		}
		p.resolveGroup(n, name.text, group)
		for _, step := range group.Steps {
			used[step.Task] = true
		}
	}
	p.checkNesting()
	if len(p.problems) == 0 {
		p.expandGroups()
	}
	p.resolveGroupNeeds()
	for i, name := range p.tasks.keys {
		if !used[name.text] {
			p.checkUnusedTask(p.tasks.items[i], p.project.Tasks[name.text])
		}
	}
}

// sampleTime picks the cycle with which macros are tried.
var sampleTime = time.Date(2026, 11, 30, 14, 5, 0, 0, time.UTC)

func (p *parser) resolveGroup(n *node, name string, group *Group) {
	if group.Watch() != nil {
		group.Cycle = cmp.Or(group.Cycle, "minute")
	}
	group.Cycle, group.Overlap = cmp.Or(group.Cycle, "day"), cmp.Or(group.Overlap, OverlapWait)
	p.checkCap(n, "concurrency", group.Concurrency)
	cycles, err := calendar.New(group.Cycle, p.project.Timezone)
	if err != nil {
		p.fault(n.get("cycle"), "%v", err)
	}
	p.checkParams(n, group.Params)
	for name, param := range group.Params {
		at := n.get("params", name, "default")
		if param.Default != nil {
			p.noMacros(at, "the default of a group's parameter", *param.Default)
			if _, err := calendar.NewValue(param.Type, string(*param.Default)); err != nil {
				p.fault(at, "the default of %s: %v", name, err)
			}
		}
	}
	p.checkTags(n, group.Tags, false)
	if group.Schedule != nil {
		p.resolveSchedule(n, group)
	}
	steps := n.get("steps")
	if len(group.Steps) == 0 {
		p.fault(steps, "the group %s needs at least one step", name)
	}
	seen, cycle, params := nameSet{}, cycles.At(sampleTime), sampleParams(group.Params)
	for i, step := range group.Steps {
		if p.tooLarge || p.full() {
			return
		}
		at := steps.item(i)
		p.name(at.get("name"), "step", step.Name)
		p.distinct(seen, at.get("name"), "step", step.Name)
		p.checkTags(at, step.Tags, at.has("for_each"))
		addMissing(&step.Tags, group.Tags)
		p.charge(at, (len(step.Tags)+len(group.Params))*nodeBytes+textBytes(step.Tags))
		p.resolveStep(at, step, stepMacros(cycles, cycle, name, step, params))
	}
	p.resolveNeeds(steps, group.Steps)
}

func (p *parser) checkTags(parent *node, tags map[string]Scalar, repeated bool) {
	p.keyNames(parent, "tags", "tag")
	for name, value := range tags {
		if !repeated || !rowTag.MatchString(string(value)) {
			p.noMacros(parent.get("tags", name), "a tag", value)
		}
	}
}

func (p *parser) noMacros(n *node, what string, value Scalar) {
	if strings.Contains(string(value), "{{") {
		p.refuse(n, "%s cannot hold macros", what)
	}
	p.noReferences(n, string(value))
}

func (p *parser) resolveStep(n *node, step *Step, macros calendar.Macros) {
	setDefault(&step.Enabled, true)
	if step.Layer != "" {
		p.name(n.get("layer"), "layer", step.Layer)
	}
	if n.has("host") {
		p.name(n.get("host"), "host", step.Host)
	}
	if step.Retries > maxRetries {
		p.fault(n.get("retries"), "retries may be at most %d", maxRetries)
	}
	if n.has("for_each") {
		p.repetitions[step] = p.repeat(n, step)
		macros.Params = maps.Clone(macros.Params)
		for _, name := range p.repetitions[step].columns {
			macros.Params[name] = calendar.Value{Type: "text", Text: sampleValues["text"]}
		}
	}
	p.resolveAction(n, step.Action)
	p.checkAction(n, step.Action, macros)
	switch {
	case n.has("task"):
		p.applyTask(n, step, macros)
	case n.has("group"):
		p.checkNested(n, step, macros)
	case n.has("with"):
		p.fault(n.key("with"), "with gives the parameters of a task or group, but this step has neither")
	}
	if n.has("checks") {
		p.resolveOwnChecks(n, step, macros)
	}
	if step.Monitor != nil {
		p.checkMonitor(n.get("monitor"), step)
	}
	if step.Audit != nil && step.Optional {
		p.fault(n.get("optional"), "an audit cannot be optional, since data would then pass its gate unchecked; give its checks severity: warn instead")
	}
}

func (p *parser) checkCap(parent *node, key string, steps int) {
	if parent.has(key) && steps == 0 {
		p.fault(parent.get(key), "a concurrency of 0 would let no step run; leave it out for no limit")
	}
}

// charge counts text that the resolved project will hold.
func (p *parser) charge(n *node, bytes int) {
	p.stepBytes += bytes
	if p.stepBytes > maxProjectBytes && !p.tooLarge {
		p.tooLarge = true
		p.add(n.position, "with tasks and files copied into them, a project's steps may have at most %d MB", maxProjectBytes>>20)
	}
}

func textBytes(values map[string]Scalar) (bytes int) {
	for name, value := range values {
		bytes += len(name) + len(value)
	}
	return bytes
}
