package load_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/tests/services"
)

func (s *site) beside(crm *site) *site {
	s.crm = crm
	return s
}

// fromEach loads from each engine into another database.
func fromEach(t *testing.T, test func(s *site)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onPostgres(t).beside(onSQLite(t))) })
	t.Run("postgres", func(t *testing.T) { test(onSQLite(t).beside(onPostgres(t))) })
	t.Run("mysql", func(t *testing.T) { test(onSQLite(t).beside(onMySQL(t))) })
}

// extracting loads the table orders of crm into t.
func extracting(columns ...string) *loadspec.Load {
	l := step(columns...)
	l.From = loadspec.Source{Connection: "crm", Table: "orders"}
	return l
}

func (s *site) expectWarnings(result jobs.Result, want ...string) {
	s.Helper()
	if got := strings.Join(result.Warnings, "; "); got != strings.Join(want, "; ") {
		s.Errorf("warnings:\n got %q\nwant %q", got, want)
	}
}

func TestPostgresIsCopiedExactly(t *testing.T) {
	t.Parallel()
	s := onPostgres(t).beside(onPostgres(t))
	const plain = `"Id" int, small smallint, n numeric, m numeric(7,-2), r real, f float8, d date, at timestamp(0), zoned timestamptz, b bytea, c char(3), ok bool`
	const plainRows = `(1, -32768, 'NaN', 1200, 0.1, 'NaN', 'infinity', '-infinity', '0044-03-15 12:00+00 BC', '', 'a', true),
		(2, 0, 1e1200, 'NaN', '-0', '-Infinity', '5874897-12-31', '294276-12-31 23:59:59', 'infinity', '\x00', '', false),
		(3, 1, '-Infinity', null, null, 5e-324, '0001-01-01', null, '1890-01-01 00:00:00.000001+08', null, null, null),
		(4, 1, -0.00000000000000000000123400, 0, 1e38, 0.30000000000000004, null, null, null, null, '中', null)`
	s.crm.exec("create table orders ("+plain+")", "insert into orders values "+plainRows)
	copied := func(columns string) {
		t.Helper()
		s.exec("drop table if exists t")
		// The first load makes the table, and the second finds it.
		for range 2 {
			s.run(s.job(extracting(), monday))
			s.expect("select "+columns+" from t order by 1", s.crm.text("select * from orders order by 1"))
		}
	}
	const plainNames = `"Id", small, n, m, r, f, d, at, zoned, b, c, ok`
	copied(plainNames)

	s.crm.exec(`alter table orders add u uuid default gen_random_uuid(), add j json default '{"a":  1.10}', add jb jsonb default '[1e400]'`)
	copied(plainNames + ", u, j, jb")

	s.crm.exec("create type mood as enum ('sad', 'ok')", "create domain code as varchar(3)",
		`alter table orders add tags numeric(4,1)[] default '{1.5,NULL}', add span interval(2) default '-1 day +2 hours', add mood mood default 'ok',
		add moods mood[] default '{sad}', add code code default E'\t\\'`)
	copied(plainNames + ", u, j, jb, tags, span, mood, moods, code")
	s.expect("select string_agg(format_type(atttypid, atttypmod), ' ' order by attnum) from pg_attribute where attrelid = 't'::regclass and attnum between 13 and 20",
		"uuid json jsonb numeric(4,1)[] interval(2) text text[] character varying(3)")
}

func TestWhatAnotherEngineCannotHoldIsRejected(t *testing.T) {
	t.Parallel()
	s := onSQLite(t).beside(onPostgres(t))
	s.crm.exec("create table orders (id int primary key, d date, n numeric, f float8, at timestamptz)",
		"insert into orders values (1, 'infinity', 1, 1, null), (2, null, 'NaN', 1, null), (3, null, 1, 'NaN', null), (4, null, 1.10, 1e300, '2026-11-30 08:00+08')")
	l := extracting()
	s.fails(s.job(l, monday), `orders (id = 1): column d: "infinity"`)
	s.expectTables("")
	l.MaxRejects = "3"
	s.run(s.job(l, monday))
	s.expectRejects("1 d infinity", "2 n NaN", "3 f NaN")
	s.expect("select id, n, f, at from t", "4|1.10|1e+300|2026-11-30 00:00:00+00:00")
	if want := `{"at":null,"d":null,"f":"1","id":"2","n":"NaN"}`; s.rejects[1].Record != want || s.rejects[1].Key != "id = 2" {
		t.Errorf("got %+v", s.rejects[1])
	}
}

