package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// OwnTable defines a table in which Weir keeps its books. Its names are plain, so that queries need not quote them.
type OwnTable struct {
	Name string
	// Key is the primary key. The lengths of its text may add up to 760 at most.
	Key []OwnColumn
	// Rest may hold NULL, which on Oracle is also what empty text becomes.
	Rest []OwnColumn
	// Index, if set, is a column to look rows up by.
	Index string
}

// OwnColumn is a column of an OwnTable.
type OwnColumn struct {
	Name string
	Type rows.Type
}

// ShortText is a column that a key or a condition can use.
func ShortText(name string, length int) OwnColumn {
	return OwnColumn{name, rows.Type{Kind: rows.Text, Length: length}}
}

// LongText is a column of any length, which is only stored and read.
func LongText(name string) OwnColumn { return OwnColumn{name, rows.Type{Kind: rows.Text}} }

// Integer is a column of 64 bits.
func Integer(name string) OwnColumn { return OwnColumn{name, rows.Type{Kind: rows.Int}} }

func (c OwnColumn) definition(d Dialect) string {
	if c.Type.Kind == rows.Text && d.OwnText != nil {
		return d.Column(c.Name) + " " + d.OwnText(c.Type.Length)
	}
	return d.Column(c.Name) + " " + d.TypeName(c.Type)
}

// Statements gives the statements that create the table.
func (t OwnTable) Statements(d Dialect) []string {
	var definitions, key []string
	for _, column := range t.Key {
		key = append(key, d.Column(column.Name))
		definitions = append(definitions, column.definition(d)+" not null")
	}
	for _, column := range t.Rest {
		definitions = append(definitions, column.definition(d))
	}
	definitions = append(definitions, "primary key ("+strings.Join(key, ", ")+")")
	statements := []string{d.CreateTable(d.Table(t.Name), strings.Join(definitions, ", "))}
	if t.Index != "" {
		statements = append(statements,
			d.CreateIndex(t.Name+"_"+t.Index, d.Table(t.Name), Column{Name: d.Stored(t.Index)}))
	}
	return statements
}

// OwnDescriber is a Reader that has a quicker Describe for an OwnTable, which is never altered.
type OwnDescriber interface {
	DescribeOwn(ctx context.Context, name string) (Table, error)
}

// Find returns nil if the table does not exist.
func (t OwnTable) Find(ctx context.Context, reader Reader) (*Table, error) {
	describer, able := reader.(OwnDescriber)
	if !able {
		return Find(ctx, reader, t.Name)
	}
	table, err := describer.DescribeOwn(ctx, t.Name)
	if errors.Is(err, ErrNoTable) {
		return nil, nil
	}
	return &table, err
}

// Ensure finds the table, or creates it. Other transactions that need a new table wait until tx ends.
func (t OwnTable) Ensure(ctx context.Context, tx Tx) (Table, error) {
	if found, err := t.Find(ctx, tx); found != nil {
		return *found, err
	}
	if err := tx.Lock(ctx, t.Name); err != nil {
		return Table{}, err
	}
	table, err := tx.Describe(ctx, t.Name)
	if !errors.Is(err, ErrNoTable) {
		return table, err
	}
	if table, err = Create(ctx, tx, tx.Dialect().Table(t.Name), t.Statements(tx.Dialect())...); err != nil {
		return table, fmt.Errorf("cannot create the table %s: %w", t.Name, err)
	}
	return table, nil
}

// Filled is the condition that a column of an OwnTable holds some text. It cannot compare with empty text, which Oracle
// takes for NULL.
func Filled(column string) string { return column + " like '_%'" }

// Field is a column of an OwnTable with a value, as SQL.
type Field struct{ Name, SQL string }

// Put inserts or updates the row that has the fields key, and gives it the fields rest. Hold a Lock that keeps others
// from putting the same row. table is SQL.
func Put(ctx context.Context, tx Tx, table string, key, rest []Field) error {
	updated, err := tx.Exec(ctx, fmt.Sprintf("update %s set %s where %s",
		table, pairs(rest, ", "), pairs(key, " and ")))
	if err != nil || updated > 0 {
		return err
	}
	var names, values []string
	for _, fields := range [][]Field{key, rest} {
		for _, field := range fields {
			names = append(names, field.Name)
			values = append(values, field.SQL)
		}
	}
	return ExecAll(ctx, tx, fmt.Sprintf("insert into %s (%s) values (%s)",
		table, strings.Join(names, ", "), strings.Join(values, ", ")))
}

func pairs(fields []Field, separator string) string {
	all := make([]string, len(fields))
	for i, field := range fields {
		all[i] = field.Name + " = " + field.SQL
	}
	return strings.Join(all, separator)
}

// Entries runs a query of one of Weir's tables that gives a format and a JSON value in each row. It refuses a format
// later than newest.
func Entries[T any](ctx context.Context, reader Reader, table string, newest int, query string) ([]T, error) {
	found, err := All(ctx, reader, query)
	if err != nil {
		return nil, fmt.Errorf("cannot read the table %s: %w", table, err)
	}
	entries := make([]T, len(found))
	for i, row := range found {
		if stored, _ := strconv.Atoi(Text(row[0])); stored > newest {
			return nil, fmt.Errorf("%s holds an entry in format %d, and this Weir reads only up to %d; upgrade Weir",
				table, stored, newest)
		}
		if err := json.Unmarshal([]byte(Text(row[1])), &entries[i]); err != nil {
			return nil, fmt.Errorf("an entry in %s is damaged: %w", table, err)
		}
	}
	return entries, nil
}
