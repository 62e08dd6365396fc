package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

func validateCommand(term *terminal.Terminal, project *folder.Project) *cobra.Command {
	return &cobra.Command{
		Use:   "validate",
		Short: "Check the definitions, without connecting to anything",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := project.MustExist(); err != nil {
				return err
			}
			defined, _, err := project.Parse()
			problems, invalid := errors.AsType[decode.Problems](err)
			if err != nil && !invalid {
				return err
			}
			verdict := struct {
				Valid    bool             `json:"valid"`
				Problems []decode.Problem `json:"problems"`
				Warnings []string         `json:"warnings,omitempty"`
			}{!invalid, append([]decode.Problem{}, problems...), nil}
			if !invalid {
				verdict.Warnings = redoWarnings(defined)
			}
			return errors.Join(err, term.Show(verdict, func() {
				if !invalid {
					term.Out.Print(screen.Green, "%s is valid: %s.", defined.Name, describeSize(defined))
					printHolding(term, defined)
				}
				for _, warning := range verdict.Warnings {
					term.Out.Print(screen.Yellow, "%s", warning)
				}
			}))
		},
	}
}

// listedBatches keeps a folder of models from filling the screen.
const listedBatches = 10

func printHolding(term *terminal.Terminal, defined *spec.Project) {
	for _, group := range slices.Sorted(maps.Keys(defined.Groups)) {
		var batches evidence.Batches
		for _, step := range defined.Groups[group].Steps {
			if step.HeldBy != nil {
				batches = batches.With(step.Name, step.HeldBy)
			}
		}
		for _, batch := range batches[:min(len(batches), listedBatches)] {
			term.Out.Print(screen.Plain, "  %s: %s", group, batch)
		}
		if more := len(batches) - listedBatches; more > 0 {
			term.Out.Print(screen.Plain, "  %s: And %d more like these.", group, more)
		}
	}
}

// redoWarnings names the steps that would make a correction be refused.
func redoWarnings(defined *spec.Project) (warnings []string) {
	for _, group := range slices.Sorted(maps.Keys(defined.Groups)) {
		for i, redo := range defined.Redos(group) {
			if redo.Harm != "" && len(redo.With) == 0 {
				step := defined.Groups[group].Steps[i]
				warnings = append(warnings, fmt.Sprintf("%s: %s %s, so it cannot be redone. %s.",
					group, step.Name, redo.Harm, step.WayToRedo()))
			}
			if len(redo.Whole) > 0 {
				warnings = append(warnings, fmt.Sprintf("%s: %s reads %s with no last cycle, so it cannot be "+
					"redone once a later cycle has run. Give its SQL a condition on the cycle.",
					group, defined.Groups[group].Steps[i].Name, redo.Whole[0].Name))
			}
		}
	}
	return warnings
}

func describeSize(defined *spec.Project) string {
	var count int64
	for _, group := range defined.Groups {
		count += int64(len(group.Steps))
	}
	return steps.Count(int64(len(defined.Groups)), "group") + ", " + steps.Count(count, "step")
}
