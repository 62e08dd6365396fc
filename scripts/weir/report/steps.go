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

// StatusStyle gives each status its colour.
var StatusStyle = map[state.Status]screen.Style{
	state.Pending: screen.Faint, state.Running: screen.Cyan, state.Waiting: screen.Yellow,
	state.Succeeded: screen.Green, state.Failed: screen.Red, state.Skipped: screen.Faint, state.Stopped: screen.Yellow,
	state.Deleted: screen.Yellow,
}

// StatusCell is a status in its colour.
func StatusCell(status state.Status) screen.Cell {
	return screen.Cell{Text: string(status), Style: StatusStyle[status]}
}

// Clock writes a time in the local zone.
func Clock(at time.Time) string { return at.Local().Format(time.DateTime) }

// RunDetail says in a line how a run stands.
func RunDetail(term *terminal.Terminal, run queries.RunStatus) string {
	detail := FirstLine(term.Word(run.Reason, run.Next))
	if run.Reason == "" && len(run.ChangedSince) > 0 {
		detail = "an earlier cycle has changed since: " + strings.Join(run.ChangedSince, ", ")
	}
	if seal := sealDetail(run.Run, run.SealStatus); seal != "" {
		return strings.TrimSuffix(seal+"; "+detail, "; ")
	}
	return detail
}

// Run prints the table of a run's steps.
func Run(term *terminal.Terminal, status queries.RunStatus) {
	term.Out.Table(StepTable(term, status.Steps))
	term.Out.Blank()
	if status.Link != "" {
		term.Out.Print(screen.Plain, "Execution: %s", status.Link)
	}
}

// StepTable has a row for each step.
func StepTable(term *terminal.Terminal, statuses []queries.StepStatus) *screen.Table {
	table := screen.NewTable("STEP", "LAYER", "STATUS", "TOOK", "DETAIL")
	for _, step := range statuses {
		table.Add(screen.Text(step.Name), screen.Text(step.Layer), StatusCell(step.Status),
			screen.Text(Took(step.Started, step.Ended)), screen.Text(StepDetail(term, step)))
	}
	return table
}

// StepDetail says in a line how a step stands.
func StepDetail(term *terminal.Terminal, step queries.StepStatus) string {
	detail := FirstLine(cmp.Or(term.Word(step.Reason, step.Next), Summary(step.Result)))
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

// FirstLine cuts a message to suit a table.
func FirstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

// Took is the length of some work, up to now if it has not ended.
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
