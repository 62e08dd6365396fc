package warehouse

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
)

// Definer is a Tx of an engine in which CREATE and DROP would commit. Use it through Create and Drop.
type Definer interface {
	Create(ctx context.Context, table string, statements []string) error
	Drop(ctx context.Context, table string) error
}

// Create runs the statements that make one empty table, with its indexes. The table stays only if tx commits. They may
// not name a scratch table. table is SQL.
func Create(ctx context.Context, tx Tx, table string, statements ...string) (Table, error) {
	var err error
	if definer, ok := tx.(Definer); ok {
		err = definer.Create(ctx, table, statements)
	} else {
		err = ExecAll(ctx, tx, statements...)
	}
	if err != nil {
		return Table{}, err
	}
	return tx.Describe(ctx, table)
}

// hider is a Tx of an engine in which other users may get rights to a new table by default.
type hider interface {
	// Hide takes away every other user's rights to a table, which is SQL.
	Hide(ctx context.Context, table string) error
}

// CreatePrivate makes an empty table that is as private as one from Tx.Keep. table is SQL.
func CreatePrivate(ctx context.Context, tx Tx, table string, columns []Column) (Table, error) {
	created, err := Create(ctx, tx, table, tx.Dialect().CreateTable(table, tx.Dialect().Definitions(columns)))
	if hider, ok := tx.(hider); ok && err == nil {
		err = hider.Hide(ctx, created.SQL)
	}
	return created, err
}

// Drop drops a table, if it exists, provided that tx commits. Unless the table is one of Weir's own, whose names start
// with weir_, delete its rows first. table is SQL.
func Drop(ctx context.Context, tx Tx, table string) error {
	if definer, ok := tx.(Definer); ok {
		return definer.Drop(ctx, table)
	}
	return ExecAll(ctx, tx, "drop table if exists "+table)
}

// Scratch makes a table that only tx sees and that ends with it, and returns its name as SQL. It has an index on the
// columns of key, if any. On MySQL one statement may name a scratch table only once.
func Scratch(ctx context.Context, tx Tx, name string, columns []Column, key ...Column) (string, error) {
	d := tx.Dialect()
	table := d.ScratchName(name)
	if d.CreateScratch != nil {
		return table, ExecAll(ctx, tx, d.CreateScratch(table, d.Definitions(columns), d.keyParts(key))...)
	}
	statements := []string{fmt.Sprintf("create temporary table %s (%s)", table, d.Definitions(columns))}
	if len(key) > 0 {
		statements = append(statements, d.CreateIndex(name+"_key", table, key...))
	}
	return table, ExecAll(ctx, tx, statements...)
}

// Unique adds a random ending to a name, so that no other table has it.
func Unique(name string) string { return name + "_" + strings.ToLower(rand.Text()[:8]) }

// ExecAll runs statements until one fails.
func ExecAll(ctx context.Context, writer Writer, statements ...string) error {
	for _, statement := range statements {
		if _, err := writer.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ScratchName gives the SQL for a scratch table's plain name, such as MaterializedTable.
func (d Dialect) ScratchName(name string) string { return d.ScratchPrefix + name }

// Definitions lists columns for CREATE TABLE. Each has its Native type, or else the TypeName of its Type. None is NOT
// NULL, whatever it was in the table that it came from.
func (d Dialect) Definitions(columns []Column) string {
	definitions := make([]string, len(columns))
	for i, column := range columns {
		definitions[i] = d.Quote(column.Name)
		if !column.Untyped {
			definitions[i] += " " + cmp.Or(column.Native, d.TypeName(column.Type))
		}
	}
	return strings.Join(definitions, ", ")
}

// CreateTable gives the statement for a table in which text compares exactly. Both arguments are SQL.
func (d Dialect) CreateTable(table, definitions string) string {
	return strings.TrimSpace(fmt.Sprintf("create table %s (%s) %s", table, definitions, d.TableOptions))
}

// CreateIndex gives the statement for an index that need not be unique. table is SQL.
func (d Dialect) CreateIndex(name, table string, key ...Column) string {
	return fmt.Sprintf("create index %s on %s (%s)", d.Column(name), table, d.keyParts(key))
}

// keyParts lists columns for an index.
func (d Dialect) keyParts(key []Column) string {
	if d.IndexColumns != nil && len(key) > 0 {
		return d.IndexColumns(key)
	}
	return d.Names(key, nil)
}
