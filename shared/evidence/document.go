// Package evidence lays out an audit's evidence for people. One Document is shown in the terminal, as a web page and
// as a workbook, so that all three say the same.
package evidence

import (
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/steps"
)

// Document holds only plain text.
type Document struct {
	Title string
	Facts []Fact
	// Outcome says what became of the audit, and Reasons why it did not pass by itself.
	Outcome []Text
	Reasons []string
	// Summary is enough to judge by, and Details has the rest.
	Summary, Details []Section
}

// Fact is a line about the evidence as a whole.
type Fact struct{ Name, Value string }

// Section is about one check or report, or all of them.
type Section struct {
	Title  string
	Notes  []string
	Tables []Table
}

// Table has as many cells in each row as in its header.
type Table struct {
	Caption string
	Header  []Text
	Rows    []Row
	// Side counts the columns that label the rows of a table of figures. Each part repeats them if it must be split.
	Side int
	// Prose is set if the last column holds sentences.
	Prose bool
	// Brief, unless zero, is how many unmarked rows are worth showing where space is short.
	Brief int
}

// Row is a line of a table.
type Row struct {
	Cells []Text
	// Marked rows need attention. A Continued row belongs with the one above it.
	Marked, Total, Continued bool
}

// Text is a cell or a line.
type Text struct {
	Text string
	// Exact is the whole of a number, which Text may group or shorten.
	Exact  string
	Number bool
	// Attached is set for a change, which belongs with the cell on its left.
	Attached bool
	Tone     Tone
}

// Tone is how text stands out. What it means is always in the text too.
type Tone string

// The tones.
const (
	Plain Tone = ""
	Faint Tone = "faint"
	Good  Tone = "good"
	Doubt Tone = "doubt"
	Bad   Tone = "bad"
)

// Lay lays out evidence, with its times in a zone. The steps of its run tell what has become of the rows that it held.
func Lay(evidence gates.Evidence, run []queries.StepStatus, zone *time.Location) Document {
	l := layout{evidence, HeldSteps(evidence, run), zone}
	d := Document{
		Title: evidence.Run + "/" + evidence.Step, Facts: l.facts(), Outcome: l.outcome(), Reasons: evidence.Reasons,
	}
	checks := troubledFirst(evidence.Checks)
	if len(checks) > 0 {
		d.Summary = append(d.Summary, checkList(checks))
	}
	if outliers, found := l.outliers(); found {
		d.Summary = append(d.Summary, outliers)
	}
	if len(evidence.LayoutChanges) > 0 {
		d.Summary = append(d.Summary, layoutChanges(evidence.LayoutChanges))
	}
	if len(l.held) > 0 {
		d.Summary = append(d.Summary, l.heldList())
	}
	if evidence.Restatement != nil {
		d.Summary = append(d.Summary, l.restatement(*evidence.Restatement))
	}
	for _, report := range evidence.Reports {
		d.Details = append(d.Details, l.report(report))
	}
	for _, check := range checks {
		if section := l.check(check); len(section.Tables) > 0 {
			d.Details = append(d.Details, section)
		}
	}
	if section, found := compiledSQL(checks, evidence.SQLOmitted); found {
		d.Details = append(d.Details, section)
	}
	for _, change := range l.held {
		if section := MergeSample(change); len(section.Tables) > 0 {
			d.Details = append(d.Details, section)
		}
	}
	return d
}

func layoutChanges(changes []gates.LayoutChange) Section {
	table := Table{Prose: true, Header: plain("step", "change")}
	for _, change := range changes {
		table.Rows = append(table.Rows, Row{Cells: []Text{{Text: change.Step}, {Text: change.Text, Tone: Doubt}}})
	}
	return Section{Title: "Changes of layout", Tables: []Table{table}}
}

type layout struct {
	gates.Evidence
	held []HeldStep
	zone *time.Location
}

func (l layout) clock(at time.Time) string { return at.In(l.zone).Format(time.DateTime + " MST") }

func (l layout) facts() []Fact {
	facts := []Fact{{"Attempt", fmt.Sprintf("%d of %d, at %s", l.Attempt, l.Executions, l.clock(l.At))}}
	for _, table := range l.Tables {
		facts = append(facts, Fact{
			"Audited", steps.Count(table.Rows, "row") + " in " + figures.DescribeSlice(table.Table, table.Where),
		})
	}
	if l.compares() {
		facts = append(facts, Fact{"Previous", orMissing(l.PreviousCycle)},
			Fact{"Last year", orMissing(l.LastYearCycle)})
	}
	for _, check := range l.Checks {
		if check.Manifest != "" {
			facts = append(facts, Fact{"Manifest", check.Manifest + " of " + check.Name})
		}
	}
	facts = append(facts, Fact{"Version", l.Version}, Fact{"Evidence", l.Digest})
	if l.Fingerprint != "" {
		facts = append(facts, Fact{"Fingerprint", l.Fingerprint})
	}
	if l.Withheld != "" {
		facts = append(facts, Fact{"Withheld", l.Withheld})
	}
	return facts
}

func (l layout) compares() bool {
	for _, check := range l.Checks {
		if len(check.Indicators) > 0 {
			return true
		}
	}
	return len(l.Reports) > 0
}

func orMissing(cycle string) string {
	if cycle == "" {
		return "missing: that cycle has no accepted audit"
	}
	return cycle
}

func plain(texts ...string) []Text {
	cells := make([]Text, len(texts))
	for i, text := range texts {
		cells[i] = Text{Text: text}
	}
	return cells
}

func numberHeadings(texts ...string) []Text {
	cells := plain(texts...)
	for i := range cells {
		cells[i].Number = true
	}
	return cells
}
