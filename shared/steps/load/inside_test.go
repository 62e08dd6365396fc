package load_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// fromTable loads the table private into t.
func fromTable(columns ...string) *loadspec.Load {
	l := step(columns...)
	l.From = loadspec.Source{Connection: "dw", Table: "private"}
	return l
}

func fromQuery(query string, columns ...string) *loadspec.Load {
	l := step(columns...)
	l.From = loadspec.Source{Connection: "dw", Query: query}
	return l
}

func (s *site) expectRejects(want ...string) {
	s.Helper()
	var got []string
	for _, r := range s.rejects {
		got = append(got, fmt.Sprintf("%d %s %s", r.Line, r.Column, r.Value))
	}
	if !slices.Equal(got, want) {
		s.Errorf("rejects:\n got %q\nwant %q", got, want)
	}
}

func TestPublishFromAPrivateTable(t *testing.T) {
	onBoth(t, func(s *site) {
		land := step("id int", "Name text", "charge decimal(12,2)", "wide decimal(30,4)", "f float", "ok bool", "day date", "at timestamptz", "b bytes")
		land.To.Table = "private"
		const header = "id,name,charge,wide,f,ok,day,at,b\n"
		s.loadFor(land, tuesday, header+"9,,,,,,,,\n")
		s.loadFor(land, monday, header+"9223372036854775807,007,0.10,12345678901234567890.1234,0.30000000000000004,yes,2026-11-30,2026-11-30 08:00:00.000001,\\x00ff\n"+
			"2,\"\",0.20,,,,,,\n")
		l := fromTable()
		l.From.Where, l.Totals = "private.etl_cycle = '{{cycle}}'", []string{"charge", "wide"}
		var result jobs.Result
		for range 2 {
			job := s.job(l, monday)
			job.ID.Name = "publish"
			result = s.run(job)
		}
		if *result.Rows != (jobs.RowCounts{Read: 2, Loaded: 2}) || result.Totals["charge"] != "0.30" || result.Source != "dw:private" {
			s.Errorf("got %+v", result)
		}
		const values = "select id, name, charge, wide, f, ok, day, at, b, etl_cycle from "
		s.expect(values+"t order by id", s.text(values+"private where id <> 9 order by id"))
		s.expect("select count(*) from t where etl_load in (select etl_load from private)", "0")

		job := s.rollbackJob(l, monday)
		job.ID.Name = "publish"
		s.run(job)
		s.expectTables("private")
		if changed, err := file.Changed(s.Context(), s, job, nil); changed != nil || err != nil {
			s.Error(changed, err)
		}
	})
}

func TestQueryMayReadItsOwnTarget(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id bigint, region text)", "insert into t values (1, 'a'), (2, 'b')")
		l := replacing(fromQuery("select id + 10 as id, region from t; -- moved"))
		l.To.Where = "region = 'a'"
		s.fails(s.job(l, monday), "to.where matches 1")
		l.From.Where = "region = 'c'"
		s.fails(s.job(l, monday), "no rows", "allow_empty")
		l.From.Where = "region = 'a'"
		s.run(s.job(l, monday))
		s.expect("select id from t order by id", "2; 11")
		l.From.Where, l.AllowEmpty = "region = 'c'", true
		s.run(s.job(l, monday))
		s.expect("select id from t", "2")
		s.rollBack(l, monday)
		s.expect("select id from t order by id", "1; 2")

		s.fails(s.job(fromTable(), monday), "cannot read private")
		s.fails(s.job(fromQuery("select * from t, t as u"), monday), map[bool][]string{false: {`"id"`, "more than once"}, true: {"Duplicate column name 'id'"}}[s.mysql()]...)
		s.fails(s.job(fromQuery("select 1 as idd", "id int"), monday), `no column "id"`, "idd")
		s.fails(s.job(fromQuery("select 1 as other"), monday), `t has no column "other"`)
	})
}

