package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// readingVerbs start the statements that cannot make a session writable by themselves.
var readingVerbs = []string{"select", "with", "values", "table", "show", "describe", "desc", "explain", "call"}

var errOnlyQueries = errors.New("only a query can run here, in a read-only transaction")

// verb gives the first word of a statement, unless something that the server may run comes before it.
func verb(sql string) string {
	for token := range sqltext.Tokens(sql, sqltext.MySQL) {
		if token.Kind == sqltext.Word {
			return strings.ToLower(token.Text)
		} else if token.Kind != sqltext.Space && token.Kind != sqltext.Comment && token.Text != "(" {
			break
		}
	}
	return ""
}

// guard sets a savepoint. check then tells whether the transaction has ended since, as it does if a procedure commits.
func (s *session) guard(ctx context.Context) (check func() error, err error) {
	return func() error {
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		err := s.script(cleanup, "release savepoint weir_guard")
		if is(err, noSuchSavepoint) {
			return fmt.Errorf("%w, as COMMIT and DDL do here; what came before it may stay",
				warehouse.ErrTransactionEnded)
		}
		return err
	}, s.script(ctx, "savepoint weir_guard")
}

// snapshot is a session that only reads.
type snapshot struct {
	session *session
	ended   error
}

func (*snapshot) Dialect() warehouse.Dialect { return dialect }

func (s *snapshot) Describe(ctx context.Context, table string) (warehouse.Table, error) {
	return s.session.Describe(ctx, table)
}

func (s *snapshot) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	first := verb(sql)
	switch {
	case s.ended != nil:
		return nil, s.ended
	case !slices.Contains(readingVerbs, first):
		return nil, errOnlyQueries
	case first != "call":
		return s.session.Query(ctx, sql)
	}
	check, err := s.session.guard(ctx)
	if err != nil {
		return nil, err
	}
	after := func(err error) error {
		s.ended = check()
		return cmp.Or(err, s.ended)
	}
	r, err := s.session.query(ctx, sql, true)
	if err != nil {
		return nil, after(err)
	}
	r.after = after
	return r, nil
}

// Inspect cannot make the transaction read-only, so it takes back after each query whatever a function has written.
func (tx *transaction) Inspect(ctx context.Context, work func(warehouse.Reader) error) error {
	if _, err := tx.Exec(ctx, "savepoint weir_read"); err != nil {
		return err
	}
	return cmp.Or(work(inspection{tx}), tx.failed)
}

// inspection is the reader of Inspect.
type inspection struct{ tx *transaction }

func (inspection) Dialect() warehouse.Dialect { return dialect }

func (i inspection) Describe(ctx context.Context, table string) (warehouse.Table, error) {
	return i.tx.session.Describe(ctx, table)
}

func (i inspection) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	return i.tx.session.call(ctx, i, routine)
}

func (i inspection) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	switch first := verb(sql); {
	case i.tx.failed != nil:
		return nil, i.tx.failed
	case first == "call":
		return nil, warehouse.ErrMayCommit
	case !slices.Contains(readingVerbs, first):
		return nil, errOnlyQueries
	}
	// A deadlock ends the whole transaction, and its savepoint with it.
	after := func(err error) error {
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		return cmp.Or(err, i.tx.note(i.tx.session.script(cleanup, "rollback to weir_read")))
	}
	r, err := i.tx.session.query(ctx, sql, true)
	if err != nil {
		return nil, after(err)
	}
	r.after = after
	return r, nil
}
