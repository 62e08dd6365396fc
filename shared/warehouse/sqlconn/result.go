package sqlconn

import (
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Field is a column of a result, as the driver describes it.
type Field struct {
	// Type is in lower case.
	Type                     string
	Length, Precision, Scale int
}

// TypedRows is what a driver's rows must be able to do.
type TypedRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeLength
	driver.RowsNextResultSet
}

// Result is the warehouse.Rows of a query.
type Result struct {
	ctx       context.Context
	conn      *Conn
	statement driver.Stmt
	rows      TypedRows
	columns   []warehouse.Column
	row       []driver.Value
	values    []*string
	closed    bool
	// err is io.EOF at the end of a set.
	err error
}

// Rows runs a query.
func (c *Conn) Rows(ctx context.Context, sql string) (*Result, error) {
	statement, err := c.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	found, err := statement.(driver.StmtQueryContext).QueryContext(ctx, nil)
	if err = c.Note(ctx, cmp.Or(err, ctx.Err())); err != nil {
		statement.Close()
		return nil, err
	}
	r := &Result{ctx: ctx, conn: c, statement: statement, rows: found.(TypedRows)}
	r.describe()
	return r, nil
}

// Query implements warehouse.Reader.
func (c *Conn) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	r, err := c.Rows(ctx, sql)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Texts returns every row of a small query, with "" for NULL.
func (c *Conn) Texts(ctx context.Context, sql string) ([][]string, error) {
	r, err := c.Rows(ctx, sql)
	if err != nil {
		return nil, err
	}
	var all [][]string
	for r.Next() {
		row := make([]string, len(r.values))
		for i, value := range r.values {
			row[i] = warehouse.Text(value)
		}
		all = append(all, row)
	}
	return all, r.Close()
}

func (r *Result) describe() {
	r.columns = nil
	for i, name := range r.rows.Columns() {
		precision, scale, _ := r.rows.ColumnTypePrecisionScale(i)
		length, _ := r.rows.ColumnTypeLength(i)
		column := r.conn.driver.Column(Field{
			strings.ToLower(r.rows.ColumnTypeDatabaseTypeName(i)), int(length), int(precision), int(scale),
		})
		r.columns = append(r.columns, warehouse.Column{Name: name, Type: column.Type, Native: column.Native})
	}
	r.row = make([]driver.Value, len(r.columns))
}

// Columns implements warehouse.Rows.
func (r *Result) Columns() []warehouse.Column { return r.columns }

// Values implements warehouse.Rows.
func (r *Result) Values() []*string { return r.values }

func (r *Result) advance() bool {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.closed || r.err != nil {
		return false
	}
	r.err = r.rows.Next(r.row)
	return r.err == nil
}

// Next implements warehouse.Rows.
func (r *Result) Next() bool {
	if !r.advance() {
		return false
	}
	r.values = make([]*string, len(r.row))
	for i, value := range r.row {
		if value == nil {
			continue
		}
		text, ok := r.conn.driver.text(value, r.columns[i])
		if !ok {
			r.err = fmt.Errorf("cannot read the type of the column %s; convert it in a query", r.columns[i].Name)
			return false
		}
		r.values[i] = &text
	}
	return true
}

// NextSet skips to the next of a batch's results, if there is one.
func (r *Result) NextSet() bool {
	for r.advance() {
	}
	if r.closed || !errors.Is(r.err, io.EOF) || !r.rows.HasNextResultSet() {
		return false
	}
	if r.err = r.rows.NextResultSet(); r.err != nil {
		return false
	}
	r.describe()
	return true
}

// Close implements warehouse.Rows.
func (r *Result) Close() error {
	if r.closed {
		return r.err
	}
	for r.conn.driver.Drains && r.NextSet() {
	}
	r.closed = true
	if r.err == io.EOF { //nolint:errorlint // Only a bare io.EOF is the end of the rows.
		r.err = nil
	}
	r.err = r.conn.Note(r.ctx, cmp.Or(r.err, r.rows.Close()))
	r.statement.Close()
	return r.err
}

func (d *Driver) text(value driver.Value, of warehouse.Column) (text string, ok bool) {
	if d.Text != nil {
		if text, ok := d.Text(value, of); ok {
			return text, true
		}
	}
	switch v := value.(type) {
	case string:
		return v, true
	case int64:
		return strconv.FormatInt(v, 10), true
	case bool:
		return strconv.FormatBool(v), true
	case float32:
		return strconv.FormatFloat(float64(v), 'g', -1, 32), true
	case float64:
		if of.Type.Bits == 32 {
			return strconv.FormatFloat(v, 'g', -1, 32), true
		}
		return string(warehouse.AppendDouble(nil, v)), true
	case []byte:
		if of.Type.Kind == rows.Decimal {
			return string(v), true
		}
		return `\x` + hex.EncodeToString(v), true
	case time.Time:
		switch of.Type.Kind {
		case rows.Date:
			return v.Format(time.DateOnly), true
		case rows.TimestampTZ:
			return v.UTC().Format(time.DateTime+".999999999") + "+00", true
		}
		return v.Format(time.DateTime + ".999999999"), true
	}
	return "", false
}

// OneRow is a result that has already been read.
func OneRow(columns []warehouse.Column, values []*string) warehouse.Rows {
	return &oneRow{columns: columns, values: values}
}

type oneRow struct {
	columns []warehouse.Column
	values  []*string
	read    bool
}

func (r *oneRow) Columns() []warehouse.Column { return r.columns }
func (r *oneRow) Values() []*string           { return r.values }
func (r *oneRow) Close() error                { return nil }

func (r *oneRow) Next() bool {
	first := !r.read && len(r.columns) > 0
	r.read = true
	return first
}