func TestDatabaseNeverRoundsOrCuts(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table private (id bigint, charge decimal(8,3), name text, n float8, day text)",
			`insert into private values (1, 12.340, 'abcd', 2, '2026-11-30'), (2, 12.345, 'a', 1, null), (3, 1, 'abcd  ', 1, null),
				(4, 1, 'a', 1.5, null), (5, 1, 'a', 1, '01/02/2026'), (null, 1, 'a', 1, null), (7, 0.5, null, null, null)`,
			"create table t (id bigint not null, charge decimal(6,2), name varchar(4), n integer, day date)")
		l := fromTable()
		s.fails(s.job(l, monday), "private:2", "12.345", "5 of 7")
		s.expect("select count(*) from t", "0")
		l.MaxRejects, l.Totals = "5", []string{"id", "charge"}
		result := s.run(s.job(l, monday))
		s.expectRejects("2 charge 12.345", "3 name abcd  ", "4 n 1.5", "5 day 01/02/2026", "6 id ")
		if *result.Rows != (jobs.RowCounts{Read: 7, Loaded: 2, Rejected: 5}) || result.Totals["id"] != "8" || result.Totals["charge"] != "12.84" {
			s.Errorf("got %+v, %v", result.Rows, result.Totals)
		}
		if want := `{"charge":"12.345","day":null,"id":"2","n":"1","name":"a"}`; s.rejects[0].Record != want {
			s.Errorf("the record is %s", s.rejects[0].Record)
		}
		s.expect("select * from t order by id", "1|12.34|abcd|2|2026-11-30; 7|0.50|NULL|NULL|NULL")
	})
}

func TestDeclaredColumnsOfAQuery(t *testing.T) {
	onBoth(t, func(s *site) {
		l := fromQuery(`with recursive n (i) as (select 1 union all select i + 1 from n where i < 12000)
			select i, 0.1 + 0.2 as charge, '30/11/2026' as "Billed On", 'x' as unused from n`, "id text", "charge decimal(6,2)", "billed_on date")
		l.Columns[0].From, l.Columns[2].Format, l.Totals = loadspec.OneOf("i"), loadspec.OneOf("DD/MM/YYYY"), []string{"charge"}
		if result := s.run(s.job(l, monday)); result.Totals["charge"] != "3600.00" {
			s.Errorf("got %v", result.Totals)
		}
		s.expect("select count(distinct id), max(id), max(billed_on) from t", "12000|9999|2026-11-30")
	})
}

func TestCreatedTableKeepsPostgresTypes(t *testing.T) {
	s := onPostgres(t)
	const types = "select format_type(atttypid, atttypmod), attname from pg_attribute where attnum between 1 and 6 and attrelid = "
	s.exec(`create table private ("Id" uuid, tags varchar(3)[], price money, n numeric, span interval(2), r real)`,
		"insert into private values (gen_random_uuid(), '{a,b}', 1.25, 'NaN', '1 day', 0.1)")
	s.run(s.job(fromTable(), monday))
	s.expect(types+"'t'::regclass order by attnum", s.text(types+"'private'::regclass order by attnum"))
	s.expect(`select "Id", tags, price, n, span, r from t`, s.text("select * from private"))

	s.exec("drop table t", "create table t (at timestamp(0), zoned timestamp)")
	s.fails(s.job(fromQuery("select timestamp '2026-11-30 08:00:00.5' as at"), monday), "08:00:00.5")
	s.fails(s.job(fromQuery("select now() as zoned"), monday), "column zoned")
}

func TestSQLiteAffinityChangesNoValue(t *testing.T) {
	s := onSQLite(t)
	s.exec("create table private (id integer, f real)", "insert into private values (1, 0.30000000000000004)")
	s.run(s.job(fromQuery("select id, 1 + id as n, f + 0 as f from private union all select '007', 3, 1"), monday))
	s.expect("select quote(id), n, f from t order by n", "1|2|0.30000000000000004; '007'|3|1")
	s.expect("select lower(type) from pragma_table_info('t') limit 3", "; integer; real")

	s.exec("drop table t", "create table t (f text, g real)")
	s.run(s.job(fromQuery("select f from private"), monday))
	s.expect("select f from t", "0.30000000000000004")
	s.exec("delete from t")
	s.fails(s.job(fromQuery("select 9007199254740993 as g"), monday), "9007199254740993")
}

func TestATriggerCannotDropCopiedRows(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.exec("create table private (id int)", "insert into private values (1), (2)", "create table t (id int, etl_load bigint)")
	first := func(cycle string) jobs.Job {
		s.attempts = 0
		return s.job(fromTable(), cycle)
	}
	if got := *s.run(first(monday)).Rows; got != (jobs.RowCounts{Read: 2, Loaded: 2}) {
		t.Errorf("got %+v", got)
	}
	s.exec("create function odd() returns trigger language plpgsql as 'begin return case when new.id = 1 then new end; end'",
		"create trigger odd before insert on t for each row execute function odd()")
	s.fails(first(tuesday), "took 1 of 2")
	s.exec("alter table private rename id to n")
	s.fails(s.job(fromTable(), tuesday), "private has lost the column id, which t has, and has gained the column n")
}
