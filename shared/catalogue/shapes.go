package catalogue

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext/selects"
	"github.com/weir-etl/weir/shared/steps"
)

// shape is some of a table's columns, which are all of them, in order, if complete is set.
type shape struct {
	columns  []string
	complete bool
}

// shapeOf works out a table's columns from those of the tables that it is filled from.
func (c *Catalogue) shapeOf(t *Table) shape {
	if t.shape != nil {
		return *t.shape
	}
	// This stands for a table that is filled from itself, directly or not.
	t.shape = &shape{}
	for _, column := range t.Columns {
		t.shape.columns = append(t.shape.columns, bare(column.Name))
	}
	var shapes []shape
	for _, f := range t.fills {
		own := f.shape()
		if f.use.Script || len(f.use.From) > 0 {
			shapes = append(shapes, own)
		}
	}
	found := shape{complete: len(shapes) > 0}
	for _, one := range shapes {
		found.columns = append(found.columns, one.columns...)
		found.complete = found.complete && one.complete && slices.Equal(one.columns, shapes[0].columns)
	}
	if t.declared != nil {
		found = shape{slices.Clone(t.declared), true}
	}
	count := len(distinctColumns(found.columns))
	found.columns = distinctColumns(slices.Concat(found.columns, t.shape.columns))
	// A step that names a further column shows that the table has more than its loads tell.
	found.complete = found.complete && len(found.columns) == count
	t.shape = &found
	return found
}

func distinctColumns(names []string) (distinct []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[columnKey(name)] {
			seen[columnKey(name)], distinct = true, append(distinct, bare(name))
		}
	}
	return distinct
}

// shape gives the columns that the step writes.
func (f *fill) shape() shape {
	s := shape{complete: len(f.use.From) > 0}
	f.listed, f.results = map[string]spec.ColumnUse{}, map[spec.RowSource]selects.Result{}
	if f.use.TakesAll {
		source := f.result(f.use.From[0])
		s.complete = len(source.Rest) == 0
		for _, column := range source.Columns {
			if column.Name != "" && (!f.stamps() || !steps.IsStamp(column.Name)) {
				s.columns = append(s.columns, column.Name)
			}
		}
	}
	if f.use.Columns != nil {
		for _, column := range f.use.Columns() {
			s.columns = append(s.columns, column.Name)
			f.listed[columnKey(column.Name)] = column
		}
	}
	if f.stamps() {
		for _, stamp := range steps.Stamps {
			s.columns = append(s.columns, stamp.Name)
		}
	}
	s.columns = distinctColumns(s.columns)
	return s
}
