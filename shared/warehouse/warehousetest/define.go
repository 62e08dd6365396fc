package warehousetest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

var errGiveUp = errors.New("the load failed")

func (s suite) within(work func(tx warehouse.Tx) error) error {
	return s.db.Transact(s.Context(), nil, work)
}

// exists asks by a plain query, which sees whatever a user would.
func (s suite) exists(table string) bool {
	return s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		_, err := warehouse.Count(s.Context(), reader, table, "1 = 1")
		return err
	}) == nil
}

func createAndDrop(s suite) {
	d := s.db.Dialect()
	s.define("create table t (n integer)")
	number := warehouse.Column{Name: d.Stored("n"), Type: rows.Type{Kind: rows.Int}}
	fill := func(outcome error) error {
		return s.within(func(tx warehouse.Tx) error {
			s.must(warehouse.ExecAll(s.Context(), tx, "insert into t values (1)"))
			name := d.Table("u")
			_, err := warehouse.Create(s.Context(), tx, name,
				d.CreateTable(name, d.Definitions([]warehouse.Column{number})), d.CreateIndex("u_n", name, number))
			s.must(err)
			s.must(warehouse.ExecAll(s.Context(), tx, "insert into u values (7)"))
			kept, err := tx.Keep(s.Context(), d.Table("weir_kept"), "select n from u")
			s.must(err)
			if kept != 1 {
				s.Errorf("kept %d rows", kept)
			}
			return outcome
		})
	}
	if err := fill(errGiveUp); !errors.Is(err, errGiveUp) || s.exists("u") || s.exists("weir_kept") {
		s.Fatalf("a failed transaction left a table: %v", err)
	}
	s.expect("select count(*) from t", "0")
	s.must(fill(nil))
	drop := func(outcome error) error {
		return s.within(func(tx warehouse.Tx) error {
			s.must(warehouse.ExecAll(s.Context(), tx, "delete from u"))
			for _, name := range []string{"u", "weir_kept", "missing"} {
				s.must(warehouse.Drop(s.Context(), tx, d.Table(name)))
			}
			if table, err := warehouse.Find(s.Context(), tx, "u"); table != nil || err != nil {
				s.Errorf("a dropped table gave %v, %v", table, err)
			}
			return outcome
		})
	}
	if err := drop(errGiveUp); !errors.Is(err, errGiveUp) {
		s.Fatal(err)
	}
	s.expect("select n from u union all select n from weir_kept", "7; 7")
	s.must(drop(nil))
	if s.exists("u") || s.exists("weir_kept") {
		s.Error("a dropped table is still there")
	}
}

func scratchTables(s suite) {
	d := s.db.Dialect()
	s.define("create table t (n integer)")
	text := warehouse.Column{Name: d.Stored("k"), Type: rows.Type{Kind: rows.Text, Length: 20}}
	for range 2 {
		err := s.within(func(tx warehouse.Tx) error {
			s.must(warehouse.ExecAll(s.Context(), tx, "insert into t values (1)", "insert into t values (2)"))
			name, err := warehouse.Scratch(s.Context(), tx, "weir_keys", []warehouse.Column{text}, text)
			s.must(err)
			s.must(warehouse.ExecAll(s.Context(), tx, "insert into "+name+" values ('a')"))
			_, err = tx.Keep(s.Context(), d.Table("weir_kept"), "select k, n from t cross join "+name)
			s.must(err)
			columns, count, err := tx.Materialize(s.Context(), "select n, k from weir_kept")
			s.must(err)
			held := s.text(tx, fmt.Sprintf("select sum(%s), sum(n) from %s",
				warehouse.RowNumber, d.ScratchName(warehouse.MaterializedTable)))
			if len(columns) != 2 || count != 2 || held != "3|3" {
				s.Errorf("held %d rows of %+v, with the sums %s", count, columns, held)
			}
			return errGiveUp
		})
		if !errors.Is(err, errGiveUp) {
			s.Fatal(err)
		}
	}
	s.expect("select count(*) from t", "0")
}

func ownTables(s suite) {
	d := s.db.Dialect()
	own := warehouse.OwnTable{
		Name: "weir_books", Key: []warehouse.OwnColumn{warehouse.ShortText("name", 760)},
		Rest: []warehouse.OwnColumn{warehouse.Integer("n"), warehouse.LongText("note")}, Index: "n",
	}
	long := strings.Repeat("中", 30_000)
	for _, put := range [][2]string{{"a", "1"}, {"A", "2"}, {"a", "3"}, {"a", "3"}} {
		s.must(s.within(func(tx warehouse.Tx) error {
			table, err := own.Ensure(s.Context(), tx)
			s.must(err)
			if len(table.Columns) != 3 {
				s.Errorf("it has the columns %v", table.Columns)
			}
			return warehouse.Put(s.Context(), tx, table.SQL,
				[]warehouse.Field{{Name: "name", SQL: d.Text(put[0])}},
				[]warehouse.Field{{Name: "n", SQL: put[1]}, {Name: "note", SQL: d.Text(long)}})
		}))
	}
	s.expect("select name, n, note from weir_books order by n", "A|2|"+long+"; a|3|"+long)
	// One that has been dropped is made again.
	s.define("drop table weir_books")
	s.must(s.within(func(tx warehouse.Tx) error {
		_, err := own.Ensure(s.Context(), tx)
		return err
	}))
	s.expect("select count(*) from weir_books", "0")
}
