package spec

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/suggest"
)

func (p *parser) checkParams(parent *node, params map[string]Param) {
	p.keyNames(parent, "params", "parameter")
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
func (p *parser) applyTask(n *node, step *Step, macros calendar.Macros) {
	task, ok := p.project.Tasks[step.Task]
	if !ok {
		if !p.incomplete {
			p.fault(n.get("task"), "%v", unknown("task", step.Task, p.project.Tasks))
		}
		return
	}
	definition := p.tasks.get(step.Task)
	values := p.bindArguments(n, step, "task "+step.Task, definition, task.Params, macros)
	addMissing(&values, macros.Params)
	macros.Params = values
	step.Action = task.Action
	p.charge(n, definition.size())
	p.checkAction(definition, task.Action, macros)
}

// bindArguments completes the With of a step that uses a task or group, which what names and definition holds.
// It returns the values, with samples for those that are not yet known.
func (p *parser) bindArguments(n *node, step *Step, what string, definition *node, params map[string]Param, macros calendar.Macros) map[string]calendar.Value {
	misspelt := map[string]bool{}
	for name := range step.With {
		if _, declared := params[name]; !declared && !definition.get("params").faulty {
			p.fault(n.get("with").key(name), "the %s has no parameter %q%s", what, name, hint(name, params))
			meant, _ := suggest.Nearest(name, slices.Collect(maps.Keys(params)))
			misspelt[meant] = true
		}
	}
	values, each := sampleParams(params), p.repetitions[step]
	for _, name := range slices.Sorted(maps.Keys(params)) {
		param, at := params[name], n.get("with", name)
		switch _, given := step.With[name]; {
		case given:
		case each != nil && slices.Contains(each.columns, name):
			addMissing(&step.With, map[string]Scalar{name: Scalar("{{params." + name + "}}")})
		case param.Default != nil:
			addMissing(&step.With, map[string]Scalar{name: *param.Default})
			at = definition.get("params", name, "default")
		default:
			if !misspelt[name] && !n.get("with").faulty {
				p.fault(n.get("task").get("group"), "the %s needs a value for %s; give it as with: {%s: ...}", what, name, name)
			}
			continue
		}
		if value, ok := p.checkArgument(at, name, param, step.With[name], macros); ok {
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
func (p *parser) checkArgument(n *node, name string, param Param, given Scalar, macros calendar.Macros) (calendar.Value, bool) {
	if match := attemptMacro.FindString(string(given)); match != "" {
		p.refuse(n, "a parameter cannot hold %s; use that macro in the task itself", match)
	}
	if _, ok := p.template(n, string(given), macros.Text); !ok || paramMacro.MatchString(string(given)) {
		return calendar.Value{}, false
	}
	value, err := argument(macros, param, given)
	if err != nil {
		p.fault(n, "the parameter %s: %v", name, err)
	}
	return value, err == nil
}

// checkUnusedTask checks a task that no step has checked, taking on trust the tags that a step would give it.
func (p *parser) checkUnusedTask(n *node, task Task) {
	macros := calendar.Macros{Params: sampleParams(task.Params), Tags: map[string]string{}}
	macros.Cycle = macros.Calendar.At(sampleTime)
	everything, _ := json.Marshal(task)
	p.charge(n, len(everything))
	if p.tooLarge {
		return
	}
	for _, match := range tagMacro.FindAllSubmatch(everything, -1) {
		macros.Tags[string(match[1])] = sampleValues["text"]
	}
	for name, param := range task.Params {
		// A default that reads a group's parameter can be judged only in a group.
		if param.Default != nil && !paramMacro.MatchString(string(*param.Default)) {
			p.checkArgument(n.get("params", name, "default"), name, param, *param.Default, macros)
		}
	}
	p.checkAction(n, task.Action, macros)
}
