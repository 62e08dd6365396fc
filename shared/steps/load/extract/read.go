package extract

import (
	"context"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Read implements convert.Source.
func (s *Source) Read(
	ctx context.Context, plan *convert.Plan, queue convert.Queue, pauseAt time.Time,
) (paused bool, err error) {
	converter, err := plan.ForBatches(s.selection())
	if err != nil {
		return false, err
	}
	number := s.progress.Rows
	pass := func(batch *rows.Batch) error {
		if s.increment != nil {
			if err := s.increment.admit(batch); err != nil {
				return err
			}
		}
		first := number + 1
		number += int64(batch.Len())
		queue.GoBatch(batch, func() convert.Converted { return s.convert(converter, batch, first) })
		return context.Cause(ctx)
	}
	switch {
	case s.progress.Ended:
		return false, nil
	case s.paging == nil || pauseAt.IsZero() && s.progress.After == nil:
		return false, s.relation.scan(ctx, s.relation.selectWhere(s.increment.condition()), pass)
	}
	paused, err = s.paging.read(ctx, pauseAt, pass)
	s.progress.Rows, s.progress.Ended = number, !paused
	return paused, err
}

// convert also tells an increment the marks of the rejected rows, so that the next run reads them again.
func (s *Source) convert(converter *convert.BatchConverter, batch *rows.Batch, first int64) convert.Converted {
	if s.increment == nil {
		return converter.Convert(batch, first, nil)
	}
	var marks []int64
	out := converter.Convert(batch, first, func(row []rows.Value) {
		mark, _ := s.increment.markOf(row) // admit has read it
		marks = append(marks, mark)
	})
	out.Repeated = func() int64 { return s.increment.noteRejects(marks) }
	return out
}

// Verify implements convert.Source. A database states no totals.
func (s *Source) Verify(context.Context) error { return nil }

// PrepareSample is Prepare for a sample, which pays no heed to drift or to a watermark.
func (s *Source) PrepareSample(ctx context.Context, table *warehouse.Table) error {
	if err := s.relation.findColumns(ctx); err != nil {
		return err
	}
	return s.chooseColumns(ctx, table)
}

// Sample gives the sampler batches for as long as it wants more.
func (s *Source) Sample(ctx context.Context, sampler *convert.Sampler) error {
	converter, err := sampler.Plan().ForBatches(s.selection())
	if err != nil {
		return err
	}
	query := s.relation.dialect.Limit(s.relation.selectWhere(), sampler.Most())
	err = s.relation.scan(ctx, query, func(batch *rows.Batch) error {
		if !sampler.TakeBatch(converter, batch) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
