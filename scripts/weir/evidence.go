package main

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/lists"
)

// shortDigest is how much of a digest a suggested command carries.
const shortDigest = 12

func evidenceCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var attempt int
	var output string
	var all bool
	command := &cobra.Command{
		Use:   "evidence STEP",
		Short: "Show what an audit found",
		Example: "  weir evidence daily/2026-11-30/review\n" +
			"  weir evidence daily/2026-11-30/review --output review.xlsx",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			id, err := parseStep(args[0])
			if err != nil {
				return err
			}
			if output != "" && exports[strings.ToLower(filepath.Ext(output))] == nil {
				return exit.Usagef("--output needs a file name that ends in .html or .xlsx, not %q", output)
			}
			found, err := api.GetEvidence.Call(ctx, s, api.Attempt(id, attempt))
			if err != nil {
				return err
			}
			run, err := api.GetRun.Call(ctx, s, api.Run(id.RunID))
			if err != nil {
				return err
			}
			document := evidence.Lay(found, run.Steps, time.Local)
			if output != "" {
				if err := export(document, output); err != nil {
					return err
				}
				return term.Show(found, func() {
					term.Out.Print(screen.Plain, "Wrote evidence %s to %s.", found.Digest[:shortDigest], output)
				})
			}
			return term.Show(found, func() {
				document.Reasons = slices.Clone(document.Reasons)
				for i, reason := range document.Reasons {
					document.Reasons[i] = term.Word(reason, found.Next)
				}
				if len(found.Behind) > 0 {
					document.Summary = append(slices.Clip(document.Summary), behindSection(found.Behind))
				}
				report.Evidence(term.Out, document, all)
				if found.Current && found.Status == state.Waiting {
					report.OfferDecisions(term, term.Out, id, run, "--evidence", found.Digest[:shortDigest])
				}
			})
		}),
	}
	attemptFlag(command, &attempt)
	command.Flags().StringVarP(&output, "output", "o", "", "write the evidence to `FILE`, which ends in .html or .xlsx")
	command.Flags().BoolVar(&all, "all", false, "on a terminal, show every line of long tables")
	return command
}

func behindSection(tables []gates.TableBehind) evidence.Section {
	const brief = 20
	header := []evidence.Text{{Text: "table"}, {Text: "connection"}, {Text: "written by"}}
	list := evidence.Table{Header: header, Brief: brief, Prose: true}
	for _, table := range tables {
		list.Rows = append(list.Rows, evidence.Row{Cells: []evidence.Text{
			{Text: cmp.Or(table.Table, "(Weir cannot tell)")}, {Text: table.Connection},
			{Text: table.Group + ": " + lists.Some(table.Steps)},
		}})
	}
	return evidence.Section{Title: "Tables that wait behind this gate", Tables: []evidence.Table{list}}
}

var exports = map[string]func(evidence.Document, io.Writer) error{
	".html": evidence.Document.WriteHTML, ".htm": evidence.Document.WriteHTML, ".xlsx": evidence.Document.WriteXLSX,
}

// export writes evidence to a file that only its owner can read, since evidence holds rows of data.
func export(document evidence.Document, file string) error {
	var content bytes.Buffer
	if err := exports[strings.ToLower(filepath.Ext(file))](document, &content); err != nil {
		return err
	}
	return os.WriteFile(file, content.Bytes(), 0o600)
}
