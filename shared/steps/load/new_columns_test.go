package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/marks"
)

func adding(l *loadspec.Load) *loadspec.Load {
	l.NewColumns = loadspec.AddNew
	return l
}

func TestNewColumnsInFilesAndTables(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		policy        loadspec.NewColumns
		listed        bool
		rows, refusal string
	}{
		{refusal: `has no column "note"`},
		{policy: loadspec.FailOnNew, refusal: `has no column "note"`},
		{policy: loadspec.IgnoreNew, rows: "1; 2"},
		{policy: loadspec.AddNew, rows: "1|NULL; 2|x"},
		{listed: true, rows: "1; 2"},
		{listed: true, policy: loadspec.FailOnNew, refusal: "has note, which columns does not list"},
		{listed: true, policy: loadspec.IgnoreNew, rows: "1; 2"},
		{listed: true, policy: loadspec.AddNew, rows: "1|NULL; 2|x"},
	} {
		for _, from := range []loadspec.Source{
			{File: "in.csv"}, {File: "in.jsonl"}, {Connection: "dw", Table: "src"}, {Connection: "crm", Table: "src"},
		} {
			t.Run(fmt.Sprint(c.policy, c.listed, from.File, from.Connection), func(t *testing.T) {
				s, l := onSQLite(t), step()
				s.crm = s
				if c.listed {
					l = step("id int")
				}
				l.From, l.NewColumns = from, c.policy
				s.write("in.jsonl", `{"id": 1}`)
				s.exec("create table src (id integer)", "insert into src values (1)")
				s.load(l, "id\n1\n")
				s.write("in.csv", "id,note\n2,x\n")
				s.write("in.jsonl", `{"id": 2, "note": "x"}`)
				s.exec("alter table src add note text", "update src set id = 2, note = 'x'")
				if c.refusal != "" {
					s.fails(s.job(l, tuesday), c.refusal)
					return
				}
				warned := strings.Contains(fmt.Sprint(s.run(s.job(l, tuesday)).Warnings), "not loaded")
				if warned != (c.policy == "" && from.File != "") {
					t.Errorf("warned: %v", warned)
				}
				if c.policy == loadspec.AddNew {
					s.expect("select id, note from t order by id", c.rows)
					return
				}
				s.expect("select id from t order by id", c.rows)
				s.expect("select name from pragma_table_info('t') where name = 'note'", "")
			})
		}
	}
}

func TestAddingBesideCleansingAndInAGlob(t *testing.T) {
	onBoth(t, func(s *site) {
		l := adding(step("id int", "twice int"))
		l.From.File, l.Columns[1].Expr, l.Filter = "in*", "id * 2", "field('skip') = 'n'"
		s.write("in_2.csv", "skip,New Cases,id\nn,007,2\n")
		s.write("in_3.jsonl", `{"id": 3, "skip": "n"}`+"\n"+`{"id": 4, "skip": "n", "late": "z"}`+"\n")
		s.write("in.csv", "id,skip\n1,n\n9,y\n")
		s.exec("create table theirs (id bigint, twice bigint, new_cases bigint)")
		l.To.Table = "theirs"
		s.fails(s.job(l, monday), "has late, which the table theirs lacks", "alter table", "late")
		s.exec("alter table theirs add late varchar(9)")
		s.run(s.job(l, monday))
		s.expect("select id, twice, new_cases, late from theirs order by id", "1|2|NULL|NULL; 2|4|7|NULL; 3|6|NULL|NULL; 4|8|NULL|z")

		l.To.Table = "t"
		s.run(s.job(l, tuesday))
		s.expect("select new_cases from t where id = 2", "007")
		s.refuses(l, "id,skip,twice\n1,n,5\n", `has the new column "twice"`)
		s.refuses(adding(step()), "1,n\n2,n\n", "none of the columns of the table t")
	})
}

func TestASampleAddsNoColumn(t *testing.T) {
	s := onSQLite(t)
	s.load(step(), "id\n1\n")
	s.write("in.csv", "id,note\n2,x\n")
	sample, err := load.Sample(s.Context(), s, s.job(adding(step()), tuesday), 3, new(1<<20))
	if err != nil || fmt.Sprint(sample.Columns) != "[id note]" {
		t.Errorf("got %+v, %v", sample, err)
	}
	s.expect("select name from pragma_table_info('t') where name = 'note'", "")
}