func TestMySQLOddities(t *testing.T) {
	t.Parallel()
	s := onPostgres(t).beside(onMySQL(t))
	s.crm.exec("create table orders (ID int primary key, d date, at datetime, flag tinyint(1), big bigint unsigned, m decimal(4,2) unsigned, f float, name varchar(9))",
		`insert into orders values (1, '0000-00-00', '0000-00-00 00:00:00', 0, 0, 0, 0, ''),
		(2, '0009-05-06', '2026-11-30 08:00:00', 2, 18446744073709551615, 99.99, 1.2345678, '😀'), (3, null, null, 1, 1, 1, 1, 'a\0b')`)
	l := extracting()
	l.MaxRejects = "2"
	s.run(s.job(l, monday))
	s.expectRejects("1 d 0000-00-00", "3 name a\x00b")
	l.From.Nulls = []spec.Scalar{"0000-00-00"}
	s.run(s.job(l, monday))
	s.expect("select id, d, at, flag, big, m, f, name from t order by id",
		"1|NULL|NULL|0|0|0.00|0|; 2|0009-05-06|2026-11-30 08:00:00|2|18446744073709551615|99.99|1.2345678|😀")
}

func TestSQLiteSourceKeepsLooseValues(t *testing.T) {
	t.Parallel()
	s := onPostgres(t).beside(onSQLite(t))
	s.crm.exec("create table orders (id integer, mixed integer, price decimal(6,2), day date, n, name varchar(2))",
		"insert into orders values (1, 1, 1.5, '2026-11-30', 1, 'a'), (2, 'n/a', 1.005, 'soon', 2, 'abc')")
	s.run(s.job(extracting(), monday))
	s.expect("select id, mixed, price, day, n + 1, name from t order by id", "1|1|1.50|2026-11-30|2|a; 2|n/a|1.005|soon|3|abc")
	s.crm.exec("update orders set id = 2.5 where id = 2", "update orders set name = cast(x'ff' as text) where id = 1")
	s.fails(s.job(extracting(), monday), "orders:1", "UTF-8", "2 of 2")
}

func TestExtractedRowsAreCleansed(t *testing.T) {
	test := func(s *site) {
		s.crm.exec("create table orders (id bigint primary key, region varchar(9), charge decimal(8,3), day bigint, unused varchar(9))",
			`insert into orders values (1, 'n', 1.5, 20261130, ''), (2, 'NA', 2.25, null, ''), (3, 's', 0.001, null, ''), (4, 's', -1, null, ''), (5, 'x', 1, null, '')`)
		l := extracting("id int", "region text", "charge decimal(6,2)", "day date", "double decimal(7,2)")
		l.From.Nulls, l.Filter, l.Rules, l.MaxRejects, l.Totals = []spec.Scalar{"NA"}, "id < 5", []string{"charge > 0"}, "2", []string{"charge"}
		l.Columns[1].Map, l.Columns[4].Expr = map[string]*spec.Scalar{"n": new(spec.Scalar("north"))}, "charge * 2"
		sample, err := load.Sample(s.Context(), s, s.job(l, monday), 3, new(1<<20))
		if err != nil || sample.Rows != (jobs.RowCounts{Read: 3, Loaded: 2, Rejected: 1}) {
			s.Errorf("the sample is %+v, %v", sample, err)
		}
		result := s.run(s.job(l, monday))
		if *result.Rows != (jobs.RowCounts{Read: 5, Loaded: 2, Rejected: 2, Filtered: 1}) || result.Totals["charge"] != "3.75" {
			s.Errorf("got %+v, %v", result.Rows, result.Totals)
		}
		s.expectRejects("3 charge 0.001", "4 charge -1.00")
		s.expect(`select id, region, charge, day, "double" from t order by id`, "1|north|1.50|2026-11-30|3.00; 2|NULL|2.25|NULL|4.50")
	}
	fromEach(t, test)
	for _, one := range []*site{onSQLite(t), newSite(t, services.Postgres(t)+"?pool_max_conns=1")} {
		test(one.beside(one))
	}
}

