package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

func (a *app) approveCommand() *cobra.Command {
	return a.deciding(&engine.DecisionRequest{Choice: engine.ChoiceApprove}, &cobra.Command{
		Use:     "approve STEP",
		Short:   "Let the data through a gate",
		Example: `  weir approve daily/2026-11-30/review --note "New customers have no charges yet"`,
	})
}

func (a *app) rejectCommand() *cobra.Command {
	return a.deciding(&engine.DecisionRequest{Choice: engine.ChoiceReject}, &cobra.Command{
		Use:     "reject STEP",
		Short:   "Refuse the data at a gate, which fails the run",
		Example: `  weir reject daily/2026-11-30/review --note "This is last week's file"`,
	})
}

func (a *app) sendBackCommand() *cobra.Command {
	request := &engine.DecisionRequest{Choice: engine.ChoiceSendBack}
	command := a.deciding(request, &cobra.Command{
		Use:     "send-back STEP --to NAME",
		Short:   "Have an earlier step, and all that follows it, done again",
		Example: `  weir send-back daily/2026-11-30/review --to land --note "One region is missing"`,
	})
	command.Flags().StringVar(&request.To, "to", "", "the `NAME` of the step to go back to, or a whole STEP in a run that this one needs")
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "show what would be redone, and change nothing")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("to", a.completeSiblings))
	return command
}

func (a *app) deciding(request *engine.DecisionRequest, command *cobra.Command) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), a.completeGates
	command.Flags().StringVar(&request.Note, "note", "", "why, for the ledger; needed unless approving with no failed check")
	command.Flags().StringVar((*string)(&request.Verdict), "verdict", "", "normal or anomaly (default: normal for an approval, and otherwise anomaly)")
	command.Flags().StringVar(&request.Evidence, "evidence", "", "decide only on the evidence with this `DIGEST`, or its first 12 characters")
	command.RunE = a.calling(func(ctx context.Context, s *session, args []string) error {
		id, err := parseStep(args[0])
		if err != nil {
			return err
		}
		attempts, err := api.ListAttempts.Call(ctx, s, api.Step(id))
		if err != nil {
			return err
		}
		// The API takes only a whole digest, and gives the reason if there is none.
		if given := request.Evidence; len(attempts) > 0 && (len(given) >= shortDigest || !command.Flags().Changed("evidence")) {
			if latest := attempts[len(attempts)-1].Evidence; strings.HasPrefix(latest, given) {
				request.Evidence = latest
			}
		}
		decided, err := api.Decide.Call(ctx, s, api.StepWith(id, *request))
		if err != nil {
			return err
		}
		return a.show(decided, func() { a.printDecided(ctx, s, id, decided) })
	})
	return command
}

func (a *app) printDecided(ctx context.Context, s *session, id jobs.StepID, decided engine.Decided) {
	if !decided.DryRun {
		a.out.Print(screen.Plain, "%s %s by %s, on evidence %s.", id, decided.Choice.Past(), actorName(decided.Actor), decided.Evidence[:shortDigest])
	}
	a.printRedo(a.out, decided.Redo, decided.DryRun)
	switch {
	case decided.DryRun:
	case decided.Missing > 0:
		a.out.Print(screen.Yellow, "The gate still waits for %s.", steps.Count(int64(decided.Missing), "more approval"))
	case decided.Choice == engine.ChoiceReject:
		a.err.Print(screen.Plain, "Nothing after it will run. Once the data is put right: %s", a.rerunThrough(id.RunID.String(), ""))
	case len(decided.Redo) > 0:
		a.sayWhoCarriesOn(s, runsOf(decided.Redo)...)
	default:
		a.sayWhoPublishes(ctx, s, id)
		a.sayWhoCarriesOn(s, id.RunID)
	}
}
