package sqlite

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/warehouse"
)

var errReadOnly = errors.New("cannot change the database in a read-only transaction")

// session is one connection.
type session struct {
	conn                    *sqlite3.Conn
	readOnly, inTransaction bool
	// refusal is why authorize denied the statement being prepared.
	refusal error
	// held has the declared types of the columns that Materialize keeps without one.
	held map[string]string
	// defined is set once the connection has the functions of defineExact.
	defined bool
	// narrow is set once the transaction has found no wide column in the database.
	narrow bool
	// writes has the tables that the statement being prepared may add to or update, and within the views and triggers
	// that it uses.
	writes, within []string
}

func (s *session) close() {
	s.conn.SetInterrupt(context.Background())
	for _, statement := range slices.Collect(s.conn.Stmts()) {
		statement.Close()
	}
	s.conn.Close()
}

func (s *session) authorize(action sqlite3.AuthorizerActionCode, table, _, _, within string) sqlite3.AuthorizerReturnCode {
	if (action == sqlite3.AUTH_INSERT || action == sqlite3.AUTH_UPDATE) && !slices.Contains(s.writes, table) {
		s.writes = append(s.writes, table)
	}
	if within != "" && !slices.Contains(s.within, within) {
		s.within = append(s.within, within)
	}
	switch {
	case action == sqlite3.AUTH_TRANSACTION && s.inTransaction:
		s.refusal = warehouse.ErrTransactionEnded
	case action == sqlite3.AUTH_ATTACH && s.readOnly:
		s.refusal = errReadOnly
	default:
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}

// script runs Weir's own statements.
func (s *session) script(ctx context.Context, sql string) error {
	s.conn.SetInterrupt(ctx)
	return explain(ctx, s.conn.Exec(sql))
}

// compile takes SQL as it stands. It returns nil for text that holds no statement.
func (s *session) compile(ctx context.Context, sql string) (*sqlite3.Stmt, error) {
	if s.inTransaction && s.conn.GetAutocommit() {
		return nil, errors.New("the transaction was rolled back, because a statement in it failed")
	}
	s.conn.SetInterrupt(ctx)
	s.refusal, s.writes, s.within = nil, nil, nil
	statement, tail, err := s.conn.Prepare(sql)
	if s.refusal != nil {
		return nil, s.refusal
	}
	if err != nil || statement == nil {
		return nil, explain(ctx, err)
	}
	if s.readOnly && !statement.ReadOnly() {
		statement.Close()
		return nil, errReadOnly
	}
	if strings.TrimSpace(tail) != "" {
		if second, _, err := s.conn.Prepare(tail); err != nil || second != nil {
			second.Close()
			statement.Close()
			return nil, errors.New("cannot run several statements as one")
		}
	}
	return statement, nil
}

func (*session) Dialect() warehouse.Dialect { return dialect }

func (s *session) Exec(ctx context.Context, sql string) (int64, error) {
	statement, _, err := s.prepare(ctx, sql)
	if statement == nil {
		return 0, err
	}
	defer statement.Close()
	before := s.conn.TotalChanges()
	if err := statement.Exec(); err != nil {
		return 0, explain(ctx, err)
	}
	// After a statement that changes no rows, Changes still holds an earlier one's count.
	if s.conn.TotalChanges() == before {
		return 0, nil
	}
	return s.conn.Changes(), nil
}

func (s *session) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	statement, wideTypes, err := s.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	r := &result{ctx: ctx, statement: statement}
	if statement == nil {
		return r, nil
	}
	for i := range statement.ColumnCount() {
		declared := cmp.Or(wideTypes[i], statement.ColumnDeclType(i), s.held[statement.ColumnName(i)])
		r.columns = append(r.columns,
			warehouse.Column{Name: statement.ColumnName(i), Native: declared, Type: typeOf(declared)})
	}
	// The first step is taken now, so that a statement takes effect even if its rows are not read.
	r.pending = r.Next()
	return r, r.err
}

func (s *session) Inspect(_ context.Context, work func(warehouse.Reader) error) error {
	s.readOnly = true
	defer func() { s.readOnly = false }()
	return work(s)
}

// Lock has nothing to do: a transaction holds the whole file.
func (s *session) Lock(context.Context, string) error { return nil }

func (s *session) Share(context.Context, string) error { return nil }

// engineError drops the driver's prefixes from a message.
type engineError struct{ cause error }

func (e engineError) Error() string {
	message := strings.TrimPrefix(e.cause.Error(), "sqlite3: ")
	return strings.TrimPrefix(strings.TrimPrefix(message, "SQL logic error: "), "constraint failed: ")
}

func (e engineError) Unwrap() error { return e.cause }

func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fault := &warehouse.Fault{Err: engineError{err}}
	if cause, ok := errors.AsType[*sqlite3.Error](err); ok {
		fault.Rest = cause.SQL()
	}
	if found := missingName.FindStringSubmatch(err.Error()); found != nil {
		fault.Name = found[1]
	}
	return fault
}

var missingName = regexp.MustCompile(`(?:no such (?:table|column|function):|has no column named|column name:) (.+)`)

// Nest implements warehouse.Nester.
func (s *session) Nest(ctx context.Context, work func() error) error {
	if err := s.script(ctx, "savepoint weir_nest"); err != nil {
		return err
	}
	if failure := work(); failure != nil {
		s.narrow = false
		return cmp.Or(failure, s.script(ctx, "rollback to weir_nest; release weir_nest"))
	}
	s.held = nil
	scratch, err := warehouse.All(ctx, s, "select type, name from sqlite_temp_schema where type in ('table', 'view')")
	end := "release weir_nest"
	for _, row := range scratch {
		end += "; drop " + *row[0] + " temp." + dialect.Quote(*row[1])
	}
	return cmp.Or(err, s.script(ctx, end))
}
