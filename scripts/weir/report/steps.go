package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/steps"
)

var StatusStyle = map[state.Status]screen.Style{
	state.Pending: screen.Faint, state.Running: screen.Cyan, state.Waiting: screen.Yellow,
	state.Succeeded: screen.Green, state.Failed: screen.Red, state.Skipped: screen.Faint, state.Stopped: screen.Yellow,
}

func StatusCell(status state.Status) screen.Cell {
	return screen.Cell{Text: string(status), Style: StatusStyle[status]}
}

func Clock(at time.Time) string { return at.Local().Format(time.DateTime) }

func RunDetail(run queries.RunStatus) string {
	if run.Reason == "" && len(run.ChangedSince) > 0 {
		return "an earlier cycle has changed since: " + strings.Join(run.ChangedSince, ", ")
	}
	return FirstLine(run.Reason)
}

func Run(term *terminal.Terminal, status queries.RunStatus) {
	term.Out.Table(StepTable(status.Steps))
	term.Out.Blank()
	if status.Link != "" {
		term.Out.Print(screen.Plain, "Execution: %s", status.Link)
	}
}

func StepTable(statuses []queries.StepStatus) *screen.Table {
	table := screen.NewTable("STEP", "LAYER", "STATUS", "TOOK", "DETAIL")
	for _, step := range statuses {
		table.Add(screen.Text(step.Name), screen.Text(step.Layer), StatusCell(step.Status), screen.Text(Took(step.Started, step.Ended)), screen.Text(StepDetail(step)))
	}
	return table
}

func StepDetail(step queries.StepStatus) string {
	detail := FirstLine(cmp.Or(step.Reason, Summary(step.Result)))
	if progress := step.Progress; progress != nil {
		detail = steps.Count(progress.Rows, "row")
		if progress.TotalBytes > 0 {
			detail = screen.Bar(float64(progress.Bytes)/float64(progress.TotalBytes)) + "  " + detail
		}
	}
	if step.Attempt > 1 && step.Status != state.Pending {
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
