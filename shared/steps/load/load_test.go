package load_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

func TestAppendReplacesOnlyItsOwnCycle(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("id int")
		s.load(l, "id\n1\n2\n")
		s.write("in.csv", "id\n3\n")
		s.run(s.job(l, tuesday))
		s.load(l, "id\n4\n")
		s.expect("select id, etl_cycle from t where etl_time is not null order by id", "3|2026-12-01; 4|2026-11-30")

		fresh := s.job(l, monday)
		fresh.State, fresh.Attempt, fresh.FirstAttempt = "another", 1, 1
		s.write("in.csv", "id\n5\n")
		s.run(fresh)
		s.expect("select id from t order by id", "3; 5")
	})
}

func TestAppendIsNotRedoneWithoutLoadStamp(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id integer, etl_cycle date, etl_time timestamp)", "insert into t (id) values (10)")
		l := step()
		l.Totals = []string{"id"}
		if result := s.load(l, "id\n1\n"); result.Totals["id"] != "1" {
			s.Errorf("totals: %v", result.Totals)
		}
		s.refuses(l, "id\n2\n", "etl_load")
		s.expect("select id, etl_cycle from t order by id", "1|2026-11-30; 10|NULL")
	})
}

func TestReplaceKeepsToItsSlice(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step("id int", "region text"))
		s.load(l, "id,region\n1,a\n2,b\n")
		l.To.Where = "region = 'a' or region = 'c' -- north"
		s.load(l, "id,region\n3,a\n")
		s.refuses(l, "id,region\n4,a\n5,b\n", "to.where matches 1")
		s.expect("select id from t order by id", "2; 3")
	})
}

func TestReplaceKeepsViewsAndOpenSnapshots(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step("id int"))
		s.load(l, "id\n1\n")
		s.exec("create view v as select id from t")
		err := s.db.Read(s.Context(), func(reader warehouse.Reader) error {
			s.load(l, "id\n2\n")
			old, err := warehouse.All(s.Context(), reader, "select id from t")
			if len(old) != 1 || *old[0][0] != "1" {
				s.Errorf("the earlier snapshot sees %v", old)
			}
			return err
		})
		if err != nil {
			s.Fatal(err)
		}
		s.expect("select id from v", "2")
	})
}

func TestReplaceNeverCascades(t *testing.T) {
	onBoth(t, func(s *site) {
		parent := map[bool]string{false: "T", true: "t"}[s.mysql()]
		s.exec("create table t (id bigint primary key)", "create table facts (id bigint, foreign key (id) references "+parent+" (id) on delete cascade)")
		l := replacing(step())
		s.load(l, "id\n1\n")
		s.exec("insert into facts values (1)")
		s.refuses(l, "id\n1\n2\n", "facts", "foreign key")
		s.expect("select id from facts", "1")
		if s.mysql() {
			return // it cannot defer a key
		}

		s.exec("drop table facts", "create table facts (id bigint references t deferrable initially deferred)", "insert into facts values (1)")
		s.refuses(l, "id\n2\n")
		s.load(l, "id\n1\n2\n")
		s.expect("select id from t order by id", "1; 2")
	})
}

func TestEmptySources(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step())
		s.refuses(l, "id\n", "no rows", "allow_empty")
		s.expectTables("")
		for _, empty := range []string{"id\n", "", "\n\n"} {
			l.AllowEmpty = false
			s.load(l, "id\n1\n")
			s.refuses(l, empty, "no rows")
			s.expect("select id from t", "1")
			l.AllowEmpty = true
			s.load(l, empty)
			s.expect("select id from t", "")
		}
	})
}

