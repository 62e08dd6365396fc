package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate",
		Short: "Check the definitions, without connecting to anything",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := a.needProject(); err != nil {
				return err
			}
			project, _, err := spec.ParseFolder(a.dir, a.env)
			problems, invalid := errors.AsType[spec.Problems](err)
			if err != nil && !invalid {
				return err
			}
			verdict := struct {
				Valid    bool           `json:"valid"`
				Problems []spec.Problem `json:"problems"`
				Warnings []string       `json:"warnings,omitempty"`
			}{!invalid, append([]spec.Problem{}, problems...), nil}
			if !invalid {
				verdict.Warnings = redoWarnings(project)
			}
			return errors.Join(err, a.show(verdict, func() {
				if !invalid {
					a.out.Print(screen.Green, "%s is valid: %s.", project.Name, describeSize(project))
					a.printHolding(project)
				}
				for _, warning := range verdict.Warnings {
					a.out.Print(screen.Yellow, "%s", warning)
				}
			}))
		},
	}
}

func (a *app) printHolding(project *spec.Project) {
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		var batches evidence.Batches
		for _, step := range project.Groups[group].Steps {
			if step.HeldBy != nil {
				batches = batches.With(step.Name, step.HeldBy)
			}
		}
		for _, batch := range batches {
			a.out.Print(screen.Plain, "  %s: %s", group, batch)
		}
	}
}

// redoWarnings names the steps that would make a correction be refused.
func redoWarnings(project *spec.Project) (warnings []string) {
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		for i, redo := range project.Redos(group) {
			if redo.Harm != "" && len(redo.With) == 0 {
				warnings = append(warnings, fmt.Sprintf("%s: %s %s, so it cannot be redone. Give it an undo, or repeatable: true if doing it twice is harmless.",
					group, project.Groups[group].Steps[i].Name, redo.Harm))
			}
			if len(redo.Whole) > 0 {
				warnings = append(warnings, fmt.Sprintf("%s: %s reads %s with no last cycle, so it cannot be redone once a later cycle has run. Give its SQL a condition on the cycle.",
					group, project.Groups[group].Steps[i].Name, redo.Whole[0].Name))
			}
		}
	}
	return warnings
}

func describeSize(project *spec.Project) string {
	var count int64
	for _, group := range project.Groups {
		count += int64(len(group.Steps))
	}
	return steps.Count(int64(len(project.Groups)), "group") + ", " + steps.Count(count, "step")
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of weir.yaml, for editors",
		Example: "  weir schema > weir.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema()
			if err == nil {
				_, err = fmt.Fprintf(a.out, "%s", schema)
			}
			return err
		},
	}
}
