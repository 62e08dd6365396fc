package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func approveCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return decisionCommand(term, target, &gates.DecisionRequest{Choice: ledger.ChoiceApprove}, &cobra.Command{
		Use:     "approve STEP",
		Short:   "Let the data through a gate",
		Example: `  weir approve daily/2026-11-30/review --note "New customers have no charges yet"`,
	})
}
