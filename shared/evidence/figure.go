package evidence

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

const (
	// A fraction of more than longFraction digits, such as an average's, is cut to shortFraction significant ones.
	longFraction, shortFraction = 10, 4
	// mark follows the change of an outlier.
	mark = " !"
)

// number groups the digits of a value. absent stands for nil.
func number(value *string, absent string) Text {
	if value == nil {
		return Text{Text: absent, Number: true, Tone: Faint}
	}
	whole, fraction, _ := strings.Cut(steps.Grouped(*value), ".")
	keep := len(fraction) - len(strings.TrimLeft(fraction, "0")) + shortFraction
	if len(fraction) > max(longFraction, keep) {
		fraction = fraction[:keep] + "…"
	}
	return Text{Text: strings.TrimSuffix(whole+"."+fraction, "."), Exact: *value, Number: true}
}

// Readable groups the digits of a value, and marks where it cuts a long fraction.
func Readable(value string) string { return number(&value, "").Text }

// comparison is a figure's value in one baseline, and its change since.
func comparison(figure jobs.Figure, vs spec.Baseline, absent string) (before, change Text) {
	base, percent := figure.Previous, figure.ChangePrevious
	if vs == spec.LastYear {
		base, percent = figure.LastYear, figure.ChangeLastYear
	}
	change.Number = true
	change.Attached = true
	switch {
	case base == nil:
	case figure.Value == nil:
		change.Text = "vanished"
	case percent == nil:
		change.Text = "from 0"
	case strings.Trim(*percent, "-0.") == "":
		change.Text = "0.00%"
	case strings.HasPrefix(*percent, "-"):
		change.Text = number(percent, "").Text + "%"
	default:
		change.Text = "+" + number(percent, "").Text + "%"
	}
	if slices.Contains(figure.Outlier, vs) {
		change.Text += mark
		change.Tone = Bad
	}
	return number(base, absent), change
}

// baseline is one that the audit had.
type baseline struct {
	vs    spec.Baseline
	cycle string
}

func (l layout) baselines() []baseline {
	all := []baseline{{spec.Previous, l.PreviousCycle}, {spec.LastYear, l.LastYearCycle}}
	return slices.DeleteFunc(all, func(b baseline) bool { return b.cycle == "" })
}

// besideHeader heads the cells that beside gives.
func (l layout) besideHeader() []Text {
	header := numberHeadings("value")
	for _, b := range l.baselines() {
		header = append(header, Text{Text: b.cycle, Number: true}, Text{Text: "change", Number: true, Attached: true})
	}
	return header
}

// beside puts a figure on one line with its baselines.
func (l layout) beside(figure jobs.Figure) []Text {
	cells := []Text{number(figure.Value, "none")}
	for _, b := range l.baselines() {
		before, change := comparison(figure, b.vs, "missing")
		cells = append(cells, before, change)
	}
	return cells
}

const total = figures.Total

// labels fills the columns of some dimensions. A total has fewer labels than there are columns.
func labels(member []string, columns int) []Text {
	cells := make([]Text, columns)
	for i, label := range member[:min(len(member), columns)] {
		cells[i].Text = figures.VisibleLabel(label)
	}
	if len(member) < columns {
		cells[len(member)].Text = total
	}
	return cells
}
