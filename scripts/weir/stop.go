package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func stopCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return (&operation{term: term, target: target, choice: ledger.ChoiceStop}).command(&cobra.Command{
		Short: "Stop a run or a step, cancelling what is running",
		Long: "Stop a run or a step, cancelling what is running. A stopped run holds up no later one. " +
			"weir run restarts it.",
		Example: "  weir stop daily/2026-11-30 --yes",
	})
}
