package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/console/chart"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

// findings is evidence laid out for the gate page. Its tables are those of the downloads.
type findings struct {
	gates.Evidence
	// Restated has the figures of the restatement, if there is one.
	Restated reportView
	// Headline answers "is this data right?", as far as the checks can.
	Headline string
	Tone     evidence.Tone
	// Doubts are what the headline leaves out, such as reasons to wait that no check gave.
	Doubts         []string
	Troubled, Rest []checkView
	ReportViews    []reportView
	// Outliers counts the marked cells of the reports.
	Outliers int
	// ReportsCompared is set if any cell had an earlier value.
	ReportsCompared bool
}

type checkView struct {
	jobs.CheckResult
	Outcome string
	// Look is the status whose shape and colour it takes.
	Look  string
	Notes []string
	Grids []grid
	Chart *chart.Chart
}

type reportView struct {
	Title string
	Notes []string
	Grids []grid
}

// grid is as much of a table as is shown at first, and then more, up to what a page can hold.
type grid struct {
	evidence.Table
	Label string
	More  *grid
	// Omitted counts the rows that only the downloads have.
	Omitted int
}

const (
	briefCheck, briefReport = 5, 45
	briefRestated           = 12
	maxGridCells            = 3000
)

func layFindings(found gates.Evidence, charts []chart.Chart) *findings {
	f := &findings{Evidence: found}
	details := evidence.Lay(found, nil, time.UTC).Details
	for i, report := range found.Reports {
		f.ReportViews = append(f.ReportViews, reportView{
			details[i].Title, details[i].Notes, grids(details[i], briefReport),
		})
		for _, cell := range report.Cells {
			f.Outliers += min(len(cell.Outlier), 1)
			f.ReportsCompared = f.ReportsCompared || cell.Previous != nil || cell.LastYear != nil ||
				len(cell.Outlier) > 0
		}
	}
	if found.Restatement != nil {
		section := evidence.RestatedFigures(*found.Restatement)
		f.Restated = reportView{section.Title, section.Notes, grids(section, briefRestated)}
	}
	for _, check := range found.Checks {
		view := viewCheck(check, details[len(found.Reports):])
		if view.Look != "failed" && view.Look != "warning" {
			f.Rest = append(f.Rest, view)
			continue
		}
		if i := slices.IndexFunc(charts, func(c chart.Chart) bool { return c.Check == check.Name && c.Fails }); i >= 0 {
			view.Chart = &charts[i]
		}
		f.Troubled = append(f.Troubled, view)
	}
	slices.SortStableFunc(f.Troubled, func(a, b checkView) int { return strings.Compare(a.Look, b.Look) })
	for _, reason := range found.Reasons {
		if !slices.ContainsFunc(f.Troubled, func(check checkView) bool {
			return strings.HasPrefix(reason, "check "+check.Name+" ")
		}) {
			f.Doubts = append(f.Doubts, prose.Sentence(reason))
		}
	}
	uncompared := slices.DeleteFunc(slices.Clone(found.Checks), func(check jobs.CheckResult) bool {
		return check.Uncompared == ""
	})
	if len(uncompared) > 0 {
		f.Doubts = append(f.Doubts,
			steps.Count(int64(len(uncompared)), "check")+" lacked an earlier figure to compare with.")
	}
	if found.SQLOmitted > 0 {
		f.Doubts = append(f.Doubts,
			"The evidence had no room for the SQL of "+steps.Count(int64(found.SQLOmitted), "test")+".")
	}
	if f.OnlyPublished() {
		f.Doubts = append(f.Doubts,
			"This audit has no checks of its own. It publishes the rows once the audits before it have passed.")
	}
	f.Headline, f.Tone = f.headline()
	return f
}

