package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/warehouse"
)

func applyCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var dryRun bool
	var note, overwrite string
	command := &cobra.Command{
		Use:   "apply",
		Short: "Store the project's files as the newest version",
		Long: "Check the project's files and store them as the newest version, which new runs then use.\n" +
			"On one machine, run, rerun and serve do this by themselves.\n" +
			"Files that lack an edit made in the console are refused: weir pull brings it in.",
		Example: "  weir apply --env prod --dry-run\n  weir apply --env prod",
		Args:    cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			request, err := target.Project.ApplyRequest()
			if err != nil {
				return err
			}
			request.DryRun = dryRun
			request.Note = note
			request.Checkout = target.Project.Checkout(ctx)
			request.Overwrite = overwrite
			applied, err := api.Apply.Call(ctx, s, api.With(request))
			if err != nil {
				return err
			}
			return term.Show(applied, func() { printApplied(term, applied, dryRun) })
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference, and change nothing")
	command.Flags().StringVar(&note, "note", "", "why, in a few `WORDS`, for the list of versions")
	command.Flags().StringVar(&overwrite, "overwrite", "",
		"give up the console's edits that the files lack, if `VERSION` is still the newest")
	return command
}

func printApplied(term *terminal.Terminal, applied definitions.Applied, dryRun bool) {
	for _, change := range applied.Changes {
		switch {
		case dryRun:
			report.Difference(term, "applied/"+change.File, change.File, warehouse.Text(change.Before),
				warehouse.Text(change.After))
		case change.Before == nil:
			term.Out.Print(screen.Plain, "added    %s", change.File)
		case change.After == nil:
			term.Out.Print(screen.Plain, "removed  %s", change.File)
		default:
			term.Out.Print(screen.Plain, "changed  %s", change.File)
		}
	}
	if len(applied.Published) > 0 {
		term.Out.Print(screen.Plain, "New state machines: %s.", strings.Join(applied.Published, ", "))
	}
	switch {
	case applied.Version == applied.Previous:
		term.Out.Print(screen.Plain, "No changes: version %s is already the newest.", applied.Version)
	case dryRun:
		term.Out.Print(screen.Plain, "This would be version %s. Nothing was changed.", applied.Version)
	default:
		term.Out.Print(screen.Green, "Applied version %s.", applied.Version)
	}
}
