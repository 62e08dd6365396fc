package file

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Read implements convert.Source.
func (s *Source) Read(
	ctx context.Context, plan *convert.Plan, queue convert.Queue, pauseAt time.Time,
) (paused bool, err error) {
	// converter is nil between two files.
	var converter *convert.FileConverter
	var counts counter
	totalBytes := s.Size()
	for ctx.Err() == nil {
		if converter == nil {
			converter, err = s.openNext(ctx, plan)
			if converter == nil {
				return false, err
			}
			counts = s.verifier.counterFor()
		}
		batch := rows.NewBatch()
		block, err := s.reader.next(batch.Buffer)
		switch {
		case errors.Is(err, io.EOF):
			if err := s.verifier.takeFooter(counts); err != nil {
				return false, err
			}
			converter = nil
		case err != nil:
			return false, err
		default:
			// The loop moves on to the next file while this block is still being converted.
			converter := converter
			count := counts.watch(block)
			bytesRead := s.reader.doneBytes + s.reader.stream.hashed
			queue.Go(func() convert.Converted {
				out := converter.Convert(block, batch)
				count.finish()
				out.Bytes, out.TotalBytes = bytesRead, totalBytes
				return out
			})
		}
		if !pauseAt.IsZero() && time.Now().After(pauseAt) {
			if paused, err := s.reader.pause(); paused {
				return true, err
			}
		}
	}
	return false, context.Cause(ctx)
}

// openNext makes sure that a file is open, and returns its converter. That is nil after the last file, or an error.
func (s *Source) openNext(ctx context.Context, plan *convert.Plan) (*convert.FileConverter, error) {
	err := s.reader.open(ctx)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	fields, err := s.placesIn(s.reader)
	if err == nil {
		err = s.leaveOut()
	}
	if err != nil {
		return nil, err
	}
	converter, err := plan.ForFile(convert.File{
		Name: s.reader.name(), Head: s.reader.head, Fields: fields, Layout: s.rejectsLayout(),
	})
	if err == nil {
		s.reader.opened.Choose(converter.Choice())
	}
	return converter, err
}

// Verify implements convert.Source.
func (s *Source) Verify(ctx context.Context) error {
	err := s.verifier.check(ctx)
	if err != nil && s.verifier.sumDiffers {
		return convert.SumError{Err: err}
	}
	if err != nil {
		return err
	}
	return s.compareLayout(ctx)
}

// PrepareSample is Prepare and Start for a sample.
func (s *Source) PrepareSample(ctx context.Context, table *warehouse.Table) error {
	if err := s.Prepare(ctx, table); err != nil {
		return err
	}
	if err := s.list(ctx, nil); err != nil {
		return err
	}
	return s.chooseColumns(ctx, table)
}

// Sample gives the sampler blocks for as long as it wants more.
func (s *Source) Sample(ctx context.Context, sampler *convert.Sampler) error {
	for {
		converter, err := s.openNext(ctx, sampler.Plan())
		if converter == nil {
			return err
		}
		for {
			block, err := s.reader.next(nil)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return err
			}
			if more, err := sampler.TakeBlock(converter, block); !more {
				return err
			}
		}
	}
}
