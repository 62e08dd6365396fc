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
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// decisionCommand gives approve, reject or send-back the flags and the work that they share.
func decisionCommand(
	term *terminal.Terminal, target *session.Target, request *gates.DecisionRequest, command *cobra.Command,
) *cobra.Command {
	command.Args = cobra.ExactArgs(1)
	command.ValidArgsFunction = completeGates(target)
	command.Flags().StringVar(&request.Note, "note", "",
		"why, for the ledger; needed unless approving with no failed check")
	command.Flags().StringVar((*string)(&request.Verdict), "verdict", "",
		"normal or anomaly (default: normal for an approval, and otherwise anomaly)")
	command.Flags().StringVar(&request.Evidence, "evidence", "",
		"decide only on the evidence with this `DIGEST`, or its first 12 characters")
	command.RunE = target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
		id, err := parseStep(args[0])
		if err != nil {
			return err
		}
		attempts, err := api.ListAttempts.Call(ctx, s, api.Step(id))
		if err != nil {
			return err
		}
		// The API takes only a whole digest, and gives the reason if there is none.
		given := request.Evidence
		if len(attempts) > 0 && (len(given) >= shortDigest || !command.Flags().Changed("evidence")) {
			if latest := attempts[len(attempts)-1].Evidence; strings.HasPrefix(latest, given) {
				request.Evidence = latest
			}
		}
		decided, err := api.Decide.Call(ctx, s, api.StepWith(id, *request))
		if err != nil {
			return err
		}
		return term.Show(decided, func() { printDecided(ctx, term, s, id, decided) })
	})
	return command
}

func printDecided(
	ctx context.Context, term *terminal.Terminal, s *session.Session, id jobs.StepID, decided gates.Decided,
) {
	if !decided.DryRun {
		term.Out.Print(screen.Plain, "%s %s by %s, on evidence %s.", id, decided.Choice.Past(),
			evidence.ActorName(decided.Actor), decided.Evidence[:shortDigest])
	}
	report.Redo(term, term.Out, decided.Redo, decided.DryRun)
	switch {
	case decided.DryRun:
	case decided.Missing > 0:
		term.Out.Print(screen.Yellow, "The gate still waits for %s.",
			steps.Count(int64(decided.Missing), "more approval"))
	case decided.Choice == ledger.ChoiceReject:
		term.Err.Print(screen.Plain, "Nothing after it will run. Once the data is put right: %s",
			term.RerunCommand(id.RunID.String(), ""))
	case len(decided.Redo) > 0:
		report.WhoCarriesOn(term, s, report.RunsOf(decided.Redo)...)
	default:
		report.WhoPublishes(ctx, term, s, id)
		report.WhoCarriesOn(term, s, id.RunID)
	}
}
