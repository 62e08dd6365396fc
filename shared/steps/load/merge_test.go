package load_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/tests/skip"
)

const wednesday = "2026-12-02"

func keyed(mode spec.Mode, l *loadspec.Load, key ...string) *loadspec.Load {
	l.Mode, l.Key = mode, key
	return l
}

func upsert(key ...string) *loadspec.Load {
	return keyed(spec.Upsert, step("id int", "name text"), key...)
}
func syncing(key ...string) *loadspec.Load {
	return keyed(spec.Sync, step("id int", "name text"), key...)
}

// merges loads a cycle, and expects the counts as "inserted updated unchanged deleted".
func (s *site) merges(l *loadspec.Load, cycle, content, want string) jobs.Result {
	s.Helper()
	s.write("in.csv", content)
	result := s.run(s.job(l, cycle))
	if c := result.Rows.Merged; fmt.Sprint(c.Inserted, c.Updated, c.Unchanged, c.Deleted) != want {
		s.Errorf("got %+v, want %s", *c, want)
	}
	return result
}

const wholeTable = "select * from t order by id"

func TestUpsertRewritesOnlyWhatDiffers(t *testing.T) {
	onBoth(t, func(s *site) {
		l := upsert("id")
		l.Totals = []string{"id"}
		s.merges(l, monday, "id,name\n1,a\n2,b\n3,c\n4,\n5,\n6,x\n7,gone\n", "7 0 0 0")
		before := s.text(wholeTable)
		result := s.merges(l, tuesday, "id,name\n1,a\n2,B\n3,c \n4,\n5,\"\"\n6,\n8,new\n", "1 4 2 0")
		if result.Totals["id"] != "29" || !strings.Contains(result.Summary, "(1 inserted, 4 updated, 2 unchanged, 0 deleted)") {
			s.Errorf("got %+v", result)
		}
		s.expect("select id from t where etl_cycle = '"+monday+"' order by id", "1; 4; 7")
		s.expect("select name from t order by id", "a; B; c ; NULL; ; NULL; gone; new")
		s.fails(s.job(step("id int", "name text"), wednesday), "refused")

		s.cannotRollBack(s.rollbackJob(l, monday), "daily/2026-12-01/land has since loaded")
		s.rollBack(l, tuesday)
		s.expect(wholeTable, before)
		s.rollBack(l, monday)
		s.expectTables("")
	})
}

func TestKeysCompareExactly(t *testing.T) {
	onBoth(t, func(s *site) {
		l := keyed(spec.Sync, step("code text", "id int", "name text"), "code", "id")
		s.merges(l, monday, "code,id,name\nab,1,x\nAB,1,x\nab ,1,x\n", "3 0 0 0")
		s.merges(l, tuesday, "code,id,name\nAB,1,y\nab ,1,x\nab,2,x\n", "1 1 1 1")
		s.rollBack(l, tuesday)
		s.expect("select count(*) from t where name = 'x' and id = 1", "3")
	})
}

func TestLooseColumnsCompareExactly(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec(map[string]string{
			"postgres": "create table t (id text, name json)",
			"sqlite":   "create table t (id text collate nocase, name text collate nocase)",
			"mysql":    "create table t (id varchar(9), name text)",
		}[s.db.Dialect().Engine])
		l := keyed(spec.Upsert, step(), "id")
		s.merges(l, monday, "id,name\na,1e1\nb,2\n", "2 0 0 0")
		s.merges(l, tuesday, "id,name\na,1E1\nb,2\nB,3\n", "1 1 1 0")
		s.rollBack(l, tuesday)
		s.expect(wholeTable, "a|1e1; b|2")
	})
}

