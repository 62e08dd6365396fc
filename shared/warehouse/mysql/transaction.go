package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/journal"
)

// forever is a year in seconds. It stands for an endless wait, for which MariaDB has no value.
const forever = 365 * 24 * 3600

// plainVerbs start the statements that never commit.
var plainVerbs = []string{"select", "with", "insert", "update", "delete", "replace", "savepoint", "release"}

// transaction is a warehouse.Tx.
type transaction struct {
	session *session
	changes journal.Changes
	// failed is set once a statement has failed. After a deadlock, the next would otherwise start a new transaction.
	failed error
	// depth counts the calls of Nest that are under way, and scratch has the tables that they have made.
	depth   int
	scratch []string
}

var _ warehouse.Definer = (*transaction)(nil)

func (tx *transaction) begin(ctx context.Context, s *session) error {
	tx.session = s
	tx.changes = journal.Changes{Tx: journalConn{s}, Lock: tx.Lock, Side: s.db.sideConnection}
	return s.script(ctx, "set session transaction isolation level read committed", "set autocommit = 0",
		"start transaction")
}

// end commits unless err is set, and leaves the connection as it was before begin.
func (tx *transaction) end(ctx context.Context, err error) error {
	if err == nil && tx.failed != nil {
		err = fmt.Errorf("the transaction was rolled back, because a statement in it failed: %w", tx.failed)
	}
	if err == nil {
		err = tx.session.script(ctx, "commit")
	}
	if tx.changes.Made {
		// Rolling back a large load takes long, and its table cannot be dropped until then.
		cleanup := ctx
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			cleanup, cancel = warehouse.CleanupContext(ctx)
			defer cancel()
		}
		// Turning autocommit on would commit, so the connection is cut unless the rollback is certain.
		if tx.session.script(cleanup, "rollback", "set autocommit = 1") != nil {
			tx.session.conn.Close()
		}
	}
	return err
}

// Try runs work under a savepoint, which a deadlock would have ended with the whole transaction.
func (tx *transaction) Try(ctx context.Context, work func() error) error {
	if _, err := tx.Exec(ctx, "savepoint weir_try"); err != nil {
		return err
	}
	err := work()
	if err != nil && tx.session.script(ctx, "rollback to savepoint weir_try") == nil {
		tx.failed = nil
	}
	return err
}

// Nest implements warehouse.Nester.
func (tx *transaction) Nest(ctx context.Context, work func() error) error {
	tx.depth++
	defer func() { tx.depth-- }()
	// A savepoint replaces any other of the same name.
	savepoint := fmt.Sprint("savepoint weir_nest_", tx.depth)
	if _, err := tx.Exec(ctx, savepoint); err != nil {
		return err
	}
	failure := cmp.Or(work(), tx.failed)
	if failure != nil && tx.session.script(ctx, "rollback to "+savepoint) == nil {
		tx.failed = nil
	}
	for _, table := range tx.scratch {
		failure = cmp.Or(failure, tx.session.script(ctx, "drop temporary table if exists "+table))
	}
	tx.scratch = nil
	return failure
}

// makesScratch finds a table's name, since the server has no list of its temporary ones.
var makesScratch = regexp.MustCompile(`(?i)^\s*create\s+temporary\s+table\s+(?:if\s+not\s+exists\s+)?([^\s(]+)`)

func (tx *transaction) note(err error) error {
	tx.failed = cmp.Or(tx.failed, err)
	return err
}

func (*transaction) Dialect() warehouse.Dialect { return dialect }

// admit refuses a statement that would end the transaction. For any other, pass the statement's error, or nil, through
// after.
func (tx *transaction) admit(ctx context.Context, sql string) (after func(error) error, err error) {
	if tx.failed != nil {
		return nil, tx.failed
	}
	if slices.Contains(plainVerbs, verb(sql)) {
		return tx.note, nil
	}
	statement, _ := sqltext.Query(sql, sqltext.MySQL) // the server has the better words for bad SQL
	switch {
	case statement.ControlsTransaction():
		return nil, warehouse.ErrTransactionEnded
	case statement.Commits():
		return nil, fmt.Errorf("%w: %s", warehouse.ErrTransactionEnded, sqltext.CommitAdvice(statement))
	case verb(sql) == "rollback":
		return tx.note, nil
	}
	check, err := tx.session.guard(ctx)
	return func(err error) error {
		ended := check()
		if err != nil && errors.Is(ended, warehouse.ErrTransactionEnded) {
			return tx.note(fmt.Errorf("%w; the transaction had ended by then, so what came before may stay", err))
		}
		return tx.note(cmp.Or(err, ended))
	}, tx.note(err)
}

func (tx *transaction) Exec(ctx context.Context, sql string) (int64, error) {
	after, err := tx.admit(ctx, sql)
	if err != nil {
		return 0, err
	}
	if made := makesScratch.FindStringSubmatch(sql); made != nil {
		tx.scratch = append(tx.scratch, made[1])
	}
	changed, err := tx.session.Exec(ctx, sql)
	return changed, after(err)
}

func (tx *transaction) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	after, err := tx.admit(ctx, sql)
	if err != nil {
		return nil, err
	}
	r, err := tx.session.query(ctx, sql, true)
	if err != nil {
		return nil, after(err)
	}
	r.after = after
	return r, nil
}

// Describe refuses a table that would keep the rows of a failed load.
func (tx *transaction) Describe(ctx context.Context, name string) (warehouse.Table, error) {
	table, engine, err := tx.session.describeCommitted(ctx, name)
	if err == nil && engine != "" {
		err = fmt.Errorf("the table %s uses the storage engine %s, which cannot roll back; "+
			"convert it with ALTER TABLE ... ENGINE = InnoDB", name, engine)
	}
	return table, err
}

// lockName keeps a name within the 64 characters that are allowed. It mixes in the database's name, since the whole
// server shares one set of locks.
func (s *session) lockName(name string) string {
	digest := sha256.Sum256([]byte(strings.ToLower(s.db.config.DBName) + "\x00" + name))
	return fmt.Sprintf("'weir %x'", digest[:24])
}

func (s *session) lock(ctx context.Context, name string, seconds int) (bool, error) {
	found, err := s.all(ctx, fmt.Sprintf("select get_lock(%s, %d)", s.lockName(name), seconds))
	return err == nil && warehouse.Text(found[0][0]) == "1", err
}

func (tx *transaction) Lock(ctx context.Context, name string) error {
	taken, err := tx.session.lock(ctx, name, cmp.Or(tx.session.db.lockTimeout, forever))
	if err == nil && !taken {
		err = fmt.Errorf("another step held the lock %q for longer than lock_timeout", name)
	}
	return tx.note(err)
}

// Share is Lock, since the server has no shared kind.
func (tx *transaction) Share(ctx context.Context, name string) error { return tx.Lock(ctx, name) }

func (tx *transaction) Sum(
	ctx context.Context, table string, column warehouse.Column, where string,
) (*rows.Sum, error) {
	return warehouse.AddUp(ctx, tx,
		fmt.Sprintf("select coalesce(sum(%s), 0) from %s where %s", dialect.Quote(column.Name), table, where))
}
