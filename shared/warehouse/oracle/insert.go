package oracle

import (
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// A batch is sent once it has so many rows or bytes.
const batchRows, batchBytes = 10_000, 8 << 20

// inserter sends rows by array binds. Every value goes as text, which the server reads exactly, and NULL as the empty
// text, since the driver takes an array's type from its last value.
type inserter struct {
	tx      *transaction
	table   string
	columns []warehouse.Column
	// waiting has the text of each column, for the rows that follow the sent ones.
	waiting     [][]string
	bytes       int
	sent, taken int64
}

func (tx *transaction) Insert(ctx context.Context, into warehouse.Insertion) (int64, error) {
	in := &inserter{tx: tx, table: into.Table, columns: sqlconn.Columns(into)}
	in.waiting = make([][]string, len(in.columns))
	err := sqlconn.EachRow(into, func(row []rows.Value) error { return in.add(ctx, row) })
	if err == nil {
		err = in.flush(ctx)
	}
	return in.taken, err
}

func (in *inserter) add(ctx context.Context, row []rows.Value) error {
	for i := range row {
		if isLong(&row[i], in.columns[i]) {
			if err := in.flush(ctx); err != nil {
				return err
			}
			return in.sendLong(ctx, row)
		}
	}
	for i := range row {
		text := bindText(&row[i], in.columns[i].Type)
		in.waiting[i] = append(in.waiting[i], text)
		in.bytes += len(text)
	}
	if len(in.waiting[0]) < batchRows && in.bytes < batchBytes {
		return nil
	}
	return in.flush(ctx)
}

// isLong tells whether a value must go as a LOB. Text may take twice its bytes in the server's character set.
func isLong(v *rows.Value, of warehouse.Column) bool {
	return !v.Null && len(v.Text) > maxRaw && !strings.Contains(of.Native, "char") &&
		!strings.HasPrefix(of.Native, "raw")
}

func bindText(v *rows.Value, t rows.Type) string {
	if v.Null {
		return ""
	}
	switch t.Kind {
	case rows.Bool:
		return fmt.Sprint(v.Int)
	case rows.Float:
		return floatText(v.Float(), t)
	case rows.Bytes:
		return hex.EncodeToString(v.Text)
	case rows.Timestamp, rows.TimestampTZ:
		text := string(v.AppendText(nil, rows.Type{Kind: rows.Timestamp}))
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	}
	return string(v.AppendText(nil, t))
}

// placeholder converts the text of a column's bind.
func placeholder(i int, column warehouse.Column) string {
	bind := fmt.Sprint(":", i+1)
	switch t := column.Type; t.Kind {
	case rows.Bool:
		return "to_number(" + bind + ")"
	case rows.Float:
		return "to_" + typeName(t) + "(" + bind + ")"
	case rows.Bytes:
		return "hextoraw(" + bind + ")"
	case rows.Date:
		return "to_date(" + bind + ", 'YYYY-MM-DD')"
	case rows.Timestamp:
		return "to_timestamp(" + bind + ", 'YYYY-MM-DD HH24:MI:SS.FF')"
	case rows.TimestampTZ:
		return "from_tz(to_timestamp(" + bind + ", 'YYYY-MM-DD HH24:MI:SS.FF'), '+00:00')"
	}
	return bind
}

func (in *inserter) statement(long func(i int) bool) string {
	values := make([]string, len(in.columns))
	for i, column := range in.columns {
		if long(i) {
			column.Type = rows.Type{}
		}
		values[i] = placeholder(i, column)
	}
	return fmt.Sprintf("insert into %s (%s) values (%s)",
		in.table, dialect.Names(in.columns, nil), strings.Join(values, ", "))
}

// isNational tells whether a column's text is outside the database's character set, through which it must not pass.
func isNational(column warehouse.Column) bool {
	return strings.HasPrefix(column.Native, "n") && column.Type.Kind == rows.Text
}

// send inserts the waiting rows from one up to another.
func (in *inserter) send(ctx context.Context, from, to int) error {
	arrays := make([]driver.Value, len(in.columns))
	for i, texts := range in.waiting {
		arrays[i] = texts[from:to]
		if isNational(in.columns[i]) {
			national := make([]goora.NVarChar, to-from)
			for j := range national {
				national[j] = goora.NVarChar(texts[from+j])
			}
			arrays[i] = national
		}
	}
	taken, err := in.tx.Run(ctx, in.statement(func(int) bool { return false }), arrays...)
	in.taken += taken
	return err
}

func (in *inserter) flush(ctx context.Context) error {
	count := len(in.waiting[0])
	if count == 0 {
		return nil
	}
	if err := in.tx.Script(ctx, "savepoint weir_rows"); err != nil {
		return err
	}
	if err := in.send(ctx, 0, count); err != nil {
		return in.findRefusedRow(ctx, count, err)
	}
	for i := range in.waiting {
		in.waiting[i] = in.waiting[i][:0]
	}
	in.sent, in.bytes = in.sent+int64(count), 0
	return nil
}

// findRefusedRow finds the row that the server refused, which the driver does not tell, by sending ever fewer.
func (in *inserter) findRefusedRow(ctx context.Context, count int, refusal error) error {
	if !blamesRow(refusal) {
		return refusal
	}
	in.tx.Strict, in.tx.Failed = false, nil
	defer func() { in.tx.Strict, in.tx.Failed = true, refusal }()
	good, bad := 0, count
	for bad-good > 1 {
		if in.tx.Script(ctx, "rollback to weir_rows") != nil {
			return refusal
		}
		middle := (good + bad) / 2
		switch err := in.send(ctx, 0, middle); {
		case err == nil:
			good = middle
		case blamesRow(err):
			bad = middle
		default:
			return refusal
		}
	}
	return &warehouse.RowError{Row: in.sent + int64(good), Err: refusal}
}

// blamesRow tells an error about data, or from a trigger, from one about the server, such as a full disk.
func blamesRow(err error) bool {
	const repeated, null, tooLarge, notNumber, checked, noParent, tooLong, noPartition = 1, 1400, 1438, 1722, 2290, 2291, 12899, 14400
	cause, ok := errors.AsType[*network.OracleError](err)
	return is(err, repeated, null, tooLarge, notNumber, checked, noParent, tooLong, noPartition) ||
		ok && cause.ErrCode/1000 == 20
}

// sendLong inserts one row, with its long values as temporary LOBs.
func (in *inserter) sendLong(ctx context.Context, row []rows.Value) error {
	long := func(i int) bool { return isLong(&row[i], in.columns[i]) }
	values := make([]driver.Value, len(row))
	for i, column := range in.columns {
		v := &row[i]
		switch {
		case !long(i) && isNational(column):
			values[i] = goora.NVarChar(bindText(v, column.Type))
		case !long(i):
			values[i] = bindText(v, column.Type)
		case column.Type.Kind == rows.Bytes:
			values[i] = goora.Blob{Data: v.Text}
		case isNational(column):
			values[i] = goora.NClob{String: string(v.Text), Valid: true}
		default:
			values[i] = goora.Clob{String: string(v.Text), Valid: true}
		}
	}
	taken, err := in.tx.Run(ctx, in.statement(long), values...)
	if blamesRow(err) {
		err = &warehouse.RowError{Row: in.sent, Err: err}
	}
	in.sent, in.taken = in.sent+1, in.taken+taken
	return err
}
