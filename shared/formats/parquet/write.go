package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

const (
	// A row group is kept in memory until it has groupSize bytes, after compression, or groupRows rows.
	groupSize = 32 << 20
	groupRows = 1 << 20
	// maxDictionary is the size from which a column's further values are written plainly.
	maxDictionary = 512 << 10
)

// looseDecimal is the type of a decimal whose source states no digits. Every cycle's file must have the same.
var looseDecimal = rows.Type{Kind: rows.Decimal, Precision: 38, Scale: 9}

var codecs = map[string]compress.Codec{
	"snappy": &parquet.Snappy, "zstd": &parquet.Zstd, "gzip": &parquet.Gzip, "none": &parquet.Uncompressed,
}

// writer writes one file, in the oldest encodings, which every reader knows.
type writer struct {
	file    *parquet.GenericWriter[any]
	columns []output
	// pending counts the rows in each column's values. Those point into buffer.
	pending int
	buffer  []byte
	// groupStart is the size of the file before the open row group, which has so many rows.
	groupStart, rows int64
}

// output is a column that is being written.
type output struct {
	parser *rows.Parser
	// untyped is set if the column is text for want of any type.
	untyped bool
	values  []parquet.Value
}

func newWriter(file io.Writer, options formats.WriteOptions) (formats.RowWriter, error) {
	w := &writer{}
	var schema orderedGroup
	settings := []parquet.WriterOption{
		parquet.Compression(codecs[cmp.Or(options.Compression, "snappy")]), parquet.DictionaryMaxBytes(maxDictionary),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
	}
	for i, name := range options.Names {
		t := options.Types[i]
		c := output{untyped: t.Kind == rows.Other}
		if t.Kind == rows.Decimal && t.Precision == 0 {
			t = looseDecimal
		}
		c.parser, _ = rows.NewParser(t, rows.Notation{Decimal: '.'}) // it has no format to be wrong
		w.columns = append(w.columns, c)
		schema.fields = append(schema.fields, field{Node: parquet.Optional(nodeOf(t)), name: name})
		// The library would quote the least and greatest values whole, and long ones make a footer that nothing reads.
		if t.Kind <= rows.Text || t.Kind == rows.Bytes {
			settings = append(settings, parquet.SkipPageBounds(name))
		}
	}
	w.file = parquet.NewGenericWriter[any](file, append(settings, parquet.NewSchema("weir", schema))...)
	return w, nil
}

func nodeOf(t rows.Type) parquet.Node {
	switch t.Kind {
	case rows.Int:
		return parquet.Int(64)
	case rows.Decimal:
		return parquet.Encoded(parquet.Decimal(t.Scale, t.Precision, decimalStorage(t.Precision)), &parquet.Plain)
	case rows.Float:
		return parquet.Leaf(parquet.DoubleType)
	case rows.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case rows.Date:
		return parquet.Encoded(parquet.Date(), &parquet.RLEDictionary)
	case rows.Timestamp, rows.TimestampTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == rows.TimestampTZ)
	case rows.Bytes:
		return parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain)
	}
	return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
}

// int32Digits is how many digits always fit in 32 bits.
const int32Digits = 9

func decimalStorage(precision int) parquet.Type {
	switch {
	case precision <= int32Digits:
		return parquet.Int32Type
	case precision <= smallDigits:
		return parquet.Int64Type
	}
	return parquet.FixedLenByteArrayType(decimalBytes(precision))
}

// decimalBytes is the fewest that hold so many digits and a sign.
func decimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// orderedGroup is a schema whose fields keep their order. The library's Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type field struct {
	parquet.Node
	name string
}

func (f field) Name() string { return f.name }

// Value is for writing Go structs, which Weir does not.
func (f field) Value(reflect.Value) reflect.Value { return reflect.Value{} }

func (w *writer) WriteRow(cells []formats.Cell) error {
	for i := range cells {
		c, value, present := &w.columns[i], parquet.NullValue(), 0
		if !cells[i].Null {
			var err error
			if value, err = w.convert(c, &cells[i]); err != nil {
				return &formats.CellError{Column: i, Cause: err.Error()}
			}
			present = 1
		}
		c.values = append(c.values, value.Level(0, present, i))
	}
	w.pending++
	if w.pending*len(cells) < rows.UsualValues && len(w.buffer) < formats.BlockSize {
		return nil
	}
	return w.flush()
}

func (w *writer) convert(c *output, cell *formats.Cell) (parquet.Value, error) {
	start, t := len(w.buffer), c.parser.Type
	w.buffer = append(w.buffer, cell.Text...)
	var v rows.Value
	switch err := c.parser.Parse(w.buffer[start:], &v); {
	case c.untyped && cell.Kind.Numeric():
		return parquet.Value{}, errors.New("is a number in a column that has no type; give it one under columns")
	case err != nil && t.Kind == rows.Decimal:
		return parquet.Value{}, fmt.Errorf("%w; round it in the query, or give it another type under columns", err)
	case err != nil || v.Null:
		return parquet.Value{}, fmt.Errorf("does not fit the type %s; to write it as it is, give its column the type text", t)
	}
	switch t.Kind {
	case rows.Int, rows.Timestamp, rows.TimestampTZ:
		return parquet.Int64Value(v.Int), nil
	case rows.Decimal:
		return w.decimal(&v, t), nil
	case rows.Float:
		return parquet.DoubleValue(v.Float()), nil
	case rows.Bool:
		return parquet.BooleanValue(v.Int != 0), nil
	case rows.Date:
		return parquet.Int32Value(int32(v.Int)), nil
	}
	return parquet.ByteArrayValue(v.Text), nil
}

// decimal gives the digits of a value that its type holds.
func (w *writer) decimal(v *rows.Value, t rows.Type) parquet.Value {
	if t.Precision <= smallDigits && v.Text == nil && int(v.Scale) <= t.Scale {
		return wholeDecimal(v.Int*rows.Pow10[t.Scale-int(v.Scale)], t)
	}
	whole, decimals, _ := bytes.Cut(v.AppendText(nil, t), []byte("."))
	digits, _ := new(big.Int).SetString(string(whole)+string(decimals[:t.Scale]), 10)
	if t.Precision <= smallDigits {
		return wholeDecimal(digits.Int64(), t)
	}
	size, start := decimalBytes(t.Precision), len(w.buffer)
	if digits.Sign() < 0 {
		digits.Add(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	w.buffer = slices.Grow(w.buffer, size)[:start+size]
	return parquet.FixedLenByteArrayValue(digits.FillBytes(w.buffer[start:]))
}

func wholeDecimal(digits int64, t rows.Type) parquet.Value {
	if t.Precision <= int32Digits {
		return parquet.Int32Value(int32(digits))
	}
	return parquet.Int64Value(digits)
}

// flush hands the pending rows to the library, and ends the row group if that is full.
func (w *writer) flush() error {
	for i, to := range w.file.ColumnWriters() {
		c := &w.columns[i]
		if _, err := to.WriteRowValues(c.values); err != nil {
			return err
		}
		c.values = c.values[:0]
	}
	w.rows += int64(w.pending)
	w.pending, w.buffer = 0, w.buffer[:0]
	if w.rows < groupRows && w.file.Size()-w.groupStart < groupSize {
		return nil
	}
	err := w.file.Flush()
	w.rows, w.groupStart = 0, w.file.Size()
	return err
}

func (w *writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Close()
}
