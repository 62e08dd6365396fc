package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/tests/services"
)

// eachWayIn runs a test with LOAD DATA, and with INSERT.
func eachWayIn(t *testing.T, test func(*site)) {
	t.Parallel()
	for _, option := range []string{"local_infile=true", "local_infile=false"} {
		t.Run(option, func(t *testing.T) { test(newSite(t, services.MySQL(t)+"?"+option)) })
	}
}

func TestMySQLTypes(t *testing.T) {
	t.Parallel()
	onMySQL(t).checkFits([]fit{
		{"tinyint", "", "128", ""}, {"mediumint unsigned", "", "16777216", ""}, {"int unsigned", "", "-1", ""},
		{"bigint unsigned", "", "18446744073709551616", ""}, {"bit(3)", "", "8", ""}, {"year", "", "26", ""},
		{"float", "", "16777217", ""}, {"double(5,2)", "", "1.255", ""}, {"double", "", "Infinity", ""}, {"double", "", "NaN", ""},
		{"date", "", "0000-00-00", ""}, {"datetime", "", "2026-11-30 10:00:00.5", ""}, {"timestamptz", "", "2038-01-20 00:00", ""},
		{"time", "", "10:00:00.5", ""}, {"time", "", "839:00:00", ""}, {"enum('a', 'b')", "", "A", ""}, {"enum('a', 'b')", "", "1", ""},
		{"set('a', 'b')", "", "a,c", ""}, {"binary(2)", "", `\xff`, ""}, {"tinytext", "", strings.Repeat("中", 86), ""},
	})
}

func TestMySQLTypesAtTheirEnds(t *testing.T) {
	eachWayIn(t, func(s *site) {
		s.exec(`create table t (id int auto_increment primary key, flag tinyint(1), big bigint unsigned, bits bit(64), one bit(1), y year, f float,
			span time(3), mood enum('a', 'it''s'), raw varbinary(3), latin varchar(3) character set latin1, note text, j json)`)
		s.load(step(), `id,flag,big,bits,one,y,f,span,mood,raw,latin,note,j
0,2,18446744073709551615,18446744073709551615,1,1901,3.4028235e38,-838:59:58.125,it's,\x5c000a,é€,"NULL",[1]
`+"1,,,,,,,,,,,\"\\N\x00\t\n'\\\",\n")
		s.expect("select * from t order by id", `0|2|18446744073709551615|18446744073709551615|1|1901|3.4028235e+38|-838:59:58.125|it's|\x5c000a|é€|NULL|[1]; `+
			"1|"+strings.Repeat("NULL|", 10)+"\\N\x00\t\n'\\|NULL")
	})
}

func TestWhatMySQLOnlyWarnsOfFailsTheLoad(t *testing.T) {
	eachWayIn(t, func(s *site) {
		s.exec("create table parents (id int primary key)", "insert into parents values (1)", `create table t (id int primary key,
			latin text character set latin1, n int check (n < 9), parent int, foreign key (parent) references parents (id))`)
		for last, words := range map[string]string{
			"1,a,1,1": "Duplicate entry", "3,中,1,1": "Incorrect string value", "3,a,9,1": "(error ", "3,a,1,2": "foreign key",
		} {
			s.refuses(step(), "id,latin,n,parent\n1,a,1,1\n2,a,1,1\n"+last+"\n4,a,1,1\n", "in.csv:4:", words)
		}
		s.expect("select count(*) from t", "0")
	})
}

func TestRefusedRowIsFoundInALaterStatement(t *testing.T) {
	eachWayIn(t, func(s *site) {
		s.exec("create table t (id int primary key, note text)")
		s.refuses(step(), numbered(25_000)+"7,again\n", "in.csv:50002:", "Duplicate entry '7'")
	})
}

func TestFailedFirstLoadLeavesNoMySQLTable(t *testing.T) {
	t.Parallel()
	s := onMySQL(t)
	s.refuses(step("id int"), "id\n1\nx\n", "in.csv:3")
	s.expectTables("")

	s.write("in.csv", numbered(60_000))
	job := s.job(step("id int", "note text"), monday)
	job.Progress = func(jobs.Progress) {
		for _, row := range s.query("select id from information_schema.processlist where db = database() and id <> connection_id()") {
			s.exec("kill " + *row[0])
		}
	}
	s.fails(job)
	s.load(step("id int", "other text"), "id,other\n1,a\n")
	s.expectTables("t")
	s.expect("select id, other from t", "1|a")
}

func TestTableThatCannotRollBackIsRefused(t *testing.T) {
	t.Parallel()
	s := onMySQL(t)
	s.exec("create table t (id int) engine = MyISAM", "create table private (id int) engine = MyISAM", "insert into private values (1)")
	s.refuses(step(), "id\n1\n", "MyISAM", "InnoDB")
	s.exec("drop table t")
	s.run(s.job(fromTable(), monday))
	s.expect("select id from t", "1")
}

