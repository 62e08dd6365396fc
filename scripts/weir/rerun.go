package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func rerunCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	o := &operation{term: term, target: target, choice: ledger.ChoiceRerun}
	command := o.command(&cobra.Command{
		Short: "Redo a run, or a step and all that follows it",
		Long: "Void the results of a run, or of a step and all that follows it, approvals included, of the later " +
			"cycles that read them, and of every run that needs it.\n" +
			"They are done again with the newest definitions.",
		Example: "  weir rerun daily/2026-11-30/land --dry-run\n" +
			"  weir rerun daily/2026-12-01 --through 2026-12-03 --yes",
	})
	command.Flags().StringArrayVar(&o.params, "param", nil, "a new value for a whole run's parameter, as `NAME=VALUE`")
	command.Flags().StringVar(&o.request.File, "file", "",
		"have a load read the corrected file at `PATH`; with --url, a name in its connection")
	command.Flags().StringVar(&o.request.Through, "through", "", "redo the later runs too, up to this `CYCLE`")
	return command
}
