package warehouse

import (
	"context"
	"io"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// Insertion is a stream of rows for one table. Every value already fits its column.
type Insertion struct {
	// Table is SQL.
	Table   string
	Columns []Column
	// Constants are further columns, which have one value in every row.
	Constants []Constant
	// Next returns a batch with a value for each of Columns, or io.EOF. Insert releases the batch.
	Next func() (*rows.Batch, error)
}

// Constant is a column with its value.
type Constant struct {
	Column
	Value rows.Value
}

// SQL writes the value as a constant.
func (c Constant) SQL(d Dialect) string {
	return d.Value(string(c.Value.AppendText(nil, c.Type)), c.Type)
}

// Names lists columns and then constants as SQL.
func (d Dialect) Names(columns []Column, constants []Constant) string {
	var names []string
	for _, column := range columns {
		names = append(names, d.Quote(column.Name))
	}
	for _, constant := range constants {
		names = append(names, d.Quote(constant.Name))
	}
	return strings.Join(names, ", ")
}

// Constants writes the values of some constants, each after a comma, to end a select list.
func (d Dialect) Constants(constants []Constant) (values string) {
	for _, constant := range constants {
		values += ", " + constant.SQL(d)
	}
	return values
}

// Once makes the Next of an Insertion that has only one batch.
func Once(batch *rows.Batch) func() (*rows.Batch, error) {
	return func() (next *rows.Batch, err error) {
		next, batch = batch, nil
		if next == nil {
			err = io.EOF
		}
		return next, err
	}
}

// RowError is the database's refusal of one row of an Insertion.
type RowError struct {
	// Row counts from 0.
	Row int64
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// Stager is a Database in which several transactions can fill a staging table, to be published later.
// Staging tables are named as SQL.
type Stager interface {
	// Sweep drops the tables whose names start with prefix, other than the one named keep and those in use.
	Sweep(ctx context.Context, prefix, keep string) error
	// SaveNote keeps text with a staging table.
	SaveNote(ctx context.Context, tx Tx, stage, note string) error
	// Note returns the text that was last saved with a staging table. It is empty if the table is gone.
	Note(ctx context.Context, tx Tx, stage string) (string, error)
}

// Promoter is a Stager that can make a staging table the target, within a transaction.
type Promoter interface {
	// Promote adds the constants' columns to a staging table, renames it within its schema, and gives it the privileges
	// that a new table gets there.
	Promote(ctx context.Context, tx Tx, stage, name string, constants []Constant) error
}

// Recoverer is a Tx of an engine on which a statement that fails spoils the whole transaction.
type Recoverer interface {
	// Try takes back what work did if it fails, and leaves the transaction fit to go on.
	Try(ctx context.Context, work func() error) error
}

// Analyzer is a Tx of an engine whose planner must be told of new values in a column.
type Analyzer interface {
	// Analyze renews the statistics of some columns from a small sample. Both names are SQL. A failure does not spoil
	// the transaction.
	Analyze(ctx context.Context, table, columns string) error
}