func TestDriftIsReportedByName(t *testing.T) {
	fromEach(t, func(s *site) {
		source := func(columns, values string) {
			s.crm.exec("drop table if exists orders", "create table orders ("+columns+")", "insert into orders values ("+values+")")
		}
		all, some := replacing(extracting()), replacing(extracting("id int", "name text"))
		some.To.Table = "u"
		run := func(l *loadspec.Load) jobs.Job {
			job := s.job(l, monday)
			job.ID.Name = l.To.Table
			return job
		}
		source("id bigint, name text", "1, 'a'")
		s.expectWarnings(s.run(run(all)))
		s.expectWarnings(s.run(run(some)))

		source("id bigint, name text, day date", "2, 'b', null")
		s.fails(run(all), `orders has a new column: the table t has no column "day"`)
		s.expectWarnings(s.run(run(some)), "orders has gained the column day (date)")
		s.expectWarnings(s.run(run(some)))

		source("id bigint", "3")
		s.fails(run(all), "orders has lost the column name")
		s.fails(run(some), `orders has no column "name"`)
		s.expect("select id, name from t", "1|a")

		source("id date, name text", "null, 'd'")
		// MariaDB says bigint(20).
		if got := s.run(run(all)).Warnings; len(got) != 1 || strings.Replace(got[0], "(20)", "", 1) != "orders has changed the column id from bigint to date" {
			s.Errorf("the warnings are %q", got)
		}
		s.expect("select id, name from t", "NULL|d")
	})
}

// relayed gives a site for the same database, whose first connection to carry 200 KB is cut.
func relayed(t *testing.T, address string) *site {
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	parsed.Host, _ = services.Relay(t, parsed.Host, 200<<10, 1)
	if _, has := parsed.User.Password(); !has && parsed.Scheme == "postgres" {
		parsed.User = url.UserPassword(parsed.User.Username(), "hunter2")
	}
	return newSite(t, parsed.String())
}

func TestMishapsLeaveTheTargetAsItWas(t *testing.T) {
	t.Parallel()
	source, target := services.Postgres(t), services.Postgres(t)
	s := newSite(t, target).beside(newSite(t, source))
	s.crm.exec("create table orders as select i as id, md5(i::text) as name from generate_series(1, 30000) i")
	l := replacing(extracting())
	fails := func(via *site, words ...string) {
		t.Helper()
		_, err := load.Run(t.Context(), via, s.job(l, monday))
		for _, word := range words {
			if err == nil || !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v; want %q, and no password", err, word)
			}
		}
	}
	cutOff := func() {
		t.Helper()
		fails(newSite(t, target).beside(relayed(t, source)), "cannot read orders from crm", "was lost")
		fails(relayed(t, target).beside(s.crm), "cannot write to the table t", "was lost")
	}
	cutOff()
	s.expect("select to_regclass('t')", "NULL")
	s.exec("create table t (id int check (id <> 20000), name text)", "insert into t values (0, 'old')")
	cutOff()
	fails(s, "orders:20000", "t_id_check")

	s.exec("create function no_room() returns trigger language plpgsql as 'begin raise disk_full; end'",
		"create trigger no_room before insert on t for each row execute function no_room()")
	fails(s, "cannot write to the table t", "53100")

	impatient := newSite(t, target+"?lock_timeout=50").beside(s.crm)
	err := s.db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
		_, err := tx.Exec(t.Context(), "lock table t in share mode")
		fails(impatient, "lock timeout")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	s.expect("select * from t", "0|old")
	s.expectTables("t")

	mysql := services.MySQL(t)
	newSite(t, mysql).exec("create table orders (id int, name text)", "insert into orders values (1, repeat('x', 60000))",
		"insert into orders select a.* from orders a, (select 1 union select 2 union select 3 union select 4 union select 5) b")
	fails(newSite(t, target).beside(relayed(t, mysql)), "cannot read orders from crm", "connection")
	s.expect("select * from t", "0|old")
}
