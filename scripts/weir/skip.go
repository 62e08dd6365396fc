package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/steps"
)

func skipCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	o := &operation{term: term, target: target, choice: ledger.ChoiceSkip}
	command := o.command(&cobra.Command{
		Short: "Go on without a step, a whole run, or a range of cycles",
		Long: "Let a step's followers go on without it, or the runs that need a run go on without that. " +
			"The run need not exist.\n" +
			"Skipping an audit needs the same right as approving it.",
		Example: `  weir skip daily/2026-12-25 --note "No trading" --yes` + "\n" +
			`  weir skip daily --from 2026-11-01 --to 2026-11-14 --note "Before the feed began"`,
	})
	var request backfills.SkipRangeRequest
	command.Use += "|GROUP"
	command.Flags().StringVar(&request.From, "from", "", "the first `CYCLE` of a group's to skip")
	command.Flags().StringVar(&request.To, "to", "", "the last `CYCLE`")
	command.MarkFlagsRequiredTogether("from", "to")
	skipOne := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if !command.Flags().Changed("from") {
			return skipOne(command, args)
		}
		if strings.Contains(args[0], "/") {
			return exit.Usagef("with --from and --to, name a group, not %s", args[0])
		}
		request.Note = o.request.Note
		return target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			return o.skipRange(ctx, s, args[0], request)
		})(command, args)
	}
	return command
}

func (o *operation) skipRange(
	ctx context.Context, s *session.Session, group string, request backfills.SkipRangeRequest,
) error {
	version, err := s.TryFiles(ctx)
	if err != nil {
		return err
	}
	trial := request
	trial.DryRun = true
	trial.Version = version
	result, err := api.SkipRange.Call(ctx, s, api.GroupWith(group, trial))
	if err != nil {
		return err
	}
	if !o.request.DryRun {
		if !o.yes {
			printSkipped(o.term.Err, group, result)
			if err := o.term.Confirm(ctx); err != nil {
				return err
			}
			request.Previewed = result.Preview
		}
		if err := s.ApplyFiles(ctx, o.term); err != nil {
			return err
		}
		if result, err = api.SkipRange.Call(ctx, s, api.GroupWith(group, request)); err != nil {
			return err
		}
	}
	return o.term.Show(result, func() { printSkipped(o.term.Out, group, result) })
}

func printSkipped(to *screen.Screen, group string, result backfills.SkippedRange) {
	what := "Skipped"
	if result.DryRun {
		what = "Would be skipped"
	}
	if len(result.Skip) == 0 {
		to.Print(screen.Plain, "There is nothing to skip.")
	} else {
		to.Print(screen.Plain, "%s in %s, %s: %s.", what, group, steps.Count(int64(len(result.Skip)), "cycle"),
			strings.Join(result.Skip, ", "))
	}
	if len(result.Begun) > 0 {
		to.Print(screen.Yellow, "Of those, these have a run, and any rows that it has written stay: %s.",
			strings.Join(result.Begun, ", "))
	}
	if len(result.Leave) > 0 {
		to.Print(screen.Plain, "Left alone, as finished or skipped already: %s.",
			steps.Count(int64(len(result.Leave)), "cycle"))
	}
}
