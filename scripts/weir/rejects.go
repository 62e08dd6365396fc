package main

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/jobs"
)

func rejectsCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var attempt int
	var output, file string
	var summary bool
	command := &cobra.Command{
		Use:   "rejects STEP",
		Short: "Show the rows that a load rejected, and why",
		Example: "  weir rejects daily/2026-11-30/land\n  weir rejects daily/2026-11-30/land --summary\n" +
			"  weir rejects daily/2026-11-30/land --output bad.csv",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			id, err := parseStep(args[0])
			if err != nil {
				return err
			}
			pages := pagesOfRejects(ctx, term, s, id, attempt, file)
			if output != "" {
				if err := exportRejects(term, pages, output); err != nil || !summary {
					return err
				}
			}
			if summary {
				return countRejects(term, pages)
			}
			return listRejects(term, pages)
		}),
	}
	attemptFlag(command, &attempt)
	command.Flags().StringVar(&output, "output", "", "write the rows to a new `FILE`, as their own file had them")
	command.Flags().BoolVar(&summary, "summary", false, "count the rows by column and reason")
	command.Flags().StringVar(&file, "file", "", "only the rows of the source file with this `NAME`")
	return command
}

// rejectPages visits an attempt's rejects a page at a time, since there may be millions.
type rejectPages func(visit func([]jobs.Reject) error) error

func pagesOfRejects(
	ctx context.Context, term *terminal.Terminal, s *session.Session, id jobs.StepID, attempt int, file string,
) rejectPages {
	return func(visit func([]jobs.Reject) error) error {
		page := logs.Page{Attempt: attempt}
		found := false
		for {
			part, err := api.GetRejects.Call(ctx, s, api.Output(id, page))
			if err != nil || len(part.Rejects) == 0 {
				if err == nil && !found && !term.JSON {
					term.Err.Print(screen.Plain, "Attempt %d of %s rejected no rows%s.", part.Attempt, id,
						strings.TrimSuffix(" of "+file, " of "))
				}
				return err
			}
			page = logs.Page{Attempt: part.Attempt, Offset: part.Next}
			rows := slices.DeleteFunc(part.Rejects, func(r jobs.Reject) bool {
				return file != "" && r.File != file && path.Base(r.File) != file
			})
			if len(rows) == 0 {
				continue
			}
			if err := visit(rows); err != nil {
				return err
			}
			found = true
		}
	}
}

func listRejects(term *terminal.Terminal, pages rejectPages) error {
	list := terminal.JSONList{To: term.Out}
	err := pages(func(page []jobs.Reject) error {
		if !term.JSON {
			term.Out.Table(rejectsTable(page))
			return nil
		}
		for _, row := range page {
			row.Layout, row.Raw = nil, nil
			list.Add(row)
		}
		return nil
	})
	if err != nil || !term.JSON {
		return err
	}
	return list.Close()
}

func rejectsTable(rows []jobs.Reject) *screen.Table {
	table := screen.NewTable("FILE", "LINE", "COLUMN", "VALUE", "REASON")
	for _, row := range rows {
		table.AddText(row.File, cmp.Or(row.Key, strconv.FormatInt(row.Line, 10)), row.Column, row.Value, row.Reason)
	}
	return table
}

// rejectCount is the rows with one column and reason. File, Line and Value are those of the first.
type rejectCount struct {
	Rows   int64  `json:"rows"`
	Column string `json:"column"`
	Reason string `json:"reason"`
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Value  string `json:"value"`
}

func countRejects(term *terminal.Terminal, pages rejectPages) error {
	counts := []*rejectCount{}
	byCause := map[[2]string]*rejectCount{}
	err := pages(func(page []jobs.Reject) error {
		for _, row := range page {
			cause := [2]string{row.Column, row.Reason}
			if byCause[cause] == nil {
				byCause[cause] = &rejectCount{
					Column: row.Column, Reason: row.Reason, File: row.File, Line: row.Line, Value: row.Value,
				}
				counts = append(counts, byCause[cause])
			}
			byCause[cause].Rows++
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(counts, func(a, b *rejectCount) int { return cmp.Compare(b.Rows, a.Rows) })
	return term.Show(counts, func() {
		table := screen.NewTable("ROWS", "COLUMN", "REASON", "FIRST", "VALUE")
		for _, c := range counts {
			table.AddText(strconv.FormatInt(c.Rows, 10), c.Column, c.Reason, fmt.Sprintf("%s:%d", c.File, c.Line),
				c.Value)
		}
		if len(counts) > 0 {
			term.Out.Table(table)
		}
	})
}
