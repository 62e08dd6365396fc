package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

func sendBackCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	request := &gates.DecisionRequest{Choice: ledger.ChoiceSendBack}
	command := decisionCommand(term, target, request, &cobra.Command{
		Use:     "send-back STEP --to NAME",
		Short:   "Have an earlier step, and all that follows it, done again",
		Example: `  weir send-back daily/2026-11-30/review --to land --note "One region is missing"`,
	})
	command.Flags().StringVar(&request.To, "to", "",
		"the `NAME` of the step to go back to, or a whole STEP in a run that this one needs")
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "show what would be redone, and change nothing")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("to", completeSiblings(target)))
	return command
}
