package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// briefRestated is how many figures of a restatement are worth showing where space is short.
const briefRestated = 20

// restatement says who reopened the run and why, above its figures.
func (l layout) restatement(r gates.Restatement) Section {
	section := RestatedFigures(r)
	told := func(d ledger.Decision) string {
		return fmt.Sprintf("%s was %s by %s", d.On, d.Choice.Past(), l.signed(d))
	}
	section.Notes = append([]string{told(r.Sealed), told(r.Reopened)}, section.Notes...)
	return section
}

// RestatedFigures sets each figure as it was sealed beside what it has become, with those that have changed first.
func RestatedFigures(r gates.Restatement) Section {
	section := Section{Title: "Restatement", Notes: []string{"No figure has changed."}}
	if changed := r.Changed(); changed > 0 {
		section.Notes[0] = fmt.Sprintf("%d of %s changed.", changed, steps.Count(int64(len(r.Figures)), "figure"))
	}
	if len(r.Figures) == 0 {
		return section
	}
	var changed, same []Row
	for _, figure := range r.Figures {
		row := Row{Marked: figure.Changed, Cells: append(plain(figure.Step, figure.What),
			restatedValue(figure.Before), restatedValue(figure.After), difference(figure))}
		if figure.Changed {
			changed = append(changed, row)
		} else {
			same = append(same, row)
		}
	}
	section.Tables = []Table{{
		Header: append(plain("step", "figure"), numberHeadings("before", "after", "change")...),
		Rows:   slices.Concat(changed, same), Side: 2, Brief: briefRestated,
	}}
	return section
}

func restatedValue(value string) Text {
	if outcome, isCheck := Outcomes[jobs.CheckStatus(value)]; isCheck {
		return Text{Text: outcome, Number: true}
	}
	switch {
	case value == "":
		return number(nil, "none")
	case figures.IsNumber(value):
		return number(&value, "")
	}
	return Text{Text: value, Number: true}
}

func difference(figure figures.Restated) Text {
	switch {
	case !figure.Changed:
		return Text{Text: "same", Number: true, Tone: Faint}
	case figure.Before == "":
		return Text{Text: "new", Number: true, Tone: Doubt}
	case figure.After == "":
		return Text{Text: "vanished", Number: true, Tone: Doubt}
	case figure.Difference == "":
		return Text{Text: "changed", Number: true, Tone: Doubt}
	}
	text := number(&figure.Difference, "")
	text.Tone = Doubt
	if !strings.HasPrefix(figure.Difference, "-") {
		text.Text = "+" + text.Text
	}
	return text
}