func viewCheck(check jobs.CheckResult, sections []evidence.Section) checkView {
	view := checkView{CheckResult: check, Outcome: evidence.Outcomes[check.Status], Look: "failed"}
	switch {
	case check.Status == jobs.CheckPassed:
		view.Look = "succeeded"
	case !check.Status.Tried():
		view.Look = "skipped"
	case check.Severity == spec.SeverityWarn:
		view.Look = "warning"
		view.Outcome += ", only a warning"
	}
	i := slices.IndexFunc(sections, func(section evidence.Section) bool { return section.Title == check.Name })
	if i >= 0 {
		view.Notes = sections[i].Notes
		view.Grids = grids(sections[i], briefCheck)
	}
	return view
}

// Compiled is the check's SQL, if it has any, as it is shown.
func (v checkView) Compiled() string { return strings.Join(evidence.SQLLines(v.CheckResult), "\n") }

func (f *findings) headline() (string, evidence.Tone) {
	counts := map[jobs.CheckStatus]int64{}
	tone := evidence.Doubt
	for _, check := range f.Checks {
		counts[check.Status]++
	}
	if len(f.Troubled) > 0 && f.Troubled[0].Look == "failed" {
		tone = evidence.Bad
	}
	failed, erred := counts[jobs.CheckFailed], counts[jobs.CheckErred]
	ran := failed + erred + counts[jobs.CheckPassed]
	all := steps.Count(ran, "check")
	switch {
	case f.OnlyPublished():
		return "Published the held rows", evidence.Good
	case ran == 0:
		return "No checks were run", evidence.Doubt
	case failed > 0 && erred > 0:
		return fmt.Sprintf("%d of %s failed, and %d could not run", failed, all, erred), tone
	case failed > 0:
		return fmt.Sprintf("%d of %s failed", failed, all), tone
	case erred > 0:
		return fmt.Sprintf("%d of %s could not run", erred, all), tone
	}
	return fmt.Sprintf("%d of %s passed", ran, steps.Count(ran, "check")), evidence.Good
}

// OnlyPublished tells whether the audit had nothing to check.
func (f *findings) OnlyPublished() bool { return evidence.OnlyPublished(f.Evidence) }

// NeedsNote tells whether an approval overrides a check, and so must say why.
func (f *findings) NeedsNote() bool { return f.Tone == evidence.Bad }

func grids(section evidence.Section, brief int) (all []grid) {
	for _, table := range section.Tables {
		table = withoutStamps(table)
		most := max(brief, maxGridCells/max(len(table.Header), 1))
		first := abridge(table, section.Title, brief)
		if first.Omitted > 0 {
			first.More = new(abridge(table, section.Title+", in full", most))
			first.Omitted = 0
			first.More.Caption = ""
		}
		all = append(all, first)
	}
	return all
}

// withoutStamps leaves to the downloads the last columns of a loaded row, which say when and by which load it came.
func withoutStamps(table evidence.Table) evidence.Table {
	all := len(table.Header)
	kept := all
	for kept > 1 && slices.Contains([]string{"etl_time", "etl_load"}, strings.ToLower(table.Header[kept-1].Text)) {
		kept--
	}
	if kept == all {
		return table
	}
	table.Header = table.Header[:kept]
	table.Rows = slices.Clone(table.Rows)
	for i, row := range table.Rows {
		table.Rows[i].Cells = row.Cells[:min(kept, len(row.Cells))]
	}
	return table
}

// abridge keeps about so many rows, in their order: the marked ones before any other.
func abridge(table evidence.Table, label string, most int) grid {
	g := grid{Table: table, Label: label}
	marked := 0
	for _, row := range table.Rows {
		if row.Marked {
			marked++
		}
	}
	g.Rows = nil
	// room holds how many more rows may be kept, of the marked ones and of the others.
	room := map[bool]int{true: most, false: most - marked}
	keep := false
	for _, row := range table.Rows {
		if !row.Continued {
			keep = room[row.Marked] > 0
		}
		if keep {
			g.Rows = append(g.Rows, row)
			room[row.Marked]--
		}
	}
	g.Omitted = len(table.Rows) - len(g.Rows)
	return g
}