func TestRejects(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step("id int", "name text", "charge decimal(6,2)"))
		l.Columns[0].Required, l.Totals = true, []string{"charge"}
		s.load(l, "id,name,charge\n9,old,0\n")
		const bad = "id,name,charge\n1,\"two\nlines\",0.10\n2,\"Big\" box,7\n3,c,12.345\n,d,1\n5,\xe9,1\n6,f\n7,g,n/a\n8,h,0.20\n"
		s.refuses(l, bad, "in.csv:4", "name", "6 of 8", "max_rejects is 0")
		l.MaxRejects = "74.9%"
		s.refuses(l, bad, "max_rejects is 74.9%")
		s.expect("select id from t", "9")

		l.MaxRejects = "75%"
		result := s.load(l, bad)
		if want := (jobs.RowCounts{Read: 8, Loaded: 2, Rejected: 6}); *result.Rows != want || result.Totals["charge"] != "0.30" {
			s.Errorf("got %+v, %v", result.Rows, result.Totals)
		}
		var got []string
		for _, r := range s.rejects {
			got = append(got, fmt.Sprintf("%s:%d %s %s", r.File, r.Line, r.Column, r.Value))
		}
		want := []string{`in.csv:4 name "Big" box`, "in.csv:5 charge 12.345", "in.csv:6 id ", `in.csv:7 name \xe9`, "in.csv:8  6,f", "in.csv:9 charge n/a"}
		if !slices.Equal(got, want) {
			s.Errorf("rejects: %q", got)
		}
		l.MaxRejects = "6"
		s.load(l, bad)
		s.refuses(l, "id,name,charge\nx,y,z\n", "Every row was rejected")
		s.refuses(l, "id,name,charge\n1,\"a,1\n2,\"b\",2\n3,c,3\n", "in.csv:2", "closing quote")
		s.expect("select id from t order by id", "1; 8")
	})
}

func TestRowThatTheTableRefusesIsNamed(t *testing.T) {
	onBoth(t, func(s *site) {
		if s.postgres() || s.mysql() {
			s.exec("create table t (id bigint unique, name text)")
		} else {
			s.exec("create table t (id bigint unique on conflict replace, name text)")
		}
		var file strings.Builder
		file.WriteString("id,name\n\n0,\"a\nb\"\n")
		for i := 1; i < 3000; i++ {
			fmt.Fprintf(&file, "%d,x\n", i%2000)
		}
		s.refuses(step(), file.String(), "in.csv:2004:")
		s.expect("select count(*) from t", "0")
	})
}

func TestTriggersCannotLoseRowsOrAmounts(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id bigint, charge decimal(6,2))")
		switch {
		case s.postgres():
			s.exec(`create function f() returns trigger language plpgsql as
				'begin if new.id = 0 then return null; end if; new.charge := 1; return new; end'`,
				"create trigger f before insert on t for each row execute function f()")
		case s.mysql():
			s.exec("create trigger f before insert on t for each row set new.charge = 1")
		default:
			s.exec("create trigger f before insert on t when new.id = 0 begin select raise(ignore); end",
				"create trigger g after insert on t begin update t set charge = 1; end")
		}
		l := step()
		if !s.mysql() { // where no trigger can skip a row
			s.refuses(l, "id,charge\n0,1\n1,1\n", "took 1 of 2")
		}
		l.Totals = []string{"charge"}
		s.refuses(l, "id,charge\n1,1.01\n", "1.01", "1.00")
		s.expect("select count(*) from t", "0")
	})
}

func TestReceiptSettlesACrash(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("id int")
		first := s.load(l, "id\n1\n")
		s.write("in.csv", "id\n2\n3\n")
		retry := s.job(l, monday)
		retry.FirstAttempt = 1
		if again := s.run(retry); *again.Rows != *first.Rows || again.Inputs[0] != first.Inputs[0] {
			s.Errorf("the retry reports %+v", again)
		}
		stale := s.job(l, monday)
		stale.Attempt, stale.FirstAttempt = 1, 1
		if _, err := load.Run(s.Context(), s, stale); !errors.Is(err, receipts.ErrSuperseded) {
			s.Errorf("a superseded attempt gave %v", err)
		}
		s.expect("select id from t", "1")

		if receipt, err := receipts.Claim(s.Context(), s.db, s.job(l, monday)); err != nil || !receipt.Redo || receipt.Done != nil {
			s.Errorf("a rerun's receipt is %+v, %v", receipt, err)
		}
		s.exec("update weir_receipts set format = 99")
		s.fails(s.job(l, monday), "format 99", "upgrade")
	})
}

func TestAttemptSupersededInMidLoadChangesNothing(t *testing.T) {
	s := onPostgres(t)
	s.write("in.csv", "id\n1\n")
	old, newer := s.job(step(), monday), s.job(step(), monday)
	old.Progress = func(jobs.Progress) {
		if _, err := receipts.Claim(t.Context(), s.db, newer); err != nil {
			t.Error(err)
		}
	}
	s.fails(old, "taken over")
	s.expectTables("")
}

