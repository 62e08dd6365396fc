package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/watchdog"
)

// session is a borrowed connection.
type session struct {
	// db is set if the connection is one of its pool's.
	db            *database
	conn          *pgconn.PgConn
	inTransaction bool
	// own has those of Weir's own tables that were known when the transaction began.
	own map[string]warehouse.Table
	// atCommit has statements that a rollback would not take back, and that so run last.
	atCommit []string
}

// script runs Weir's own statements, and returns the last one's tag.
func (s *session) script(ctx context.Context, sql string) (pgconn.CommandTag, error) {
	results, err := s.conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return pgconn.CommandTag{}, explain(ctx, err)
	}
	if len(results) == 0 {
		return pgconn.CommandTag{}, nil
	}
	return results[len(results)-1].CommandTag, nil
}

// start runs the first statements on a borrowed connection, with the settings that make the server watch its client.
func (s *session) start(ctx context.Context, sql string) error {
	_, err := s.script(ctx, backendOf(s.conn).watchClient+sql)
	return err
}

func (*session) Dialect() warehouse.Dialect { return dialect }

func (s *session) Exec(ctx context.Context, sql string) (int64, error) {
	result := s.conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	returnsRows := len(result.FieldDescriptions()) > 0
	tag, err := result.Close()
	if err != nil {
		return 0, explainIn(ctx, err, sql)
	}
	if s.inTransaction && s.conn.TxStatus() == 'I' {
		return 0, warehouse.ErrTransactionEnded
	}
	if tag.Select() && returnsRows {
		return 0, nil
	}
	return tag.RowsAffected(), nil
}

func (s *session) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	return s.query(ctx, sql, nil)
}

func (s *session) query(ctx context.Context, sql string, after func() error) (warehouse.Rows, error) {
	r := &result{ctx: ctx, sql: sql, reader: s.conn.ExecParams(ctx, sql, nil, nil, nil, nil), after: after}
	r.columns = columnsOf(r.reader.FieldDescriptions())
	if len(r.columns) == 0 {
		if err := r.Close(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func columnsOf(fields []pgconn.FieldDescription) (columns []warehouse.Column) {
	for _, field := range fields {
		column := warehouse.Column{Name: field.Name, Type: typeOf(field.DataTypeOID, int(field.TypeModifier))}
		if known, ok := typeNames().TypeForOID(field.DataTypeOID); ok {
			column.Native = known.Name
		}
		columns = append(columns, column)
	}
	return columns
}

func (s *session) Describe(ctx context.Context, table string) (warehouse.Table, error) {
	described, _, err := describe(ctx, s, table)
	return described, err
}

func (s *session) Lock(ctx context.Context, name string) error {
	_, err := s.script(ctx, fmt.Sprintf("select pg_advisory_xact_lock(%d)", lockKey(name)))
	return err
}

func (s *session) Share(ctx context.Context, name string) error {
	_, err := s.script(ctx, fmt.Sprintf("select pg_advisory_xact_lock_shared(%d)", lockKey(name)))
	return err
}

func lockKey(name string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte("weir " + name))
	return int64(hash.Sum64() >> 1)
}

func (s *session) Inspect(ctx context.Context, work func(warehouse.Reader) error) error {
	// Going back to a savepoint also undoes a SET TRANSACTION that came after it, so there are two.
	// A script may have changed the settings.
	reader := &snapshot{session: s, due: "savepoint weir_write; " + backendOf(s.conn).forTransaction +
		"set transaction read only; savepoint weir_read"}
	err := work(inspection{reader})
	if !reader.used {
		return err
	}
	_, unreleased := s.script(ctx, "rollback to weir_write; release weir_write")
	return cmp.Or(err, unreleased)
}

// inspection is a snapshot within a transaction that has written. The server would let a statement commit that.
type inspection struct{ *snapshot }

func (i inspection) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	statement, err := sqltext.Query(sql, sqltext.Postgres)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"select", "with", "values", "table", "explain", "show", "call"}, statement.Verb()) {
		return nil, errors.New("only a query can run here, in a read-only transaction")
	}
	return i.snapshot.Query(ctx, sql)
}

// snapshot returns to its savepoint between queries, which clears a failure and any change of settings.
type snapshot struct {
	session *session
	// due must run before the next query.
	due  string
	used bool
}

func (*snapshot) Dialect() warehouse.Dialect { return dialect }

func (s *snapshot) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	return s.session.query(ctx, sql, s.checkOpen)
}

