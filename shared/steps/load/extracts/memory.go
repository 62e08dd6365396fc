package extracts

import (
	"context"
	"encoding/json"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Memo is what a load leaves to be stored when its rows are published. It is a stored format.
type Memo struct {
	// Shape is set if the source's columns have changed.
	Shape *Shape `json:"shape,omitempty"`
	// Span is set for an incremental load. A Rerun leaves the watermark where it is.
	Span  *Span `json:"span,omitempty"`
	Rerun bool  `json:"rerun,omitempty"`
	// Reached is, for a rerun, the last mark that any run had loaded when this one read its source.
	Reached int64 `json:"reached,omitempty"`
}

// Memory is the publish.Memory of a load.
type Memory struct{ Job jobs.Job }

// book opens weir_extracts, which must exist, as it does once the job has called Open.
func (m Memory) book(ctx context.Context, reader warehouse.Reader) (*Book, error) {
	table, err := reader.Describe(ctx, definition.Name)
	return bookOf(table, m.Job), err
}

// Spans gives the newest span, and that of the job's own run. Either may be nil.
func (m Memory) Spans(ctx context.Context, reader warehouse.Reader) (top, own *Span, err error) {
	book, err := m.book(ctx, reader)
	if err != nil {
		return nil, nil, err
	}
	return book.spans(ctx, reader)
}

// Remember stores a Memo.
func (m Memory) Remember(ctx context.Context, tx warehouse.Tx, encoded json.RawMessage) error {
	var memo Memo
	if err := json.Unmarshal(encoded, &memo); err != nil || memo == (Memo{}) {
		return err
	}
	book, err := m.book(ctx, tx)
	if err == nil && memo.Shape != nil {
		err = book.saveShape(ctx, tx, *memo.Shape)
	}
	switch {
	case err != nil || memo.Span == nil:
		return err
	case memo.Rerun:
		return book.repeat(ctx, tx, *memo.Span, memo.Reached)
	}
	return book.add(ctx, tx, *memo.Span)
}
