package oracle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	goora "github.com/sijms/go-ora/v2"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// maxVariable is the most bytes in a VARCHAR2 of PL/SQL.
const maxVariable = 32767

// session is one connection.
type session struct {
	*sqlconn.Conn
	log io.Writer
	// schema is that of tables that are named without one, and charset the number of the database's character set.
	schema  string
	charset int
}

func (s *session) readSettings(ctx context.Context) error {
	if err := s.Script(ctx, sessionSettings); err != nil {
		return err
	}
	found, err := s.Texts(ctx, "select sys_context('userenv', 'current_schema'), nls_charset_id('CHAR_CS') from dual")
	if err != nil {
		return err
	}
	s.schema = found[0][0]
	s.charset = sqlconn.Number(found[0][1])
	if s.log == nil {
		return nil
	}
	return s.Script(ctx, "begin dbms_output.enable(null); end;")
}

// stopCommitting keeps the driver from committing each statement.
func (s *session) stopCommitting(ctx context.Context) error {
	_, err := s.Raw().Begin() //nolint:staticcheck // BeginTx does the same, and no more.
	return s.Note(ctx, err)
}

func (*session) Dialect() warehouse.Dialect { return dialect }

// answer runs a block of PL/SQL, and returns the text that it assigns to :1.
func (s *session) answer(ctx context.Context, block string) (text string, err error) {
	_, err = s.Run(ctx, block, goora.Out{Dest: &text, Size: maxVariable})
	return text, err
}

var changingVerbs = []string{"insert", "update", "delete", "merge"}

func (s *session) Exec(ctx context.Context, sql string) (int64, error) {
	statement, _ := sqltext.Query(sql, sqltext.Oracle) // the server has the better words for bad SQL
	changed, err := s.Run(ctx, sql)
	switch {
	case slices.Contains(changingVerbs, statement.Verb()):
		return changed, err
	case statement.Verb() == "create" && (err == nil || is(err, compiledBadly)):
		return 0, s.checkCompiled(ctx, sql)
	case statement.Verb() == "create":
		return 0, err
	}
	s.passOutput(ctx)
	return 0, err
}

// passOutput logs what DBMS_OUTPUT has been given. After a failure in a transaction, it gets nothing.
func (s *session) passOutput(ctx context.Context) {
	for s.log != nil {
		text, err := s.answer(ctx, `declare line varchar2(32767); status integer := 0; lines varchar2(32767); begin
			while status = 0 and nvl(lengthb(lines), 0) < 16000 loop
				dbms_output.get_line(line, status);
				if status = 0 then lines := lines || substrb(line, 1, 16000) || chr(10); end if;
			end loop; :1 := lines; end;`)
		if text == "" || err != nil {
			return
		}
		fmt.Fprint(s.log, text)
	}
}

// checkCompiled fails if a statement has stored PL/SQL that does not compile, of which the server only warns.
func (s *session) checkCompiled(ctx context.Context, sql string) error {
	kind, name := createdUnit(sql)
	if name == "" {
		return nil
	}
	schema, bare := s.split(name)
	found, err := s.Texts(ctx, dialect.Limit(fmt.Sprintf(`select line, text from all_errors
		where owner = %s and name = %s and type = %s and attribute = 'ERROR' order by sequence`,
		literal(schema), literal(bare), literal(kind)), 1))
	if len(found) > 0 {
		return fmt.Errorf("%s was stored, but does not compile: at its line %s, %s",
			name, found[0][0], strings.Join(strings.Fields(found[0][1]), " "))
	}
	return err
}

// createdUnit gives the type, as the catalogue has it, and the name of the PL/SQL that a CREATE makes, if any.
func createdUnit(sql string) (kind, name string) {
	for token := range sqltext.Tokens(sql, sqltext.Oracle) {
		switch word := strings.ToLower(token.Text); {
		case token.Kind == sqltext.Space || token.Kind == sqltext.Comment:
		case name != "" && word != "." && !strings.HasSuffix(name, "."):
			return kind, name
		case name == "" && slices.Contains([]string{
			"create", "or", "replace", "editionable", "noneditionable", "if", "not", "exists",
		}, word):
		case kind == "" && !slices.Contains(sqltext.OracleUnits, word):
			return "", ""
		case kind == "" || name == "" && word == "body":
			kind = strings.TrimSpace(kind + " " + strings.ToUpper(word))
		default:
			name += token.Text
		}
	}
	return kind, name
}

const readOnly = "set transaction read only"

// snapshot is a session that only reads.
type snapshot struct{ session *session }

func (snapshot) Dialect() warehouse.Dialect { return dialect }

func (s snapshot) Describe(ctx context.Context, name string) (warehouse.Table, error) {
	return renewing(ctx, s, func() (warehouse.Table, error) { return s.session.Describe(ctx, name) })
}

// onlyReads refuses anything but a query. A read-only transaction is not enough, since DDL would end it and then run.
func onlyReads(sql string) error {
	statement, err := sqltext.Query(sql, sqltext.Oracle)
	if verb := statement.Verb(); err == nil && verb != "select" && verb != "with" {
		return errors.New("only a query can run here, in a read-only transaction")
	}
	return err
}

func (s snapshot) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	if err := onlyReads(sql); err != nil {
		return nil, err
	}
	return renewing(ctx, s, func() (warehouse.Rows, error) { return s.session.Query(ctx, sql) })
}

// Call sets the transaction read-only again afterwards, which fails unless the routine has ended it.
func (s snapshot) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	outputs, err := renewing(ctx, s, func() (warehouse.Rows, error) { return s.session.Call(ctx, routine) })
	if s.session.Script(ctx, readOnly) == nil {
		return nil, warehouse.ErrTransactionEnded
	}
	return outputs, err
}

// renewing takes a new snapshot while the server cannot read a table as of the old one. It cannot if the table was
// made or altered after it, or up to three seconds before.
func renewing[T any](ctx context.Context, s snapshot, read func() (T, error)) (T, error) {
	for tries := 0; ; tries++ {
		result, err := read()
		if !is(err, newerThanSnapshot) || tries == 10 {
			return result, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
		if err := s.session.Script(ctx, "rollback", readOnly); err != nil {
			return result, err
		}
	}
}
