package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// writingWords are reserved, and every statement that could change something has one. The server has no read-only
// transactions, and needs no semicolon between statements.
var writingWords = append([]string{
	"create", "alter", "drop", "truncate", "grant", "revoke", "deny", "trigger", "begin", "commit", "rollback", "save",
	"set",
	"backup", "restore", "dbcc", "kill", "shutdown", "reconfigure", "writetext", "updatetext",
}, changingWords...)

// snapshot is a session that only reads. Its transaction is never committed.
type snapshot struct{ session *session }

func (s *snapshot) begin(ctx context.Context, serializable bool) error {
	level := "serializable"
	if !serializable {
		level = "snapshot"
		found, err := s.session.Texts(ctx,
			"select snapshot_isolation_state, quotename(name) from sys.databases where name = db_name()")
		if err != nil {
			return err
		}
		if len(found) > 0 && found[0][0] != "1" {
			return fmt.Errorf("the database gives no consistent snapshot to read from: "+
				"run ALTER DATABASE %s SET ALLOW_SNAPSHOT_ISOLATION ON; "+
				"or add ?isolation=serializable to the URL, which makes writers wait for Weir's reads", found[0][1])
		}
	}
	if err := s.session.Script(ctx, "set xact_abort off; set transaction isolation level "+level); err != nil {
		return err
	}
	return s.session.begin(ctx)
}

// resume begins anew if a failure has ended the transaction, as a failed conversion does.
func (s *snapshot) resume(ctx context.Context) error {
	return s.session.Script(ctx, "if @@trancount = 0 begin transaction")
}

func (*snapshot) Dialect() warehouse.Dialect { return dialect }

func (s *snapshot) Describe(ctx context.Context, table string) (warehouse.Table, error) {
	return s.session.Describe(ctx, table)
}

func (s *snapshot) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	if err := onlyReads(sql); err != nil {
		return nil, err
	}
	if err := s.resume(ctx); err != nil {
		return nil, err
	}
	return s.session.Query(ctx, sql)
}

func onlyReads(sql string) error {
	statement, err := sqltext.Query(sql, sqltext.SQLServer)
	if err != nil {
		return err
	}
	for _, word := range words(sql) {
		if slices.Contains(writingWords, word) {
			return fmt.Errorf("only a query can run here, and %s has no place in one", strings.ToUpper(word))
		}
	}
	// A batch that starts with a name calls that procedure.
	verb := statement.Verb()
	if verb != "select" && verb != "with" || !strings.ContainsAny(statement.Text[:1], "sSwW(") {
		return errors.New("only a query can run here")
	}
	return nil
}

// Call takes back what the routine writes. It begins a nested transaction, so that a COMMIT in the routine ends only
// that one.
func (s *snapshot) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	if err := s.resume(ctx); err != nil {
		return nil, err
	}
	if routine.Function {
		return s.session.Call(ctx, routine)
	}
	if err := s.session.Script(ctx, "begin transaction; save transaction weir_call"); err != nil {
		return nil, err
	}
	outputs, err := s.session.Call(ctx, routine)
	return outputs, errors.Join(err, s.session.Script(ctx, "if @@trancount > 0 rollback transaction weir_call"))
}

// Inspect leaves the session strict, since a failure here takes the transaction's changes with it.
func (tx transaction) Inspect(_ context.Context, work func(warehouse.Reader) error) error {
	return work(&snapshot{session: tx.session})
}
