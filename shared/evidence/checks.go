package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

// How many rows of a table are shown where space is short.
const briefSample, briefList, briefChecks = 5, 12, 100

func troubled(check jobs.CheckResult) bool {
	return check.Status == jobs.CheckFailed || check.Status == jobs.CheckErred
}

func troubledFirst(checks []jobs.CheckResult) []jobs.CheckResult {
	rank := func(check jobs.CheckResult) int {
		return slices.Index([]Tone{Bad, Doubt, Good, Faint}, toneOf(check))
	}
	return slices.SortedStableFunc(slices.Values(checks), func(a, b jobs.CheckResult) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Category, b.Category))
	})
}

func toneOf(check jobs.CheckResult) Tone {
	switch {
	case check.Status == jobs.CheckPassed:
		return Good
	case !troubled(check):
		return Faint
	case check.Severity == spec.SeverityWarn:
		return Doubt
	}
	return Bad
}

func checkList(checks []jobs.CheckResult) Section {
	categories := slices.ContainsFunc(checks, func(check jobs.CheckResult) bool { return check.Category != "" })
	cells := func(name, category string, rest ...Text) []Text {
		if categories {
			return append(plain(name, category), rest...)
		}
		return append(plain(name), rest...)
	}
	table := Table{
		Prose: true, Brief: briefChecks, Header: cells("check", "category",
			slices.Concat(plain("status", "severity"), numberHeadings("value"), plain("message"))...),
	}
	counts := map[jobs.CheckStatus]int{}
	for _, check := range checks {
		counts[check.Status]++
		table.Rows = append(table.Rows, Row{Marked: troubled(check), Cells: cells(check.Name, check.Category,
			Text{Text: string(check.Status), Tone: toneOf(check)}, Text{Text: string(check.Severity)}, valueOf(check),
			Text{Text: check.Message})})
	}
	var tally []string
	for _, status := range []jobs.CheckStatus{
		jobs.CheckFailed, jobs.CheckErred, jobs.CheckPassed, jobs.CheckSkipped, jobs.CheckDisabled,
	} {
		if counts[status] > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", counts[status], Outcomes[status]))
		}
	}
	return Section{Title: "Checks", Notes: []string{strings.Join(tally, ", ")}, Tables: []Table{table}}
}

// Outcomes gives a word for each status of a check.
var Outcomes = map[jobs.CheckStatus]string{
	jobs.CheckPassed: "passed", jobs.CheckFailed: "failed", jobs.CheckErred: "could not run",
	jobs.CheckDisabled: "disabled", jobs.CheckSkipped: "skipped",
}

// valueOf gives the figure that stands for a check in the list. A total is not judged, so it is never shown as the
// reason for a failure.
func valueOf(check jobs.CheckResult) Text {
	var judged, faulty int
	for _, one := range check.Indicators {
		if len(one.Member) == len(check.By) {
			judged++
		}
		if one.Fault != "" {
			faulty++
		}
	}
	value := number(&check.Value, "")
	switch {
	case faulty > 0 && len(check.Indicators) > 1:
		return Text{Text: fmt.Sprintf("%d of %d failed", faulty, judged), Number: true}
	case len(check.By) > 0 && check.Value != "":
		value.Text += " in all"
		value.Exact += " in all"
	}
	return value
}

// check lays out a check's details. The section has no tables if the list of checks says it all.
func (l layout) check(check jobs.CheckResult) Section {
	section := Section{Title: check.Name}
	if check.Measure != "" {
		section.Notes = []string{check.Measure + " in " + figures.DescribeSlice(check.Table, check.Where)}
	}
	if len(check.Indicators) > 0 {
		section.Tables = append(section.Tables, l.indicators(check))
	}
	if check.Codes != nil {
		section.Tables = append(section.Tables, codeTables(*check.Codes)...)
	}
	// A metric's rows repeat its indicators.
	if len(check.Rows) > 0 && check.Kind != "metric" {
		section.Tables = append(section.Tables, sample(check))
	}
	return section
}

func (l layout) indicators(check jobs.CheckResult) Table {
	named := len(check.By) == 0 || slices.ContainsFunc(check.Indicators, func(one jobs.Indicator) bool {
		return one.Name != check.Name
	})
	line := func(name string, member, figures []Text, last Text) []Text {
		cells := slices.Concat(member, figures, []Text{last})
		if named {
			return append(plain(name), cells...)
		}
		return cells
	}
	table := Table{
		Header: line("indicator", plain(check.By...), l.besideHeader(), Text{Attached: true}), Brief: briefList,
	}
	table.Side = len(table.Header) - len(l.besideHeader()) - 1
	for _, one := range check.Indicators {
		row := Row{Marked: one.Fault != "", Total: len(one.Member) < len(check.By)}
		verdict := Text{}
		if row.Marked {
			verdict = Text{Text: "fails", Tone: Bad}
		}
		row.Cells = line(one.Name, labels(one.Member, len(check.By)), l.beside(one.Figure), verdict)
		table.Rows = append(table.Rows, row)
	}
	return table
}

func codeTables(usage jobs.CodeUsage) (tables []Table) {
	used := Table{Header: slices.Concat(plain("code"), numberHeadings("rows", "share"), plain("")), Brief: briefList}
	used.Caption = steps.Count(usage.UsedCount, "code") + " in use" + firstOf(len(usage.Used), usage.UsedCount)
	for _, code := range usage.Used {
		verdict := Text{}
		if code.Unknown {
			verdict = Text{Text: "unknown", Tone: Bad}
		}
		used.Rows = append(used.Rows, Row{Marked: code.Unknown, Cells: []Text{
			{Text: figures.VisibleLabel(code.Code)}, number(new(strconv.FormatInt(code.Rows, 10)), ""),
			{Text: code.Share + "%", Number: true}, verdict,
		}})
	}
	unused := Table{Header: plain("code"), Brief: briefSample}
	unused.Caption = steps.Count(usage.UnusedCount, "code") + " that no row uses" +
		firstOf(len(usage.Unused), usage.UnusedCount)
	for _, code := range usage.Unused {
		unused.Rows = append(unused.Rows, Row{Cells: plain(figures.VisibleLabel(code))})
	}
	return slices.DeleteFunc([]Table{used, unused}, func(table Table) bool { return len(table.Rows) == 0 })
}

func firstOf(kept int, all int64) string {
	if int64(kept) >= all {
		return ""
	}
	return ", of which the evidence keeps the first " + humanize.Comma(int64(kept))
}

func sample(check jobs.CheckResult) Table {
	all := max(check.SampledFrom, int64(len(check.Rows)))
	table := Table{
		Caption: steps.Count(all, "row") + firstOf(len(check.Rows), all), Header: plain(check.Columns...),
		Brief: briefSample,
	}
	if len(check.Hidden) > 0 {
		table.Caption += "; hidden: " + strings.Join(check.Hidden, ", ")
	}
	for _, values := range check.Rows {
		row := Row{Cells: make([]Text, len(check.Columns))}
		for i, column := range check.Columns {
			row.Cells[i] = valueIn(values, column)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
