package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/propose"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

type inspection struct {
	File string `json:"file"`
	// Files are those that were read, and Series their cycles if their names have dates.
	Files   []string          `json:"files"`
	Series  *infer.Series     `json:"series,omitempty"`
	Format  string            `json:"format"`
	Rows    int64             `json:"rows"`
	From    loadspec.Source   `json:"from"`
	Columns []inspectedColumn `json:"columns"`
	Notes   []string          `json:"notes"`
	// Step is the YAML that inspect prints without --json.
	Step string `json:"step"`
}

type inspectedColumn struct {
	loadspec.Column
	infer.Seen
}

func inspectCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var flags sourceFlags
	command := &cobra.Command{
		Use:   "inspect FILE | FOLDER | GLOB | CONNECTION [TABLE]",
		Short: "Look at a data file or a database, and print a load step for it",
		Long: "Read all of a file, load nothing, and print a load step with each column's type, NULLs and samples.\n" +
			"It needs no project. The file may be compressed with gzip or zip. For a folder or a glob, one step loads all.\n\n" +
			"Or test one of the project's connections, list its tables and their columns, and print a step that " +
			"replicates them all, or loads the one that you name.",
		Example: "  weir inspect calls.csv.gz\n  weir inspect budget.xlsx --sheet Plan\n" +
			"  weir inspect calls.txt --fields id=1-8,name=9-28 --encoding gbk --unit bytes\n" +
			"  weir inspect billing\n  weir inspect billing orders",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, notFile := os.Stat(target.Project.Find(args[0]))
			if len(args) == 2 && notFile != nil || len(args) <= 2 && namesConnection(target, args[0]) {
				return target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
					return inspectConnection(ctx, term, target.Project, s, args)
				})(command, args)
			}
			found, err := inferFiles(command.Context(), target.Project, args, flags)
			if err != nil {
				return err
			}
			step := fmt.Sprintf("# %s, read as %s\n%s\n", describeFiles(found), found.Format,
				propose.FileStep(found, "", true))
			result := inspection{
				File: found.From.File, Files: found.Files, Series: found.Series,
				Format: found.Format, Rows: found.Rows, From: found.From,
				Notes: append([]string{}, found.Notes...), Step: step,
			}
			for i, column := range found.Columns {
				result.Columns = append(result.Columns, inspectedColumn{column, found.Seen[i]})
			}
			return term.Show(result, func() { fmt.Fprint(term.Out, step) })
		},
	}
	flags.addTo(command)
	return command
}
