package jobs

import (
	"fmt"
	"slices"
)

// SourceLayout is what a load found its source to be like, for the next cycle to compare with. It is a stored format.
type SourceLayout struct {
	// Source stands for the table, query or files, as the step has them.
	Source string `json:"source"`
	// Sets has a table's columns, or each different header among the files.
	Sets [][]SourceColumn `json:"sets,omitempty"`
	// Ended is above 0 if the feed's files end in a line end. Below 0, it counts the cycles that must yet show that.
	Ended int `json:"ended,omitempty"`
}

// SourceColumn has no Type in a file that states none.
type SourceColumn struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
}

// EarlierLayouts is what a load is told of its source's past.
type EarlierLayouts struct {
	// Before is from the nearest earlier cycle that the step has loaded, and Redone from the attempt that is being redone.
	Before *SourceLayout `json:"before,omitempty"`
	Redone *SourceLayout `json:"redone,omitempty"`
	// Underway names a cycle between that one and the job's, if the step has yet to finish loading it.
	Underway string `json:"underway,omitempty"`
}

// Of gives the layout, or an empty one if there is none of that source.
func (l *SourceLayout) Of(source string) SourceLayout {
	if l == nil || l.Source != source {
		return SourceLayout{Source: source}
	}
	return *l
}

// maxLayoutChanges is the most that one call of NoteLayout names, which keeps a step's record small.
const maxLayoutChanges = 50

// NoteLayout adds changes of layout to a result.
func (r *Result) NoteLayout(changes ...string) {
	if more := len(changes) - maxLayoutChanges; more > 1 {
		changes = append(changes[:maxLayoutChanges:maxLayoutChanges], fmt.Sprintf("%d more columns have changed", more))
	}
	r.LayoutChanges, r.Warnings = slices.Concat(r.LayoutChanges, changes), slices.Concat(r.Warnings, changes)
}
