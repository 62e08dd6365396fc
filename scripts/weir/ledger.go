package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/evidence"
)

func ledgerCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:   "ledger [RUN|STEP]",
		Short: "Show every change to a run, with who, when and why",
		Long: "Show every change to a run or a step, with who, when and why, having checked its hash chains.\n" +
			"With no argument, show the versions applied, the runs deleted and the tokens created.",
		Example:           "  weir ledger daily/2026-11-30",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			entries, err := readLedger(ctx, s, args)
			if err != nil {
				return err
			}
			return term.Show(entries, func() {
				table := screen.NewTable("AT", "STEP", "ATTEMPT", "EVENT", "BY", "DETAIL")
				for _, entry := range entries {
					attempt := ""
					detail := []string{report.FirstLine(term.Word(entry.Detail, entry.Next)), entry.Note}
					if entry.Attempt > 0 {
						attempt = strconv.Itoa(entry.Attempt)
					} else if entry.Version != "" {
						detail = append(detail, "version "+entry.Version)
					}
					detail = append(detail, entry.Checkout.String())
					detail = slices.DeleteFunc(detail, func(part string) bool { return part == "" })
					table.AddText(report.Clock(entry.At), entry.Step, attempt, entry.Event,
						evidence.ActorName(entry.Actor), strings.Join(detail, "; "))
				}
				term.Out.Table(table)
			})
		}),
	}
}

func readLedger(ctx context.Context, s *session.Session, args []string) ([]ledger.Entry, error) {
	if len(args) == 0 {
		return api.GetProjectLedger.Call(ctx, s, api.None{})
	}
	id, err := parseID(args[0])
	if err != nil {
		return nil, err
	}
	entries, err := api.GetRunLedger.Call(ctx, s, api.Run(id.RunID))
	return slices.DeleteFunc(entries, func(entry ledger.Entry) bool {
		return id.Name != "" && entry.Step != id.Name
	}), err
}
