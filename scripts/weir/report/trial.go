package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/trial"
)

var trialStyles = map[trial.Status]screen.Style{
	trial.Succeeded: screen.Green, trial.Waiting: screen.Yellow, trial.Failed: screen.Red,
	trial.NotTried: screen.Faint, trial.Blocked: screen.Faint,
}

var checkStyles = map[jobs.CheckStatus]screen.Style{jobs.CheckFailed: screen.Yellow, jobs.CheckErred: screen.Red}

// TriedStep prints what one step of a trial did, with its checks.
func TriedStep(out *screen.Screen, step trial.Step) {
	line := fmt.Sprintf("%-9s  %s", strings.ReplaceAll(string(step.Status), "_", " "), step.Name)
	if step.Detail != "" {
		line += ": " + step.Detail
	}
	out.Print(trialStyles[step.Status], "%s", line)
	for _, warning := range step.Warnings {
		out.Print(screen.Yellow, "           %s", warning)
	}
	for _, check := range step.Checks {
		out.Print(checkStyles[check.Status], "           %-5s %s: %s", check.Status, check.Name, check.Message)
	}
}

// Trial prints how each table would differ, and how the run would end.
func Trial(out *screen.Screen, tried trial.Report) {
	for _, table := range tried.Tables {
		out.Blank()
		printDifference(out, table)
	}
	outcome := map[trial.Status]string{
		trial.Succeeded: "No step of %s would fail, and no check would open a gate.",
		trial.Waiting:   "%s would wait at a gate.",
		trial.Failed:    "%s would fail.",
	}[tried.Status]
	var untried, skipped int64
	for _, step := range tried.Steps {
		if step.Status == trial.NotTried {
			untried++
		}
		for _, check := range step.Checks {
			if check.Message == trial.ProgramNotTried {
				skipped++
			}
		}
	}
	if untried > 0 {
		outcome += " " + steps.Count(untried, "step") + " could not be tried."
	}
	if skipped > 0 {
		outcome += " " + steps.Count(skipped, "check") + " could not be tried."
	}
	out.Blank()
	out.Print(trialStyles[tried.Status], outcome+" Nothing was published or recorded.", tried.Run)
}

func printDifference(out *screen.Screen, d trial.Difference) {
	name := steps.Place(d.Connection, d.Table)
	if d.Where != "" {
		name += " where " + d.Where
	}
	switch {
	case d.Created:
		out.Print(screen.Bold, "%s: a new table, with %s", name, steps.Count(d.RowsAfter, "row"))
	case d.Dropped:
		out.Print(screen.Bold, "%s: dropped, with %s", name, steps.Count(d.RowsBefore, "row"))
	case d.Added+d.Changed+d.Removed == 0 && len(d.ColumnChanges) == 0:
		out.Print(screen.Plain, "%s: no difference in %s", name, steps.Count(d.RowsAfter, "row"))
		return
	default:
		out.Print(screen.Bold, "%s: %s added, %s changed, %s removed; rows %s → %s", name, humanize.Comma(d.Added),
			humanize.Comma(d.Changed), humanize.Comma(d.Removed), humanize.Comma(d.RowsBefore), humanize.Comma(d.RowsAfter))
	}
	for _, column := range d.ColumnChanges {
		out.Print(screen.Plain, "  column %s: %s → %s",
			column.Name, cmp.Or(column.Before, "none"), cmp.Or(column.After, "none"))
	}
	for _, total := range d.Totals {
		if total.Before == total.After {
			out.Print(screen.Faint, "  total of %s: %s, as before", total.Column, total.After)
		} else {
			out.Print(screen.Plain, "  total of %s: %s → %s",
				total.Column, cmp.Or(total.Before, "none"), cmp.Or(total.After, "none"))
		}
	}
	if len(d.Sample) == 0 {
		return
	}
	table := screen.NewTable(append([]string{""}, d.Columns...)...)
	table.Indent = "  "
	for _, change := range d.Sample {
		table.AddText(sampleLine(change, d.Columns)...)
	}
	out.Table(table)
}

func sampleLine(change jobs.RowChange, columns []string) []string {
	line := []string{"~"}
	if change.Old == nil {
		line[0] = "+"
	} else if change.New == nil {
		line[0] = "-"
	}
	for _, name := range columns {
		var texts []string
		for _, row := range []map[string]*string{change.Old, change.New} {
			if value, there := row[name]; there {
				texts = append(texts, *cmp.Or(value, new("NULL")))
			}
		}
		line = append(line, strings.Join(slices.Compact(texts), " → "))
	}
	return line
}
