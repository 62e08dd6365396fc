package aws_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/tests/aws/emulator"
)

const (
	loadRun  = "daily/2026-11-30"
	loadRows = 60_000

	listTables = "select tablename::text from pg_tables where schemaname = 'public' order by 1"
)

// newLoad applies a load of a 6 MB file, and the steps that follow it.
func newLoad(t *testing.T, followers string) *site {
	s := newSite(t)
	s.needMoto()
	s.putCalls("first")
	s.apply(`
  daily:
    steps:
      - name: land
        load:
          from: {connection: landing, file: calls.csv}
          to: {connection: dw, table: calls}
          columns: {id: int, version: text}
          totals: [id]
` + followers)
	return s
}

func (s *site) putCalls(version string) {
	var file strings.Builder
	file.WriteString("id,version,padding\n")
	for id := range loadRows {
		fmt.Fprintf(&file, "%d,%s,%090d\n", id, version, 0)
	}
	putObject(s.T, s.bucket, s.folder+"/calls.csv", file.String())
}

func (s *site) expectLoadedOnce(attempts int, tables ...string) {
	s.Helper()
	if step := s.await(loadRun, state.Succeeded).Steps[0]; step.Attempt != attempts || *step.Rows != (jobs.RowCounts{Read: loadRows, Loaded: loadRows}) {
		s.Errorf("got attempt %d with %+v, want attempt %d with %d rows", step.Attempt, step.Rows, attempts, loadRows)
	}
	s.expectRows("select concat_ws(' ', version, count(*), count(distinct id)) from calls group by version", fmt.Sprint("first ", loadRows, " ", loadRows))
	s.expectRows(listTables, tables...)
}

func TestAKilledLoadLeavesItsRowsOnce(t *testing.T) {
	t.Parallel()
	s := newLoad(t, "")
	killed := make(chan struct{})
	release := sync.OnceFunc(func() { close(killed) })
	defer release()
	s.stack.Inject(emulator.Faults{Throttle: func(sent int) {
		if sent > 4<<20 {
			<-killed
		}
	}})
	s.start(loadRun)
	s.eventually("rows reach the database", func() bool {
		return len(s.query(s.postgres, "select 'copying' from pg_stat_progress_copy where datname = current_database() and tuples_processed > 0")) > 0
	})
	s.stack.Functions["task"].Kill()
	release()
	s.expectRows("select tablename::text from pg_tables where tablename = 'calls'")

	s.eventually("a tick finds that the lease has ended", func() bool {
		time.Sleep(2 * time.Second)
		s.tick(time.Now())
		return !s.status(loadRun).Active
	})
	s.expectLoadedOnce(2, "calls", "weir_loads", "weir_receipts", "weir_slices", "weir_writers")
}

// loadSlowly starts the run, replaces the file once the load has begun, and wants the load to pause on the way to a status.
func (s *site) loadSlowly(want state.Status) {
	s.Helper()
	task := s.stack.Functions["task"]
	defer task.SetTimeout(task.SetTimeout(9 * time.Second))
	// In pieces of at most 32 KB, the file takes longer than the function may run.
	s.stack.Inject(emulator.Faults{Throttle: func(int) { time.Sleep(55 * time.Millisecond) }})
	defer s.stack.Inject(emulator.Faults{})
	s.start(loadRun)
	s.eventually("the load has begun", func() bool {
		return len(s.query(s.postgres, "select 'copying' from pg_stat_progress_copy where datname = current_database()")) > 0
	})
	s.putCalls("later")
	s.await(loadRun, want)
	var entries []ledger.Entry
	s.call("viewer", http.MethodGet, "/api/runs/"+loadRun+"/ledger", nil, &entries)
	if !slices.ContainsFunc(entries, func(entry ledger.Entry) bool { return entry.Event == "resumed" }) {
		s.Errorf("the load never continued in a new invocation: %+v", entries)
	}
}

func TestALongLoadContinuesOnTheSameVersion(t *testing.T) {
	t.Parallel()
	s := newLoad(t, "")
	s.loadSlowly(state.Succeeded)
	s.expectLoadedOnce(1, "calls", "weir_loads", "weir_receipts", "weir_slices", "weir_writers")
}

const reviewCalls = "      - {name: review, audit: {connection: dw, table: calls, review: always, checks: [unique: [id]]}}\n"

func TestALongLoadIsHeldAcrossItsPauses(t *testing.T) {
	t.Parallel()
	s := newLoad(t, reviewCalls)
	s.query(s.postgres, "create table calls (id bigint, version text, etl_cycle text, etl_load bigint)")
	s.loadSlowly(state.Waiting)
	s.expectText(s.weir(0, "query", loadRun+"/review", "select concat_ws(' ', version, count(*)) from calls group by version"), fmt.Sprint("first ", loadRows))
	s.expectRows("select count(*)::text from calls", "0")
	s.decide("approve", "")
	s.expectLoadedOnce(1, "calls", "weir_holds", "weir_loads", "weir_receipts", "weir_slices", "weir_writers")
	s.expectRows("select entry from weir_holds")
}

// No tick is sent, so it is the api function that drops them.
func TestStoppingARejectedRunDropsItsHeldRows(t *testing.T) {
	t.Parallel()
	s := newLoad(t, reviewCalls)
	s.start(loadRun)
	s.await(loadRun, state.Waiting)
	s.decide("reject", "")
	s.await(loadRun, state.Failed)
	s.awaitExecutions("2026-11-30_pass1 FAILED")
	s.expectRows("select count(*)::text from weir_holds", "1")
	s.weir(0, "stop", loadRun, "--yes")
	s.expectRows(listTables, "weir_holds", "weir_loads", "weir_receipts", "weir_slices", "weir_writers")
	s.expectRows("select entry from weir_holds")
}

func TestAStepThatCannotPauseFailsBeforeItsFunctionDies(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	task := s.stack.Functions["task"]
	defer task.SetTimeout(task.SetTimeout(10 * time.Second))
	s.apply("  daily:\n    steps:\n      - {name: slow, sql: {connection: dw, run: \"create table half (n int); select pg_sleep(60)\"}}\n")
	s.expectText(s.weir(1, "run", "daily", "--cycle", "2026-11-30"), "outlasted the time limit of the function")
	s.expectRows("select tablename::text from pg_tables where tablename = 'half'")
}
