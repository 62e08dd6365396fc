package evidence

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// Where space is short, a merge's sample shows a few changes of each kind.
const (
	briefOfKind = 3
	BriefMerge  = 3 * briefOfKind
)

// HeldStep is what one step's held rows would change, as an audit saw it, and what has become of them since.
type HeldStep struct {
	jobs.HeldChange
	// Hold is nil if the evidence no longer counts.
	Hold *jobs.Hold
	// Later names the held steps that then work on the same table.
	Later []string
}

// HeldSteps lists the held steps that an audit saw. The steps of its run tell what has become of their rows.
func HeldSteps(found gates.Evidence, run []queries.StepStatus) (all []HeldStep) {
	holds := map[string]*jobs.Hold{}
	for _, step := range run {
		if found.Current {
			holds[step.Name] = step.Held
		}
	}
	for i, change := range found.Held {
		step := HeldStep{HeldChange: change, Hold: holds[change.Step]}
		for _, later := range found.Held[i+1:] {
			if later.Target == change.Target {
				step.Later = append(step.Later, later.Step)
			}
		}
		all = append(all, step)
	}
	return all
}

// Fate tells what has become of the step's rows. It is empty if the evidence no longer counts.
func (h HeldStep) Fate() Fate { return FateOf(h.Hold) }

// Counts gives what publishing changes. Until the rows are published those are the evidence's counts, since others may
// write to the table meanwhile.
func (h HeldStep) Counts() jobs.TableChange {
	if h.Fate() == Published {
		return h.Hold.TableChange
	}
	return jobs.TableChange{Inserted: h.Inserted, Updated: h.Updated, Deleted: h.Deleted}
}

// HeldHeading gives the title of a list of held steps, and the sentence that says what its counts are.
func HeldHeading(all []HeldStep) (title, note string) {
	has := func(fate Fate) bool {
		return slices.ContainsFunc(all, func(h HeldStep) bool { return h.Fate() == fate })
	}
	switch {
	case has(Held):
		return "Held rows", "What publishing would change. The checks saw the tables with these changes; readers " +
			"do not."
	case has(Discarded):
		return "Discarded rows", "What publishing would have changed. These rows never reached their tables."
	case has(Published):
		return "Published rows", "What publishing changed."
	}
	return "Rows that were held", "What publishing would have changed when this evidence was taken."
}

// OnlyPublished tells whether an audit had nothing to do but publish, like the one that Weir adds after parallel
// audits.
func OnlyPublished(found gates.Evidence) bool {
	return found.Status == state.Succeeded && found.Decision == nil && len(found.Held) > 0 &&
		len(found.Checks)+len(found.Reports) == 0
}

func (l layout) heldList() Section {
	table := Table{
		Prose: true, Header: slices.Concat(plain("step", "table"), numberHeadings("inserted", "updated", "deleted"),
			plain("rows")),
	}
	for _, step := range l.held {
		cells := plain(step.Step, step.Target)
		counts := step.Counts()
		for _, count := range []int64{counts.Inserted, counts.Updated, counts.Deleted} {
			cells = append(cells, number(new(strconv.FormatInt(count, 10)), ""))
		}
		fate := Text{Text: "held at the time"}
		if step.Hold != nil {
			fate.Text = DescribeHold(step.Hold, l.clock)
		}
		table.Rows = append(table.Rows, Row{Cells: append(cells, fate)})
	}
	title, note := HeldHeading(l.held)
	return Section{Title: title, Notes: []string{note}, Tables: []Table{table}}
}

// changeMark stands between an old value and a new one that differs.
const changeMark = "→"

// MergeSample lays out some of the changes that a merge would make, and has no table for any other step. A column that
// some update changes has its old value beside its new.
func MergeSample(change HeldStep) Section {
	section := Section{Title: "Changes from " + change.Step}
	if len(change.Sample) == 0 {
		return section
	}
	all := max(change.Inserted+change.Updated+change.Deleted, int64(len(change.Sample)))
	table := Table{
		Caption: steps.Count(all, "change") + " to " + change.Target, Header: plain("change"), Side: 1,
		Brief: BriefMerge,
	}
	if kept := len(change.Sample); int64(kept) < all {
		table.Caption += ", of which the evidence keeps " + strconv.Itoa(kept)
	}
	if len(change.Hidden) > 0 {
		table.Caption += "; hidden: " + strings.Join(change.Hidden, ", ")
	}
	if len(change.Later) > 0 {
		table.Caption += "; new values are from before " + NameSome(change.Later)
	}
	var changed, steady []string
	for _, column := range change.Columns {
		if slices.ContainsFunc(change.Sample, func(row jobs.RowChange) bool { return changes(row, column) }) {
			changed = append(changed, column)
		} else {
			steady = append(steady, column)
		}
	}
	// The key is first. What changes comes next, so that it is in sight in a wide table.
	key := steady[:min(len(steady), 1)]
	columns := slices.Concat(key, changed, steady[len(key):])
	table.Side += len(key)
	for _, column := range columns {
		if slices.Contains(changed, column) {
			table.Header = append(table.Header, Text{Text: "old " + column}, Text{Attached: true},
				Text{Text: "new " + column, Attached: true})
		} else {
			table.Header = append(table.Header, Text{Text: column})
		}
	}
	seen := map[string]int{}
	for _, row := range change.Sample {
		kind := kindOfChange(row)
		seen[kind]++
		cells := plain(kind)
		for _, column := range columns {
			cells = append(cells, changeCells(row, column, slices.Contains(changed, column))...)
		}
		table.Rows = append(table.Rows, Row{Cells: cells, Marked: seen[kind] <= briefOfKind})
	}
	section.Tables = []Table{table}
	return section
}

// kindOfChange tells an insert, an update and a delete apart. It cannot for a row whose columns are all hidden.
func kindOfChange(row jobs.RowChange) string {
	switch {
	case len(row.Old) > 0 && len(row.New) > 0:
		return "update"
	case len(row.Old) > 0:
		return "delete"
	case len(row.New) > 0:
		return "insert"
	}
	return "hidden"
}

func changes(row jobs.RowChange, column string) bool {
	return len(row.Old) > 0 && len(row.New) > 0 && valueIn(row.Old, column) != valueIn(row.New, column)
}

func changeCells(row jobs.RowChange, column string, paired bool) []Text {
	before, after := valueIn(row.Old, column), valueIn(row.New, column)
	switch {
	case changes(row, column):
		after.Tone = Doubt
		return []Text{before, {Text: changeMark, Tone: Doubt}, after}
	case paired:
		return []Text{before, {}, after}
	case len(row.New) == 0:
		return []Text{before}
	}
	return []Text{after}
}

// valueIn gives a row's value in a column. It is blank for a row that does not exist.
func valueIn(row map[string]*string, column string) Text {
	switch {
	case len(row) == 0:
		return Text{}
	case row[column] == nil:
		return Text{Text: "NULL", Tone: Faint}
	}
	return Text{Text: *row[column]}
}
