package spec

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/suggest"
)

func checkParams(parent *decode.Node, params map[string]Param) {
	checkKeyNames(parent, "params", "parameter")
	for name, param := range params {
		if !slices.Contains(calendar.ValueTypes, param.Type) {
			// The type has been refused. As text, its uses give no further problems.
			param.Type = "text"
			params[name] = param
		}
	}
}

var sampleValues = map[string]string{
	"text": "x", "int": "1", "decimal": "1", "float": "1", "bool": "true", "date": "2026-11-30", "timestamp": "2026-11-30",
}

// sampleParams stands in for the values that only a run has.
func sampleParams(params map[string]Param) map[string]calendar.Value {
	values := make(map[string]calendar.Value, len(params))
	for name, param := range params {
		values[name] = calendar.Value{Type: param.Type, Text: sampleValues[param.Type]}
	}
	return values
}

// applyTask copies a task into a step, and completes the step's With.
func (g *groupResolver) applyTask(c Checker, n *decode.Node, step *Step) {
	task, ok := g.project.Tasks[step.Task]
	if !ok {
		if !g.incomplete {
			n.Get("task").Fault("%v", unknown("task", step.Task, g.project.Tasks))
		}
		return
	}
	definition := g.tasks.Get(step.Task)
	values := g.bindArguments(c, n, step, "task "+step.Task, definition, task.Params)
	addMissing(&values, c.Macros.Params)
	c.Macros.Params = values
	step.Action = task.Action
	c.Charge(n, definition.Size())
	c.checkAction(definition, task.Action)
}

// bindArguments completes the With of a step that uses a task or group, which what names and definition holds.
// It returns the values, with samples for those that are not yet known.
func (g *groupResolver) bindArguments(c Checker, n *decode.Node, step *Step, what string, definition *decode.Node, params map[string]Param) map[string]calendar.Value {
	misspelt := map[string]bool{}
	for name := range step.With {
		if _, declared := params[name]; !declared && !definition.Get("params").Faulty() {
			n.Get("with").Key(name).Fault("the %s has no parameter %q%s", what, name, hint(name, params))
			meant, _ := suggest.Nearest(name, slices.Collect(maps.Keys(params)))
			misspelt[meant] = true
		}
	}
	values, each := sampleParams(params), g.repetitions[step]
	for _, name := range slices.Sorted(maps.Keys(params)) {
		param, at := params[name], n.Get("with", name)
		switch _, given := step.With[name]; {
		case given:
		case each != nil && slices.Contains(each.columns, name):
			addMissing(&step.With, map[string]Scalar{name: Scalar("{{params." + name + "}}")})
		case param.Default != nil:
			addMissing(&step.With, map[string]Scalar{name: *param.Default})
			at = definition.Get("params", name, "default")
		default:
			if !misspelt[name] && !n.Get("with").Faulty() {
				n.Get("task").Get("group").Fault("the %s needs a value for %s; give it as with: {%s: ...}",
					what, name, name)
			}
			continue
		}
		if value, ok := checkArgument(c, at, name, param, step.With[name]); ok {
			values[name] = value
		}
	}
	return values
}

var (
	paramMacro   = regexp.MustCompile(`\{\{\s*params\.`)
	tagMacro     = regexp.MustCompile(`\{\{\s*tags\.([^\s{}]+)`)
	attemptMacro = regexp.MustCompile(`\{\{\s*(attempt|version|env)\s*\}\}`)
)

// checkArgument returns the value of a task's parameter, if it is valid and known before a run.
func checkArgument(c Checker, n *decode.Node, name string, param Param, given Scalar) (calendar.Value, bool) {
	if match := attemptMacro.FindString(string(given)); match != "" {
		n.Refuse("a parameter cannot hold %s; use that macro in the task itself", match)
	}
	if _, ok := c.Constant(n, string(given)); !ok {
		return calendar.Value{}, false
	}
	value, err := argument(c.Macros, param, given)
	if err != nil {
		n.Fault("the parameter %s: %v", name, err)
	}
	return value, err == nil
}

// checkUnusedTask checks a task that no step has checked.
func checkUnusedTask(c Checker, n *decode.Node, task Task) {
	everything, _ := json.Marshal(task)
	if !c.Charge(n, len(everything)) {
		return
	}
	c.Macros = macrosOnTrust(task.Params, everything)
	for name, param := range task.Params {
		// A default that reads a group's parameter can be judged only in a group.
		if param.Default != nil && !paramMacro.MatchString(string(*param.Default)) {
			checkArgument(c, n.Get("params", name, "default"), name, param, *param.Default)
		}
	}
	c.checkAction(n, task.Action)
}

// macrosOnTrust are for a task or check that no step uses. They have each tag that its JSON mentions, since a step
// might give it those.
func macrosOnTrust(params map[string]Param, everything []byte) calendar.Macros {
	macros := calendar.Macros{Params: sampleParams(params), Tags: map[string]string{}}
	macros.Cycle = macros.Calendar.At(sampleTime)
	for _, match := range tagMacro.FindAllSubmatch(everything, -1) {
		macros.Tags[string(match[1])] = sampleValues["text"]
	}
	return macros
}
