// Package filing lays a period's report out for people: as the first page that the terminal and the console show too,
// as one web page, and as a workbook.
package filing

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/steps"
)

// FirstPage is what a controller reads, in plain words.
type FirstPage struct {
	Title, Scope string
	// Findings come the worst first.
	Findings []evidence.Text
	// Figures count the cycles, and Facts say who made the report and how to know it again.
	Figures, Facts []evidence.Fact
	Kinds          []KindLine
}

// KindLine counts one kind of exception.
type KindLine struct {
	exceptions.Meaning
	Count, Standing string
}

// FirstPageOf words a report's cover.
func FirstPageOf(cover reports.Cover) FirstPage {
	cycles, clock := cover.Summary.Cycles, clockOf(cover)
	page := FirstPage{
		Title:    "Report on " + longDay(cover.Period.From) + " to " + longDay(cover.Period.To),
		Scope:    fmt.Sprintf("Project %s, environment %s: every group", cover.Project, cover.Environment),
		Findings: findings(cover.Summary),
		Figures: []evidence.Fact{
			{Name: "Cycles due", Value: number(cycles.Due)},
			{Name: "Done", Value: number(cycles.Done)},
			{Name: "Missing", Value: number(cycles.Missing)},
			{Name: "Unfinished", Value: number(cycles.Unfinished)},
			{Name: "Withdrawn", Value: number(cycles.Withdrawn)},
			{Name: "Sealed", Value: number(cycles.Sealed)},
		},
		Facts: []evidence.Fact{
			{Name: "Issued", Value: clock(cover.Issued) + ", at the request of " + evidence.ActorName(cover.By)},
			{Name: "Time zone", Value: cover.Period.Timezone},
			{Name: "Hash", Value: cover.Hash},
			{Name: "Signing key", Value: cover.Key},
		},
	}
	if cover.Group != "" {
		page.Scope = fmt.Sprintf("Project %s, environment %s: only the group %s, without any that it needs",
			cover.Project, cover.Environment, cover.Group)
	}
	for _, kind := range cover.Summary.Exceptions {
		page.Kinds = append(page.Kinds, KindLine{kind.Kind.Meaning(), number(kind.Count), number(kind.Standing)})
	}
	return page
}

// wording gathers the findings.
type wording []evidence.Text

func (w *wording) say(tone evidence.Tone, format string, args ...any) {
	*w = append(*w, evidence.Text{Text: fmt.Sprintf(format, args...), Tone: tone})
}

var worstFirst = []evidence.Tone{evidence.Bad, evidence.Doubt, evidence.Good, evidence.Plain}

func findings(summary reports.Summary) []evidence.Text {
	var w wording
	w.ofData(summary.Data)
	w.ofExceptions(summary.Exceptions)
	w.ofCycles(summary)
	if summary.Changes > 0 {
		w.say(evidence.Plain, "The definitions, or the files beside them, were changed %s.",
			count(summary.Changes, "time"))
	} else {
		w.say(evidence.Plain, "The definitions were not changed.")
	}
	slices.SortStableFunc(w, func(a, b evidence.Text) int {
		return slices.Index(worstFirst, a.Tone) - slices.Index(worstFirst, b.Tone)
	})
	return w
}

func (w *wording) ofData(data reports.DataCheck) {
	compared := data.Unchanged + data.ChangedByRun + data.Altered
	switch {
	case !data.Checked:
		w.say(evidence.Doubt, "The data was not checked, so this report does not say whether it is unchanged.")
	case data.Altered > 0:
		w.say(evidence.Bad, "Published data has been altered outside Weir: %s of the %s that were checked.",
			number(data.Altered), sets(compared))
	case compared == 0:
		w.say(evidence.Doubt, "There was no published data that could be checked.")
	case data.ChangedByRun > 0:
		w.say(evidence.Good, "Nothing but Weir has changed the data. Of %s, later runs have changed %s.",
			sets(compared), number(data.ChangedByRun))
	default:
		w.say(evidence.Good, "The data is unchanged: it is exactly as it was published, in %s.", sets(compared))
	}
	if data.Uncovered > 0 {
		w.say(evidence.Doubt, "%s could not be checked.", sets(data.Uncovered))
	}
}

func (w *wording) ofExceptions(kinds []reports.KindCount) {
	var grave []string
	others := 0
	for _, kind := range kinds {
		switch meaning := kind.Kind.Meaning(); {
		case kind.Kind == exceptions.Damaged:
			w.say(evidence.Bad, "The record of %s has been altered, or cannot be read.", count(kind.Count, "run"))
		case meaning.Grave:
			grave = append(grave, fmt.Sprintf("%s (%s)", strings.ToLower(meaning.Title), number(kind.Count)))
		default:
			others += kind.Count
		}
	}
	switch {
	case len(grave) > 0:
		w.say(evidence.Doubt, "These need a reader's judgement: %s.", strings.Join(grave, ", "))
	case len(kinds) == 0:
		w.say(evidence.Good, "There were no exceptions.")
	case others > 0:
		w.say(evidence.Plain, "No check was overridden, and nothing was skipped, deleted or restated. "+
			"The report lists %s.", count(others, "lesser exception"))
	}
}

func (w *wording) ofCycles(summary reports.Summary) {
	all := summary.Cycles
	if all.Due == 0 {
		w.say(evidence.Doubt, "No cycle of this period was due, or was run.")
		return
	}
	short := func(tone evidence.Tone, what string, of func(reports.Tally) int) {
		var groups []string
		for _, group := range summary.Groups {
			if of(group.Tally) > 0 {
				groups = append(groups, group.Group)
			}
		}
		if len(groups) > 0 {
			w.say(tone, "%s of %s %s, in %s.", number(of(all)), count(all.Due, "cycle"), what, lists.Few(groups))
		}
	}
	short(evidence.Bad, "never ran", func(t reports.Tally) int { return t.Missing })
	short(evidence.Doubt, "did not finish", func(t reports.Tally) int { return t.Unfinished })
	short(evidence.Doubt, "ended in a skip, a rollback or a deletion", func(t reports.Tally) int { return t.Withdrawn })
	if all.Done == all.Due {
		w.say(evidence.Good, "Every cycle that was due is done.")
	}
	switch all.Sealed {
	case all.Due:
		w.say(evidence.Good, "Every cycle is sealed, and cannot be changed unless an auditor reopens it.")
	case 0:
		w.say(evidence.Plain, "No cycle is sealed, so any can still be redone.")
	default:
		w.say(evidence.Plain, "An auditor has sealed %s of %s. The others can still be redone.",
			number(all.Sealed), count(all.Due, "cycle"))
	}
}

func number(n int) string { return humanize.Comma(int64(n)) }

func count(n int, noun string) string { return steps.Count(int64(n), noun) }

// sets is what a controller would call slices.
func sets(n int) string { return count(n, "set") + " of rows" }

func longDay(day string) string {
	parsed, _ := time.Parse(time.DateOnly, day) // Weir wrote it
	return parsed.Format("2 January 2006")
}

// clockOf writes times in the project's zone.
func clockOf(cover reports.Cover) func(time.Time) string {
	zone, err := calendar.Zone(cover.Period.Timezone)
	if err != nil {
		zone = time.UTC
	}
	return func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.In(zone).Format("2006-01-02 15:04 MST")
	}
}
