package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/adoption"
)

func adoptCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var request adoption.AdoptRequest
	var yes bool
	command := &cobra.Command{
		Use:   "adopt GROUP",
		Short: "Take over the rows that another state, environment or group published",
		Long: "Make this state, environment and group the writer of the rows that another published in the group's " +
			"tables.\n" +
			"A redo then replaces those rows, watermarks carry on, and the former writer is refused.",
		Example:           "  weir adopt daily --dry-run\n  weir adopt daily --note \"Moved to the new server\" --yes",
		Args:              oneGroup(target.Project),
		ValidArgsFunction: completeGroups(target.Project),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			adopted, err := adopt(ctx, term, s, args[0], request, yes)
			if err != nil {
				return err
			}
			return term.Show(adopted, func() { printAdopted(term.Out, adopted) })
		}),
	}
	command.Flags().StringVar(&request.Step, "step", "", "adopt for this `STEP` alone, with --from")
	command.Flags().StringVar(&request.From, "from", "",
		"the `WRITER` that the step carries on from, as PROJECT/ENV/GROUP/STEP")
	command.Flags().StringVar(&request.Note, "note", "", "why, for the ledger")
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "show what would be taken over, and change nothing")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

func adopt(
	ctx context.Context, term *terminal.Terminal, s *session.Session, group string, request adoption.AdoptRequest,
	yes bool,
) (adoption.Adopted, error) {
	if request.DryRun || !yes {
		version, err := s.TryFiles(ctx)
		if err != nil {
			return adoption.Adopted{}, err
		}
		trial := request
		trial.DryRun = true
		trial.Version = version
		shown, err := api.Adopt.Call(ctx, s, api.GroupWith(group, trial))
		if err != nil || request.DryRun || len(shown.Steps) == 0 {
			return shown, err
		}
		printAdopted(term.Err, shown)
		if err := term.Confirm(ctx); err != nil {
			return shown, err
		}
	}
	if err := s.ApplyFiles(ctx, term); err != nil {
		return adoption.Adopted{}, err
	}
	return api.Adopt.Call(ctx, s, api.GroupWith(group, request))
}

func printAdopted(to *screen.Screen, adopted adoption.Adopted) {
	switch {
	case len(adopted.Steps) == 0:
		to.Print(screen.Plain, "No other writer has rows of %s, so there is nothing to adopt.", adopted.Group)
		return
	case adopted.DryRun:
		to.Print(screen.Yellow, "%s would take over from these writers, which would then be refused:", adopted.Group)
	default:
		to.Print(screen.Plain, "%s has taken over from these writers, which are now refused:", adopted.Group)
	}
	for _, step := range adopted.Steps {
		line := step.Step + ": " + step.From
		if len(step.Tables) > 0 {
			line += ", in " + strings.Join(step.Tables, ", ")
		}
		if step.Shared {
			line += ". That group keeps its rows, and this one only writes beside it"
		}
		to.Print(screen.Plain, "  %s", line)
	}
}
