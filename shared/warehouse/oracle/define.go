package oracle

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/journal"
)

func (tx *transaction) Create(ctx context.Context, table string, statements []string) error {
	return tx.Note(ctx, tx.changes.Create(ctx, tx.fullName(table), statements))
}

func (tx *transaction) Drop(ctx context.Context, table string) error {
	return tx.Note(ctx, tx.changes.Drop(ctx, tx.fullName(table)))
}

func (tx *transaction) Keep(ctx context.Context, table, query string) (int64, error) {
	columns, err := tx.columnsOf(ctx, query)
	if err != nil {
		return 0, err
	}
	if err := tx.Create(ctx, table, []string{dialect.CreateTable(table, dialect.Definitions(columns))}); err != nil {
		return 0, err
	}
	return tx.Exec(ctx, "insert into "+table+" "+query)
}

// Materialize does not use CREATE ... AS SELECT, which commits even for a private table.
func (tx *transaction) Materialize(ctx context.Context, query string) ([]warehouse.Column, int64, error) {
	columns, err := tx.columnsOf(ctx, query)
	if err != nil {
		return nil, 0, err
	}
	number := warehouse.Column{Name: dialect.Stored(warehouse.RowNumber), Native: "number(19,0)"}
	table, err := warehouse.Scratch(ctx, tx, warehouse.MaterializedTable,
		append([]warehouse.Column{number}, columns...))
	if err != nil {
		return nil, 0, err
	}
	count, err := tx.Exec(ctx, fmt.Sprintf("insert into %s select rownum, source.* from (%s) source", table, query))
	return columns, count, err
}

// sideConnection lends a connection for DDL.
func (db *database) sideConnection(ctx context.Context, work func(journal.Conn) error) error {
	return db.connect(ctx, nil, func(s *session) error { return work(journalConn{s}) })
}

// sweep has a connection of its own, whose end gives up the locks that it takes.
func (db *database) sweep(ctx context.Context) {
	_ = db.sideConnection(ctx, func(side journal.Conn) error { return journal.Sweep(ctx, side) })
}

func (s *session) hasPending(ctx context.Context) bool {
	found, _ := warehouse.Any(ctx, s, journalConn{s}.Journal(), "1 = 1") // there may be no such table
	return found
}

// journalConn makes a session a journal.Conn.
type journalConn struct{ *session }

func (b journalConn) Journal() string { return b.fullName(dialect.Table(journal.TableName)) }

func (b journalConn) Shape(ctx context.Context, table string) (string, error) {
	schema, name := b.split(table)
	found, err := b.Texts(ctx,
		fmt.Sprintf(`select object_id, (select count(*) from all_tab_columns where owner = %[1]s and table_name = %[2]s)
		from all_objects where owner = %[1]s and object_name = %[2]s and object_type = 'TABLE'`,
			literal(schema), literal(name)))
	if len(found) == 0 {
		return "", err
	}
	return found[0][0] + "/" + found[0][1], err
}

func (b journalConn) TryLock(ctx context.Context, name string) (bool, error) {
	outcome, err := b.lock(ctx, name, exclusive, "0", false)
	return granted(outcome), err
}

// DropNow purges, so that a rollback copy does not live on in the recycle bin.
func (b journalConn) DropNow(ctx context.Context, table string) error {
	return b.Script(ctx, "alter session set ddl_lock_timeout = 1", "drop table "+table+" purge")
}