func TestRepeatedAndNullKeys(t *testing.T) {
	onBoth(t, func(s *site) {
		l := keyed(spec.Upsert, step("id int", "name text", "seen int"), "id")
		const repeated = "id,name,seen\n2,only,1\n1,first,9\n1,high,10\n1,unknown,\n1,low,2\n1,last,3\n"
		s.refuses(l, repeated, "in.csv has the key id = 1 in 5 rows", "wins")
		s.refuses(l, "id,name,seen\n,a,1\n", "in.csv:2", "part of the key")
		s.expectTables("")
		for wins, want := range map[string]string{"first": "first", "last": "last", "max(seen)": "high", "min(seen)": "low"} {
			l.Wins = wins
			if result := s.load(l, repeated); result.Rows.Loaded != 6 || result.Rows.Superseded != 4 {
				s.Errorf("%s: %s", wins, result.Summary)
			}
			s.expect("select name from t order by id", want+"; only")
		}

		s.exec("create table loose (id integer, name text)", "insert into loose values (1, 'a'), (1, 'b'), (2, 'c'), (null, 'd')")
		l = syncing("id")
		l.To.Table, l.MaxDeletes = "loose", "100%"
		s.refuses(l, "id,name\n2,c\n1,a\n", "loose already has the key id = 1 in 2 rows")
		s.merges(l, tuesday, "id,name\n2,c\n", "0 0 1 3")
		s.rollBack(l, tuesday)
		s.expect("select * from loose order by name", "1|a; 1|b; 2|c; NULL|d")

		l = keyed(spec.Upsert, step(), "id")
		l.To.Table, l.Wins = "loose", "max(seen)"
		s.refuses(l, repeated, "10 comes before 9")
	})
}

func TestSyncStopsAtAFileThatWasCutShort(t *testing.T) {
	file := func(rows int) string {
		lines := []string{"id"}
		for id := range rows {
			lines = append(lines, strconv.Itoa(id))
		}
		return strings.Join(lines, "\n") + "\n"
	}
	onBoth(t, func(s *site) {
		l := keyed(spec.Sync, step("id int"), "id")
		s.merges(l, monday, file(200), "200 0 0 0")
		s.refuses(l, file(179), "would delete 21 of 200 rows", "max_deletes")
		s.merges(l, tuesday, file(180), "0 0 180 20")

		l.To.Table = "small"
		s.merges(l, monday, file(40), "40 0 0 0")
		s.refuses(l, file(29), "would delete 11 of 40 rows")
		s.merges(l, tuesday, file(30), "0 0 30 10")
	})
}

func TestSyncGuardsItsDeletes(t *testing.T) {
	onBoth(t, func(s *site) {
		l := keyed(spec.Sync, step("id int", "name int"), "id")
		s.merges(l, monday, "id,name\n1,1\n2,2\n3,3\n4,4\n", "4 0 0 0")
		s.refuses(l, "id,name\n", "has no rows")
		s.refuses(l, "id,name\n1,1\n", "would delete 3 of 4 rows", "max_deletes")

		l.MaxRejects = "2"
		s.merges(l, tuesday, "id,name\n1,1\n2,bad\n3,3\n", "0 0 2 1")
		s.expect("select id, name from t order by id", "1|1; 2|2; 3|3")
		for _, unreadable := range []string{"two,2", ",2", `2,"2"x`} {
			if result := s.merges(l, tuesday, "id,name\n1,1\n"+unreadable+"\n3,3\n", "0 0 2 0"); len(result.Warnings) != 1 {
				s.Errorf("warnings: %q", result.Warnings)
			}
		}
		cleansed := *l
		cleansed.Columns, cleansed.Rules = loadspec.Columns{{Name: "id", Type: "int", Expr: "id - 10"}, l.Columns[1]}, []string{"name > 0"}
		s.merges(&cleansed, tuesday, "id,name\n11,1\n12,-2\n13,bad\n", "0 0 1 0")

		s.exec("create table private (id text, name text)", "insert into private values ('1', '7'), ('2', 'bad')")
		l.From = fromTable().From
		s.merges(l, tuesday, "", "0 1 0 1")
		s.expect("select id, name from t order by id", "1|7; 2|2")

		l.From, l.AllowEmpty, l.MaxDeletes = step().From, true, "2"
		s.merges(l, tuesday, "", "0 0 0 2")
		s.rollBack(l, tuesday)
		s.expect("select id, name from t order by id", "1|1; 2|2; 3|3; 4|4")
	})
}

