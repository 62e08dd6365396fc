package warehousetest

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// nesting: within a Nester, failed work is taken back by itself, and scratch tables do not outlive their work.
func nesting(s suite) {
	s.define("create table t (n int)")
	ctx, errBack := s.Context(), errors.New("rolled back")
	err := s.within(func(tx warehouse.Tx) error {
		nester, able := tx.(warehouse.Nester)
		if !able {
			return errBack
		}
		for _, work := range []struct{ n, then string }{{"1", ""}, {"2", "select nothing"}, {"3", ""}} {
			err := nester.Nest(ctx, func() error {
				_, _, err := tx.Materialize(ctx, "select "+work.n+" as n")
				s.must(err)
				scratch := tx.Dialect().ScratchName(warehouse.MaterializedTable)
				s.must(warehouse.ExecAll(ctx, tx, "insert into t select n from "+scratch))
				if work.then == "" {
					return nil
				}
				return warehouse.ExecAll(ctx, tx, work.then)
			})
			if (err != nil) != (work.then != "") {
				s.Errorf("work %s gave %v", work.n, err)
			}
		}
		if got := s.text(tx, "select n from t order by n"); got != "1; 3" {
			s.Errorf("the table has %q", got)
		}
		return errBack
	})
	if !errors.Is(err, errBack) {
		s.Fatal(err)
	}
	s.expect("select count(*) from t", "0")
}

// faults: where an error says where it lies, that is the right line.
func faults(s suite) {
	s.define("create table t (n int, m int)")
	for query, want := range map[string]int{
		"select n,\n  -- not nothing\n  nothing\nfrom t":                    3,
		"select 'é', n\nfrom t\njoin nowhere on 1 = 1":                      3,
		"select n\nfrom t\nwhere n = 1\ngroup group by n":                   4,
		"with q as (\n  select n, nofunction(m) from t\n)\nselect * from q": 2,
	} {
		err := s.db.Read(s.Context(), func(reader warehouse.Reader) error {
			_, err := warehouse.All(s.Context(), reader, "select * from ("+query+"\n) source")
			return err
		})
		line, known := warehouse.LineOfFault(err, query)
		if err == nil || known && line != want || !known && !s.quirks.UnplacedFaults {
			s.Errorf("%s\ngave %v on line %d (known: %t), want line %d", query, err, line, known, want)
		}
	}
}

// describedQueries: a QueryDescriber gives the types that materializing the query would.
func describedQueries(s suite) {
	s.define("create table t (n int, price decimal(9,2), name varchar(12), day date)")
	const query = "select n, price, name, day, price * 2 as twice, count(*) as calls from t group by n, price, name, day"
	s.must(s.within(func(tx warehouse.Tx) error {
		describer, able := tx.(warehouse.QueryDescriber)
		if !able {
			return nil
		}
		described, err := describer.DescribeQuery(s.Context(), query)
		s.must(err)
		materialized, _, err := tx.Materialize(s.Context(), query)
		same := func(a, b warehouse.Column) bool { return a.Name == b.Name && a.Type == b.Type && a.Native == b.Native }
		if !slices.EqualFunc(described, materialized, same) {
			s.Errorf("described %v, materialized %v", described, materialized)
		}
		return err
	}))
}

// retyping: a column takes a wider type under a view, and keeps its values.
func retyping(s suite) {
	d := s.db.Dialect()
	if d.Reshaping.Retype == nil {
		return
	}
	s.define("create table t (n smallint)", "insert into t values (7)", "create view v as select n from t")
	table := s.describe("t")
	s.must(s.within(func(tx warehouse.Tx) error {
		change := func() error {
			statements := d.Reshaping.Retype(table.SQL, d.Quote(table.Columns[0].Name), d.TypeName(rows.Type{Kind: rows.Int}))
			if d.DDLCommits {
				s.define(statements...)
				return nil
			}
			return warehouse.ExecAll(s.Context(), tx, statements...)
		}
		return warehouse.Rebuild{Table: table.SQL, Change: change, Remade: func(string) string { return "" }, Logf: s.Logf}.
			Run(s.Context(), tx)
	}))
	s.must(s.transact("insert into t values (5000000000)"))
	s.expect("select n from v order by n", "7; 5000000000")
}

// viewTexts: a view gives its SQL, and a table or a missing name gives none.
func viewTexts(s suite) {
	d := s.db.Dialect()
	if d.Reshaping.ViewText == nil {
		return
	}
	s.define("create table t (n int)", "create view v as select n + 4711 as n from t")
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		for name, want := range map[string]int{"v": 1, "t": 0, "missing": 0} {
			found, err := warehouse.All(s.Context(), reader, d.Reshaping.ViewText(d.Table(name)))
			s.must(err)
			if len(found) != want {
				s.Errorf("%s has %d texts, want %d", name, len(found), want)
			} else if want == 1 && !strings.Contains(warehouse.Text(found[0][0]), "4711") {
				s.Errorf("the view is %q", warehouse.Text(found[0][0]))
			}
		}
		return nil
	}))
}