func TestLoadPausesOnMySQL(t *testing.T) {
	t.Parallel()
	s := onMySQL(t)
	s.write("in.csv", numbered(10_000))
	s.run(s.pausingJob())
	// The first load creates the table, and the second finds it.
	for range 2 {
		result, pauses := s.runToEnd(s.pausingJob())
		if pauses < 2 || result.Totals["id"] != "50005000" {
			t.Errorf("after %d pauses: %+v", pauses, result)
		}
		s.expect("select count(*), count(distinct id), (select count(*) from weir_stages) from t", "10000|10000|0")
		s.expectTables("t")
	}
}

func TestWideTableFitsAMySQLRow(t *testing.T) {
	t.Parallel()
	s := onMySQL(t).beside(onPostgres(t))
	definitions := make([]string, 120)
	for i := range definitions {
		definitions[i] = fmt.Sprintf("c%d varchar(255)", i)
	}
	s.crm.exec("create table orders ("+strings.Join(definitions, ", ")+")", "insert into orders (c0, c119) values ('a', 'z')")
	for _, cycle := range []string{monday, tuesday} {
		s.run(s.job(replacing(extracting()), cycle))
		s.expect("select c0, c119 from t", "a|z")
	}
}

func TestPartitionsFollowTheCollation(t *testing.T) {
	t.Parallel()
	s := onMySQL(t)
	s.exec("create table pattern (region varchar(9) collate utf8mb4_general_ci)")
	l := step()
	l.To.Template, l.To.Partition = "pattern", &loadspec.Partition{List: "region"}
	s.load(l, "region\nnorth\nNorth\n")
	s.load(l, "region\nNORTH\nsouth\n")
	s.expect("select region from t order by 1", "NORTH; south")
}

// The project is in Shanghai, so a time that lost its zone on the way would move by eight hours.
func TestAnyInstantPassesThroughMySQL(t *testing.T) {
	t.Parallel()
	pg := onPostgres(t)
	s := onMySQL(t).beside(pg)
	pg.beside(s)
	pg.exec("create table orders (id int, at timestamptz)",
		"insert into orders values (1, '0001-01-01 00:00+00'), (2, '2026-11-30 08:00+08'), (3, '9999-12-31 23:59:59.999+00')")
	want := pg.text("select at from orders order by id")
	s.run(s.job(keyed(spec.Sync, extracting(), "id"), monday))
	s.merges(keyed(spec.Sync, extracting(), "id"), tuesday, "", "0 0 3 0")
	s.expect("select at from t order by id", want)

	for _, from := range []loadspec.Source{{Table: "t"}, {Query: "select id, max(x.at) as at from (select id, at as at from t) as x group by id"}} {
		for _, kind := range []string{"", "timestamptz"} {
			for _, site := range []*site{pg, s} {
				l := step("id int", "at "+kind)
				if kind == "" {
					l = step()
				}
				l.From, l.To.Table, l.Mode = from, "back", spec.Replace
				l.From.Connection = map[bool]string{true: "dw", false: "crm"}[site == s]
				site.exec("drop table if exists back")
				site.run(site.job(l, wednesday))
				site.expect("select at from back order by id", want)
			}
		}
	}

	s.exec("create table narrow (id int, at TIMESTAMP(3) null)")
	l := step()
	l.From, l.To.Table, l.MaxRejects = loadspec.Source{Connection: "dw", Table: "t"}, "narrow", "2"
	s.run(s.job(l, "2026-12-03"))
	s.expect("select at from narrow", "2026-11-30 00:00:00+00")
	s.expect("select convert_tz(at, '+00:00', '+08:00') at from t where id = 2", "2026-11-30 08:00:00")
}

func TestSyncRollsBackInvisibleColumns(t *testing.T) {
	t.Parallel()
	s := onMySQL(t)
	s.exec("create table t (id int, name text, note text invisible)", "insert into t (id, name, note) values (1, 'a', 'x'), (2, 'b', 'y')")
	s.merges(syncing("id"), monday, "id,name\n1,A\n", "0 1 0 1")
	s.rollBack(syncing("id"), monday)
	s.expect("select name, note from t order by id", "a|x; b|y")
}

func TestAZeroDateIsRejectedWithinOneDatabase(t *testing.T) {
	t.Parallel()
	s := onMySQL(t)
	s.exec("create table private (d date, at TIMESTAMP null)",
		"insert into private values ('0000-00-00', null), ('0009-05-06', null), (null, '0000-00-00 00:00:00')")
	l := fromTable()
	l.MaxRejects = "2"
	s.run(s.job(l, monday))
	s.expect("select d from t", "0009-05-06")
}
