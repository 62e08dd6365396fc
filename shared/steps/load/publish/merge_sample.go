package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// sampleRows is how many changes of each kind a sample has at most.
const sampleRows = 20

// takeSample reads the first updates, deletes and inserts, before they are made.
func (w *mergeWriter) takeSample(ctx context.Context, gone deletion) error {
	d, columns := w.dialect, w.columns()
	w.sample.Columns = steps.ColumnNames(columns)
	oldValues, newValues := d.NamesOf("t", columns), d.NamesOf("s", columns)
	inSourceOrder := " order by s." + w.batch.row
	row := func(values []*string) map[string]*string {
		named := map[string]*string{}
		for i, name := range w.sample.Columns {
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
			w.counts.Updated, fmt.Sprintf("select %s, %s from %s%s",
				oldValues, newValues, w.updated().From(), inSourceOrder),
			func(values []*string) jobs.RowChange {
				return jobs.RowChange{Old: row(values), New: row(values[len(columns):])}
			},
		},
		{
			w.counts.Deleted, fmt.Sprintf("select %s from (%s) t order by %s",
				oldValues, gone.rows, w.batch.byKey("t")),
			func(values []*string) jobs.RowChange { return jobs.RowChange{Old: row(values)} },
		},
		{
			w.counts.Inserted, fmt.Sprintf("select %s from %s%s", newValues, w.inserted(), inSourceOrder),
			func(values []*string) jobs.RowChange { return jobs.RowChange{New: row(values)} },
		},
	} {
		if kind.count == 0 {
			continue
		}
		found, err := warehouse.All(ctx, w.tx, d.Limit(kind.query, sampleRows))
		if err != nil {
			return fmt.Errorf("cannot take a sample of the changes to %s: %w", w.table, err)
		}
		for _, values := range found {
			w.sample.Sample = append(w.sample.Sample, kind.change(values))
		}
	}
	return nil
}
