package spec

import (
	"cmp"
	"maps"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// groupResolver checks and completes the groups as they are written, one step at a time.
type groupResolver struct {
	*outline
	project *Project
	report  *decode.Report
	// repetitions holds the for_each of each step that has one.
	repetitions map[*Step]*repetition
	// ownAudits holds the audit that the checks of a step stand for.
	ownAudits map[*Step]flatStep
	// parts holds the steps that an Expander stands for.
	parts map[*Step][]flatStep
}

// resolveGroups resolves the tasks and groups, and expands the groups if no problem has been found by then.
func resolveGroups(c Checker, written *outline) {
	g := &groupResolver{
		outline: written, project: c.project, report: c.files.report,
		repetitions: map[*Step]*repetition{}, ownAudits: map[*Step]flatStep{}, parts: map[*Step][]flatStep{},
	}
	checkNames(g.tasks, "task")
	checkNames(g.groups, "group")
	for i, name := range g.tasks.Keys {
		task, n := g.project.Tasks[name.Text], g.tasks.Items[i]
		checkParams(n, task.Params)
		c.resolveAction(n, task.Action)
	}
	steps, used := 0, map[string]bool{}
	for i, name := range g.groups.Keys {
		group, n := g.project.Groups[name.Text], g.groups.Items[i]
		steps += len(group.Steps)
		if steps > maxSteps {
			g.report.Add(name.Position, "a project may have at most %d steps", maxSteps)
			return
		}
		g.resolveGroup(c, n, name.Text, group)
		for _, step := range group.Steps {
			used[step.Task] = true
		}
	}
	g.checkNesting()
	if g.report.Count() == 0 {
		e := &expander{
			checker: c, outline: written, project: g.project, report: g.report,
			repetitions: g.repetitions, ownAudits: g.ownAudits, parts: g.parts, flat: map[string][]flatStep{},
		}
		e.expandGroups()
	}
	resolveGroupNeeds(g.project, written, g.report)
	for i, name := range g.tasks.Keys {
		if !used[name.Text] {
			checkUnusedTask(c, g.tasks.Items[i], g.project.Tasks[name.Text])
		}
	}
}

// sampleTime picks the cycle with which macros are tried.
var sampleTime = time.Date(2026, 11, 30, 14, 5, 0, 0, time.UTC)

func (g *groupResolver) resolveGroup(c Checker, n *decode.Node, name string, group *Group) {
	if group.Watch() != nil {
		group.Cycle = cmp.Or(group.Cycle, "minute")
	}
	group.Cycle, group.Overlap = cmp.Or(group.Cycle, "day"), cmp.Or(group.Overlap, OverlapWait)
	checkCap(n, "concurrency", group.Concurrency)
	cycles, err := calendar.New(group.Cycle, g.project.Timezone)
	if err != nil {
		n.Get("cycle").Fault("%v", err)
	}
	checkParams(n, group.Params)
	for name, param := range group.Params {
		at := n.Get("params", name, "default")
		if param.Default != nil {
			RefuseMacros(at, "the default of a group's parameter", string(*param.Default))
			if _, err := calendar.NewValue(param.Type, string(*param.Default)); err != nil {
				at.Fault("the default of %s: %v", name, err)
			}
		}
	}
	checkTags(n, group.Tags, false)
	if group.Schedule != nil {
		resolveSchedule(c, n, group)
	}
	steps := n.Get("steps")
	if len(group.Steps) == 0 {
		steps.Fault("the group %s needs at least one step", name)
	}
	seen, cycle, params := decode.Distinct{}, cycles.At(sampleTime), sampleParams(group.Params)
	for i, step := range group.Steps {
		if g.report.TooLarge() || g.report.Full() {
			return
		}
		at := steps.Item(i)
		refuseBadName(at.Get("name"), "step", step.Name)
		seen.Add(at.Get("name"), "step", step.Name)
		checkTags(at, step.Tags, at.Has("for_each"))
		addMissing(&step.Tags, group.Tags)
		c.Charge(at, (len(step.Tags)+len(group.Params))*decode.NodeBytes+textBytes(step.Tags))
		c.Macros = stepMacros(cycles, cycle, name, step, params)
		g.resolveStep(c, at, step)
	}
	g.resolveNeeds(steps, group.Steps)
}

func checkTags(parent *decode.Node, tags map[string]Scalar, repeated bool) {
	checkKeyNames(parent, "tags", "tag")
	for name, value := range tags {
		if !repeated || !rowTag.MatchString(string(value)) {
			RefuseMacros(parent.Get("tags", name), "a tag", string(value))
		}
	}
}

func (g *groupResolver) resolveStep(c Checker, n *decode.Node, step *Step) {
	setDefault(&step.Enabled, true)
	if step.Layer != "" {
		refuseBadName(n.Get("layer"), "layer", step.Layer)
	}
	if n.Has("host") {
		refuseBadName(n.Get("host"), "host", step.Host)
	}
	if step.Retries > maxRetries {
		n.Get("retries").Fault("retries may be at most %d", maxRetries)
	}
	if n.Has("for_each") {
		g.repetitions[step] = c.inquiry.repeat(c, n, step)
		c.Macros.Params = maps.Clone(c.Macros.Params)
		for _, name := range g.repetitions[step].columns {
			c.Macros.Params[name] = calendar.Value{Type: "text", Text: sampleValues["text"]}
		}
	}
	problems := g.report.Count()
	c.resolveAction(n, step.Action)
	c.checkAction(n, step.Action)
	switch {
	case n.Has("task"):
		g.applyTask(c, n, step)
	case n.Has("group"):
		g.checkNested(c, n, step)
	case n.Has("with"):
		n.Key("with").Fault("with gives the parameters of a task or group, but this step has neither")
	}
	if expander, ok := step.Definition.(Expander); ok {
		g.resolveParts(c, n, step, expander, g.report.Count() == problems)
		return
	}
	if n.Has("checks") {
		g.resolveOwnChecks(c, n, step)
	}
	if step.Monitor != nil {
		checkMonitor(n.Get("monitor"), step)
	}
	if step.Audit != nil && step.Optional {
		n.Get("optional").Fault("an audit cannot be optional, since data would then pass its gate unchecked; " +
			"give its checks severity: warn instead")
	}
}

func checkCap(parent *decode.Node, key string, steps int) {
	if parent.Has(key) && steps == 0 {
		parent.Get(key).Fault("a concurrency of 0 would let no step run; leave it out for no limit")
	}
}

func textBytes(values map[string]Scalar) (bytes int) {
	for name, value := range values {
		bytes += len(name) + len(value)
	}
	return bytes
}
