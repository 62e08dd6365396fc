package match

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/match/spill"
	"github.com/weir-etl/weir/shared/warehouse"
)

// cells is a run of values as text, each after its length plus one. A length of 0 stands for NULL.
type cells []byte

// with appends a value, which is NULL if it is nil.
func (c cells) with(text []byte) cells {
	if text == nil {
		return append(c, 0)
	}
	return append(binary.AppendUvarint(c, uint64(len(text))+1), text...)
}

func (c cells) withText(text string) cells {
	return append(binary.AppendUvarint(c, uint64(len(text))+1), text...)
}

func (c cells) withNulls(count int) cells { return append(c, make([]byte, count)...) }

// next takes off the first value.
func (c cells) next() (text []byte, rest cells) {
	size, start := binary.Uvarint(c)
	if size == 0 {
		return nil, c[start:]
	}
	end := start + int(size) - 1
	return c[start:end], c[end:]
}

// cut takes off the first few values.
func (c cells) cut(count int) (first, rest cells) {
	for rest = c; count > 0; count-- {
		_, rest = rest.next()
	}
	return c[:len(c)-len(rest)], rest
}

// String is for messages.
func (c cells) String() string {
	var all []byte
	for len(c) > 0 {
		var text []byte
		if text, c = c.next(); len(c) > 0 {
			all = append(append(all, text...), ", "...)
		} else {
			all = append(all, text...)
		}
	}
	return string(all)
}

// findings reads rows of cells as typed batches.
type findings struct {
	columns  []warehouse.Column
	decoders []rows.Decoder
	reader   *spill.Reader
	err      error
}

func newFindings(columns []warehouse.Column, reader *spill.Reader) *findings {
	f := &findings{columns: columns, reader: reader}
	for _, column := range columns {
		f.decoders = append(f.decoders, rows.NewDecoder(column.Type))
	}
	return f
}

func (f *findings) Columns() []warehouse.Column { return f.columns }

func (f *findings) Next() (*rows.Batch, error) {
	return warehouse.Gather(len(f.columns), f.add, func() error { return f.err })
}

func (f *findings) add(batch *rows.Batch) bool {
	_, record, err := f.reader.Next()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			f.err = err
		}
		return false
	}
	rest, row := cells(record), batch.Add()
	for i := range row {
		var text []byte
		text, rest = rest.next()
		row[i] = (rows.Value{Null: text == nil})
		if text != nil {
			f.decoders[i].Decode(text, &row[i], batch)
		}
	}
	return true
}

// eachRow visits rows that are valid only during the call.
func eachRow(batches warehouse.Batches, visit func([]rows.Value) error) error {
	for {
		batch, err := batches.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; err == nil && i < batch.Len(); i++ {
			err = visit(batch.Row(i))
		}
		if err != nil {
			return err
		}
		batch.Release()
	}
}
