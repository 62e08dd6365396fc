package cells

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Heading is the name that a column has in the source.
func Heading(column loadspec.Column) string { return cmp.Or(column.From, column.Name) }

// Headings copies a header, and gives a name to each field whose heading is empty.
func Headings(header []string) []string {
	names := slices.Clone(header)
	for i, name := range names {
		if name == "" {
			names[i] = fmt.Sprintf("column_%d", i+1)
		}
	}
	return names
}

// Index finds headings by ever looser forms of their names.
type Index [3]map[string][]int

var headingForms = [len(Index{})]func(string) string{strings.TrimSpace, formats.Key, formats.LooseKey}

// NewIndex indexes a header, so that many names can be found in it quickly.
func NewIndex(header []string) (index Index) {
	for level, form := range headingForms {
		index[level] = map[string][]int{}
		for i, name := range header {
			index[level][form(name)] = append(index[level][form(name)], i)
		}
	}
	return index
}

// Find returns the places of the headings that match name most closely.
func (index Index) Find(name string) []int {
	for level, form := range headingForms {
		if at := index[level][form(name)]; at != nil {
			return at
		}
	}
	return nil
}

// Find is Index.Find for a single name.
func Find(header []string, name string) []int { return NewIndex(header).Find(name) }
