package extracts

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/warehouse"
)

// None is below every mark.
const None = marks.None

// Span is what one run of an incremental load has read. It is a stored format. A mark is a value of the incremental
// column: a number, or microseconds since 1970.
type Span struct {
	// Turn orders the runs as they first committed, whatever their cycles.
	Turn int64  `json:"turn"`
	Load int64  `json:"load"`
	Run  string `json:"run"`
	// Basis is a digest of the settings that the marks depend on.
	Basis string `json:"basis"`

	// From and To are the first and last mark of the range.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// High is the highest mark so far that does not lie in the future. It is the watermark, unless Open holds that
	// back.
	High int64      `json:"high"`
	Open marks.Open `json:"open,omitempty"`
	// Owed, if set, is the start of a range that is yet to be read again: it was rolled back from under this run, or
	// loaded over it.
	Owed *int64 `json:"owed,omitempty"`
	// Rejected counts, by mark, the rows that the next run is to try again.
	Rejected map[int64]int `json:"rejected,omitempty"`
}

func (b *Book) spans(ctx context.Context, reader warehouse.Reader) (top, own *Span, err error) {
	one := func(where string) (*Span, error) {
		found, err := read[Span](ctx, reader, b, "turn > 0 and "+where)
		if len(found) == 0 {
			return nil, err
		}
		return &found[0], nil
	}
	top, err = one(fmt.Sprintf("turn = (select max(turn) from %s where stream = %d)", b.table, b.stream))
	if err != nil {
		return nil, nil, err
	}
	own, err = one(fmt.Sprintf("etl_load = %d", b.load))
	return top, own, err
}

// add makes a span the newest, in place of any other of the job's run. If another run has committed since this one
// read its source, the watermark goes back to this one's, so the next run reads all that this one may have overwritten.
func (b *Book) add(ctx context.Context, tx warehouse.Tx, span Span) error {
	if err := b.lock(ctx, tx); err != nil {
		return err
	}
	top, _, err := b.spans(ctx, tx)
	if err != nil {
		return err
	}
	span.Turn, span.Load = 1, b.load
	if top != nil {
		span.Turn = top.Turn + 1
	}
	if err := b.forget(ctx, tx); err != nil {
		return err
	}
	return b.put(ctx, tx, span.Turn, span.Load, span)
}

// repeat leaves the rows that a rerun has rejected to the next run. If another run has gone beyond reached since the
// rerun read its source, the next one also reads all that the rerun may have overwritten.
func (b *Book) repeat(ctx context.Context, tx warehouse.Tx, rerun Span, reached int64) error {
	if err := b.lock(ctx, tx); err != nil {
		return err
	}
	top, _, err := b.spans(ctx, tx)
	if err != nil || top == nil {
		return err
	}
	top.retry(rerun.Rejected)
	if top.To > reached {
		top.owe(rerun.From)
	}
	return b.put(ctx, tx, top.Turn, top.Load, top)
}

func (s *Span) owe(from int64) {
	if s.Owed == nil || from < *s.Owed {
		s.Owed = &from
	}
}

func (s *Span) retry(rejected map[int64]int) {
	if s.Rejected == nil {
		s.Rejected = map[int64]int{}
	}
	for mark, count := range rejected {
		s.Rejected[mark] = max(s.Rejected[mark], count)
	}
}

func (b *Book) forget(ctx context.Context, tx warehouse.Tx) error {
	return warehouse.ExecAll(ctx, tx,
		fmt.Sprintf("delete from %s where stream = %d and etl_load = %d", b.table, b.stream, b.load))
}

// Forget takes the span of the job's run out, so that the next run reads that range again.
func (m Memory) Forget(ctx context.Context, tx warehouse.Tx) error {
	table, err := definition.Find(ctx, tx)
	if table == nil || err != nil {
		return err
	}
	b := bookOf(*table, m.Job)
	if err := b.lock(ctx, tx); err != nil {
		return err
	}
	_, own, err := b.spans(ctx, tx)
	if own == nil || err != nil {
		return err
	}
	before, err := read[Span](ctx, tx, b,
		fmt.Sprintf("turn > 0 and turn = (select max(turn) from %s where stream = %d and turn < %d)",
			b.table, b.stream, own.Turn))
	if err != nil {
		return err
	}
	later, err := read[Span](ctx, tx, b, fmt.Sprintf("turn > %d", own.Turn))
	if err != nil {
		return err
	}
	for _, span := range later {
		span.owe(own.From)
		// The run may have loaded rows that the one before it had rejected.
		if len(before) > 0 {
			span.retry(before[0].Rejected)
		}
		if err := b.put(ctx, tx, span.Turn, span.Load, span); err != nil {
			return err
		}
	}
	return b.forget(ctx, tx)
}
