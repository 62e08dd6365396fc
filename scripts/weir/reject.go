package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func rejectCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return decisionCommand(term, target, &gates.DecisionRequest{Choice: ledger.ChoiceReject}, &cobra.Command{
		Use:     "reject STEP",
		Short:   "Refuse the data at a gate, which fails the run",
		Example: `  weir reject daily/2026-11-30/review --note "This is last week's file"`,
	})
}
