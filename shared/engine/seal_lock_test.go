package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/adoption"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store/storetest"
)

const (
	// Each day of these reads all the days before it.
	runningTotal = `{name: a, sql: {connection: dw, undo: y, run: "insert into t select sum(n) from t where day <= '{{cycle}}'"}}`
	toReopen     = "weir reopen m/1999-11 --note WHY"
)

var dayBefore = jobs.RunID{Group: "g", Cycle: "1999-10-27"}

func TestEveryOperationOnASealedRunIsRefused(t *testing.T) {
	w := books(t, "", plainDay)
	w.seal(theMonth)
	choices := []ledger.Choice{ledger.ChoiceRerun, ledger.ChoiceRollback, ledger.ChoiceDelete, ledger.ChoiceSkip, ledger.ChoiceStop}
	before := w.ledgerLength(aDay) + w.ledgerLength(theMonth)
	for _, id := range []jobs.StepID{theMonth.Step(""), theMonth.Step("sum"), aDay.Step(""), aDay.Step("review")} {
		for _, choice := range choices {
			for _, dryRun := range []bool{true, false} {
				_, err := w.Operations.Operate(t.Context(), operating, choice, id, operations.OperationRequest{Note: "why", DryRun: dryRun})
				w.wantRefusal(err, id.RunID.String()+" was sealed by auditor")
				w.wantRefusal(err, toReopen)
			}
		}
	}
	started, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: aDay.Group, Cycle: aDay.Cycle})
	if err != nil || len(started.Notices) != 1 || !strings.Contains(started.Notices[0], "Nothing is run") {
		t.Errorf("a start gives %+v, %v", started, err)
	}
	w.drain()
	if after := w.ledgerLength(aDay) + w.ledgerLength(theMonth); after != before {
		t.Errorf("the ledgers grew from %d to %d", before, after)
	}
	later := jobs.RunID{Group: "g", Cycle: "1999-12-01"}
	w.runToEnd(later)
	w.must(w.tryRerun(later))
	w.wantAttempt(later, state.Succeeded, 2)
}

func TestAStartDoesNotRetryTheOptionalStepOfASealedRun(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x, optional: true}]")
	w.work = failing("a")
	w.runToEnd(theRun)
	w.seal(theRun)
	w.runToEnd(theRun)
	w.wantAttempt(theRun, state.Succeeded, 1)
}

func TestNoStoredChangeGetsRoundASeal(t *testing.T) {
	w := books(t, "", plainDay)
	w.seal(theMonth)
	records := state.New(w.store, w.options.Blobs, w.options.Observe, nil)
	for _, change := range []func(*state.Run){
		(*state.Run).NextPass, func(run *state.Run) { run.Closed = &ledger.Decision{Choice: ledger.ChoiceStop} },
	} {
		run, err := records.ReadRun(t.Context(), aDay)
		w.must(err)
		change(run)
		var c state.Change
		c.PutRun(run)
		w.wantRefusal(records.Commit(t.Context(), &c), toReopen)
	}
}

func TestARedoThatWouldSpreadToASealedRunIsRefused(t *testing.T) {
	w := books(t, "", plainDay)
	w.runToEnd(dayBefore)
	w.seal(theMonth)
	_, err := w.Operations.Operate(t.Context(), operating, ledger.ChoiceRerun, dayBefore.Step(""), operations.OperationRequest{Through: aDay.Cycle, DryRun: true})
	w.wantRefusal(err, "g/1999-11-01 would have to be redone after g/1999-10-27")
	w.must(w.tryRerun(dayBefore))

	w = books(t, "", runningTotal)
	w.runToEnd(dayBefore)
	w.seal(theMonth)
	w.wantRefusal(w.tryRerun(dayBefore), toReopen)
	_, err = w.Operations.Operate(t.Context(), operating, ledger.ChoiceRollback, dayBefore.Step(""), operations.OperationRequest{})
	w.wantRefusal(err, toReopen)
	_, err = w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: "1999-10-26"})
	w.wantRefusal(err, toReopen)
	w.wantAttempt(dayBefore, state.Succeeded, 1)
}

func TestNothingIsSentBackToASealedRun(t *testing.T) {
	w := books(t, "", plainDay)
	w.seal(theMonth)
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) { return finding(job, jobs.CheckFailed), nil }
	w.runToEnd(itsReader)
	for _, to := range []jobs.StepID{theMonth.Step("sum"), aDay.Step("a")} {
		for _, dryRun := range []bool{true, false} {
			_, err := w.Gates.Decide(t.Context(), auditing, itsReader.Step("review"), gates.DecisionRequest{
				Choice: ledger.ChoiceSendBack, Evidence: w.statusOf(itsReader).Steps[1].Evidence, To: to.String(), Note: "why", DryRun: dryRun,
			})
			w.wantRefusal(err, toReopen)
		}
	}
	w.wantAttempt(itsReader, state.Waiting, 1)
}

