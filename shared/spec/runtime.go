package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/calendar"
)

// Group finds a group, or says which one may have been meant.
func (p *Project) Group(name string) (*Group, error) {
	if group, ok := p.Groups[name]; ok {
		return group, nil
	}
	return nil, unknown("group", name, p.Groups)
}

// Macros gives a step's macros for a cycle. The caller sets Attempt, Version and Env.
// runParams may come from an older version: those that the group no longer declares are ignored.
func (p *Project) Macros(group, step, cycle string, runParams map[string]string) (calendar.Macros, error) {
	cycles, err := p.Calendar(group)
	if err != nil {
		return calendar.Macros{}, err
	}
	g := p.Groups[group]
	s := g.Step(step)
	if s == nil {
		return calendar.Macros{}, fmt.Errorf("the group %s has no step %q", group, step)
	}
	period, err := cycles.Parse(cycle)
	if err != nil {
		return calendar.Macros{}, err
	}
	params, err := g.values(runParams)
	if err != nil {
		return calendar.Macros{}, err
	}
	return p.inScopes(s, stepMacros(cycles, period, group, s, params))
}

// inScopes adds the parameters that for_each, nested groups and its task give a step.
func (p *Project) inScopes(step *Step, macros calendar.Macros) (_ calendar.Macros, err error) {
	for _, scope := range p.scopes(step) {
		bound := maps.Clone(macros.Params)
		for name, given := range scope {
			if bound[name], err = given.value(macros); err != nil {
				return calendar.Macros{}, fmt.Errorf("the parameter %s of the step %s: %w", name, step.Name, err)
			}
		}
		macros.Params = bound
	}
	return macros, nil
}

// scopes lists a step's scopes, and last its task's.
func (p *Project) scopes(step *Step) []Scope {
	return append(slices.Clip(step.Scopes), bind(p.Tasks[step.Task].Params, step.With))
}

func bind(params map[string]Param, with map[string]Scalar) Scope {
	scope := make(Scope, len(params))
	for name, param := range params {
		scope[name] = Argument{Type: param.Type, Value: with[name]}
	}
	return scope
}

func (a Argument) value(macros calendar.Macros) (calendar.Value, error) {
	return argument(macros, Param{Type: a.Type}, a.Value)
}

func stepMacros(cycles calendar.Calendar, cycle calendar.Cycle, group string, step *Step, params map[string]calendar.Value) calendar.Macros {
	tags := make(map[string]string, len(step.Tags))
	for name, value := range step.Tags {
		tags[name] = string(value)
	}
	return calendar.Macros{
		Calendar: cycles, Cycle: cycle, Run: group + "/" + cycle.Name, Group: group, Step: step.Name, Layer: step.Layer,
		Params: params, Tags: tags,
	}
}

// argument gives the value of a task's parameter, whose text may hold the step's macros.
func argument(macros calendar.Macros, param Param, given Scalar) (calendar.Value, error) {
	text, err := macros.Text(string(given))
	if err != nil {
		return calendar.Value{}, err
	}
	return calendar.NewValue(param.Type, text)
}

// Step finds a step, or returns nil.
func (g *Group) Step(name string) *Step {
	for _, step := range g.Steps {
		if step.Name == name {
			return step
		}
	}
	return nil
}

// BindParams checks the values given for a run, and returns them in their usual forms, with the defaults added.
func (g *Group) BindParams(given map[string]string) (map[string]string, error) {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := g.Params[name]; !declared {
			faults = append(faults, unknown("parameter", name, g.Params))
		}
	}
	values, err := g.values(given)
	if err := errors.Join(append(faults, err)...); err != nil || len(values) == 0 {
		return nil, err
	}
	bound := make(map[string]string, len(values))
	for name, value := range values {
		bound[name] = value.Text
	}
	return bound, nil
}

func (g *Group) values(given map[string]string) (map[string]calendar.Value, error) {
	values := make(map[string]calendar.Value, len(g.Params))
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(g.Params)) {
		param := g.Params[name]
		text, ok := given[name]
		if !ok && param.Default == nil {
			faults = append(faults, advice.Sprintf("the parameter %s has no default, so %s",
				name, advice.AddParam(name)).Err())
			continue
		}
		if !ok {
			text = string(*param.Default)
		}
		value, err := calendar.NewValue(param.Type, text)
		if err != nil {
			faults = append(faults, fmt.Errorf("the parameter %s: %w", name, err))
		}
		values[name] = value
	}
	return values, errors.Join(faults...)
}

// SampleParams makes up a value for each parameter that has no default.
func (g *Group) SampleParams() map[string]string {
	values := map[string]string{}
	for name, param := range g.Params {
		if param.Default == nil {
			values[name] = sampleValues[param.Type]
		}
	}
	return values
}
