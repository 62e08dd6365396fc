package extract

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Batches is the source of rows that a step has made itself, with types that are meant for the target's database.
type Batches struct {
	rows      warehouse.Batches
	name      string
	selection convert.Selection
}

// FromBatches completes a mapping with the columns of the batches, which are for a dialect. name is for messages.
func FromBatches(name string, batches warehouse.Batches, mapping *convert.Mapping, d warehouse.Dialect) *Batches {
	b := &Batches{rows: batches, name: name, selection: convert.Selection{Columns: batches.Columns(), SameEngine: true}}
	mapping.Wanted, mapping.Sources = nil, nil
	for i, column := range b.selection.Columns {
		if column.Native == "" {
			column = withNative(column, d)
		}
		mapping.Wanted = append(mapping.Wanted, loadspec.Column{Name: column.Name})
		mapping.Sources = append(mapping.Sources, column)
		b.selection.Places = append(b.selection.Places, i)
	}
	return b
}

// Read implements convert.Source. It never pauses.
func (b *Batches) Read(
	ctx context.Context, plan *convert.Plan, queue convert.Queue, _ time.Time,
) (paused bool, err error) {
	converter, err := plan.ForBatches(b.selection)
	if err != nil {
		return false, err
	}
	var number int64
	own, err := drain(b.rows, func(batch *rows.Batch) error {
		first := number + 1
		number += int64(batch.Len())
		queue.GoBatch(batch, func() convert.Converted { return converter.Convert(batch, first, nil) })
		return context.Cause(ctx)
	})
	if err != nil {
		return false, fmt.Errorf("cannot read %s: %w", b.name, err)
	}
	return false, own
}

// Verify implements convert.Source. There is no sender to state totals.
func (b *Batches) Verify(context.Context) error { return nil }
