// Package warehouse says what Weir needs from a database. Each engine is a package below it, and engines opens them.
package warehouse

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// ErrNoTable means that a table does not exist.
var ErrNoTable = errors.New("no such table")

// ErrTransactionEnded means that a statement such as COMMIT ended a transaction that Weir had begun.
var ErrTransactionEnded = errors.New("a statement may not end the transaction that Weir runs it in")

// ErrMayCommit is the refusal of a routine by the Reader of Tx.Inspect, on an engine that could not stop its COMMIT.
var ErrMayCommit = errors.New("on this database it could commit the held rows; ask it in a query, or set hold: " +
	"false on the load")

// ErrTransactionOpen means that a session ended inside a transaction, whose work is therefore lost.
var ErrTransactionOpen = errors.New("a transaction was begun and not committed, so it was rolled back")

// Database is safe for concurrent use. When a context ends, the statement that it governs stops in the database.
// What a callback is given is valid only until it returns, and only for one goroutine.
type Database interface {
	Dialect() Dialect
	// Read runs queries on one snapshot. The database refuses writes, and a failed query does not spoil the next.
	Read(ctx context.Context, work func(Reader) error) error
	// Transact commits what work does if it returns nil. Otherwise nothing is changed. The server's notices go to
	// log, which may be nil.
	Transact(ctx context.Context, log io.Writer, work func(Tx) error) error
	// Session runs statements on one connection, each committed by itself.
	Session(ctx context.Context, log io.Writer, work func(Writer) error) error
	Close() error
}

// Reader runs queries.
type Reader interface {
	Dialect() Dialect
	// Query runs one statement. Close the rows before the next.
	Query(ctx context.Context, sql string) (Rows, error)
	// Describe finds a table or view, named as the user wrote it. A missing one gives ErrNoTable, by way of NoTable.
	Describe(ctx context.Context, table string) (Table, error)
}

// Writer also changes data. Its Query may write too.
type Writer interface {
	Reader
	// Exec runs one statement, and returns how many rows it inserted, deleted or matched to update.
	Exec(ctx context.Context, sql string) (int64, error)
}

// Tx is a transaction. Make and remove tables in it only with Create, Drop, Scratch, Keep and Materialize.
type Tx interface {
	Writer
	// Lock waits until no other transaction holds name, and holds it until this one ends.
	Lock(ctx context.Context, name string) error
	// Share is Lock for transactions that need not wait for each other, only for one that calls Lock.
	Share(ctx context.Context, name string) error
	// Keep puts a query's rows in a new table that no other user may read, and counts them. The name is SQL.
	Keep(ctx context.Context, table, query string) (int64, error)
	// Materialize runs a query once, and puts its rows in the scratch table MaterializedTable, with their numbers from
	// 1 in a further column RowNumber. The columns that it returns are the query's, with types that hold their values
	// unchanged.
	Materialize(ctx context.Context, query string) (columns []Column, count int64, err error)
	// Insert streams rows into a table, and returns how many the table took. If the database names the row that it
	// refused, the error is a *RowError.
	Insert(ctx context.Context, into Insertion) (int64, error)
	// Inspect lends a Reader that sees the transaction's changes so far. Nothing that runs on it changes or ends the
	// transaction, and a failed query spoils it only on SQL Server.
	Inspect(ctx context.Context, work func(Reader) error) error
	// Sum adds up a column exactly, over the rows of table that meet where. Both are SQL.
	Sum(ctx context.Context, table string, column Column, where string) (*rows.Sum, error)
}

// The scratch table in which Tx.Materialize puts a query's rows, and the column that numbers them.
const (
	MaterializedTable = "weir_held"
	RowNumber         = "weir_row"
)

// Rows streams the result of a query.
type Rows interface {
	Columns() []Column
	Next() bool
	// Values returns the current row as exact text, with nil for NULL. The caller may keep it.
	// Booleans are true and false, dates are ISO, and bytes are \x and hexadecimal digits.
	Values() []*string
	// Close returns the error, if any, that ended the query. It may be called again.
	Close() error
}

// Table describes a table or view.
type Table struct {
	// SQL is the table's full name, quoted.
	SQL     string
	Columns []Column
}

// Column describes a column of a table or of a result.
type Column struct {
	// Name is exactly as the database has it; Dialect.Quote makes it SQL.
	Name string
	// Type is of kind Other if Weir has no such type, or if SQLite gives none, as for an expression.
	Type rows.Type
	// Native is the database's name for the type.
	Native string

	// The rest is known only for a table's columns.

	// Collation is set where an index on the column serves only comparisons in that collation.
	Collation string
	NotNull   bool
	// HasDefault is set if the database supplies a value when an insert gives none.
	HasDefault bool
	// Generated is set if the database always computes the value.
	Generated bool
	// Untyped is set if the column keeps values of any type, as some of SQLite's do.
	Untyped bool
	// Check, if set, tells why the column cannot hold a text unchanged, beyond what Type says.
	Check func(text []byte) error
}

// Column finds a column by the name that a user wrote: exactly, or else in small letters, or else in any letter case if
// that leaves only one.
func (t Table) Column(name string) (Column, bool) {
	name, _ = unquote(name)
	for _, column := range t.Columns {
		if column.Name == name {
			return column, true
		}
	}
	var found []Column
	for _, column := range t.Columns {
		if column.Name == strings.ToLower(name) {
			return column, true
		}
		if strings.EqualFold(column.Name, name) {
			found = append(found, column)
		}
	}
	if len(found) != 1 {
		return Column{}, false
	}
	return found[0], true
}

// All returns every row of a query whose result is known to be small.
func All(ctx context.Context, reader Reader, sql string) ([][]*string, error) {
	result, err := reader.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	var all [][]*string
	for result.Next() {
		all = append(all, result.Values())
	}
	return all, result.Close()
}

// Find returns nil for a table that does not exist.
func Find(ctx context.Context, reader Reader, name string) (*Table, error) {
	table, err := reader.Describe(ctx, name)
	if errors.Is(err, ErrNoTable) {
		return nil, nil
	}
	return &table, err
}

// Any tells whether a row of table meets where. Both are SQL.
func Any(ctx context.Context, reader Reader, table, where string) (bool, error) {
	found, err := All(ctx, reader, reader.Dialect().Limit("select 1 as found from "+table+" where "+where, 1))
	return len(found) > 0, err
}

// Count counts the rows of table that meet where. Both are SQL.
func Count(ctx context.Context, reader Reader, table, where string) (int64, error) {
	found, err := All(ctx, reader, "select count(*) from "+table+" where "+where)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(Text(found[0][0]), 10, 64)
}

// Text returns a value's text, which for NULL is empty.
func Text(value *string) string {
	if value == nil {
		return ""
	}
	return *value
}

// ErrLost is wrapped by the error of a connection that broke.
var ErrLost = errors.New("the connection to the database was lost")
