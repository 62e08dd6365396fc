package warehousetest

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// completeDialect finds the parts that an engine has left out.
func completeDialect(s suite) {
	for _, name := range missingParts(reflect.ValueOf(s.db.Dialect())) {
		s.Errorf("the dialect lacks %s", name)
	}
	engine := sqltext.EngineNamed(s.db.Dialect().Engine)
	if engine.Title == "" || len(engine.Schemes) == 0 || engine.Concatenation == "" {
		s.Errorf("sqltext describes the engine only as %+v", engine)
	}
}

func missingParts(topic reflect.Value) (names []string) {
	for field, value := range topic.Fields() {
		switch kind, tag := value.Kind(), field.Tag.Get("dialect"); {
		case tag == "optional":
		case kind == reflect.Struct:
			names = append(names, missingParts(value)...)
		case (kind == reflect.Func || kind == reflect.Interface || tag == "required") && value.IsZero():
			names = append(names, field.Name)
		}
	}
	return names
}

// syntax checks that sqltext and the database agree on where strings, names, comments and statements end.
func syntax(s suite) {
	d := s.db.Dialect()
	const odd = `a;'"\ -- /* $$ [` + "`"
	s.define("create table t (n integer)", "insert into t values (1)")
	query := fmt.Sprintf("select /* ; ' */ %s as %s -- ; '\nfrom t", d.Text(odd), d.Quote("x;'--"))
	statement, err := sqltext.Query(query+";", d.Engine)
	s.must(err)
	s.expect(statement.Text, odd)

	s.must(s.transact("insert into t values (3)", "insert into t values (2)"))
	sorted, err := sqltext.Query(d.Limit("select n from t order by n desc", 2), d.Engine)
	s.must(err)
	s.expect("select sum(n) from "+sorted.Subquery()+" highest", "5")

	definition, err := sqltext.Query("create table u (n integer)", d.Engine)
	s.must(err)
	if definition.Commits() != d.DDLCommits {
		s.Errorf("sqltext and the dialect disagree on whether CREATE TABLE commits")
	}
	commit, err := sqltext.Query("commit", d.Engine)
	s.must(err)
	if !commit.ControlsTransaction() || statement.ControlsTransaction() {
		s.Errorf("sqltext cannot tell a COMMIT from a query")
	}
}

// parameters checks that a macro's constant finds the value that it stands for, and no other.
func parameters(s suite) {
	d := s.db.Dialect()
	for typeName, values := range map[string][]string{
		"text": {"it's", `a\`}, "int": {"-5", "7"}, "decimal(12,2)": {"-0.25", "100"}, "bool": {"true", "false"},
		"date": {"2026-01-02", "2026-02-01"}, "timestamp": {"2026-01-02 03:04:05", "2026-01-02 00:00:00"},
	} {
		s.fill(typeName, values...)
		for i, text := range values {
			value, err := calendar.NewValue(strings.TrimSuffix(typeName, "(12,2)"), text)
			s.must(err)
			macros := calendar.Macros{Params: map[string]calendar.Value{"wanted": value}}
			query, err := macros.SQL("select c0 from t where c1 = {{params.wanted}}", d.Engine, d.Text)
			s.must(err)
			s.expect(query, strconv.Itoa(i))
		}
	}
}

// routines checks that every kind of reader can call a function, just if the engine has any.
func routines(s suite) {
	s.define("create table t (n integer)")
	has := sqltext.EngineNamed(s.db.Dialect().Engine).HasRoutines
	if has {
		s.define(s.quirks.Doubler)
	}
	call := func(reader warehouse.Reader) error {
		caller, can := reader.(warehouse.Caller)
		if can != has {
			s.Errorf("HasRoutines is %t, and %T can call one: %t", has, reader, can)
		}
		if !can {
			return nil
		}
		routine := warehouse.Routine{Name: "doubled", Function: true, Args: []*string{new("21")}}
		result, err := caller.Call(s.Context(), routine)
		if err != nil {
			return err
		}
		if !result.Next() || warehouse.Text(result.Values()[0]) != "42" {
			s.Errorf("%T did not get 42", reader)
		}
		return result.Close()
	}
	s.must(s.db.Read(s.Context(), call))
	s.must(s.db.Session(s.Context(), nil, func(writer warehouse.Writer) error { return call(writer) }))
	err := s.within(func(tx warehouse.Tx) error { return tx.Inspect(s.Context(), call) })
	if !errors.Is(err, warehouse.ErrMayCommit) {
		s.must(err)
	}
}

// catalogue checks the queries that describe tables and what refers to them.
func catalogue(s suite) {
	d := s.db.Dialect()
	s.define("create table parent (a int not null, b int not null, primary key (b, a))",
		"create table child (a int, b int, foreign key (b, a) references parent (b, a) on delete cascade)",
		"create table weir_own (n int)", "create view seen as select a from child")
	parent, child := s.describe("parent"), s.describe("child")
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		listed, err := warehouse.Tables(s.Context(), reader)
		s.must(err)
		key, err := warehouse.PrimaryKey(s.Context(), reader, parent)
		s.must(err)
		for _, c := range []struct{ what, got, want string }{
			{"the tables", fmt.Sprint(listed), "[{child false false} {parent false false} {seen true false}]"},
			{"the key", fmt.Sprint(key), "[b a]"},
			{"the children", s.text(reader, d.Children(parent.SQL)), "child"},
			{"the cascades", s.text(reader, d.Cascades(parent)), "child"},
			{"the child's children", s.text(reader, d.Children(child.SQL)), ""},
		} {
			// An engine may name a table once for each column of its key.
			if got := strings.ToLower(c.got); got != c.want && got != c.want+"; "+c.want {
				s.Errorf("%s are %s, want %s", c.what, got, c.want)
			}
		}
		dependents := s.text(reader, d.Dependents(child.SQL))
		if !strings.Contains(strings.ToLower(dependents), "seen") {
			s.Errorf("the dependents are %q", dependents)
		}
		return nil
	}))
}

// merging checks that only the rows with exactly the same key are updated and deleted.
func merging(s suite) {
	d := s.db.Dialect()
	s.define("create table kept (k varchar(9), n int)", "create table u (k varchar(9), n int)")
	s.must(s.transact("insert into kept values ('a', 1)", "insert into kept values ('A', 2)",
		"insert into kept values ('b', 3)", "insert into u values ('a', 10)", "insert into u values ('B', 20)"))
	pairs := d.Pair("kept", "u", s.describe("kept").Columns[:1])
	s.must(s.transact(d.UpdatePaired(pairs, []warehouse.Field{{Name: "n", SQL: "s.n"}})))
	s.expect("select n from kept order by n", "2; 3; 10")
	s.must(s.transact(d.DeletePaired(pairs)))
	s.expect("select n from kept order by n", "2; 3")
}
