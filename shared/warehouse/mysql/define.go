package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/journal"
)

// patternTable is a scratch table that shows which columns a query needs.
const patternTable = "weir_pattern"

// sideLockWait is how many seconds a side connection waits for a lock, unless the URL sets lock_timeout.
const sideLockWait = 60

func (tx *transaction) Create(ctx context.Context, table string, statements []string) error {
	return tx.note(tx.changes.Create(ctx, tx.session.fullName(table), statements))
}

func (tx *transaction) Drop(ctx context.Context, table string) error {
	return tx.note(tx.changes.Drop(ctx, tx.session.fullName(table)))
}

// Keep gives the table the query's own types and collations. Whoever may read every table of the database may read it.
func (tx *transaction) Keep(ctx context.Context, table, query string) (int64, error) {
	s := tx.session
	if err := warehouse.ExecAll(ctx, tx,
		fmt.Sprintf("create temporary table %s engine = InnoDB select * from (%s) source limit 0",
			patternTable, query)); err != nil {
		return 0, err
	}
	shown, err := s.all(ctx, "show create table "+patternTable)
	if err == nil {
		err = s.script(ctx, "drop temporary table "+patternTable)
	}
	if err != nil {
		return 0, tx.note(err)
	}
	_, definition, _ := strings.Cut(*shown[0][1], "(")
	if err := tx.Create(ctx, table, []string{"create table " + table + " (" + definition}); err != nil {
		return 0, err
	}
	return tx.Exec(ctx, "insert into "+table+" "+query)
}

func (tx *transaction) Materialize(ctx context.Context, query string) ([]warehouse.Column, int64, error) {
	count, err := tx.Exec(ctx, fmt.Sprintf("create temporary table %s (%s bigint primary key) %s select "+
		"row_number() over () as %[2]s, source.* from (%[4]s) source",
		warehouse.MaterializedTable, warehouse.RowNumber, tableOptions, query))
	if err != nil {
		return nil, 0, err
	}
	columns, err := tx.session.columns(ctx, warehouse.MaterializedTable)
	if err != nil {
		return nil, 0, err
	}
	instants, err := tx.session.instantsOf(ctx, query)
	tx.session.materializedInstants = nil
	for i, column := range columns {
		if column.Native == instantType || column.Native == instantBase && instants[strings.ToLower(column.Name)] {
			columns[i].Native, columns[i].Type = instantType, rows.Type{Kind: rows.TimestampTZ}
			tx.session.materializedInstants = append(tx.session.materializedInstants, column.Name)
		}
	}
	return columns[1:], count, err
}

// sideConnection lends a connection for DDL. It waits only so long for a lock, since the server cannot see that its
// holder may be waiting for this very connection.
func (db *database) sideConnection(ctx context.Context, work func(journal.Conn) error) error {
	return db.connect(ctx, nil, func(s *session) error {
		err := s.script(ctx, fmt.Sprint("set lock_wait_timeout = ", cmp.Or(db.lockTimeout, sideLockWait)))
		if err != nil {
			return err
		}
		return work(journalConn{s})
	})
}

// sweep drops the pending tables, and tells whether it dropped them all. It then releases the locks that this took.
func (s *session) sweep(ctx context.Context) bool {
	var taken []string
	err := journal.Sweep(ctx, sweeper{journalConn{s}, &taken})
	for _, name := range taken {
		_ = s.script(ctx, "do release_lock("+s.lockName(name)+")")
	}
	return err == nil
}

// journalConn makes a session a journal.Conn.
type journalConn struct{ *session }

// Exec leaves the journal's statements out of the step's log.
func (b journalConn) Exec(ctx context.Context, sql string) (int64, error) { return b.exec(ctx, sql) }

func (b journalConn) Journal() string { return b.fullName(journal.TableName) }

// outlivesRollback matches what stays changed when a load is rolled back: the next number, and the partitions.
var outlivesRollback = regexp.MustCompile(` AUTO_INCREMENT=\d+|(?s:\sPARTITION BY .*)`)

func (b journalConn) Shape(ctx context.Context, table string) (string, error) {
	shown, err := b.all(ctx, "show create table "+table)
	if is(err, noSuchTable, noSuchDatabase) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(outlivesRollback.ReplaceAllString(*shown[0][1], "")))), nil
}

func (b journalConn) TryLock(ctx context.Context, name string) (bool, error) {
	return b.lock(ctx, name, 0)
}

// DropNow waits only a second for a lock, because new readers queue behind a DROP that waits.
func (b journalConn) DropNow(ctx context.Context, table string) error {
	if err := b.script(ctx, "set @weir_wait = @@lock_wait_timeout, lock_wait_timeout = 1"); err != nil {
		return err
	}
	defer func() { _ = b.script(ctx, "set lock_wait_timeout = @weir_wait") }()
	return b.script(ctx, "drop table if exists "+table)
}

// sweeper is a journalConn that notes the locks that it takes, so that they can be released.
type sweeper struct {
	journalConn
	taken *[]string
}

func (s sweeper) TryLock(ctx context.Context, name string) (bool, error) {
	*s.taken = append(*s.taken, name)
	return s.journalConn.TryLock(ctx, name)
}