func (s *snapshot) ready(ctx context.Context) error {
	if err := s.checkOpen(); err != nil {
		return err
	}
	due := s.due
	s.due, s.used = "rollback to weir_read", true
	if due == "" {
		return nil
	}
	_, err := s.session.script(ctx, due)
	return err
}

func (s *snapshot) checkOpen() error {
	if s.session.conn.TxStatus() == 'I' {
		return warehouse.ErrTransactionEnded
	}
	return nil
}

func (s *snapshot) Describe(ctx context.Context, table string) (warehouse.Table, error) {
	described, _, err := describe(ctx, s, table)
	return described, err
}

type result struct {
	ctx     context.Context
	sql     string
	reader  *pgconn.ResultReader
	columns []warehouse.Column
	after   func() error
	closed  bool
	err     error
	// values and texts are those of the last call of Lend.
	values []*string
	texts  []string
}

func (r *result) Columns() []warehouse.Column { return r.columns }

func (r *result) Next() bool { return !r.closed && r.reader.NextRow() }

func (r *result) Values() []*string {
	return r.fill(make([]*string, len(r.columns)), make([]string, len(r.columns)))
}

// Lend implements warehouse.Lender.
func (r *result) Lend() []*string {
	if r.values == nil {
		r.values = make([]*string, len(r.columns))
		r.texts = make([]string, len(r.columns))
	}
	return r.fill(r.values, r.texts)
}

// fill cuts a row's values from one string, which spares two allocations for each.
func (r *result) fill(values []*string, texts []string) []*string {
	raws := r.reader.Values()
	row := joined(raws)
	for i, raw := range raws {
		values[i] = nil
		if raw == nil {
			continue
		}
		values[i], texts[i], row = &texts[i], row[:len(raw)], row[len(raw):]
		if r.columns[i].Type.Kind == rows.Bool {
			texts[i] = strconv.FormatBool(raw[0] == 't')
		}
	}
	return values
}

func joined(pieces [][]byte) string {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	var all strings.Builder
	all.Grow(size)
	for _, piece := range pieces {
		all.Write(piece)
	}
	return all.String()
}

func (r *result) Close() error {
	if r.closed {
		return r.err
	}
	r.closed = true
	_, err := r.reader.Close()
	r.err = explainIn(r.ctx, err, r.sql)
	if r.after != nil {
		if err := r.after(); r.err == nil {
			r.err = err
		}
	}
	return r.err
}

var typeNames = sync.OnceValue(pgtype.NewMap)

// serverError words an error as psql does, with its detail and hint.
type serverError struct{ cause *pgconn.PgError }

func (e serverError) Error() string {
	parts := []string{e.cause.Message}
	for _, more := range []string{e.cause.Detail, e.cause.Hint} {
		if more != "" {
			parts = append(parts, strings.TrimSuffix(more, "."))
		}
	}
	return strings.Join(parts, ". ") + " (SQLSTATE " + e.cause.Code + ")"
}

func (e serverError) Unwrap() error { return e.cause }

// explainIn is explain for the error of a statement. The server counts its place in characters, from 1.
func explainIn(ctx context.Context, err error, sql string) error {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || cause.Position == 0 {
		return explain(ctx, err)
	}
	characters := []rune(sql)
	return &warehouse.Fault{Err: explain(ctx, err), Rest: string(characters[min(int(cause.Position)-1, len(characters)):])}
}

func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		// With these the server hangs up: it is shutting down, or someone has ended the session.
		if strings.HasPrefix(cause.Code, "57P") {
			return fmt.Errorf("%w: %w", warehouse.ErrLost, serverError{cause})
		}
		// The code is that of any missing privilege, and the message may be in any language.
		if cause.Routine == "check_enable_rls" {
			return fmt.Errorf("%w: %w", warehouse.ErrRowSecurity, serverError{cause})
		}
		return serverError{cause}
	}
	broken, ok := errors.AsType[*net.OpError](err)
	if ok && broken.Op != "dial" || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, watchdog.ErrStalled) {
		return fmt.Errorf("%w: %w", warehouse.ErrLost, err)
	}
	return err
}

// Nest implements warehouse.Nester.
func (s *session) Nest(ctx context.Context, work func() error) error {
	if _, err := s.script(ctx, "savepoint weir_nest"); err != nil {
		return err
	}
	failure, end := work(), "release weir_nest; discard temp; reset role; reset search_path; "+
		backendOf(s.conn).forTransaction
	if failure != nil {
		end = "rollback to weir_nest; " + end
	}
	cleanup, cancel := warehouse.CleanupContext(ctx)
	defer cancel()
	_, err := s.script(cleanup, end)
	return cmp.Or(failure, err)
}
