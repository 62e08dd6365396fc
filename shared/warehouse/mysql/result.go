package mysql

import (
	"bytes"
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// typedRows is what the driver's rows can do.
type typedRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

// result is the rows of a query.
type result struct {
	ctx       context.Context
	statement driver.Stmt
	rows      driver.Rows
	columns   []warehouse.Column
	// row may point into the driver's buffer.
	row  []driver.Value
	text []byte
	done func()
	// after, if set, sees how the query ended, and may fail it.
	after  func(error) error
	closed bool
	err    error
}

// query prepares the statement if exact is set, since as text the server sends only 6 digits of a FLOAT.
func (s *session) query(ctx context.Context, sql string, exact bool) (*result, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	driverCtx, done := s.watch(ctx)
	r := &result{ctx: ctx, done: done}
	var err error
	if exact {
		r.statement, err = s.conn.PrepareContext(driverCtx, sql)
	}
	switch {
	case !exact || is(err, cannotPrepare):
		r.statement = nil
		r.rows, err = s.conn.QueryContext(driverCtx, sql, nil)
	case err != nil:
		r.statement = nil
	default:
		r.rows, err = r.statement.(driver.StmtQueryContext).QueryContext(driverCtx, nil)
	}
	if err != nil {
		r.rows, r.err = nil, err
		return nil, r.Close()
	}
	typed := r.rows.(typedRows)
	for i, name := range r.rows.Columns() {
		precision, scale, _ := typed.ColumnTypePrecisionScale(i)
		base, unsigned := strings.CutPrefix(strings.ToLower(typed.ColumnTypeDatabaseTypeName(i)), "unsigned ")
		t := declared{base: base, unsigned: unsigned}
		if base == "decimal" || base == "datetime" || base == "timestamp" {
			t.size, t.scale = int(precision), int(scale)
		}
		r.columns = append(r.columns, warehouse.Column{Name: name, Type: t.rowsType(), Native: base})
	}
	r.row = make([]driver.Value, len(r.columns))
	if exact {
		if r.err = s.markInstants(ctx, sql, r.columns); r.err != nil {
			return nil, r.Close()
		}
	}
	return r, nil
}

func (r *result) Columns() []warehouse.Column { return r.columns }

func (r *result) Next() bool {
	if r.closed || r.err != nil || len(r.columns) == 0 {
		return false
	}
	r.err = r.rows.Next(r.row)
	return r.err == nil
}

func (r *result) Values() []*string {
	values := make([]*string, len(r.row))
	for i, value := range r.row {
		if value != nil {
			r.text = appendText(r.text[:0], value, &r.columns[i])
			values[i] = new(string(r.text))
		}
	}
	return values
}

// texts is Values for the catalogue, which gives some of its text as bytes.
func (r *result) texts() []*string {
	for i := range r.columns {
		r.columns[i] = warehouse.Column{}
	}
	return r.Values()
}

func appendText(to []byte, value driver.Value, column *warehouse.Column) []byte {
	switch v := value.(type) {
	case int64:
		return strconv.AppendInt(to, v, 10)
	case float32:
		return strconv.AppendFloat(to, float64(v), 'g', -1, 32)
	case float64:
		return warehouse.AppendDouble(to, v)
	}
	raw, _ := value.([]byte)
	switch kind := column.Type.Kind; {
	case column.Native == "bit":
		var n uint64
		for _, b := range raw {
			n = n<<8 | uint64(b)
		}
		return strconv.AppendUint(to, n, 10)
	case kind == rows.Bytes:
		return hex.AppendEncode(append(to, `\x`...), raw)
	case kind == rows.Timestamp, kind == rows.TimestampTZ, column.Native == "time":
		if bytes.IndexByte(raw, '.') >= 0 {
			raw = bytes.TrimSuffix(bytes.TrimRight(raw, "0"), []byte("."))
		}
		to = append(to, raw...)
		if kind == rows.TimestampTZ && !bytes.HasPrefix(raw, []byte("0000")) {
			to = append(to, "+00"...)
		}
		return to
	}
	return append(to, raw...)
}

func (r *result) Close() error {
	if r.closed {
		return r.err
	}
	r.closed = true
	if errors.Is(r.err, io.EOF) {
		r.err = nil
	}
	if r.rows != nil {
		r.err = cmp.Or(r.err, r.rows.Close())
	}
	if r.statement != nil {
		r.statement.Close()
	}
	r.done()
	r.err = explain(r.ctx, cmp.Or(r.err, r.ctx.Err()))
	if r.after != nil {
		r.err = r.after(r.err)
	}
	return r.err
}
