package filing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// section is a sheet of the workbook, and a numbered part of the page.
type section struct {
	// Title names a sheet, and so has at most 31 characters. None is said in place of an empty table.
	Title, About, None string
	Columns            []column
	Rows               []row
}

type column struct {
	Name  string
	Style style
}

// style says what a column holds.
type style string

const (
	word   style = "word"
	prose  style = "prose"
	figure style = "figure"
	code   style = "code"
)

// row has a cell for each column. Its tone repeats what its text says.
type row struct {
	Tone  evidence.Tone
	Cells []string
}

func (s *section) add(tone evidence.Tone, cells ...string) { s.Rows = append(s.Rows, row{tone, cells}) }

type layout struct {
	reports.Report
	clock func(time.Time) string
}

// sectionsOf lays out all that follows the first page. The long lists come last.
func sectionsOf(report reports.Report) []section {
	l := layout{report, clockOf(report.Cover)}
	return []section{
		l.groups(), l.cyclesNotDone(), l.exceptions(), l.restatements(), l.seals(), l.tables(), l.findings(),
		l.changes(), l.differences(), l.totals(), l.files(), l.cycles(),
	}
}

func toneIf(condition bool, tone evidence.Tone) evidence.Tone {
	if condition {
		return tone
	}
	return evidence.Plain
}

func yesOrNo(condition bool) string {
	if condition {
		return "yes"
	}
	return "no"
}

func spaced[Word ~string](word Word) string { return strings.ReplaceAll(string(word), "_", " ") }

func (l layout) groups() section {
	s := section{
		Title: "Groups", None: "No group had a cycle in this period.",
		About: "A group is one pipeline, and a cycle is the period that its data belongs to. " +
			"A withdrawn cycle was skipped, rolled back or deleted.",
		Columns: []column{
			{"Group", prose}, {"Due", figure}, {"Done", figure}, {"Missing", figure}, {"Unfinished", figure},
			{"Withdrawn", figure}, {"Sealed", figure},
		},
	}
	for _, g := range l.Summary.Groups {
		name := g.Group
		if g.Removed {
			name += " (removed since)"
		}
		s.add(cmp.Or(toneIf(g.Missing > 0, evidence.Bad), toneIf(g.Done < g.Due, evidence.Doubt)), name, number(g.Due),
			number(g.Done), number(g.Missing), number(g.Unfinished), number(g.Withdrawn), number(g.Sealed))
	}
	return s
}

func toneOf(outcome reports.Outcome) evidence.Tone {
	if outcome == reports.Missing || outcome == reports.Damaged {
		return evidence.Bad
	}
	return toneIf(outcome != reports.Done, evidence.Doubt)
}

func (l layout) cyclesNotDone() section {
	s := section{
		Title: "Cycles not done", None: "There are none.",
		About:   "A cycle is due by its group's schedule as that was defined at the time.",
		Columns: []column{{"Run", word}, {"Outcome", word}, {"Why", prose}},
	}
	for _, cycle := range l.Cycles {
		if cycle.Outcome != reports.Done {
			s.add(toneOf(cycle.Outcome), cycle.Run, spaced(cycle.Outcome), cycle.Detail)
		}
	}
	return s
}

func (l layout) exceptions() section {
	s := section{
		Title: "Exceptions", None: "There are none.",
		About: "The worst kinds come first. One no longer stands once later work has taken its place.",
		Columns: []column{
			{"Kind", word}, {"Run or group", word}, {"What happened", prose}, {"Who", prose}, {"Why", prose},
			{"When", prose}, {"Stands", word},
		},
	}
	for _, e := range l.Exceptions {
		s.add(toneIf(e.Stands && e.Kind.Meaning().Grave, evidence.Doubt), spaced(e.Kind), cmp.Or(e.Run, e.Group),
			e.Text, e.Who, e.Why, l.clock(e.When), yesOrNo(e.Stands))
	}
	return s
}

func (l layout) restatements() section {
	s := section{
		Title: "Restatements", None: "No sealed run was reopened.",
		About: "Each figure as it was sealed, and as it became, the changed ones first. The exceptions say who reopened the run, and why.",
		Columns: []column{
			{"Run", word}, {"Reopened", prose}, {"Step", word}, {"Figure", prose}, {"Before", figure},
			{"After", figure}, {"Difference", figure},
		},
	}
	var same section
	for _, r := range l.Restatements {
		for _, f := range r.Figures {
			at := l.clock(r.Reopened.At)
			if f.Changed {
				s.add(evidence.Doubt, r.Run, at, f.Step, f.What, f.Before, f.After, cmp.Or(f.Difference, "changed"))
			} else {
				same.add(evidence.Plain, r.Run, at, f.Step, f.What, f.Before, f.After, f.Difference)
			}
		}
		if len(r.Figures) == 0 {
			s.add(evidence.Plain, r.Run, l.clock(r.Reopened.At), "", "The run has no figures.", "", "", "")
		}
	}
	s.Rows = append(s.Rows, same.Rows...)
	return s
}

func (l layout) seals() section {
	s := section{
		Title: "Seals", None: "Nothing in this period is sealed.",
		About:   "A seal locks a run and all that it needed. Those that were lifted are among the restatements.",
		Columns: []column{{"Run", word}, {"Sealed by", prose}, {"When", word}, {"Note", prose}, {"Cycles", figure}},
	}
	for _, seal := range l.Seals {
		d := seal.Decision
		s.add(evidence.Plain, d.On, evidence.ActorName(d.Actor), l.clock(d.At), d.Note, number(len(seal.Runs)))
	}
	return s
}

func (l layout) withoutDataCheck(otherwise string) string {
	if !l.Summary.Data.Checked {
		return "The data was not checked."
	}
	return otherwise
}

