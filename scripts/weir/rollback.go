package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func rollbackCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return (&operation{term: term, target: target, choice: ledger.ChoiceRollback}).command(&cobra.Command{
		Short: "Take back the work of a run, or of a step and all that follows it",
		Long: "Restore what each load changed, and run the undo of each other step, last step first. " +
			"The run is left stopped.\n" +
			"Nothing is touched if some step cannot be undone, or a later load would be harmed.",
		Example: "  weir rollback daily/2026-11-30 --dry-run",
	})
}
