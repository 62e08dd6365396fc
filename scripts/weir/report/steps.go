package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/steps"
)

var StatusStyle = map[engine.Status]screen.Style{
	engine.Pending: screen.Faint, engine.Running: screen.Cyan, engine.Waiting: screen.Yellow,
	engine.Succeeded: screen.Green, engine.Failed: screen.Red, engine.Skipped: screen.Faint, engine.Stopped: screen.Yellow,
}

func StatusCell(status engine.Status) screen.Cell {
	return screen.Cell{Text: string(status), Style: StatusStyle[status]}
}

func Clock(at time.Time) string { return at.Local().Format(time.DateTime) }

func RunDetail(run engine.RunStatus) string {
	if run.Reason == "" && len(run.ChangedSince) > 0 {
		return "an earlier cycle has changed since: " + strings.Join(run.ChangedSince, ", ")
	}
	return FirstLine(run.Reason)
}

func Run(term *terminal.Terminal, status engine.RunStatus) {
	term.Out.Table(StepTable(status.Steps))
	term.Out.Blank()
	if status.Link != "" {
		term.Out.Print(screen.Plain, "Execution: %s", status.Link)
	}
}

func StepTable(statuses []engine.StepStatus) *screen.Table {
	table := screen.NewTable("STEP", "LAYER", "STATUS", "TOOK", "DETAIL")
	for _, step := range statuses {
		table.Add(screen.Text(step.Name), screen.Text(step.Layer), StatusCell(step.Status), screen.Text(Took(step.Started, step.Ended)), screen.Text(StepDetail(step)))
	}
	return table
}

func StepDetail(step engine.StepStatus) string {
	detail := FirstLine(cmp.Or(step.Reason, Summary(step.Result)))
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

func FirstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

func Took(started, ended time.Time) string {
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
