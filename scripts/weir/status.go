package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

func (a *app) statusCommand() *cobra.Command {
	var limit int
	var runs bool
	var filter treeFilter
	command := &cobra.Command{
		Use:   "status [GROUP|RUN|STEP]",
		Short: "Show the audit tree, a group's runs, a run's steps, or a step's attempts",
		Long: "With no argument, show the audits of each group's latest and unfinished runs, by frequency, tags, group and layer.\n" +
			"Otherwise show a group's runs, a run's steps, or a step's attempts.",
		Example:           "  weir status --tag region=551 --status waiting\n  weir status daily\n  weir status daily/2026-11-30",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeIDs,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			switch target := strings.Join(args, ""); {
			case target == "" && !runs:
				return a.auditTree(ctx, s, filter)
			case !strings.Contains(target, "/"):
				return a.listRuns(ctx, s, api.RunsQuery{Group: target, Limit: limit})
			}
			id, err := parseID(args[0])
			if err != nil {
				return err
			}
			if id.Name != "" {
				return a.listAttempts(ctx, s, id)
			}
			status, err := api.GetRun.Call(ctx, s, api.Run(id.RunID))
			if err != nil {
				return err
			}
			return a.show(status, func() {
				a.printRun(status)
				a.explain(a.out, s, id.RunID, status)
			})
		}),
	}
	command.Flags().BoolVar(&runs, "runs", false, "list the runs created last, of every group")
	command.Flags().IntVar(&limit, "limit", 20, "how many runs to list")
	filter.addFlags(command)
	return command
}

var statusStyle = map[engine.Status]screen.Style{
	engine.Pending: screen.Faint, engine.Running: screen.Cyan, engine.Waiting: screen.Yellow,
	engine.Succeeded: screen.Green, engine.Failed: screen.Red, engine.Skipped: screen.Faint, engine.Stopped: screen.Yellow,
}

func statusCell(status engine.Status) screen.Cell {
	return screen.Cell{Text: string(status), Style: statusStyle[status]}
}

func text(value string) screen.Cell { return screen.Cell{Text: value} }

func clock(at time.Time) string { return at.Local().Format(time.DateTime) }

func (a *app) listRuns(ctx context.Context, s *session, filter api.RunsQuery) error {
	runs, err := api.ListRuns.Call(ctx, s, filter)
	if err != nil {
		return err
	}
	return a.show(runs, func() {
		if len(runs) == 0 {
			a.out.Print(screen.Plain, "No runs yet. To start one: %s", a.commandLine("run", cmp.Or(filter.Group, "GROUP")))
			return
		}
		table := screen.NewTable("RUN", "STATUS", "CREATED", "DETAIL")
		for _, run := range runs {
			table.Add(text(run.Run), statusCell(run.Status), text(clock(run.Created)), text(runDetail(run)))
		}
		a.out.Table(table)
	})
}

func runDetail(run engine.RunStatus) string {
	if run.Reason == "" && len(run.ChangedSince) > 0 {
		return "an earlier cycle has changed since: " + strings.Join(run.ChangedSince, ", ")
	}
	return firstLine(run.Reason)
}

func (a *app) listAttempts(ctx context.Context, s *session, id jobs.StepID) error {
	attempts, err := api.ListAttempts.Call(ctx, s, api.Step(id))
	if err != nil {
		return err
	}
	return a.show(attempts, func() {
		table := screen.NewTable("ATTEMPT", "STATUS", "STARTED", "TOOK", "VERSION", "DETAIL")
		for i, attempt := range attempts {
			detail := firstLine(cmp.Or(attempt.Reason, summaryOf(attempt.Result)))
			if evidence.FateOf(attempt.Held) == evidence.Held && i < len(attempts)-1 {
				detail += fmt.Sprintf("; replaced by attempt %d", attempts[i+1].Number)
			}
			table.Add(text(strconv.Itoa(attempt.Number)), statusCell(attempt.Status), text(clock(attempt.Started)),
				text(took(attempt.Started, attempt.Ended)), text(attempt.Version), text(detail))
		}
		a.out.Table(table)
	})
}

func (a *app) printRun(status engine.RunStatus) {
	a.out.Table(stepTable(status.Steps))
	a.out.Blank()
	if status.Link != "" {
		a.out.Print(screen.Plain, "Execution: %s", status.Link)
	}
}

func stepTable(statuses []engine.StepStatus) *screen.Table {
	table := screen.NewTable("STEP", "LAYER", "STATUS", "TOOK", "DETAIL")
	for _, step := range statuses {
		table.Add(text(step.Name), text(step.Layer), statusCell(step.Status), text(took(step.Started, step.Ended)), text(stepDetail(step)))
	}
	return table
}

func stepDetail(step engine.StepStatus) string {
	detail := firstLine(cmp.Or(step.Reason, summaryOf(step.Result)))
	if progress := step.Progress; progress != nil {
		detail = steps.Count(progress.Rows, "row")
		if progress.TotalBytes > 0 {
			detail = screen.Bar(float64(progress.Bytes)/float64(progress.TotalBytes)) + "  " + detail
		}
	}
	if step.Attempt > 1 && step.Status != engine.Pending {
		detail = strings.TrimSuffix(fmt.Sprintf("attempt %d: %s", step.Attempt, detail), ": ")
	}
	return detail
}

func firstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

func took(started, ended time.Time) string {
	if started.IsZero() {
		return ""
	}
	if ended.IsZero() {
		ended = time.Now()
	}
	length := max(ended.Sub(started), 0)
	if length < time.Minute {
		return fmt.Sprintf("%.1fs", length.Seconds())
	}
	return length.Round(time.Second).String()
}
