package mysql_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/mysql"
	"github.com/weir-etl/weir/shared/warehouse/warehousetest"
	"github.com/weir-etl/weir/tests/services"
)

func open(t *testing.T, url string) warehouse.Database {
	t.Helper()
	db, err := mysql.Open(t.Context(), url, "")
	must(t, err)
	return db
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func run(t *testing.T, db warehouse.Database, statements ...string) {
	t.Helper()
	must(t, db.Session(t.Context(), nil, func(w warehouse.Writer) error { return warehouse.ExecAll(t.Context(), w, statements...) }))
}

// ask joins all the values of a result with "|".
func ask(t *testing.T, db warehouse.Database, sql string) (string, error) {
	var values []string
	err := db.Read(t.Context(), func(reader warehouse.Reader) error {
		found, err := warehouse.All(t.Context(), reader, sql)
		for _, row := range found {
			for _, value := range row {
				values = append(values, warehouse.Text(value))
			}
		}
		return err
	})
	return strings.Join(values, "|"), err
}

func expect(t *testing.T, db warehouse.Database, sql, want string) {
	t.Helper()
	if got, err := ask(t, db, sql); got != want || err != nil {
		t.Errorf("%s\n got %q, %v\nwant %q", sql, got, err, want)
	}
}

var quirks = warehousetest.Quirks{
	Endless:  "insert into t select benchmark(100000000000, sha2(rand(), 256))",
	Upkeep:   "truncate spare",
	Begin:    "begin",
	Numbered: "id int auto_increment primary key",
	Computed: "b text generated always as (a) stored",
	Trigger:  []string{"create trigger g before insert on t for each row set new.c0 = 1"},
	Doubler:  "create function doubled(n int) returns int deterministic return 2 * n",
}

func TestConformance(t *testing.T) {
	warehousetest.Run(t, quirks, func(t *testing.T) warehouse.Database { return open(t, services.MySQL(t)) })
}

func TestConformanceWithoutLoadData(t *testing.T) {
	warehousetest.Run(t, quirks, func(t *testing.T) warehouse.Database { return open(t, services.MySQL(t)+"?local_infile=false") })
}

func TestEveryTypeIsReadExactly(t *testing.T) {
	t.Parallel()
	db := open(t, services.MySQL(t))
	cases := []struct{ native, written, kind, read string }{
		{"tinyint(1)", "2", "int", "2"},
		{"int unsigned zerofill", "4294967295", "int", "4294967295"},
		{"bigint unsigned", "18446744073709551615", "decimal(20,0)", "18446744073709551615"},
		{"bit(64)", "18446744073709551615", "decimal(20,0)", "18446744073709551615"},
		{"decimal(65,30)", "-0.5", "decimal(65,30)", "-0.5" + strings.Repeat("0", 29)},
		{"decimal(4,4) unsigned", "0.0001", "decimal(4,4)", "0.0001"},
		{"float", "1234567.875", "float", "1.2345679e+06"},
		{"year", "2155", "int", "2155"},
		{"date", "'0000-00-00'", "date", "0000-00-00"},
		{"date", "'0009-05-00'", "date", "0009-05-00"},
		{"datetime(3)", "'0009-05-06 00:00:00.120'", "timestamp", "0009-05-06 00:00:00.12"},
		{"timestamp", "'2026-11-30 10:00:00'", "timestamptz", "2026-11-30 10:00:00+00"},
		{"timestamp", "0", "timestamptz", "0000-00-00 00:00:00"},
		{"time(6)", "'-838:59:58.5'", "other", "-838:59:58.5"},
		{"enum('a', 'it''s')", "2", "text", "it's"},
		{"set('a', 'b')", "'b,a'", "text", "a,b"},
		{"text character set latin1", "'é€'", "text", "é€"},
		{"varchar(4) collate utf8mb4_bin", "'😀 '", "text", "😀 "},
		{"binary(2)", "x'ff'", "bytes", `\xff00`},
		{"point", "point(0, 0)", "bytes", `\x000000000101` + strings.Repeat("00", 19)},
	}
	var definitions, values []string
	for i, c := range cases {
		definitions, values = append(definitions, fmt.Sprintf("c%d %s", i, c.native)), append(values, c.written)
	}
	run(t, db, "create table t ("+strings.Join(definitions, ", ")+")", "insert into t values ("+strings.Join(values, ", ")+")")
	must(t, db.Read(t.Context(), func(reader warehouse.Reader) error {
		table, err := reader.Describe(t.Context(), "t")
		must(t, err)
		result, err := reader.Query(t.Context(), "select * from t")
		must(t, err)
		result.Next()
		for i, value := range result.Values() {
			if c, described, queried := cases[i], table.Columns[i].Type.String(), result.Columns()[i].Type.String(); *value != c.read || described != c.kind || queried != c.kind {
				t.Errorf("%s gave %s, described as %s and queried as %s", c.native, *value, described, queried)
			}
		}
		return result.Close()
	}))
}

func TestAReaderCannotWrite(t *testing.T) {
	t.Parallel()
	db := open(t, services.MySQL(t))
	run(t, db, "create table t (n int)", "insert into t values (1)", "create procedure wipe() truncate t", "create procedure ends() commit")
	for _, sql := range []string{"set session transaction read write", "/*!create table u */ select 1", "call wipe()", "call ends()", "commit"} {
		if _, err := ask(t, db, sql); err == nil {
			t.Errorf("a reader ran %s", sql)
		}
	}
	expect(t, db, "select n from t", "1")
}

func TestTheServerIsGivenNoFile(t *testing.T) {
	t.Parallel()
	db := open(t, services.MySQL(t))
	run(t, db, "create table t (line text)")
	err := db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
		return warehouse.ExecAll(t.Context(), tx, "load data local infile 'mysql_test.go' into table t")
	})
	expect(t, db, "select count(*) from t", "0")
	if err == nil {
		t.Error("the statement succeeded")
	}
}

