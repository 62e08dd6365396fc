package load_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

func (s *site) loadFor(l *loadspec.Load, cycle, content string) {
	s.Helper()
	s.write("in.csv", content)
	s.run(s.job(l, cycle))
}

func (s *site) rollbackJob(l *loadspec.Load, cycle string) jobs.Job {
	job := s.job(l, cycle)
	job.Rollback = true
	return job
}

func (s *site) rollBack(l *loadspec.Load, cycle string) jobs.Result {
	s.Helper()
	job := s.rollbackJob(l, cycle)
	if err := publish.CheckRollback(s.Context(), s, []jobs.Job{job}); err != nil {
		s.Fatal(err)
	}
	result := s.run(job)
	if !result.Undone {
		s.Error("the rollback does not report Undone")
	}
	return result
}

// cannotRollBack expects the same refusal from the check and from the rollback.
func (s *site) cannotRollBack(job jobs.Job, words string) {
	s.Helper()
	if err := publish.CheckRollback(s.Context(), s, []jobs.Job{job}); err == nil || !strings.Contains(err.Error(), words) {
		s.Errorf("the check gave %v; want %q", err, words)
	}
	s.fails(job, words)
}

func (s *site) copies() string {
	if s.postgres() {
		return "from (select tablename as name from pg_tables) as tables where name like 'weir_copy%'"
	}
	if s.mysql() {
		return "from (select table_name as name from information_schema.tables where table_schema = database()) listed where name like 'weir_copy%'"
	}
	return "from sqlite_schema where name like 'weir_copy%'"
}

func (s *site) expectCopies(want string) {
	s.Helper()
	s.expect("select count(*) "+s.copies(), want)
}

func TestRollbackRestoresEveryValue(t *testing.T) {
	onBoth(t, func(s *site) {
		switch {
		case s.postgres():
			s.exec(`create table t (n int generated always as identity, id bigint unique, f float8, extra jsonb default '[1]',
				twice bigint generated always as (id * 2) stored)`)
		case s.mysql():
			s.exec(`create table t (n int auto_increment primary key, id bigint unique, f double, extra date default '0000-00-00',
				twice bigint as (id * 2), unseen float default (id / 3) invisible)`)
		default:
			s.exec("create table t (n integer primary key, id bigint unique, f real, extra default '007', twice bigint as (id * 2))")
		}
		s.exec("insert into t (id, f) values (1, 0.30000000000000004), (2, null)")
		all := "select * from t order by id"
		if s.mysql() {
			all = "select t.*, unseen from t order by id"
		}
		before := s.text(all)
		l := replacing(step())
		for _, content := range []string{"id\n2\n3\n", "id\n4\n", "id\n1\n"} {
			s.load(l, content)
		}
		s.expectCopies("1")
		if result := s.rollBack(l, monday); result.Summary != "removed 1 row from t, and put back 2 rows" {
			s.Error(result.Summary)
		}
		s.expect(all, before)
		s.expectCopies("0")
	})
}

func TestRollbackHappensOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step("id int"))
		s.rollBack(l, monday)
		s.loadFor(l, tuesday, "id\n1\n")
		s.load(l, "id\n2\n")
		stale, first := s.rollbackJob(l, monday), s.rollbackJob(l, monday)
		done := s.run(first)
		s.exec("insert into t (id) values (7)")
		retry := s.rollbackJob(l, monday)
		retry.FirstAttempt = first.Attempt
		if again := s.run(retry); !again.Undone || again.Summary != done.Summary {
			s.Errorf("the retry reports %+v", again)
		}
		s.rollBack(l, monday)
		if _, err := load.Run(s.Context(), s, stale); !errors.Is(err, receipts.ErrSuperseded) {
			s.Errorf("a superseded rollback gave %v", err)
		}
		s.expect("select id from t order by id", "1; 7")

		forward := s.job(l, monday)
		forward.FirstAttempt = 1
		if result := s.run(forward); result.Source != "in.csv" || result.Target != "dw:t" {
			s.Errorf("got %+v", result)
		}
		s.expect("select id from t", "2")
		s.exec("update weir_loads set format = 99")
		s.cannotRollBack(s.rollbackJob(l, monday), "format 99")
	})
}

func TestRollbackOfCyclesThatWereBothRedone(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id bigint)", "insert into t values (0)")
		l := replacing(step())
		for i, cycle := range []string{monday, tuesday, monday, tuesday} {
			s.loadFor(l, cycle, "id\n"+"1234"[i:i+1])
		}
		s.cannotRollBack(s.rollbackJob(l, monday), "daily/2026-12-01/land has since loaded")
		s.rollBack(l, tuesday)
		s.expect("select id from t", "3")
		s.rollBack(l, monday)
		s.expect("select id from t", "0")
		s.expectTables("t")
	})
}

func TestCheckRollbackTakesARunsLoadsInOrder(t *testing.T) {
	onBoth(t, func(s *site) {
		s.write("in.csv", "id\n1\n")
		first, second := s.job(replacing(step()), monday), s.job(step(), monday)
		second.ID.Name = "more"
		s.run(first)
		s.run(second)
		if err := publish.CheckRollback(s.Context(), s, []jobs.Job{second, first}); err != nil {
			s.Error(err)
		}
		s.cannotRollBack(s.rollbackJob(step(), monday), "daily/2026-11-30/more")
		s.expect("select count(*) from t", "2")
	})
}