func TestMergeStaysInItsSlice(t *testing.T) {
	onBoth(t, func(s *site) {
		inRegion := func(region string) *loadspec.Load {
			l := syncing("id")
			l.To.Where = "t.name = '" + region + "'"
			return l
		}
		s.merges(inRegion("a"), monday, "id,name\n1,a\n2,a\n", "2 0 0 0")
		s.merges(inRegion("b"), tuesday, "id,name\n3,b\n4,b\n5,b\n", "3 0 0 0")
		s.refuses(inRegion("a"), "id,name\n1,a\n2,b\n", "in.csv has a row outside to.where, with the key id = 2")
		s.refuses(inRegion("a"), "id,name\n1,a\n3,a\n", "id = 3, and so has a row of t outside to.where")
		s.merges(inRegion("a"), monday, "id,name\n1,a\n", "0 0 1 1")
		s.rollBack(inRegion("a"), monday)
		s.expect("select id from t order by id", "3; 4; 5")
	})
}

func TestChangeLogIsAppliedInOrder(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id integer primary key, name text not null)", "insert into t values (1, 'a'), (2, 'b'), (3, 'c')",
			"create table private (seq integer, op text, id integer, name text)",
			`insert into private values (10, 'U', 1, 'late'), (9, 'U', 1, 'early'), (1, 'd', 2, null), (2, 'D', 3, null), (3, 'I', 3, 'back'),
			(4, 'insert', 4, 'brief'), (5, 'D', 4, null), (6, 'I', 5, 'new')`)
		l := keyed(spec.Upsert, fromTable(), "id")
		l.Changes = &loadspec.ChangeLog{Column: "op", Order: "seq"}
		s.merges(l, monday, "", "1 2 1 1")
		s.expect(wholeTable, "1|late; 3|back; 5|new")
		s.rollBack(l, monday)
		s.expect(wholeTable, "1|a; 2|b; 3|c")

		l = keyed(spec.Upsert, step(), "id")
		l.To.Table, l.Changes = "made", &loadspec.ChangeLog{Column: "op", Delete: []spec.Scalar{"gone"}}
		s.refuses(l, "op,id\nI,1\nD,1\n", `"D" in op`)
		s.merges(l, monday, "op,id\nI,1\nI,2\ngone,1\n", "1 0 1 0")
		if row := s.query("select * from made"); len(row) != 1 || len(row[0]) != 4 || *row[0][0] != "2" {
			s.Errorf("made has %s", s.text("select * from made"))
		}
	})
}

func TestUpsertsRollBackByKey(t *testing.T) {
	onBoth(t, func(s *site) {
		l := upsert("id")
		s.merges(l, monday, "id,name\n1,a\n", "1 0 0 0")
		s.merges(l, tuesday, "id,name\n2,b\n", "1 0 0 0")
		s.merges(l, wednesday, "id,name\n2,b\n", "0 0 1 0")
		s.cannotRollBack(s.rollbackJob(l, tuesday), "daily/2026-12-02/land")
		s.rollBack(l, monday)
		s.expect("select id from t", "2")

		// Both cycles are redone in turn, so each lies under the other.
		s.merges(l, wednesday, "id,name\n2,w\n3,w\n", "1 1 0 0")
		s.merges(l, tuesday, "id,name\n2,b\n", "0 1 0 0")
		s.merges(l, wednesday, "id,name\n2,w\n", "0 1 0 0")
		s.expect("select id, name from t", "2|w")
		s.rollBack(l, wednesday)
		s.expect("select id, name from t", "2|b")
		s.rollBack(l, tuesday)
		s.expectTables("")
	})
}