func TestNoCycleIsAddedToASealedPeriod(t *testing.T) {
	w := books(t, "", plainDay)
	w.seal(theMonth)
	saturday := dayOfMonth(6)
	const words = "g/1999-11-06 is in the period of m/1999-11"
	request := starts.StartRequest{Group: "g", Cycle: saturday.Cycle}
	_, err := w.Starts.PreviewStart(t.Context(), operator, request)
	w.wantRefusal(err, words)
	_, err = w.Starts.Start(t.Context(), operator, request)
	w.wantRefusal(err, words)
	_, err = w.Operations.Operate(t.Context(), operating, ledger.ChoiceSkip, saturday.Step(""), operations.OperationRequest{Note: "why"})
	w.wantRefusal(err, words)
	for _, dryRun := range []bool{true, false} {
		_, err = w.Backfills.Start(t.Context(), operator, "g", backfills.BackfillRequest{From: "1999-10-30", To: "1999-11-09", All: true, DryRun: dryRun})
		w.wantRefusal(err, "g/1999-11-04 is in the period of m/1999-11")
	}
	w.backfill(backfills.BackfillRequest{From: "1999-11-01", To: "1999-12-01"})

	// A schedule that has come to fire every day is refused the sealed period's last, and goes on.
	daily := strings.Replace(fmt.Sprintf(booksProject, "", plainDay), "2-4', from: 1999-11-01", "*', from: 1999-11-29", 1)
	w.applyFile(daily)
	for _, fire := range []string{"1999-11-29", "1999-11-30", "1999-12-01", "1999-12-02", "1999-12-03"} {
		at, _ := time.Parse(time.DateOnly, fire) // it is a date
		w.must(w.Tick(t.Context(), at.Add(time.Hour)))
		w.drain()
	}
	w.wantSent(t, spec.AlertMissed)
	w.wantAttempt(jobs.RunID{Group: "g", Cycle: "1999-12-02"}, state.Succeeded, 1)
	w.wantSealed(true)
}

func TestAFileThatIsSentAgainWaitsForAReopening(t *testing.T) {
	w := setUp(t, "[{name: a, load: {from: {file: 'in/*'}, to: {connection: dw, table: calls}}}], schedule: {watch: {file: 'in/*'}}")
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		return jobs.Result{Inputs: job.Arrivals, Rows: &jobs.RowCounts{Read: 1}}, nil
	}
	first := jobs.RunID{Group: "g", Cycle: "2026-11-30T10:00"}
	w.files = []jobs.Input{{File: "in/x", Stamp: "ha", Size: 2}}
	w.runToEnd(first)
	w.seal(first)
	w.files = []jobs.Input{{File: "in/x", Stamp: "hab", Size: 3}}
	w.tickIn(0, time.Minute, 2*time.Minute)
	w.wantAttempt(first, state.Succeeded, 1)
	if w.count(state.EventAlert, spec.AlertArrival) != 1 {
		t.Errorf("the events are %v", w.events)
	}
	w.reopen(first)
	w.tickIn(3 * time.Minute)
	w.wantAttempt(first, state.Succeeded, 2)
	w.wantRuns("s")
}

func TestTheRowsOfASealedGroupAreNotAdopted(t *testing.T) {
	w := books(t, "", plainDay)
	w.seal(theMonth)
	w.applyFile("{name: p, connections: {dw: 'sqlite:a.db'}, groups: {renamed: {steps: [" + plainDay + "]}}}")
	former := jobs.Writer{Project: "p", Env: spec.DefaultEnv, Group: "g", Step: "a"}
	w.claims = jobs.Claims{Named: true, Rivals: []jobs.Claim{{Writer: former, Owner: former}}}
	_, err := w.Adoption.Adopt(t.Context(), operator, "renamed", adoption.AdoptRequest{DryRun: true})
	w.wantRefusal(err, toReopen)
	w.reopen(theMonth)
	_, err = w.Adoption.Adopt(t.Context(), operator, "renamed", adoption.AdoptRequest{})
	w.must(err)
}

func TestANoticeThatOutrunsASealLeavesItAsItIs(t *testing.T) {
	w := books(t, "", runningTotal)
	w.runToEnd(dayBefore)
	// The rerun has been foreseen, and is about to be stored, when the month is sealed.
	outer, process := w.Engine, &storetest.Mortal{}
	process.Meanwhile = func() {
		process.Meanwhile = nil
		w.Engine = outer
		w.seal(theMonth)
	}
	w.mortal(process, func() { w.must(w.tryRerun(dayBefore)) })
	attempt := w.statusOf(aDay).Steps[0].Attempt
	w.wantAttempt(dayBefore, state.Succeeded, 2)
	w.tickIn(0, time.Minute)
	w.wantAttempt(aDay, state.Succeeded, attempt)
	w.wantEntries(aDay, "not redone", 1)
	if alerts := w.count(state.EventAlert, spec.AlertAltered); alerts != len(daysOfMonth) {
		t.Errorf("there were %d alerts", alerts)
	}
	w.wantSealed(true)
	w.reopen(theMonth)
	_, err := w.trySeal(theMonth)
	w.wantRefusal(err, "was left out of a redo")
}

func TestRetentionSparesASealedRun(t *testing.T) {
	w := books(t, "retention: 30 days,", plainDay)
	w.work = func(ctx context.Context, job jobs.Job) (jobs.Result, error) {
		fmt.Fprint(job.Log, "said")
		return publishing(ctx, job)
	}
	w.must(w.tryRerun(aDay))
	w.runToEnd(dayBefore)
	w.seal(theMonth)
	w.tickIn(31 * 24 * time.Hour)
	for id, kept := range map[jobs.RunID]bool{aDay: true, dayBefore: false} {
		log, err := w.Logs.Log(t.Context(), id.Step("a"), logs.Page{})
		if err != nil || (log.Text == "said") != kept {
			t.Errorf("the log of %s is %q, %v", id, log.Text, err)
		}
	}
}
