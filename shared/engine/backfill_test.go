package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store/storetest"
)

var week = backfills.BackfillRequest{From: "2026-11-26", To: "2026-12-02"}

// runs gives the first letter of each run's status, the oldest first.
func (w *world) runs() (letters string) {
	runs, err := w.Queries.Runs(context.Background(), queries.RunFilter{Group: "g", Limit: 100})
	w.must(err)
	for _, run := range slices.Backward(runs) {
		letters += string(run.Status[:1])
	}
	return letters
}

func (w *world) wantRuns(letters string) {
	w.t.Helper()
	if got := w.runs(); got != letters {
		w.t.Fatalf("the runs are %q, want %q", got, letters)
	}
}

func (w *world) backfill(request backfills.BackfillRequest) backfills.BackfillPlan {
	w.t.Helper()
	plan, err := w.Backfills.Start(context.Background(), operator, "g", request)
	w.must(err)
	return plan
}

func TestABackfillGoesOnByItselfAndWaitsWhileHeldUp(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}]")
	w.work = failing("2026-11-28")
	w.backfill(week)
	w.wantRuns("p")
	w.drain()
	w.tick()
	w.wantRuns("ssfp")
	// Another range neither is refused, nor takes its place.
	w.backfill(backfills.BackfillRequest{From: "2026-11-26", To: "2026-11-27"})
	w.work = failing()
	_, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: "2026-11-28"})
	w.must(err)
	w.drain()
	w.wantRuns("sssssss")
}

func TestABackfillKeepsToItsWidthAndCanBeStopped(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}]")
	request := week
	request.Parallel = 3
	w.backfill(request)
	w.tick()
	w.wantRuns("ppp")
	w.must(w.Backfills.Stop(t.Context(), operator, "g"))
	w.drain()
	w.tick()
	w.wantRuns("sss")
}

func TestABackfillsPreview(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}], overlap: allow, schedule: {cron: '0 2 * * 2-6', from: 2090-01-01}")
	request := week
	request.DryRun = true
	stale := w.backfill(request)
	w.work = failing("a")
	w.start()
	w.settle()
	plan := w.backfill(request)
	if got := fmt.Sprint(plan.Create, plan.Retry); got != "[2026-11-26 2026-11-27 2026-12-01 2026-12-02] [2026-11-30]" {
		t.Errorf("the plan is %s", got)
	}
	request.DryRun, request.Previewed = false, stale.Preview
	_, err := w.Backfills.Start(t.Context(), operator, "g", request)
	wantOutdated(t, err)
	request.Previewed = plan.Preview
	for range 2 {
		w.backfill(request)
		w.drain()
	}
	w.wantRuns("fffff")
	if w.step("a").Attempt != 2 {
		t.Errorf("the failed run has had %d attempts, want 2", w.step("a").Attempt)
	}
}

func TestABackfillOutlivesACrashAtAnyWrite(t *testing.T) {
	for fuse := 3; fuse <= 14; fuse++ {
		w := setUp(t, "[{name: a, shell: x}], overlap: allow")
		w.work = failing("a")
		options, request := w.options, week
		options.Store, request.Parallel = &storetest.Mortal{Store: w.store, Fuse: fuse}, 3
		_, err := engine.New(options).Backfills.Start(t.Context(), operator, "g", request)
		w.must(err)
		for range 2 {
			w.drain()
			w.tick()
		}
		w.drain()
		results, err := w.Queries.Results(t.Context(), queries.ResultFilter{Limit: 100})
		w.must(err)
		if w.runs() != "fffffff" || len(results.Results) != 7 {
			t.Errorf("after a crash at %d, the runs are %s, with %d attempts", fuse, w.runs(), len(results.Results))
		}
	}
}

func (w *world) run(group, cycle string, params map[string]string) {
	w.t.Helper()
	_, err := w.Starts.Start(context.Background(), operator, starts.StartRequest{Group: group, Cycle: cycle, Params: params})
	w.must(err)
}

func TestABackfillCarriesOnUnfinishedRunsThatItWouldNotCreate(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}], overlap: allow, schedule: {cron: '0 2 * * 2-6', from: 2090-01-01}")
	w.work = failing("a")
	w.run("g", "2026-11-28", nil)
	w.drain()
	w.work = failing()
	if plan := w.backfill(week); fmt.Sprint(plan.Cycles) != "[2026-11-26 2026-11-27 2026-11-28 2026-11-30 2026-12-01 2026-12-02]" {
		t.Errorf("the cycles are %s", plan.Cycles)
	}
	w.drain()
	w.wantRuns("ssssss")
}

func TestABackfillNeedsNoParametersToCarryRunsOn(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}], params: {region: {type: int}}")
	if _, err := w.Backfills.Start(t.Context(), operator, "g", week); err == nil {
		t.Fatal("a backfill began without its parameter")
	}
	w.run("g", "2026-11-27", map[string]string{"region": "1"})
	w.run("g", "2026-11-30", map[string]string{"region": "2"})
	if plan := w.backfill(week); fmt.Sprint(plan.Cycles) != "[2026-11-27 2026-11-30]" || len(plan.Notices) != 1 {
		t.Errorf("the plan is %+v", plan)
	}
	w.drain()
	w.wantRuns("ss")
}

func TestABackfillOfAWatchedGroupCreatesNoRun(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}], cycle: day, schedule: {watch: {file: 'in/*'}}")
	w.work, w.files = failing("a"), []jobs.Input{{File: "in/1", Stamp: "one"}}
	w.start()
	w.drain()
	w.work, w.files = failing(), append(w.files, jobs.Input{File: "in/2", Stamp: "two"})
	w.backfill(week)
	w.drain()
	w.wantRuns("s")
}

func TestARangeIsSkippedWholeOrNotAtAll(t *testing.T) {
	w := setUp(t, "[{name: a, sql: {connection: dw, run: 'delete from t'}}, {name: b, audit: {connection: dw, review: always, checks: [{rows: 'select 1'}]}}]")
	w.start()
	w.drain()
	request := backfills.SkipRangeRequest{From: week.From, To: week.To, Note: "no feed"}
	if _, err := w.Backfills.SkipRange(t.Context(), operating, "g", request); err == nil || !strings.Contains(err.Error(), "auditor") {
		t.Fatalf("an operator's skip past a gate gave %v", err)
	}
	w.wantRuns("w")
	request.DryRun = true
	both := ledger.Requester{Actor: auditing.Actor, MayAudit: true, MayOperate: true}
	shown, err := w.Backfills.SkipRange(t.Context(), both, "g", request)
	w.must(err)
	w.must(w.decide("b", ledger.ChoiceApprove, ""))
	w.drain()
	request.DryRun, request.Previewed = false, shown.Preview
	_, err = w.Backfills.SkipRange(t.Context(), both, "g", request)
	wantOutdated(t, err)
	request.Previewed = ""
	done, err := w.Backfills.SkipRange(t.Context(), operating, "g", request)
	w.must(err)
	if len(done.Skip) != 6 || fmt.Sprint(done.Leave) != "[2026-11-30]" {
		t.Errorf("the result is %+v", done)
	}
	w.wantRuns("sssssss")
}
