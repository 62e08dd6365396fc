package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/seals"
)

func reopenCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var note string
	command := &cobra.Command{
		Use:   "reopen RUN",
		Short: "Lift a run's seal, so that its period can be restated",
		Long: "Lift the seal of a run from it and from all that it needed. This is an auditor's act.\n" +
			"Once redone, the run's audits wait for a decision, and show each figure before and after.",
		Example:           `  weir reopen monthly/2026-11 --note "the 5th lacked a file"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			id, err := parseRun(args[0])
			var reopened seals.ReopenProgress
			for err == nil && !reopened.Done {
				reopened, err = api.ReopenRun.Call(ctx, s, api.SealOf(id, note))
			}
			if err != nil {
				return err
			}
			return term.Show(reopened, func() { printReopened(term, reopened) })
		}),
	}
	command.Flags().StringVar(&note, "note", "", "why, for the ledger and the restatement")
	return command
}

func printReopened(term *terminal.Terminal, done seals.ReopenProgress) {
	switch {
	case done.Reopened == nil:
		term.Out.Print(screen.Plain, "The unfinished seal of %s has been given up.", done.Run)
	case done.Repeated:
		term.Out.Print(screen.Plain, "Nothing was changed, since %s was %s", done.Reopened.On, done.Reopened.Account())
	default:
		term.Out.Print(screen.Yellow, "%s was %s", done.Run, done.Reopened.Account())
		term.Out.Print(screen.Plain, "Rerun what was wrong. The audits of %s then wait for a decision, and show each "+
			"figure before and after.\nTo close it again: %s", done.Run, term.Command("seal", done.Run))
	}
	term.PrintRemarks(term.Out, done.Remarks)
}