func TestARedoneUpsertEndsAsIfItsFileHadComeFirst(t *testing.T) {
	const people = "select id, name from t order by id"
	onBoth(t, func(s *site) {
		l := upsert("id")
		s.merges(l, monday, "id,name\n1,a\n2,a\n", "2 0 0 0")
		s.merges(l, tuesday, "id,name\n2,wrong\n3,wrong\n4,wrong\n5,b\n", "3 1 0 0")
		s.merges(l, wednesday, "id,name\n4,c\n", "0 1 0 0")
		if result := s.merges(l, tuesday, "id,name\n5,b\n", "0 0 1 0"); !strings.Contains(result.Summary, "took back 2 rows") {
			s.Errorf("the summary is %q", result.Summary)
		}
		s.expect(people, "1|a; 2|a; 4|c; 5|b")
		// The row that Wednesday had updated was never meant to be there.
		s.rollBack(l, wednesday)
		s.expect(people, "1|a; 2|a; 5|b")
		s.rollBack(l, tuesday)
		s.expect(people, "1|a; 2|a")

		// Once the copies are gone, only a file that has lost no row can be loaded again.
		s.merges(l, tuesday, "id,name\n2,b\n3,b\n", "1 1 0 0")
		for _, row := range s.query("select copy from weir_loads where copy <> '' order by layer desc")[:1] {
			s.exec("drop table " + *row[0])
		}
		s.write("in.csv", "id,name\n3,b\n")
		s.fails(s.job(l, tuesday), "no longer has 1 row", "cannot take them back")
		s.merges(l, tuesday, "id,name\n2,c\n3,b\n", "0 1 1 0")
	})
}

func TestPausedSyncKeepsItsOrderAndRejects(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	for _, round := range []struct{ content, want string }{
		{numbered(6000) + "1,last\n", "6000|last"},
		{"id,note\n1,bad\x00\n" + strings.SplitAfterN(numbered(5990), "\n", 4)[3], "5990|last"},
	} {
		s.write("in.csv", round.content)
		job := s.pausingJob()
		keyed(spec.Sync, loadspec.Of(job.Step), "id").Wins = "last"
		_, pauses := s.runToEnd(job)
		s.expect("select count(*), min(case when id = 1 then note end) from t", round.want)
		if pauses == 0 {
			t.Error("the load never paused")
		}
	}
}

