package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func deleteCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return (&operation{term: term, target: target, choice: ledger.ChoiceDelete}).command(&cobra.Command{
		Short: "Hide a run, or discard a step's result, and keep the ledger",
		Long: "Stop and hide a run, or stop a step and discard its result. " +
			"The ledger stays, and so do the rows: weir rollback removes those.",
		Example: "  weir delete daily/2026-11-30 --yes",
	})
}