var errGiveUp = errors.New("give up")

const listTables = "select table_name from information_schema.tables where table_schema = database() and table_name <> 'weir_pending' order by 1"

func TestNewTablesAreHiddenAndSweptAfterACrash(t *testing.T) {
	t.Parallel()
	db := open(t, services.MySQL(t))
	names := []string{"adopted", "altered", "left_over", "weir_copy"}
	err := db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
		for _, name := range names {
			_, err := warehouse.Create(t.Context(), tx, name, "create table "+name+" (n int auto_increment primary key)")
			must(t, err)
			must(t, warehouse.ExecAll(t.Context(), tx, "insert into "+name+" values (5)"))
		}
		// Another transaction neither sees the tables nor sweeps them.
		must(t, db.Transact(t.Context(), nil, func(other warehouse.Tx) error {
			_, err := other.Describe(t.Context(), "left_over")
			fails(t, err, "no such table")
			return nil
		}))
		expect(t, db, "select count(*) from left_over", "0")
		number, err := warehouse.All(t.Context(), tx, "select connection_id()")
		must(t, err)
		run(t, db, "kill "+*number[0][0], "insert into adopted values (1)", "alter table altered add mine int", "insert into weir_copy values (1)")
		return warehouse.ExecAll(t.Context(), tx, "do 1")
	})
	if err == nil {
		t.Fatal("a killed transaction committed")
	}
	must(t, db.Transact(t.Context(), nil, func(warehouse.Tx) error { return nil }))
	expect(t, db, listTables, "adopted|altered")
	expect(t, db, "select count(*) from weir_pending", "0")
}

func TestLockTimeout(t *testing.T) {
	t.Parallel()
	db := open(t, services.MySQL(t)+"?lock_timeout=1")
	run(t, db, "create table t (n int)", "create table u (n int)", "insert into t values (1)")
	err := db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
		must(t, errors.Join(tx.Lock(t.Context(), "a"), warehouse.ExecAll(t.Context(), tx, "update t set n = 2")))
		fails(t, db.Transact(t.Context(), nil, func(other warehouse.Tx) error { return other.Lock(t.Context(), "a") }), "lock_timeout")
		fails(t, db.Transact(t.Context(), nil, func(other warehouse.Tx) error {
			// The server takes back only the statement that waited. Even if that is overlooked, nothing commits.
			_ = warehouse.ExecAll(t.Context(), other, "insert into u values (1)", "update t set n = 3")
			return nil
		}), "Lock wait timeout")
		return errGiveUp
	})
	fails(t, err, errGiveUp.Error())
	expect(t, db, "select n from t union all select n from u", "1")
}

func TestErrorsShowNoPassword(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"mysql://u:hush/hush@127.0.0.1/db", "mysql://u:hush%zz@127.0.0.1/db", "mysql://u:a@hush@127.0.0.1/db", "mysql://u:hush@127.0.0.1",
		"mysql://u:hush@tcp(127.0.0.1:1)/db", "mysql://u:1#hush@127.0.0.1/db", "mysql://u:1/a?hush=@127.0.0.1/db", "mysql://u@127.0.0.1/db?ssl-mode=hush",
		"mysql://u@127.0.0.1/db?ssl-ca=hush", "mysql://u@127.0.0.1/db?lock_timeout=hush", "mysql://u@127.0.0.1/db?allowAllFiles=true",
	} {
		if _, err := mysql.Open(t.Context(), address, ""); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", address, err)
		}
	}
	address, _ := url.Parse(services.MySQL(t))
	address.User = url.UserPassword("weir_nobody", "hush")
	if _, err := ask(t, open(t, address.String()), "select 1"); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("a wrong password gave %v", err)
	}
}

func TestTLSModes(t *testing.T) {
	t.Parallel()
	address := services.MySQL(t)
	const cipher = "show status like 'Ssl_cipher'"
	expect(t, open(t, address+"?ssl-mode=DISABLED"), cipher, "Ssl_cipher|")
	preferred, err := ask(t, open(t, address), cipher)
	must(t, err)
	if required, err := ask(t, open(t, address+"?ssl-mode=required"), cipher); (err == nil) != (preferred != "Ssl_cipher|") || required == "Ssl_cipher|" {
		t.Errorf("by default %s, and when required %s, %v", preferred, required, err)
	}
	for _, mode := range []string{"verify_ca", "verify_identity"} {
		if _, err := ask(t, open(t, address+"?ssl-mode="+mode), cipher); err == nil || !strings.Contains(err.Error(), "ssl-mode=") {
			t.Errorf("%s, with a server's own certificate, gave %v", mode, err)
		}
	}
}
