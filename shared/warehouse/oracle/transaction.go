package oracle

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/journal"
)

// transaction is a warehouse.Tx.
type transaction struct {
	*session
	changes journal.Changes
	// id is the server's name for the transaction, which changes if something commits.
	id string
}

var _ warehouse.Definer = (*transaction)(nil)

// transactionID begins a transaction if there is none.
const transactionID = "begin :1 := dbms_transaction.local_transaction_id(true); end;"

func (tx *transaction) begin(
	ctx context.Context, s *session, sideConnection func(context.Context, func(journal.Conn) error) error,
) (err error) {
	tx.session, s.Strict = s, true
	tx.changes = journal.Changes{Tx: journalConn{s}, Lock: tx.Lock, Side: sideConnection}
	if err := s.stopCommitting(ctx); err != nil {
		return err
	}
	if err := s.Script(ctx, "set transaction isolation level read committed"); err != nil {
		return err
	}
	tx.id, err = s.answer(ctx, transactionID)
	return err
}

// Exec refuses a statement that would end the transaction, and finds out afterwards if a procedure has.
func (tx *transaction) Exec(ctx context.Context, sql string) (int64, error) {
	statement, _ := sqltext.Query(sql, sqltext.Oracle) // the server has the better words for bad SQL
	switch {
	case statement.ControlsTransaction():
		return 0, tx.Note(ctx, warehouse.ErrTransactionEnded)
	case statement.Commits():
		return 0, tx.Note(ctx, fmt.Errorf("%w: %s", warehouse.ErrTransactionEnded, sqltext.CommitAdvice(statement)))
	case slices.Contains(changingVerbs, statement.Verb()):
		return tx.Run(ctx, sql)
	}
	if _, err := tx.session.Exec(ctx, sql); err != nil {
		return 0, err
	}
	id, err := tx.answer(ctx, transactionID)
	if err == nil && id != tx.id {
		err = tx.Note(ctx, fmt.Errorf("%w, as COMMIT and DDL do here; what came before it may stay",
			warehouse.ErrTransactionEnded))
	}
	return 0, err
}

// lock returns what DBMS_LOCK does: 0 or 4 if the lock is held, 1 after the wait, and 2 for a deadlock. Locks are
// numbered, since naming one commits.
func (s *session) lock(ctx context.Context, name, mode, wait string, untilCommit bool) (string, error) {
	digest := sha256.Sum256([]byte(s.schema + "\x00" + name))
	outcome, err := s.answer(ctx, fmt.Sprintf(`declare id integer := %d; outcome integer; begin
		outcome := sys.dbms_lock.request(id, sys.dbms_lock.%s, %s, %t);
		if outcome = 4 and %t then outcome := sys.dbms_lock.convert(id, sys.dbms_lock.%[2]s, %[3]s); end if;
		:1 := outcome; end;`, binary.BigEndian.Uint32(digest[:])>>2, mode, wait, untilCommit, mode == exclusive))
	if is(err, badPLSQL) {
		err = fmt.Errorf("to write, Weir needs GRANT EXECUTE ON SYS.DBMS_LOCK: %w", err)
	}
	return outcome, err
}

const exclusive, shared = "x_mode", "s_mode"

func granted(outcome string) bool { return outcome == "0" || outcome == "4" }

func (tx *transaction) take(ctx context.Context, name, mode string) error {
	outcome, err := tx.lock(ctx, name, mode, "sys.dbms_lock.maxwait", true)
	if err == nil && !granted(outcome) {
		err = tx.Note(ctx, fmt.Errorf("cannot take the lock %q: DBMS_LOCK returned %s (2 is a deadlock)",
			name, outcome))
	}
	return err
}

func (tx *transaction) Lock(ctx context.Context, name string) error {
	return tx.take(ctx, name, exclusive)
}

func (tx *transaction) Share(ctx context.Context, name string) error {
	return tx.take(ctx, name, shared)
}

func (tx *transaction) Sum(
	ctx context.Context, table string, column warehouse.Column, where string,
) (*rows.Sum, error) {
	value := dialect.Quote(column.Name)
	// The server would round a sum to 38 digits.
	if t := column.Type; t.Kind == rows.Int || t.Kind == rows.Decimal && 0 < t.Precision && t.Precision <= 28 {
		value = "sum(" + value + ")"
	}
	return warehouse.AddUp(ctx, tx, fmt.Sprintf("select %s from %s where %s", value, table, where))
}

// Inspect lets a query fail by itself, since the server takes back only that statement.
func (tx *transaction) Inspect(_ context.Context, work func(warehouse.Reader) error) error {
	tx.Strict = false
	defer func() { tx.Strict = true }()
	return work(inspection{tx.session})
}

// inspection runs only queries, within which the server refuses a function's writes and commits.
type inspection struct{ session *session }

func (inspection) Dialect() warehouse.Dialect { return dialect }

func (i inspection) Describe(ctx context.Context, name string) (warehouse.Table, error) {
	return i.session.Describe(ctx, name)
}

func (i inspection) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	if err := onlyReads(sql); err != nil {
		return nil, err
	}
	return i.session.Query(ctx, sql)
}

func (inspection) Call(context.Context, warehouse.Routine) (warehouse.Rows, error) {
	return nil, warehouse.ErrMayCommit
}