func TestCancelledLoadChangesNothing(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step("id int"))
		s.load(l, "id\n1\n")
		s.write("in.csv", "id\n"+strings.Repeat("1234567\n", 300_000))
		ctx, cancel := context.WithCancel(s.Context())
		job := s.job(l, monday)
		job.Progress = func(jobs.Progress) { cancel() }
		if _, err := load.Run(ctx, s, job); !errors.Is(err, context.Canceled) {
			s.Errorf("got %v", err)
		}
		s.expect("select id from t", "1")
	})
}

func TestParallelFirstLoads(t *testing.T) {
	onBoth(t, func(s *site) {
		s.write("in.csv", "id\n1\n2\n")
		var group errgroup.Group
		for day := 10; day < 22; day++ {
			job := s.job(step("id int"), fmt.Sprintf("2026-11-%d", day))
			group.Go(func() error {
				_, err := load.Run(s.Context(), s, job)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			s.Fatal(err)
		}
		s.expect("select count(*), count(distinct etl_load) from t", "24|12")
	})
}

func TestGlobsAndChangedInputs(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step()
		l.From.File = "in_{{date}}_*.csv"
		s.fails(s.job(l, monday), "no file matches in_20261130_*.csv")
		s.write("in_20261130_a.csv", "id,name\n1,a\n")
		s.write("in_20261130_b.csv", "NAME;ID\nb;2\n")
		s.write("in_20261130_c.csv", "")
		result := s.run(s.job(l, monday))
		s.expect("select id, name from t order by id", "1|a; 2|b")

		s.write("in_20261130_a.csv", "id,name\n1,a\n")
		s.write("in_20261130_b.csv", "NAME;ID\nb;3")
		s.write("in_20261130_d.csv", "")
		changed, err := file.Changed(s.Context(), s, s.job(l, monday), result.Inputs)
		if err != nil || !slices.Equal(changed, []string{"in_20261130_b.csv has changed", "in_20261130_d.csv is new"}) {
			s.Errorf("changed: %q, %v", changed, err)
		}
		s.write("in_20261130_c.csv", "id,name,more\n4,d,x\n")
		s.fails(s.job(l, monday), "in_20261130_c.csv:1", `"more"`)
	})
}

func TestNames(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step()
		l.To.Table = "Calls"
		s.load(l, ",CallID,order,\"a \"\"b\"\"); drop\",中文\n0,1,2,3,4\n")
		s.expect(`select column_1, CallID, "order", "a ""b""); drop", 中文 from Calls`, "0|1|2|3|4")
		s.refuses(l, "CallID,other\n1,2\n", `no column "other"`)
		s.refuses(step(), "a,etl_load\n1,2\n", "etl_load")
		s.refuses(step("charge int"), "id,chrage\n1,2\n", "in.csv:1", `"chrage"`)
	})
}

func TestReceiptOutlivesItsState(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("id int")
		s.load(l, "id\n1\n")
		redo := func(state string) bool {
			job := s.job(l, monday)
			job.State = state
			receipt, err := receipts.Claim(s.Context(), s.db, job)
			if err != nil {
				s.Fatal(err)
			}
			return receipt.Redo
		}
		if !redo("second") {
			s.Error("a new state does not see the work of a lost one")
		}
		rollback := s.rollbackJob(l, monday)
		rollback.State = "second"
		s.run(rollback)
		s.expectTables("")
		if redo("state") || redo("third") {
			s.Error("work that was rolled back still counts")
		}
	})
}

func TestPlannerKnowsTheNewCycle(t *testing.T) {
	s := onPostgres(t)
	content := "id\n" + strings.Repeat("1\n", 100)
	s.loadFor(step(), monday, content)
	s.loadFor(step(), tuesday, content)
	if plan := s.text("explain select * from t where etl_cycle = '" + tuesday + "'"); !strings.Contains(plan, "rows=100 ") {
		t.Error(plan)
	}
}

type logFunc func(line string)

func (f logFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestWaitForSQLiteIsLogged(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	job := s.job(step(), monday)
	job.Log = logFunc(func(line string) { cancel(errors.New(line)) })
	err := s.db.Transact(t.Context(), nil, func(warehouse.Tx) error {
		_, err := load.Run(ctx, s, job)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "Waiting for dw.db") {
		t.Errorf("got %v", err)
	}
}