func TestEveryModeKeepsGrantsIndexesAndReaders(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.exec("create table t (id bigint, name text)", "insert into t values (1, 'old'), (2, 'old')",
		"create index on t (name)", "grant select on t to public", "create view v as select * from t")
	const catalogue = "select oid, relfilenode, relacl from pg_class where relname in ('t', 'v', 't_name_idx') order by 1"
	before := s.text(catalogue)
	err := s.db.Read(t.Context(), func(reader warehouse.Reader) error {
		if _, err := warehouse.All(t.Context(), reader, "select 1"); err != nil {
			return err
		}
		for i, l := range []*loadspec.Load{upsert("id"), syncing("id"), replacing(step())} {
			s.loadFor(l, fmt.Sprint("2026-12-0", i+1), fmt.Sprint("id,name\n1,", i, "\n"))
		}
		old, err := warehouse.Count(t.Context(), reader, "v", "name = 'old'")
		if old != 2 {
			t.Errorf("an open reader sees %d of its 2 rows", old)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	s.expect("select * from v", "1|2")
	s.expect(catalogue, before)
}

func TestUpsertAmongOtherModes(t *testing.T) {
	onBoth(t, func(s *site) {
		appends, slice := step("id int", "name text"), replacing(step())
		slice.To.Where = "id > 10"
		s.loadFor(appends, monday, "id,name\n1,a\n2,b\n")
		s.merges(upsert("id"), tuesday, "id,name\n1,changed\n11,new\n", "1 1 0 0")
		s.cannotRollBack(s.rollbackJob(appends, monday), "daily/2026-12-01/land")
		s.loadFor(slice, wednesday, "id,name\n12,c\n")
		s.cannotRollBack(s.rollbackJob(upsert("id"), tuesday), "daily/2026-12-02/land")
		s.rollBack(slice, wednesday)

		// The redone append no longer has the row that the upsert changed, so no rollback may bring it back.
		s.loadFor(appends, monday, "id,name\n3,c\n")
		s.rollBack(upsert("id"), tuesday)
		s.expect("select id from t", "3")
	})
}

func TestSyncOfATableNamedLikeAnAlias(t *testing.T) {
	onBoth(t, func(s *site) {
		l := syncing("id")
		l.To.Table = "s"
		s.merges(l, monday, "id,name\n1,a\n2,b\n", "2 0 0 0")
		s.merges(l, tuesday, "id,name\n1,a\n", "0 0 1 1")
	})
}

func TestSyncSparesAKeyThatHasNoTextForm(t *testing.T) {
	onBoth(t, func(s *site) {
		kind, key := "varchar(10)", "''"
		if s.postgres() {
			kind, key = "date", "'infinity'"
		} else if s.db.Dialect().NoLimits {
			kind, key = "", "1"
		}
		s.exec("create table private (id "+kind+", name varchar(9))", "create table t (id "+kind+", name integer)",
			"insert into private values ("+key+", 'bad'), ('2026-11-30', '2')", "insert into t values ("+key+", 1), ('2026-12-01', 3)")
		l := keyed(spec.Sync, fromTable(), "id")
		l.MaxRejects = "1"
		if result := s.merges(l, monday, "", "1 0 0 1"); result.Rows.Read != 2 {
			s.Errorf("got %+v", result.Rows)
		}
		s.expect("select name from t order by name", "1; 2")
	})
}

func TestUpsertRollsBackFromUnderOneThatOnlyOverlapsIt(t *testing.T) {
	onBoth(t, func(s *site) {
		l := upsert("id")
		s.merges(l, monday, "id,name\n1,a\n", "1 0 0 0")
		s.merges(l, tuesday, "id,name\n1,a\n2,b\n", "1 0 1 0")
		s.merges(l, monday, "id,name\n1,a\n", "0 0 1 0")
		s.rollBack(l, tuesday)
		s.expect("select id from t", "1")
		s.rollBack(l, monday)
		s.expectTables("")
	})
}

func TestATieInATableOfChangesIsRefused(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table private (seq integer, op text, id integer, name text)",
			"insert into private values (1, 'I', 1, 'a'), (1, 'U', 1, 'b'), (2, 'U', 1, 'c'), (2, 'U', 1, 'c')")
		l := keyed(spec.Upsert, fromTable(), "id")
		l.Changes = &loadspec.ChangeLog{Column: "op", Order: "seq"}
		s.merges(l, monday, "", "1 0 0 0")
		s.exec("insert into private values (2, 'D', 1, null)")
		s.fails(s.job(l, tuesday), "the key id = 1 with the same seq", "changes.order")
	})
}

func TestADeleteIsRefusedOnlyIfItWouldCascade(t *testing.T) {
	onBoth(t, func(s *site) {
		if s.db.Dialect().Links == nil {
			skip.Inapplicable(s, "this engine refuses every delete that could cascade")
		}
		s.exec("create table t (id integer primary key, parent integer, foreign key (parent) references t (id) on delete cascade)",
			"create table facts (id integer, foreign key (id) references t (id) on delete set null)")
		l := keyed(spec.Sync, step(), "id")
		s.merges(l, monday, "id,parent\n1,\n2,1\n3,2\n4,1\n5,1\n", "5 0 0 0")
		s.exec("insert into facts values (4)")
		s.refuses(l, "id,parent\n1,\n3,2\n4,1\n5,1\n", "other rows in t, through a foreign key")
		s.refuses(l, "id,parent\n1,\n2,1\n3,2\n5,1\n", "other rows in facts, through a foreign key")
		s.merges(l, tuesday, "id,parent\n1,\n4,\n5,1\n6,1\n", "1 1 2 2")
		s.rollBack(l, tuesday)
		s.expect(wholeTable, "1|NULL; 2|1; 3|2; 4|1; 5|1")
		s.cannotRollBack(s.rollbackJob(l, monday), "facts")
		s.exec("delete from facts")
		s.rollBack(l, monday)
		s.expect(wholeTable, "")
	})
}
