package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

func sealCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var note string
	command := &cobra.Command{
		Use:   "seal RUN",
		Short: "Verify a finished run's data, and lock it with all that it needed",
		Long: "Compare the warehouse with what a run, and every run that it needed, has published or audited, and " +
			"lock them all.\n" +
			"Whatever would change them is then refused until weir reopen. Later cycles go on. This is an auditor's act.",
		Example:           `  weir seal monthly/2026-11 --note "November is closed"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			id, err := parseRun(args[0])
			if err != nil {
				return err
			}
			sealed, err := seal(ctx, term, s, id, note)
			if err != nil {
				return err
			}
			return term.Show(sealed, func() { printSealed(term, sealed) })
		}),
	}
	command.Flags().StringVar(&note, "note", "", "what is signed off, for the ledger")
	return command
}

// seal calls until the seal stands, since one call has time for only so many rows.
func seal(
	ctx context.Context, term *terminal.Terminal, s *session.Session, id jobs.RunID, note string,
) (seals.SealProgress, error) {
	for calls := 0; ; calls++ {
		progress, err := api.SealRun.Call(ctx, s, api.SealOf(id, note))
		if err != nil || progress.Done {
			progress.Repeated = progress.Repeated && calls == 0
			return progress, err
		}
		term.Err.Print(screen.Faint, "Verified %d of %s.", progress.Data.Slices,
			steps.Count(int64(progress.Slices), "slice"))
	}
}

func printSealed(term *terminal.Terminal, sealed seals.SealProgress) {
	if sealed.Repeated {
		term.Out.Print(screen.Plain, "Nothing was changed, since %s has its seal already.", sealed.Run)
	}
	report.Seal(term.Out, sealed.Run, seals.SealStatus{Seal: &sealed.Seal, Verified: &sealed.Data})
	if sealed.Needed > 0 {
		term.Out.Print(screen.Plain, "The seal also covers %s that it needed.", steps.Count(int64(sealed.Needed), "run"))
	}
}
