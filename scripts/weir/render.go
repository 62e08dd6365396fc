package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/trial"
)

func renderCommand(term *terminal.Terminal, project *folder.Project) *cobra.Command {
	flags := &planFlags{}
	command := &cobra.Command{
		Use:               "render GROUP|STEP",
		Short:             "Print the SQL and commands that the working files would run",
		Example:           "  weir render daily --cycle 2026-11-30\n  weir render daily/2026-11-30/marts.revenue",
		Args:              oneGroup(project),
		ValidArgsFunction: completeGroups(project),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return flags.withPlan(ctx, project, args[0], func(plan *trial.Plan, runner *kinds.Runner) error {
				type rendered struct {
					Step string    `json:"step"`
					Kind spec.Kind `json:"kind"`
					Text string    `json:"text"`
				}
				all := []rendered{}
				for _, job := range plan.Jobs {
					text, err := runner.Render(ctx, job)
					if err != nil {
						return fmt.Errorf("%s: %w", job.ID.Name, err)
					}
					all = append(all, rendered{job.ID.String(), job.Step.Kind(), text})
				}
				return term.Show(all, func() {
					for _, step := range all {
						term.Out.Print(screen.Bold, "-- %s (%s)", step.Step, step.Kind)
						term.Out.Print(screen.Plain, "%s", step.Text)
					}
				})
			})
		},
	}
	flags.addTo(command)
	return command
}
