package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// valuesPerStatement spreads the cost of running a statement over many rows.
const valuesPerStatement = 512

type inserter struct {
	session *session
	columns []warehouse.Column
	// keepsText marks the columns that store a decimal as it is written.
	keepsText []bool
	// many inserts manyRows rows at once.
	one, many *sqlite3.Stmt
	manyRows  int
	// offered counts the rows that were sent; taken, those that the table took.
	offered, taken int64
	scratch        []byte
}

func (s *session) Insert(ctx context.Context, into warehouse.Insertion) (int64, error) {
	in := &inserter{session: s, columns: into.Columns, manyRows: max(valuesPerStatement/len(into.Columns), 1)}
	for _, column := range into.Columns {
		in.keepsText = append(in.keepsText, affinityOf(column.Native) == textAffinity)
	}
	var err error
	// The values are already as their columns keep them, so the statements need no rewriting.
	if in.one, err = s.compile(ctx, insertSQL(into, 1)); err != nil {
		return 0, err
	}
	defer in.one.Close()
	if _, err := s.checkWide(ctx, ""); err != nil {
		return 0, err
	}
	if in.many, err = s.compile(ctx, insertSQL(into, in.manyRows)); err != nil {
		return 0, err
	}
	defer in.many.Close()
	for {
		batch, err := into.Next()
		if errors.Is(err, io.EOF) {
			return in.taken, nil
		}
		if err != nil {
			return 0, err
		}
		if err := in.insert(ctx, batch.Values); err != nil {
			return 0, err
		}
		batch.Release()
	}
}

func insertSQL(into warehouse.Insertion, count int) string {
	selected := "*"
	for _, constant := range into.Constants {
		selected += ", " + constant.SQL(dialect)
	}
	row := ",(?" + strings.Repeat(",?", len(into.Columns)-1) + ")"
	return insertFrom(into.Table, dialect.Names(into.Columns, into.Constants),
		fmt.Sprintf("select %s from (values %s)", selected, strings.Repeat(row, count)[1:]))
}

func (in *inserter) insert(ctx context.Context, values []rows.Value) error {
	width := len(in.columns)
	for size := in.manyRows * width; len(values) >= size; values = values[size:] {
		if err := in.run(in.many, values[:size]); err != nil {
			if in.session.conn.GetAutocommit() || !errors.Is(err, sqlite3.CONSTRAINT) {
				return explain(ctx, err)
			}
			// The statement was undone. Going one row at a time finds the row at fault.
			break
		}
	}
	for ; len(values) > 0; values = values[width:] {
		if err := in.run(in.one, values[:width]); errors.Is(err, sqlite3.CONSTRAINT) {
			return &warehouse.RowError{Row: in.offered, Err: explain(ctx, err)}
		} else if err != nil {
			return explain(ctx, err)
		}
	}
	return nil
}

func (in *inserter) run(statement *sqlite3.Stmt, values []rows.Value) error {
	column := 0
	for i := range values {
		if err := in.bind(statement, i+1, &values[i], column); err != nil {
			return err
		}
		column++
		if column == len(in.columns) {
			column = 0
		}
	}
	if err := statement.Exec(); err != nil {
		return err
	}
	in.offered += int64(len(values) / len(in.columns))
	in.taken += in.session.conn.Changes()
	return nil
}

func (in *inserter) bind(statement *sqlite3.Stmt, at int, v *rows.Value, column int) error {
	if v.Null {
		return statement.BindNull(at)
	}
	t := &in.columns[column].Type
	switch t.Kind {
	case rows.Text, rows.Other:
		return statement.BindText(at, borrow(v.Text))
	case rows.Int, rows.Bool:
		return statement.BindInt64(at, v.Int)
	case rows.Float:
		return statement.BindFloat(at, v.Float())
	case rows.Bytes:
		if len(v.Text) == 0 {
			return statement.BindZeroBlob(at, 0)
		}
		return statement.BindBlob(at, v.Text)
	case rows.Decimal:
		// SQLite's only fraction is the REAL. The nearest one to a number of 15 digits gives those digits back.
		if !in.keepsText[column] && v.Text == nil && max(v.Int, -v.Int) < rows.Pow10[exactDigits] {
			return statement.BindFloat(at, float64(v.Int)/float64(rows.Pow10[v.Scale]))
		}
	}
	in.scratch = v.AppendText(in.scratch[:0], *t)
	return statement.BindText(at, borrow(in.scratch))
}

// borrow spares a copy of text that SQLite will copy at once.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Sum reads the values, since SQLite's own sum rounds.
func (s *session) Sum(ctx context.Context, table string, column warehouse.Column, where string) (*rows.Sum, error) {
	statement, _, err := s.prepare(ctx,
		fmt.Sprintf("select %s from %s where %s", dialect.Quote(column.Name), table, where))
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	parser, _ := rows.NewParser(rows.Type{Kind: rows.Decimal}, rows.Notation{Decimal: '.'})
	sum := &rows.Sum{}
	var text []byte
	for statement.Step() {
		var v rows.Value
		switch statement.ColumnType(0) {
		case sqlite3.NULL:
			continue
		case sqlite3.INTEGER:
			sum.Add(&rows.Value{Int: statement.ColumnInt64(0)})
			continue
		case sqlite3.FLOAT:
			text = strconv.AppendFloat(text[:0], statement.ColumnFloat(0), 'f', -1, 64)
		default:
			text = append(text[:0], statement.ColumnRawText(0)...)
		}
		if err := parser.Parse(text, &v); err != nil {
			return nil, fmt.Errorf("the column %s holds %q, which %w", column.Name, text, err)
		}
		sum.Add(&v)
	}
	return sum, explain(ctx, statement.Err())
}
