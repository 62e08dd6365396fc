package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

var _ warehouse.Relayer = (*database)(nil)

// Relays is true of the types that Insert sends in binary.
func (*database) Relays(column warehouse.Column) bool { return sentAs(column).Kind != rows.Other }

func (db *database) Relay(
	ctx context.Context, query string, check func([]warehouse.Column) error, each func(*rows.Batch) error,
) error {
	return db.extract(ctx, query, func(s *session, columns []warehouse.Column) error {
		if err := check(columns); err != nil {
			return err
		}
		r := &relay{
			each: each, width: len(columns), header: []byte(binaryFormat.header),
			start: binaryFormat.startRow(nil, len(columns)),
		}
		tag, err := s.conn.CopyTo(ctx, r, "copy ("+query+") to stdout (format binary)")
		if err != nil {
			return explain(ctx, err)
		}
		if r.count != tag.RowsAffected() {
			return fmt.Errorf("the server counted %d rows, and %d arrived", tag.RowsAffected(), r.count)
		}
		return r.flush()
	})
}

// relay gathers the messages of a binary COPY. The protocol promises one for each row.
type relay struct {
	each  func(*rows.Batch) error
	width int
	// header starts the first message, and start each row.
	header, start []byte
	batch         *rows.Batch
	count         int64
}

func (r *relay) Write(message []byte) (int, error) {
	row := bytes.TrimPrefix(message, r.header)
	r.header = nil
	if len(row) == 0 || string(row) == binaryFormat.trailer {
		return len(message), nil
	}
	values, ok := bytes.CutPrefix(row, r.start)
	if !ok {
		return 0, errors.New("the server sent something other than a row")
	}
	r.count++
	if r.batch == nil {
		r.batch = rows.NewBatch()
		r.batch.Width = r.width
	}
	r.batch.AddEncoded(values)
	if r.batch.Full() {
		return len(message), r.flush()
	}
	return len(message), nil
}

func (r *relay) flush() error {
	batch := r.batch
	r.batch = nil
	if batch == nil {
		return nil
	}
	return r.each(batch)
}