func (l layout) tables() section {
	s := section{
		Title: "Data check", None: l.withoutDataCheck("Nothing was published in this period."),
		About: "Each set of rows that a run published or audited is compared with the digest that was taken then.",
		Columns: []column{
			{"Table", prose}, {"Unchanged", figure}, {"Changed by a run", figure}, {"Altered", figure},
			{"Not checked", figure},
		},
	}
	for _, t := range l.Tables {
		name := t.Connection + ":" + t.Table
		if t.Table == "" {
			name = "(work that left no digest)"
		}
		s.add(cmp.Or(toneIf(t.Altered > 0, evidence.Bad), toneIf(t.Uncovered > 0, evidence.Doubt)), name,
			number(t.Unchanged), number(t.ChangedByRun), number(t.Altered), number(t.Uncovered))
	}
	return s
}

func (l layout) findings() section {
	s := section{
		Title: "Data findings", None: l.withoutDataCheck("There are none."),
		About:   "Each set of rows that was not found unchanged, the altered ones first.",
		Columns: []column{{"Result", word}, {"Run", word}, {"Rows", prose}, {"Detail", prose}},
	}
	tones := map[jobs.DataStatus]evidence.Tone{jobs.DataAltered: evidence.Bad, jobs.DataUncovered: evidence.Doubt}
	for _, verdict := range l.Findings {
		s.add(tones[verdict.Status], spaced(verdict.Status), verdict.Run, verdict.Slice, verdict.Detail)
	}
	return s
}

func (l layout) changes() section {
	s := section{
		Title: "Changes of definitions", None: "There were none.",
		About: "Those of the whole project, from the period's first day until the last work on any of its runs.",
		Columns: []column{
			{"When", prose}, {"Author", prose}, {"Version", word}, {"What changed", prose}, {"Git", prose},
			{"Note", prose},
		},
	}
	for _, c := range l.Changes {
		s.add(evidence.Plain, l.clock(c.At), evidence.ActorName(c.Author), c.Version, whatChanged(c),
			c.Checkout.String(), c.Note)
	}
	return s
}

func whatChanged(c reports.Change) string {
	var names []string
	for _, file := range c.Files {
		names = append(names, file.File)
	}
	switch {
	case c.Previous == "":
		return "the first version"
	case len(names) == 0 && c.Checkout.Commit != "":
		return "only files beside the definitions"
	case len(names) == 0:
		return "no file"
	case c.Edited:
		return strings.Join(names, ", ") + ", edited in place"
	}
	return strings.Join(names, ", ")
}

// differences has a row for each file.
func (l layout) differences() section {
	s := section{
		Title: "Differences", None: "There are none.",
		About:   "A line that starts with + was added, and one that starts with - was removed.",
		Columns: []column{{"Version", word}, {"File", word}, {"Difference", code}},
	}
	for _, c := range l.Changes {
		for _, file := range c.Files {
			// The first two lines only name the file.
			parts := strings.SplitN(strings.TrimSuffix(file.Difference, "\n"), "\n", 3)
			s.add(evidence.Plain, c.Version, file.File, parts[len(parts)-1])
		}
	}
	return s
}

func (l layout) totals() section {
	s := section{
		Title: "Control totals", None: "No load read a file, or took a total.",
		About: "Every row that was read is loaded, rejected or filtered out. The totals are exact sums.",
		Columns: []column{
			{"Run", word}, {"Step", prose}, {"Read", figure}, {"Loaded", figure}, {"Rejected", figure},
			{"Filtered", figure}, {"Totals", prose},
		},
	}
	for _, load := range l.Loads {
		var totals []string
		for _, name := range slices.Sorted(maps.Keys(load.Totals)) {
			totals = append(totals, name+" = "+load.Totals[name])
		}
		counts := make([]string, 4)
		if rows := load.Rows; rows != nil {
			for i, count := range []int64{rows.Read, rows.Loaded, rows.Rejected, rows.Filtered} {
				counts[i] = humanize.Comma(count)
			}
		}
		s.add(toneIf(!load.Stands, evidence.Faint), load.Run, stepOf(load), counts[0], counts[1], counts[2], counts[3],
			strings.Join(totals, "\n"))
	}
	return s
}

func stepOf(load reports.Load) string {
	if load.Stands {
		return load.Step
	}
	return fmt.Sprintf("%s (attempt %d, which no longer stands)", load.Step, load.Attempt)
}

func (l layout) files() section {
	s := section{
		Title: "Input files", None: "No file was read.",
		About:   "The SHA-256 digest tells whether a file that was kept is the one that was loaded.",
		Columns: []column{{"Run", word}, {"Step", prose}, {"File", prose}, {"Bytes", figure}, {"SHA-256", code}},
	}
	for _, load := range l.Loads {
		for _, input := range load.Inputs {
			s.add(toneIf(!load.Stands, evidence.Faint), load.Run, stepOf(load),
				strings.TrimPrefix(input.Connection+":"+input.File, ":"), humanize.Comma(input.Size), input.SHA256)
		}
	}
	return s
}

func (l layout) cycles() section {
	s := section{
		Title: "Every cycle", None: "There are none.",
		About: "Each that was due or was run. One that names no approver passed its checks by itself, or has none.",
		Columns: []column{
			{"Run", word}, {"Outcome", word}, {"Approved by", prose}, {"Sealed", word}, {"Exceptions", figure},
			{"Version", word}, {"Git", prose},
		},
	}
	for _, c := range l.Cycles {
		s.add(toneOf(c.Outcome), c.Run, spaced(c.Outcome), strings.Join(c.Approvers, ", "), yesOrNo(c.Sealed),
			number(c.Exceptions), c.Version, strings.Join(c.Commits, "; "))
	}
	return s
}
