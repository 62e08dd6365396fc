package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/filing"
)

func reportCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var request reports.Request
	var outputs []string
	command := &cobra.Command{
		Use:   "report --from DATE --to DATE --output FILE",
		Short: "Write the signed record of a period",
		Long: "Write the signed record of a period: its cycles, exceptions, changes of definitions, input files and " +
			"seals,\nand whether its data is unchanged. Exits 1, having written it, if anything has been altered.",
		Example: "  weir report --from 2026-10-01 --to 2026-12-31 --output q4.html\n" +
			"  weir report --from 2026-11-01 --to 2026-11-30 --group daily -o november.json -o november.xlsx",
		Args: cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			return writeReport(ctx, term, s, request, outputs)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&request.From, "from", "", "the first `DATE`, such as 2026-10-01")
	flags.StringVar(&request.To, "to", "", "the last `DATE`")
	flags.StringVar(&request.Group, "group", "", "report on this `GROUP` alone")
	flags.BoolVar(&request.NoData, "no-data", false, "do not compare the warehouse with what was published")
	flags.StringArrayVarP(&outputs, "output", "o", nil,
		"write it to `FILE`, which ends in .json, .html or .xlsx (repeatable)")
	for _, name := range []string{"from", "to", "output"} {
		_ = command.MarkFlagRequired(name) // the flag exists
	}
	return command
}

func writeReport(
	ctx context.Context, term *terminal.Terminal, s *session.Session, request reports.Request, outputs []string,
) error {
	// A mistake in a name must not come to light only after a long data check.
	for _, file := range outputs {
		if formOf(file) == nil {
			return exit.Usagef("--output needs a file name that ends in .json, .html or .xlsx, not %q", file)
		}
		if _, err := os.Stat(filepath.Dir(file)); err != nil {
			return exit.Usagef("cannot write %s: %s", file, err)
		}
	}
	progress, err := api.WriteReport.Call(ctx, s, api.With(request))
	for err == nil && progress.Resume != "" {
		term.Err.Print(screen.Plain, "Still %s: %d of %d.", progress.Stage, progress.Done, progress.Total)
		progress, err = api.WriteReport.Call(ctx, s, api.With(reports.Request{Resume: progress.Resume}))
	}
	if err != nil {
		return err
	}
	signed, err := api.GetSignedReport.CallRaw(ctx, s, api.ReportPath{Report: progress.ID})
	if err != nil {
		return err
	}
	for _, file := range outputs {
		if err := saveReport(file, signed); err != nil {
			return err
		}
	}
	err = term.Show(progress.Cover, func() {
		report.FirstPage(term.Out, *progress.Cover)
		term.Out.Print(screen.Plain, "Wrote report %s to %s.", progress.Cover.Hash[:shortDigest],
			strings.Join(outputs, ", "))
	})
	if err == nil && progress.Cover.Summary.Tampered() {
		return exit.Failed
	}
	return err
}

func formOf(file string) *filing.Form {
	i := slices.IndexFunc(filing.Forms, func(form filing.Form) bool {
		return strings.EqualFold(form.Extension, filepath.Ext(file))
	})
	if i < 0 {
		return nil
	}
	return &filing.Forms[i]
}

func saveReport(name string, signed []byte) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(formOf(name).Write(file, signed), file.Close())
}
