// Package convert turns what a source reads into rows that a table holds unchanged, and rejects the rest.
//
// A Mapping names the columns to load, and makes a Plan that fits them to a table. The plan gives a converter for each
// way that rows arrive: as blocks of a file, as typed batches, or as a Page of text. A Feed runs converters in
// parallel, and an Account counts every row and judges whether the load may be published.
package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Mapping says which columns a load takes from its source. The source completes it, and it then makes a Plan for a
// table.
type Mapping struct {
	// Wanted are the columns to load. They start as the step's. The source then offers its others to Admit, with no
	// Type.
	Wanted []loadspec.Column
	// Sources has the source's column for each wanted one, if the source has types.
	Sources []warehouse.Column
	// Vouched, if set, tells whether the sender's control totals may state a column's sum. Such a column becomes a
	// total.
	Vouched func(loadspec.Column) bool

	step    *loadspec.Load
	macros  calendar.Macros
	dialect warehouse.Dialect
	// source and table are names for messages.
	source, table string
	// totals are the step's own, and those that its summary and Vouched add.
	totals []string
	// hidden are the columns whose values no reject or sample may have.
	hidden sight.Hidden
	// cleansing is nil unless PrepareCleansing finds some to do.
	cleansing *cleansing
}

// NewMapping is for the rows that go from the source of that name to a target.
func NewMapping(job jobs.Job, source string, target *publish.Target) *Mapping {
	step := loadspec.Of(job.Step)
	return &Mapping{
		Wanted: step.Listed(), step: step, macros: job.Macros, dialect: target.Database().Dialect(),
		source: source, table: target.Name(), totals: totalsOf(step), hidden: hiddenColumns(job),
	}
}

// totalsOf makes each column that a summary sums a total, which proves that the table holds what was summed.
func totalsOf(step *loadspec.Load) []string {
	totals := step.Totals
	if step.Summary == nil {
		return totals
	}
	for _, name := range publish.NewGroups(step).Summed(step) {
		if !slices.ContainsFunc(totals, func(total string) bool {
			return step.ColumnNamed(total) == step.ColumnNamed(name)
		}) {
			totals = append(slices.Clip(totals), name)
		}
	}
	return totals
}

// HasTotals tells whether the sum of any column must be checked.
func (m *Mapping) HasTotals() bool { return len(m.totals) > 0 }

// Sourced lists the fields that the load needs from its source. With cleansing, they may not be the wanted columns.
func (m *Mapping) Sourced() []loadspec.Column {
	if m.cleansing == nil {
		return m.Wanted
	}
	return m.cleansing.sourced
}

// Names tells whether a name in the step's settings means the column.
func (m *Mapping) Names(name string, column loadspec.Column) bool {
	return name != "" && strings.EqualFold(m.dialect.Stored(name), m.dialect.Stored(column.Name))
}

// IsChangeKind tells whether the column of that name says what kind of change a row is. The table does not get it.
func (m *Mapping) IsChangeKind(name string) bool {
	return m.step.Changes != nil && m.Names(m.step.Changes.Column, loadspec.Column{Name: name})
}

// FindSource gives the place of a column among those of a table or query. It is Absent if they lack an optional one.
func (m *Mapping) FindSource(offered []warehouse.Column, column loadspec.Column) (int, error) {
	names := steps.ColumnNames(offered)
	var places []int
	for _, heading := range column.Headings() {
		at := []int{slices.Index(names, heading)}
		if at[0] < 0 {
			at = cells.Find(names, heading)
		}
		if at == nil {
			at = cells.Find(names, m.dialect.Stored(heading))
		}
		places = append(places, at...)
	}
	slices.Sort(places)
	switch places = slices.Compact(places); {
	case len(places) == 1:
		return places[0], nil
	case len(places) > 1:
		return 0, fmt.Errorf("%s has both %q and %q, which are names of the one column %s; "+
			"if they differ, load each as a column of its own", m.source, names[places[0]], names[places[1]], column.Name)
	case column.Optional:
		return Absent, nil
	}
	return 0, fmt.Errorf("%s has no column %s%s",
		m.source, cells.Quoted(column.Headings()), suggest.Hint(column.Headings()[0], names))
}