// Each day before the change is loaded without new_columns, as it is until a feed first changes.
func TestEveryModeRollsBackOverAChangeOfColumns(t *testing.T) {
	const wednesday = "2026-12-02"
	onBoth(t, func(s *site) {
		for _, mode := range []spec.Mode{spec.Append, spec.Replace, spec.Upsert, spec.Sync, spec.SCD2} {
			narrow, wide := step("id int", "price decimal(6,2)"), adding(step("id int", "price decimal(6,3)"))
			for _, l := range []*loadspec.Load{narrow, wide} {
				l.Mode, l.To.Table, l.MaxDeletes = mode, "t_"+string(mode), "9"
				if mode.Merges() {
					l.Key = []string{"id"}
				}
			}
			all := "select id, cast(price * 1000 as decimal(12,0)), %s from " + wide.To.Table + " order by 1, 2"
			var published []jobs.Slice
			day := func(l *loadspec.Load, cycle, content string) jobs.Result {
				s.write("in.csv", content)
				result := s.run(s.job(l, cycle))
				published = append(published, result.Slices...)
				return result
			}
			day(narrow, monday, "id,price\n1,9999.5\n2,2\n")
			first := s.text(fmt.Sprintf(all, "null"))
			day(narrow, tuesday, "id,price\n1,1.25\n3,3\n")
			second := s.text(fmt.Sprintf(all, "null"))
			changes := day(wide, wednesday, "id,price,note\n1,1.125,a\n4,4,b\n").LayoutChanges
			if len(changes) != 2 || !strings.Contains(changes[0], "gains the column note") || !strings.HasSuffix(changes[1], "(7,3)") {
				s.Errorf("%s: %q", mode, changes)
			}
			s.expect("select note from "+wide.To.Table+" where price = 1.125", "a")
			verdicts, err := digests.Verify(s.Context(), s.db, published)
			if err != nil || slices.ContainsFunc(verdicts, func(v jobs.Verdict) bool { return v.Status == jobs.DataAltered }) {
				s.Errorf("%s: %+v, %v", mode, verdicts, err)
			}
			s.rollBack(wide, wednesday)
			s.expect(fmt.Sprintf(all, "note"), second)
			s.rollBack(narrow, tuesday)
			s.expect(fmt.Sprintf(all, "note"), first)
			day(wide, tuesday, "id,price\n1,1.25\n3,3\n")
			s.expect(fmt.Sprintf(all, "note"), second)
		}
	})
}

// On SQLite, a decimal that grows past 15 digits is stored in another way.
func TestAWidenedColumnKeepsItsPlace(t *testing.T) {
	s := onSQLite(t)
	for _, mode := range []spec.Mode{spec.Append, spec.Replace, spec.Upsert} {
		table := "t_" + string(mode)
		narrow, wide := step("id int", "amt decimal(12,2)", "fee int"), adding(step("id int", "amt decimal(18,2)", "fee int"))
		for _, l := range []*loadspec.Load{narrow, wide} {
			l.Mode, l.To.Table = mode, table
			if mode.Merges() {
				l.Key = []string{"id"}
			}
		}
		s.write("in.csv", "id,amt,fee\n1,100,1\n2,9.5,2\n")
		published := s.run(s.job(narrow, monday)).Slices
		s.exec("create index by_amt_" + table + " on " + table + " (amt)")
		s.write("in.csv", "id,amt,fee\n1,1234567890123456.78,3\n")
		published = append(published, s.run(s.job(wide, tuesday)).Slices...)
		s.expect("select name from pragma_table_info('"+table+"') where cid < 3", "id; amt; fee")
		s.expect("select max(amt) from "+table, "1234567890123456.78")
		verdicts, err := digests.Verify(s.Context(), s.db, published)
		if err != nil || slices.ContainsFunc(verdicts, func(v jobs.Verdict) bool { return v.Status == jobs.DataAltered }) {
			s.Errorf("%s: %+v, %v", mode, verdicts, err)
		}
		s.rollBack(wide, tuesday)
		s.expect("select id, amt, fee from "+table+" order by amt", "2|9.50|2; 1|100.00|1")
	}
}

