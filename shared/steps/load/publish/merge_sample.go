package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// sampleRows is how many changes of each kind a sample has at most.
const sampleRows = 20

// takeSample reads the first updates, deletes and inserts, before they are made.
func (m *merge) takeSample(ctx context.Context) error {
	if !m.sampled {
		return nil
	}
	d, columns := m.dialect, slices.Concat(m.key, m.values)
	m.sample.Columns = steps.ColumnNames(columns)
	oldValues, newValues := d.NamesOf("t", columns), d.NamesOf("s", columns)
	inSourceOrder := " order by s." + m.row
	row := func(values []*string) map[string]*string {
		named := map[string]*string{}
		for i, name := range m.sample.Columns {
			named[name] = values[i]
		}
		return named
	}
	for _, kind := range []struct {
		count  int64
		query  string
		change func(values []*string) jobs.RowChange
	}{
		{
			m.counts.Updated, fmt.Sprintf("select %s, %s from %s%s", oldValues, newValues, m.pairs.And(m.writes).And(m.differs).From(), inSourceOrder),
			func(values []*string) jobs.RowChange {
				return jobs.RowChange{Old: row(values), New: row(values[len(columns):])}
			},
		},
		{
			m.counts.Deleted, fmt.Sprintf("select %s from (%s) t order by %s", oldValues, m.doomed(), m.byKey("t")),
			func(values []*string) jobs.RowChange { return jobs.RowChange{Old: row(values)} },
		},
		{
			m.counts.Inserted, fmt.Sprintf("select %s from %s where %s and %s%s", newValues, m.outer, m.unpaired(), m.writes, inSourceOrder),
			func(values []*string) jobs.RowChange { return jobs.RowChange{New: row(values)} },
		},
	} {
		if kind.count == 0 {
			continue
		}
		found, err := warehouse.All(ctx, m.tx, d.Limit(kind.query, sampleRows))
		if err != nil {
			return fmt.Errorf("cannot take a sample of the changes to %s: %w", m.table, err)
		}
		for _, values := range found {
			m.sample.Sample = append(m.sample.Sample, kind.change(values))
		}
	}
	return nil
}

// byKey gives the key of the row called alias in a form that compares, groups and sorts exactly.
func (m *merge) byKey(alias string) string {
	exact := make([]string, len(m.key))
	for i, column := range m.key {
		exact[i] = m.dialect.Exactly(alias+"."+m.dialect.Quote(column.Name), column)
	}
	return strings.Join(exact, ", ")
}
