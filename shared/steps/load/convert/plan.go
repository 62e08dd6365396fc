package convert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Plan fits the wanted columns to a table.
type Plan struct {
	mapping *Mapping
	table   warehouse.Table
	columns []column
	// totals indexes columns, in the order of the mapping's totals.
	totals []int
	nulls  []string
	zone   *time.Location

	// For a merge, these index columns: its key, the kind of a change, and what picks the winner.
	key         []int
	kind, order int
	// spares is set for a sync, which needs the keys of rejected rows so that it does not delete those rows.
	spares bool
}

// Plan fails if the wanted columns cannot fill the table.
func (m *Mapping) Plan(table warehouse.Table) (*Plan, error) {
	p := &Plan{mapping: m, table: table, zone: m.macros.Calendar.Location()}
	for _, null := range m.step.From.Nulls {
		p.nulls = append(p.nulls, string(null))
	}
	filled := map[string]bool{}
	for at, want := range m.Wanted {
		if err := m.checkNotStamp(want); err != nil {
			return nil, err
		}
		target, carried, err := m.carried(at, table)
		if err != nil {
			return nil, err
		}
		found := carried
		if !carried {
			target, found = table.Column(want.Name)
		}
		switch {
		case !found:
			return nil, fmt.Errorf("the table %s has no column %q%s. Add it to the table, set new_columns to add, "+
				"or list only the table's columns under columns",
				m.table, want.Name, strings.TrimSuffix(suggest.Hint(want.Name, steps.ColumnNames(table.Columns)), "?"))
		case target.Generated:
			return nil, fmt.Errorf("the database computes %s.%s, so it cannot be loaded; list the others under columns",
				m.table, target.Name)
		case filled[target.Name]:
			return nil, fmt.Errorf("two columns would fill %s.%s; list the one to load under columns",
				m.table, target.Name)
		}
		filled[target.Name] = true
		c, err := newColumn(want, target, m.dialect, p.zone)
		if err != nil {
			return nil, err
		}
		c.carried = carried
		p.columns = append(p.columns, c)
	}
	for _, target := range table.Columns {
		if target.NotNull && !target.HasDefault && !target.Generated && !filled[target.Name] &&
			!steps.IsOwnColumn(m.step.Mode, target.Name) && len(m.Wanted) > 0 {
			return nil, fmt.Errorf("the table %s needs a value in %s, which this load does not fill",
				m.table, target.Name)
		}
	}
	if err := m.planMerge(p); err != nil {
		return nil, err
	}
	m.addVouchedTotals(p)
	return p, p.findTotals(m.totals, table)
}

// addVouchedTotals has the table's sums checked too, where the sender's are checked against the files.
func (m *Mapping) addVouchedTotals(p *Plan) {
	if m.Vouched == nil {
		return
	}
	for _, c := range p.columns {
		listed := slices.ContainsFunc(m.totals, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if exact(c.read.Type) && exact(c.target.Type) && !listed && m.Vouched(c.wanted) {
			m.totals = append(slices.Clip(m.totals), c.Name)
		}
	}
}

func exact(t rows.Type) bool { return t.Kind == rows.Int || t.Kind == rows.Decimal }

func (p *Plan) findTotals(names []string, table warehouse.Table) error {
	if len(p.columns) == 0 {
		return nil
	}
	for _, name := range names {
		target, _ := table.Column(name)
		at := slices.IndexFunc(p.columns, func(c column) bool { return c.target.Name == target.Name })
		if at < 0 {
			return fmt.Errorf("totals names %s, which this load does not fill", name)
		}
		for _, t := range []rows.Type{p.columns[at].read.Type, p.columns[at].target.Type} {
			if !exact(t) {
				return fmt.Errorf("totals needs %s to be an int or a decimal, under columns and in the table, "+
					"and it is %s", name, t)
			}
		}
		p.totals = append(p.totals, at)
	}
	return nil
}

// Table is the one that the plan is for.
func (p *Plan) Table() warehouse.Table { return p.table }

// Shape describes the converted rows to the publisher.
func (p *Plan) Shape() publish.Shape {
	shape := publish.Shape{Source: p.mapping.source, Columns: p.published(), Key: p.key, Kind: p.kind, Order: p.order}
	for i, at := range p.totals {
		shape.Totals = append(shape.Totals, publish.Total{Name: p.mapping.totals[i], Column: at})
	}
	return shape
}

func (p *Plan) published() []publish.Column {
	columns := make([]publish.Column, len(p.columns))
	for i, c := range p.columns {
		columns[i] = publish.Column{Column: c.target, Declared: c.read.Type, Carried: c.carried}
	}
	return columns
}
