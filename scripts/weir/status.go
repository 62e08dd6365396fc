package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

func statusCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var limit int
	var runs bool
	var filter treeFilter
	command := &cobra.Command{
		Use:   "status [GROUP|RUN|STEP]",
		Short: "Show the audit tree, a group's runs, a run's steps, or a step's attempts",
		Long: "With no argument, show the audits of each group's latest and unfinished runs, by frequency, tags, " +
			"group and layer.\n" +
			"Otherwise show a group's runs, a run's steps, or a step's attempts.",
		Example: "  weir status --tag region=551 --status waiting\n  weir status daily\n" +
			"  weir status daily/2026-11-30",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			subject := strings.Join(args, "")
			switch {
			case subject == "" && !runs:
				return auditTree(ctx, term, s, filter)
			case !strings.Contains(subject, "/"):
				return listRuns(ctx, term, s, api.RunsQuery{Group: subject, Limit: limit})
			}
			id, err := parseID(args[0])
			if err != nil {
				return err
			}
			if id.Name != "" {
				return listAttempts(ctx, term, s, id)
			}
			status, err := api.GetRun.Call(ctx, s, api.Run(id.RunID))
			if err != nil {
				return err
			}
			return term.Show(status, func() {
				report.Run(term, status)
				report.Explain(term, term.Out, s, id.RunID, status)
			})
		}),
	}
	command.Flags().BoolVar(&runs, "runs", false, "list the runs created last, of every group")
	command.Flags().IntVar(&limit, "limit", 20, "how many runs to list")
	filter.addFlags(command)
	return command
}

func listRuns(ctx context.Context, term *terminal.Terminal, s *session.Session, filter api.RunsQuery) error {
	runs, err := api.ListRuns.Call(ctx, s, filter)
	if err != nil {
		return err
	}
	return term.Show(runs, func() {
		if len(runs) == 0 {
			term.Out.Print(screen.Plain, "No runs yet. To start one: %s",
				term.Command("run", cmp.Or(filter.Group, "GROUP")))
			return
		}
		table := screen.NewTable("RUN", "STATUS", "CREATED", "DETAIL")
		for _, run := range runs {
			table.Add(screen.Text(run.Run), report.StatusCell(run.Status), screen.Text(report.Clock(run.Created)),
				screen.Text(report.RunDetail(term, run)))
		}
		term.Out.Table(table)
	})
}

func listAttempts(ctx context.Context, term *terminal.Terminal, s *session.Session, id jobs.StepID) error {
	attempts, err := api.ListAttempts.Call(ctx, s, api.Step(id))
	if err != nil {
		return err
	}
	return term.Show(attempts, func() {
		table := screen.NewTable("ATTEMPT", "STATUS", "STARTED", "TOOK", "VERSION", "DETAIL")
		for i, attempt := range attempts {
			detail := report.FirstLine(cmp.Or(term.Word(attempt.Reason, attempt.Next), report.Summary(attempt.Result)))
			if evidence.FateOf(attempt.Held) == evidence.Held && i < len(attempts)-1 {
				detail += fmt.Sprintf("; replaced by attempt %d", attempts[i+1].Number)
			}
			table.Add(screen.Text(strconv.Itoa(attempt.Number)), report.StatusCell(attempt.Status),
				screen.Text(report.Clock(attempt.Started)),
				screen.Text(report.Took(attempt.Started, attempt.Ended)), screen.Text(attempt.Version),
				screen.Text(detail))
		}
		term.Out.Table(table)
	})
}
