package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Unread gives those of a table's or query's columns that the step does not list, other than stamps.
func (m *Mapping) Unread(offered []warehouse.Column) (unread []warehouse.Column, err error) {
	read := make([]bool, len(offered))
	for _, column := range m.Sourced() {
		at, err := m.FindSource(offered, column)
		if err != nil {
			return nil, err
		}
		if at != Absent {
			read[at] = true
		}
	}
	for i, column := range offered {
		if !read[i] && !steps.IsStamp(column.Name) {
			unread = append(unread, column)
		}
	}
	return unread, nil
}

// Admit adds to Wanted those of a source's unread columns that new_columns lets in. table is nil if the load will create
// it.
func (m *Mapping) Admit(source string, unread []loadspec.Column, table *warehouse.Table) error {
	policy, listed := m.step.NewColumns, len(m.step.Listed()) > 0
	if listed && policy != loadspec.AddNew {
		var headings []string
		for _, column := range unread {
			headings = append(headings, column.Headings()[0])
		}
		return m.LeaveOut(source, headings)
	}
	wanted := slices.Clip(m.Wanted)
	var refused []string
	for _, column := range unread {
		switch {
		case listed && m.step.ColumnNamed(column.Name) >= 0:
			return fmt.Errorf("%s has the new column %q, and the column %s is read from another. Add it to that one's "+
				"from, or list it under another name", source, column.Headings()[0], column.Name)
		case policy == loadspec.AddNew || m.step.Model || m.HasPlace(column, table):
			wanted = append(wanted, column)
		case policy != loadspec.IgnoreNew:
			refused = append(refused, column.Headings()[0])
		}
	}
	if len(refused) > 0 {
		hint := strings.TrimSuffix(suggest.Hint(refused[0], steps.ColumnNames(table.Columns)), "?")
		return fmt.Errorf("%s has a new column: the table %s has no column %s%s. Set new_columns to add or "+
			"ignore, or alter the table, or list the columns to load under columns",
			source, m.table, steps.Shorten(cells.Quoted(refused)), hint)
	}
	// A file without its header would otherwise give the table a column for each value of its first row.
	fits := func(column loadspec.Column) bool { return m.HasPlace(column, table) }
	if policy != "" && !listed && len(unread) > 0 && !slices.ContainsFunc(wanted, fits) {
		return fmt.Errorf("%s has none of the columns of the table %s, so nothing was loaded", source, m.table)
	}
	m.SetWanted(wanted)
	return nil
}

// HasPlace tells whether a column can be loaded into a table as that is.
func (m *Mapping) HasPlace(column loadspec.Column, table *warehouse.Table) bool {
	if table == nil {
		return true
	}
	_, found := table.Column(column.Name)
	winner := m.step.Winner()
	return found || m.IsChangeKind(column.Name) || winner != nil && m.Names(winner.Column, column)
}

// refuseOtherTypes fails a load that follows its source, if the table would change the values of a column that the step
// does not declare.
func (m *Mapping) refuseOtherTypes(table warehouse.Table) error {
	if m.step.NewColumns != loadspec.AddNew || m.step.Model {
		return nil
	}
	for i, source := range m.Sources {
		has, found := table.Column(m.Wanted[i].Name)
		if !found || m.Wanted[i].Type != "" || !reinterprets(has, source) {
			continue
		}
		way := "Change the column to " + source.Native + " in the table"
		if m.step.Replica != nil {
			way += ", or drop the table to have it made afresh"
		}
		return fmt.Errorf("the column %s is %s in %s, and %s in the table %s, which could change its values, so nothing was "+
			"loaded. %s. To convert the values instead, declare the column under columns, with new_columns: add",
			has.Name, source.Native, m.source, has.Native, m.table, way)
	}
	return nil
}

// reinterprets tells whether a column could take a value of a source's for another, with no reject: 007 for 7, say, or a
// time on a clock for an instant.
func reinterprets(has, source warehouse.Column) bool {
	to, from := has.Type.Kind, source.Type.Kind
	switch {
	case has.Untyped || to == rows.Text || source.Native == "" || strings.EqualFold(has.Native, source.Native):
		return false
	case from.Temporal() && to.Temporal():
		return (from == rows.TimestampTZ) != (to == rows.TimestampTZ)
	}
	return from == rows.Text || from == rows.Other
}

// LeaveOut fails if new_columns does not let a source have these columns, which the step does not list.
func (m *Mapping) LeaveOut(source string, headings []string) error {
	headings = slices.DeleteFunc(slices.Clone(headings), steps.IsStamp)
	if len(headings) == 0 || m.step.NewColumns != loadspec.FailOnNew {
		return nil
	}
	return fmt.Errorf("%s has %s, which columns does not list, and new_columns is fail, so nothing was loaded. "+
		"List what is new, or set new_columns to add or ignore", source, steps.Shorten(strings.Join(headings, ", ")))
}

// SetWanted replaces Wanted, which must still start with the columns that the step lists.
func (m *Mapping) SetWanted(wanted []loadspec.Column) {
	m.Wanted = wanted
	if was := m.cleansing; was != nil && len(wanted) > len(m.step.Columns) {
		m.cleansing, _ = m.compile() // it compiled before, and has only gained plain columns
		m.cleansing.digest = was.digest
		m.cleansing.dictionaries = make([]*dictionary, len(wanted))
		copy(m.cleansing.dictionaries, was.dictionaries)
	}
}
