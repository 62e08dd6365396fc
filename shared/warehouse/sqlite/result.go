package sqlite

import (
	"context"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// exactDigits is how many decimal digits always survive in a REAL.
const exactDigits = 15

type result struct {
	ctx context.Context
	// statement is nil once the rows have ended.
	statement *sqlite3.Stmt
	columns   []warehouse.Column
	// pending is set while the statement rests on a row that Next has not yet announced.
	pending bool
	err     error
}

func (r *result) Columns() []warehouse.Column { return r.columns }

func (r *result) Next() bool {
	if r.statement == nil {
		return false
	}
	if r.pending || r.statement.Step() {
		r.pending = false
		return true
	}
	r.err = explain(r.ctx, r.statement.Err())
	r.Close()
	return false
}

func (r *result) Close() error {
	if r.statement != nil {
		if err := r.statement.Close(); r.err == nil {
			r.err = explain(r.ctx, err)
		}
		r.statement = nil
	}
	return r.err
}

func (r *result) Values() []*string {
	values := make([]*string, len(r.columns))
	for i := range r.columns {
		if class := r.statement.ColumnType(i); class != sqlite3.NULL {
			values[i] = new(r.text(i, class))
		}
	}
	return values
}

func (r *result) text(column int, class sqlite3.Datatype) string {
	switch class {
	case sqlite3.INTEGER:
		return integerText(r.statement.ColumnInt64(column), r.columns[column].Type)
	case sqlite3.FLOAT:
		return realText(r.statement.ColumnFloat(column), r.columns[column].Type)
	case sqlite3.BLOB:
		return `\x` + hex.EncodeToString(r.statement.ColumnRawBlob(column))
	}
	return r.statement.ColumnText(column)
}

// Decode implements warehouse.DecodingRows.
func (r *result) Decode(row []rows.Value, decoders []rows.Decoder, batch *rows.Batch) {
	for i := range row {
		switch class, kind := r.statement.ColumnType(i), r.columns[i].Type.Kind; {
		case class == sqlite3.NULL:
			row[i] = rows.Value{Null: true}
		case class == sqlite3.INTEGER && kind == rows.Int:
			row[i] = rows.Value{Int: r.statement.ColumnInt64(i)}
		case class == sqlite3.FLOAT && kind == rows.Float:
			row[i] = rows.Value{Int: int64(math.Float64bits(r.statement.ColumnFloat(i)))}
		case class == sqlite3.TEXT:
			decoders[i].Decode(r.statement.ColumnRawText(i), &row[i], batch)
		default:
			decoders[i].Decode([]byte(r.text(i, class)), &row[i], batch)
		}
	}
}

func integerText(n int64, t rows.Type) string {
	if t.Kind == rows.Bool && (n == 0 || n == 1) {
		return strconv.FormatBool(n == 1)
	}
	return withScale(strconv.FormatInt(n, 10), t.Scale)
}

// realText shows a float column's value in full. Elsewhere a REAL stands for a decimal, so one that is within the
// last bits of a 15-digit number is shown as that number.
func realText(f float64, t rows.Type) string {
	if t.Kind != rows.Float {
		near, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'e', exactDigits-1, 64), 64)
		if math.Abs(near-f) <= math.Abs(f)*0x1p-51 {
			f = near
		}
	}
	if size := math.Abs(f); t.Kind != rows.Decimal && f != 0 && (size < 1e-7 || size >= 1e21) || math.IsInf(f, 0) {
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
	return withScale(strconv.FormatFloat(f, 'f', -1, 64), t.Scale)
}

// withScale adds zeros after the point. It never drops a digit.
func withScale(number string, scale int) string {
	whole, decimals, _ := strings.Cut(number, ".")
	if len(decimals) >= scale {
		return number
	}
	return whole + "." + decimals + strings.Repeat("0", scale-len(decimals))
}
