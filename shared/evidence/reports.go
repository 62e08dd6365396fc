package evidence

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

const (
	// briefReport is how many lines of a report are shown where space is short.
	briefReport = 45
	// maxOutliers is how many the summary lists. The reports mark them all.
	maxOutliers = 12
)

func (l layout) report(report jobs.Report) Section {
	section := Section{
		Title: report.Name, Notes: []string{report.Measure + " in " + figures.DescribeSlice(report.Table, report.Where)},
	}
	section.Notes = append(section.Notes, report.Uncompared...)
	var limits []string
	for _, b := range l.baselines() {
		limit := map[spec.Baseline]spec.Scalar{
			spec.Previous: report.Limits.Previous, spec.LastYear: report.Limits.LastYear,
		}[b.vs]
		limits = append(limits, fmt.Sprintf("%s from %s", limit, b.cycle))
	}
	if len(limits) > 0 {
		section.Notes = append(section.Notes, strings.TrimSpace(mark)+" marks a change of over "+strings.Join(limits,
			", or "))
	}
	if report.Columns == "" {
		section.Tables = []Table{l.list(report)}
	} else {
		section.Tables = []Table{l.cross(report)}
	}
	return section
}

// list is a report with no columns, which has room for the baselines on each line.
func (l layout) list(report jobs.Report) Table {
	table := Table{
		Header: append(plain(report.Rows...), l.besideHeader()...), Side: len(report.Rows), Brief: briefReport,
	}
	for _, cell := range report.Cells {
		table.Rows = append(table.Rows, Row{
			Cells:  append(labels(cell.Rows, len(report.Rows)), l.beside(cell.Figure)...),
			Marked: len(cell.Outlier) > 0, Total: len(cell.Rows) < len(report.Rows),
		})
	}
	return table
}

// cross has a line for each member, and under it one for each baseline.
func (l layout) cross(report jobs.Report) Table {
	baselines := l.baselines()
	table := Table{
		Caption: "One column for each " + report.Columns, Side: len(report.Rows) + min(len(baselines), 1),
		Brief: briefReport,
	}
	line := func(side []Text, cycle Text, cell func(column int) (value, change Text)) []Text {
		if len(baselines) > 0 {
			side = append(side, cycle)
		}
		for column := range len(report.Headings) + 1 {
			value, change := cell(column)
			change.Attached = true
			side = append(side, value)
			if len(baselines) > 0 {
				side = append(side, change)
			}
		}
		return side
	}
	headings := []string{}
	positions := map[string]int{}
	for i, heading := range report.Headings {
		headings = append(headings, figures.VisibleLabel(heading))
		positions[heading] = i
	}
	header := numberHeadings(append(headings, total)...)
	table.Header = line(plain(report.Rows...), Text{Text: "cycle"}, func(column int) (Text, Text) {
		return header[column], Text{}
	})

	_, cycle, _ := strings.Cut(l.Run, "/")
	for rest := report.Cells; len(rest) > 0; {
		member := rest[0].Rows
		figures := make([]jobs.Figure, len(header))
		marked := false
		for ; len(rest) > 0 && slices.Equal(rest[0].Rows, member); rest = rest[1:] {
			column := len(report.Headings)
			if rest[0].Column != nil {
				column = positions[*rest[0].Column]
			}
			figures[column] = rest[0].Figure
			marked = marked || len(rest[0].Outlier) > 0
		}
		row := Row{Marked: marked, Total: len(member) < len(report.Rows)}
		row.Cells = line(labels(member, len(report.Rows)), Text{Text: cycle}, func(column int) (Text, Text) {
			return number(figures[column].Value, "-"), Text{}
		})
		table.Rows = append(table.Rows, row)
		for _, b := range baselines {
			row.Continued = true
			row.Cells = line(make([]Text, len(report.Rows)), Text{Text: b.cycle, Tone: Faint},
				func(column int) (Text, Text) {
					before, change := comparison(figures[column], b.vs, "-")
					before.Tone = Faint
					change.Tone = cmp.Or(change.Tone, Faint)
					return before, change
				})
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

// outliers lists the marked cells of every report, those that moved most first.
func (l layout) outliers() (section Section, found bool) {
	type outlier struct {
		report string
		jobs.Cell
	}
	var all []outlier
	for _, report := range l.Reports {
		for _, cell := range report.Cells {
			if len(cell.Outlier) > 0 {
				all = append(all, outlier{report.Name, cell})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b outlier) int { return cmp.Compare(movement(b.Figure), movement(a.Figure)) })
	table := Table{Header: plain("cell")}
	if len(l.Reports) > 1 {
		table.Header = plain("report", "cell")
	}
	table.Side = len(table.Header)
	table.Header = append(table.Header, l.besideHeader()...)
	for _, one := range all[:min(len(all), maxOutliers)] {
		var place []string
		for _, label := range one.Rows {
			place = append(place, figures.VisibleLabel(label))
		}
		if place == nil {
			place = []string{total}
		}
		if one.Column != nil {
			place = append(place, figures.VisibleLabel(*one.Column))
		}
		names := plain(one.report, strings.Join(place, " / "))
		table.Rows = append(table.Rows, Row{
			Marked: true, Cells: append(names[len(names)-table.Side:], l.beside(one.Figure)...),
		})
	}
	note := steps.Count(int64(len(all)), "marked cell") + " in the reports"
	if len(all) > maxOutliers {
		note += fmt.Sprintf(", of which these %d moved by the greatest amounts", maxOutliers)
	}
	return Section{Title: "Outliers", Notes: []string{note}, Tables: []Table{table}}, len(all) > 0
}

// movement is how far an outlier has moved. It only ranks outliers, so a float will do. By percent, the smallest cells
// would always come first.
func movement(figure jobs.Figure) float64 {
	size := func(value *string) float64 {
		parsed, _ := strconv.ParseFloat(*cmp.Or(value, new("0")), 64)
		return parsed
	}
	if figure.Outlier[0] == spec.LastYear {
		return math.Abs(size(figure.Value) - size(figure.LastYear))
	}
	return math.Abs(size(figure.Value) - size(figure.Previous))
}
