package load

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

// plan fits the wanted columns to a table.
type plan struct {
	table   warehouse.Table
	columns []column
	// totals indexes columns, in the order of the step's totals.
	totals []int
	nulls  []string
	zone   *time.Location

	// For a merge, these index columns: its key, the kind of a change, and what picks the winner.
	key         []int
	kind, order int
	// spares is set if the keys of rejected rows are wanted.
	spares bool
}

// newColumns describes the wanted columns for a new table. sources, unless nil, has the source's column for each, which
// gives the type of one that is not declared.
func (l *load) newColumns(sources []warehouse.Column) ([]warehouse.Column, error) {
	var columns []warehouse.Column
	seen := map[string]string{}
	for i, column := range l.wanted {
		t, err := declaredType(column, rows.Type{Kind: rows.Text})
		if err == nil {
			err = l.dialect.CheckName(column.Name)
		}
		if err == nil {
			err = l.checkNotStamp(column)
		}
		if err != nil {
			return nil, err
		}
		key := strings.ToLower(l.dialect.Stored(column.Name))
		if other, twice := seen[key]; twice {
			return nil, fmt.Errorf("the columns %q and %q differ only in case; name them apart under columns, each with its from", other, column.Name)
		}
		seen[key] = column.Name
		made := warehouse.Column{Name: l.dialect.Stored(column.Name), Type: t, Native: l.dialect.TypeName(t)}
		if sources != nil && column.Type == "" {
			made.Type, made.Native, made.Untyped = sources[i].Type, sources[i].Native, sources[i].Native == ""
		}
		columns = append(columns, made)
	}
	if l.dialect.FitRow != nil {
		l.dialect.FitRow(columns)
	}
	return columns, nil
}

func (l *load) checkNotStamp(column wanted) error {
	if steps.IsStamp(l.dialect.Stored(column.Name)) {
		return fmt.Errorf("the column %s is one that Weir fills itself; list the others under columns, or load this one under another name with from", column.Name)
	}
	return nil
}

func declaredType(column wanted, otherwise rows.Type) (rows.Type, error) {
	if column.Type == "" {
		return otherwise, nil
	}
	t, err := rows.ParseType(column.Type)
	if err != nil {
		return t, fmt.Errorf("column %s: %w", column.Name, err)
	}
	return t, nil
}

func (l *load) planFor(table warehouse.Table) (*plan, error) {
	p := &plan{table: table, zone: l.job.Macros.Calendar.Location()}
	for _, null := range l.From.Nulls {
		p.nulls = append(p.nulls, string(null))
	}
	filled := map[string]bool{}
	for at, want := range l.wanted {
		if err := l.checkNotStamp(want); err != nil {
			return nil, err
		}
		target, carried, err := l.carried(at, table)
		if err != nil {
			return nil, err
		}
		found := carried
		if !carried {
			target, found = table.Column(want.Name)
		}
		switch {
		case !found:
			return nil, fmt.Errorf("the table %s has no column %q%s. Add it to the table, or list only the table's columns under columns",
				l.table, want.Name, strings.TrimSuffix(suggest.Hint(want.Name, steps.ColumnNames(table.Columns)), "?"))
		case target.Generated:
			return nil, fmt.Errorf("the database computes %s.%s, so it cannot be loaded; list the others under columns", l.table, target.Name)
		case filled[target.Name]:
			return nil, fmt.Errorf("two columns would fill %s.%s; list the one to load under columns", l.table, target.Name)
		}
		filled[target.Name] = true
		c, err := newColumn(want, target, l.dialect, p.zone)
		if err != nil {
			return nil, err
		}
		c.carried = carried
		p.columns = append(p.columns, c)
	}
	for _, target := range table.Columns {
		if target.NotNull && !target.HasDefault && !target.Generated && !filled[target.Name] && !steps.IsStamp(target.Name) && len(l.wanted) > 0 {
			return nil, fmt.Errorf("the table %s needs a value in %s, which this load does not fill", l.table, target.Name)
		}
	}
	if err := l.planMerge(p); err != nil {
		return nil, err
	}
	l.controlTotals(p)
	return p, p.findTotals(l.Totals, table)
}

func (p *plan) findTotals(names []string, table warehouse.Table) error {
	if len(p.columns) == 0 {
		return nil
	}
	exact := func(t rows.Type) bool { return t.Kind == rows.Int || t.Kind == rows.Decimal }
	for _, name := range names {
		target, _ := table.Column(name)
		at := slices.IndexFunc(p.columns, func(c column) bool { return c.target.Name == target.Name })
		if at < 0 {
			return fmt.Errorf("totals names %s, which this load does not fill", name)
		}
		for _, t := range []rows.Type{p.columns[at].read.Type, p.columns[at].target.Type} {
			if !exact(t) {
				return fmt.Errorf("totals needs %s to be an int or a decimal, under columns and in the table, and it is %s", name, t)
			}
		}
		p.totals = append(p.totals, at)
	}
	return nil
}

// published describes the columns to the publisher.
func (p *plan) published() []publish.Column {
	columns := make([]publish.Column, len(p.columns))
	for i, c := range p.columns {
		columns[i] = publish.Column{Column: c.target, Declared: c.read.Type, Carried: c.carried}
	}
	return columns
}