func TestRollbackDropsATableThatLoadsCreated(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("id int")
		s.load(l, "id\n1\n")
		s.loadFor(l, tuesday, "id\n2\n")
		s.exec("create unique index t_id on t (id)")
		s.rollBack(l, monday)
		s.expect("select id from t", "2")
		s.rollBack(l, tuesday)
		s.expectTables("")

		s.load(l, "id\n1\n")
		s.exec("create view v as select id from t")
		s.rollBack(l, monday)
		s.expect("select id from v", "")
	})
}

func TestRollbackGoesByTheStampWhenASliceMoves(t *testing.T) {
	onBoth(t, func(s *site) {
		l := replacing(step("id int", "name text"))
		s.loadFor(l, tuesday, "id,name\n1,old\n2,old\n")
		s.exec("create table chosen as select 1 as id")
		l.To.Where = "t.id in (select id from chosen)"
		s.load(l, "id,name\n1,new\n")
		s.exec("update chosen set id = 2")
		s.rollBack(l, monday)
		s.expect("select id, name from t order by id", "1|old; 2|old")
	})
}

func TestRollbackRefusals(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id bigint)", "insert into t values (0)")
		s.loadFor(step(), tuesday, "id\n1\n")
		s.cannotRollBack(s.rollbackJob(step(), tuesday), "no column etl_load")

		l := replacing(step("id int"))
		l.To.Where = "id < 5"
		s.load(l, "id\n2\n")
		s.exec("alter table t add column name text")
		s.cannotRollBack(s.rollbackJob(l, monday), "columns of t have changed since: it has gained name")
		s.exec("alter table t drop column name", "insert into t values (3)")
		s.fails(s.rollbackJob(l, monday), "to.where now matches 2")
		s.expect("select id from t order by id", "2; 3")
		s.exec("drop table t")
		s.cannotRollBack(s.rollbackJob(l, monday), "has been dropped")
		s.load(l, "id\n2\n")
		s.expectCopies("0")
	})
}

func TestCopiesExpire(t *testing.T) {
	onBoth(t, func(s *site) {
		brief := func(job jobs.Job) jobs.Job {
			job.Project.Retention = spec.Duration(time.Nanosecond)
			return job
		}
		s.exec("create table t (id bigint)", "insert into t values (0)")
		l := replacing(step())
		s.load(l, "id\n1\n")
		s.loadFor(l, tuesday, "id\n2\n")
		s.cannotRollBack(brief(s.rollbackJob(l, tuesday)), "expired")
		for _, job := range []jobs.Job{s.job(l, monday), brief(s.job(l, tuesday))} {
			if err := publish.Prune(s.Context(), s, job); err != nil {
				s.Fatal(err)
			}
		}
		s.expectCopies("1")
		s.cannotRollBack(s.rollbackJob(l, tuesday), "expired")
		s.run(brief(s.job(l, "2026-12-02")))
		s.expectCopies("0")
	})
}

func TestCopiesOfOneStepAreCapped(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	first := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for day := range 203 {
		s.loadFor(replacing(step()), first.AddDate(0, 0, day).Format(time.DateOnly), "id\n1\n")
	}
	s.expectCopies("200")
}

func TestCopiesEscapeDefaultPrivileges(t *testing.T) {
	s := onPostgres(t)
	role := `"Reader ` + rand.Text() + `"`
	s.exec("create table t (id bigint)", "insert into t values (0)", "create role "+role,
		"alter default privileges grant select on tables to public, "+role)
	defer s.exec("drop owned by "+role, "drop role "+role)
	s.load(replacing(step()), "id\n1\n")
	s.expect("select has_table_privilege('"+strings.Trim(role, `"`)+"', name, 'select') "+s.copies(), "false")
}

func TestBackupDoesNotHoldUpALoad(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.exec("create table t (id bigint)", "insert into t values (0)")
	l := replacing(step())
	s.load(l, "id\n1\n")
	job := s.job(l, tuesday)
	job.Project.Retention = spec.Duration(time.Nanosecond)
	kept := s.text("select name " + s.copies())
	err := s.db.Transact(t.Context(), nil, func(backup warehouse.Tx) error {
		_, err := backup.Exec(t.Context(), "lock table "+kept+" in access share mode")
		if result := s.run(job); len(result.Warnings) != 1 {
			t.Errorf("warnings: %q", result.Warnings)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	job.Attempt, job.FirstAttempt = 9, 9
	s.run(job)
	s.expectCopies("0")
}

func TestRollbackWaitsForAnAppendInFlight(t *testing.T) {
	s := onPostgres(t)
	s.load(replacing(step("id int")), "id\n1\n")
	rollback, appending := s.rollbackJob(step(), monday), s.job(step(), tuesday)
	refused := make(chan error, 1)
	appending.Progress = func(jobs.Progress) {
		go func() {
			_, err := load.Run(t.Context(), s, rollback)
			refused <- err
		}()
		for len(refused) == 0 && s.text("select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'") == "0" {
			time.Sleep(time.Millisecond)
		}
	}
	s.run(appending)
	if err := <-refused; err == nil || !strings.Contains(err.Error(), tuesday) {
		t.Errorf("the rollback gave %v", err)
	}
	s.expect("select count(*) from t", "2")
}
