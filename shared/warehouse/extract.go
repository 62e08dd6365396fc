package warehouse

import (
	"cmp"
	"context"
	"io"

	"github.com/weir-etl/weir/shared/rows"
)

// Batches streams the result of a query as typed rows.
type Batches interface {
	// Columns gives the types that the values have. A column's Native, unless empty, is a type that holds them in any
	// database of the same engine.
	Columns() []Column
	// Next returns at least one row, or io.EOF. The caller may keep the batch, or release it.
	Next() (*rows.Batch, error)
}

// Extractor is a Database, or a Reader, that has a faster way to Extract than through Rows.
type Extractor interface {
	Extract(ctx context.Context, query string, work func(Batches) error) error
}

// DecodingRows is Rows that can give typed values without the way through strings.
type DecodingRows interface {
	// Decode sets row to the current one, as the decoders would from its text. What it points to is in the batch.
	Decode(row []rows.Value, decoders []rows.Decoder, batch *rows.Batch)
}

// TypeProber is a Database whose columns may hold values of any type.
type TypeProber interface {
	// ProbeTypes reads all of a query, and returns its columns with types that hold what it found.
	ProbeTypes(ctx context.Context, query string) ([]Column, error)
}

// Extract runs a query that only reads, on one snapshot. If work returns before the last row, the query is abandoned.
func Extract(ctx context.Context, db Database, query string, work func(Batches) error) error {
	if fast, ok := db.(Extractor); ok {
		return fast.Extract(ctx, query, work)
	}
	return db.Read(ctx, func(reader Reader) error { return Stream(ctx, reader, query, work) })
}

// Stream is Extract on a reader. If work returns before the last row, the reader may be of no more use.
func Stream(ctx context.Context, reader Reader, query string, work func(Batches) error) error {
	if fast, ok := reader.(Extractor); ok {
		return fast.Extract(ctx, query, work)
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	result, err := reader.Query(ctx, query)
	if err != nil {
		return err
	}
	defer func() {
		abandon()
		result.Close()
	}()
	return work(Typed(result))
}

// QueryDescriber is a Tx that knows the exact types of a query's columns without running it.
type QueryDescriber interface {
	DescribeQuery(ctx context.Context, query string) ([]Column, error)
}

// Shape gives the columns that Extract would, and reads no row.
func Shape(ctx context.Context, db Database, query string) (columns []Column, err error) {
	err = Extract(ctx, db, "select * from ("+query+") shape where 1 = 0", func(none Batches) error {
		columns = none.Columns()
		if _, err := none.Next(); err != io.EOF { //nolint:errorlint // Next never wraps it.
			return err
		}
		return nil
	})
	return columns, err
}

// Typed reads the text of rows as their columns' types.
func Typed(result Rows) Batches {
	t := &typedRows{result: result}
	for _, column := range result.Columns() {
		column.Native = ""
		t.columns = append(t.columns, column)
		t.decoders = append(t.decoders, rows.NewDecoder(column.Type))
	}
	return t
}

type typedRows struct {
	result   Rows
	columns  []Column
	decoders []rows.Decoder
	text     []byte
}

func (t *typedRows) Columns() []Column { return t.columns }

func (t *typedRows) Next() (*rows.Batch, error) {
	return Gather(len(t.columns), t.add, t.result.Close)
}

func (t *typedRows) add(batch *rows.Batch) bool {
	if !t.result.Next() {
		return false
	}
	row := batch.Add()
	if direct, ok := t.result.(DecodingRows); ok {
		direct.Decode(row, t.decoders, batch)
		return true
	}
	for i, text := range t.result.Values() {
		row[i] = (rows.Value{Null: text == nil})
		if text != nil {
			t.text = append(t.text[:0], *text...)
			t.decoders[i].Decode(t.text, &row[i], batch)
		}
	}
	return true
}

// Gather fills one batch, for a Batches.Next. add puts a row in the batch, or returns false when there are no more. end
// then returns the error, if any, that ended the rows.
func Gather(width int, add func(*rows.Batch) bool, end func() error) (*rows.Batch, error) {
	batch := rows.NewBatch()
	for batch.Width = width; !batch.Full(); {
		if add(batch) {
			continue
		}
		if err := end(); err != nil || len(batch.Values) == 0 {
			batch.Release()
			return nil, cmp.Or(err, io.EOF)
		}
		break
	}
	return batch, nil
}