// ColumnsIfMissing gives the columns to create the table with, or none if there is a table. found is the table, or its
// template, as it was when the attempt began.
func (m *Mapping) ColumnsIfMissing(table *warehouse.Table, found publish.Found) ([]warehouse.Column, error) {
	if table != nil {
		return nil, nil
	}
	if found.Missing && found.Table != nil {
		return found.Table.Columns, nil
	}
	columns, err := m.newColumns()
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(m.Wanted, func(c loadspec.Column) bool { return m.IsChangeKind(c.Name) }); at >= 0 {
		columns = slices.Delete(columns, at, at+1)
	}
	return columns, nil
}

// PlanFor is Plan for a table as it will be once it has followed the wanted columns, if it was found to do that.
func (m *Mapping) PlanFor(table warehouse.Table, found publish.Found, target *publish.Target) (*Plan, error) {
	if !found.Follows && m.step.NewColumns != loadspec.AddNew {
		return m.Plan(table)
	}
	all, err := m.newColumns()
	if err != nil {
		return nil, err
	}
	if err := m.refuseOtherTypes(table); err != nil {
		return nil, err
	}
	var columns []warehouse.Column
	for i, want := range m.Wanted {
		// A file gives a column no type, so it has no say in one that the table has.
		bare := want.Type == "" && m.Sources == nil || !found.Follows
		if !m.IsChangeKind(want.Name) && (!bare || !m.HasPlace(want, &table)) {
			columns = append(columns, all[i])
		}
	}
	if found.Follows {
		table, err = target.Following(table, columns)
	} else if len(columns) > 0 {
		err = target.RefuseToAdd(m.source, columns)
	}
	if err != nil {
		return nil, err
	}
	return m.Plan(table)
}

// newColumns describes the wanted columns for a new table. One with no declared type takes the source's, or else is
// text.
func (m *Mapping) newColumns() ([]warehouse.Column, error) {
	var columns []warehouse.Column
	seen := map[string]string{}
	for i, column := range m.Wanted {
		t, err := declaredType(column, rows.Type{Kind: rows.Text})
		if err == nil {
			err = m.dialect.CheckName(column.Name)
		}
		if err == nil {
			err = m.checkNotStamp(column)
		}
		if err != nil {
			return nil, err
		}
		key := strings.ToLower(m.dialect.Stored(column.Name))
		if other, twice := seen[key]; twice {
			return nil, fmt.Errorf("the columns %q and %q differ only in case; name them apart under columns, "+
				"each with its from", other, column.Name)
		}
		seen[key] = column.Name
		made := warehouse.Column{Name: m.dialect.Stored(column.Name), Type: t, Native: m.dialect.TypeName(t)}
		if m.Sources != nil && column.Type == "" {
			source := m.Sources[i]
			made.Type = source.Type
			made.Native = source.Native
			made.Untyped = source.Native == ""
		}
		columns = append(columns, made)
	}
	if m.dialect.FitRow != nil {
		m.dialect.FitRow(columns)
	}
	return columns, nil
}

func (m *Mapping) checkNotStamp(column loadspec.Column) error {
	if steps.IsOwnColumn(m.step.Mode, m.dialect.Stored(column.Name)) {
		return fmt.Errorf("the column %s is one that Weir fills itself; list the others under columns, "+
			"or load this one under another name with from", column.Name)
	}
	return nil
}

func declaredType(column loadspec.Column, otherwise rows.Type) (rows.Type, error) {
	if column.Type == "" {
		return otherwise, nil
	}
	t, err := rows.ParseType(column.Type)
	if err != nil {
		return t, fmt.Errorf("column %s: %w", column.Name, err)
	}
	return t, nil
}