func TestATableFollowsItsSource(t *testing.T) {
	test := func(s *site) {
		source := func(columns, values string) {
			s.crm.exec("drop table if exists orders", "create table orders ("+columns+")", "insert into orders values "+values)
		}
		l := adding(extracting())
		l.Mode, l.Key, l.Incremental = spec.Upsert, []string{"id"}, &marks.Watermark{Column: "id", Overlap: "0"}
		source("id int primary key, name varchar(2), price decimal(6,2), old int", "(1, 'a', 1.5, 7), (2, 'b', 2.5, 8)")
		s.run(s.job(l, monday))
		source("id bigint primary key, name varchar(9), price decimal(20,4), day date",
			"(1, 'a', 1.5, '2026-01-02'), (2, 'b', 2.5, null), (5000000000, 'long', 123456.0625, null)")
		s.run(s.job(l, tuesday))
		const all = "select id, name, cast(price * 10000 as decimal(12,0)), old, day from t order by id"
		s.expect(all, "1|a|15000|7|2026-01-02; 2|b|25000|8|NULL; 5000000000|long|1234560625|NULL|NULL")
		s.rollBack(l, tuesday)
		s.expect(all, "1|a|15000|7|NULL; 2|b|25000|8|NULL")
		source("id int primary key, name varchar(2), price decimal(6,2)", "(3, 'c', 1)")
		if changes := fmt.Sprint(s.run(s.job(l, tuesday)).LayoutChanges); strings.Contains(changes, "the table") {
			s.Errorf("the table was narrowed: %s", changes)
		}
	}
	t.Parallel()
	t.Run("postgres", func(t *testing.T) { test(onPostgres(t).beside(onPostgres(t))) })
	t.Run("mysql", func(t *testing.T) { test(onMySQL(t).beside(onMySQL(t))) })
	t.Run("mysql to postgres", func(t *testing.T) { test(onPostgres(t).beside(onMySQL(t))) })
	t.Run("postgres to sqlite", func(t *testing.T) { test(onSQLite(t).beside(onPostgres(t))) })
}

func TestAColumnThatBecomesTextIsNotConverted(t *testing.T) {
	// Each change has a type and a value before it, and after.
	test := func(s *site, source string, changes ...[4]string) {
		for i, change := range changes {
			fill := func(native, value string) {
				s.crm.exec("drop table if exists orders", "create table orders (zip "+native+")", "insert into orders values ("+value+")")
			}
			l := adding(extracting())
			l.From.Connection, l.To.Table, l.Mode = source, fmt.Sprint("t", i), spec.Replace
			fill(change[0], change[1])
			s.run(s.job(l, monday))
			fill(change[0], "null")
			s.run(s.job(l, monday))
			fill(change[2], change[3])
			s.fails(s.job(l, tuesday), "the column zip is", "could change its values")
			if change[0] == "int" {
				l.NewColumns = ""
				s.run(s.job(l, tuesday))
				s.expect("select zip from "+l.To.Table, "7")
			}
		}
	}
	digits := [4]string{"int", "1", "varchar(9)", "'007'"}
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		test(onPostgres(t).beside(onPostgres(t)), "crm", digits,
			[4]string{"interval", "'1 day'", "text", "'24 h'"}, [4]string{"jsonb", "'{}'", "json", "'{ }'"},
			[4]string{"timestamp", "'2026-01-02'", "timestamptz", "'2026-01-02'"})
	})
	t.Run("mysql to postgres", func(t *testing.T) { test(onPostgres(t).beside(onMySQL(t)), "crm", digits) })
	t.Run("untyped", func(t *testing.T) {
		test(onSQLite(t).beside(onSQLite(t)), "crm", [4]string{"", "1", "", "'007'"}, [4]string{"", "1", "", "1), ('007'"})
	})
	t.Run("within one database", func(t *testing.T) {
		s := onSQLite(t)
		s.crm = s
		test(s, "dw", digits)
	})
}

func TestASourceInAnotherLetterCaseIsNamed(t *testing.T) {
	s, l := onPostgres(t), step()
	s.exec(`create table "Mixed" (id int)`)
	l.From = loadspec.Source{Connection: "dw", Table: "Mixed"}
	s.fails(s.job(l, monday), "only in letter case", `'"Mixed"'`)
}
