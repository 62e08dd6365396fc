package catalogue

import (
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/spec"
)

// WrittenBy lists the tables that some steps of a group write, in the order of the steps.
func WrittenBy(project *spec.Project, group string, steps []*spec.Step) (all []gates.TableBehind) {
	c := &Catalogue{project: project, tables: map[spec.Table]*Table{}}
	places := map[spec.Table]int{}
	add := func(name Name, step string) {
		key := c.key(name)
		if _, found := places[key]; !found {
			places[key] = len(all)
			all = append(all, gates.TableBehind{Connection: name.Connection, Table: name.Table, Group: group})
		}
		if table := &all[places[key]]; !slices.Contains(table.Steps, step) {
			table.Steps = append(table.Steps, step)
		}
	}
	for _, step := range steps {
		if step.Audit != nil || !*step.Enabled {
			continue
		}
		named := false
		for _, t := range c.addStep(group, step).touches {
			if t.writes {
				add(Name{t.Connection, t.Name}, step.Name)
				named = true
			}
		}
		for _, use := range step.Uses().Tables {
			if use.Writes && use.Table == "" || use.Script && !named {
				add(Name{Connection: use.Connection}, step.Name)
			}
		}
	}
	return all
}

// WrittenAfter lists the tables of the groups that need one, directly or not. The nearest come first.
func WrittenAfter(project *spec.Project, group string) (all []gates.TableBehind) {
	names, reached := slices.Sorted(maps.Keys(project.Groups)), []string{group}
	for i := 0; i < len(reached); i++ {
		for _, name := range names {
			if slices.Contains(project.Groups[name].Needs, reached[i]) && !slices.Contains(reached, name) {
				reached = append(reached, name)
				all = append(all, WrittenBy(project, name, project.Groups[name].Steps)...)
			}
		}
	}
	return all
}
