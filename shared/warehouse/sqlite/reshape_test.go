package sqlite_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite"
)

const orders = `create table o (id text primary key, "a, b" DECIMAL (12, 2) /* ( */ not null unique, n int, last text)
	 ;insert into o (rowid, id, "a, b", n, last) values (7, 'a', 100, 9007199254740993, 'x'), (3, 'b', 9.5, 3, 'y')
	 ;create index half on o (n / 2) ;create index amounts on o ("a, b", n) ;create view v as select * from o
	 ;create table lines (id references o on delete cascade) ;insert into lines values ('a')
	 ;create table log (id) ;create trigger g after update on o begin insert into log values (new.id); end`

func TestWideningChangesNothingButTheType(t *testing.T) {
	db, _ := sqlite.Open(t.Context(), "sqlite:test.db", t.TempDir())
	within := func(work func(warehouse.Tx) error) {
		if err := db.Transact(t.Context(), nil, work); err != nil {
			t.Fatal(err)
		}
	}
	widen := func(tx warehouse.Tx, name, native string) error {
		return tx.(warehouse.Widener).Widen(t.Context(), `main."o"`, warehouse.Column{Name: name, Native: native})
	}
	expect := func(tx warehouse.Tx, script, want string) {
		t.Helper()
		if _, got, _ := strings.Cut(outcome(t, tx, strings.Split(script, " ;")), "|;"); got != want {
			t.Errorf("%s gave %s, want %s", script, got, want)
		}
	}
	const stored = `select rowid, quote("a, b"), typeof(n) from o order by "a, b"`
	within(func(tx warehouse.Tx) error { return warehouse.ExecAll(t.Context(), tx, strings.Split(orders, " ;")...) })
	within(func(tx warehouse.Tx) error {
		expect(tx, "savepoint s", "")
		err := widen(tx, "a, b", "decimal_text(18,2)")
		expect(tx, "rollback to s ;"+stored, "3|19/2|integer|;7|100|integer|")
		return errors.Join(err, widen(tx, "n", "real"))
	})
	within(func(tx warehouse.Tx) error { return widen(tx, "a, b", "decimal_text(18,3)") })
	within(func(tx warehouse.Tx) error {
		expect(tx, stored, "3|'9.500'|real|;7|'100.000'|real|")
		expect(tx, "select sql from sqlite_schema where name = 'o'",
			`CREATE TABLE o (id text primary key, "a, b" decimal_text(18,3) /* ( */ not null unique, n real, last text)|`)
		expect(tx, "pragma integrity_check", "ok|")
		expect(tx, `select * from v where "a, b" < 10`, "b|19/2|3|y|")
		expect(tx, "select * from lines", "a|")
		err := widen(tx, "a, b", "decimal_text(20,4)")
		expect(tx, "update o set last = 'z' where id = 'b' ;select * from log", "b|")
		if refused := widen(tx, "id", "decimal_text"); refused == nil || !strings.Contains(refused.Error(), "id is in the primary key") {
			t.Errorf("a key gave %v", refused)
		}
		return err
	})
}
