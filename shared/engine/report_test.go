package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/store"
)

// report makes one to its end, verifies it, and counts the calls that this took.
func (w *world) report(request reports.Request) (_ reports.Report, calls int) {
	w.t.Helper()
	ctx := context.Background()
	for {
		progress, err := w.Reports.Write(ctx, auditing.Actor, request)
		w.must(err)
		if calls++; progress.Resume != "" {
			request = reports.Request{Resume: progress.Resume}
			continue
		}
		signed, err := w.Reports.Signed(ctx, progress.ID)
		w.must(err)
		key, err := w.options.Signer.PublicKey(ctx)
		w.must(err)
		report, err := reports.Verify(key, signed)
		w.must(err)
		return report, calls
	}
}

func outcomes(report reports.Report) string {
	var words []string
	for _, cycle := range report.Cycles {
		words = append(words, cycle.Run+"="+string(cycle.Outcome))
	}
	return strings.Join(words, " ")
}

func expectOutcomes(t *testing.T, report reports.Report, want string) {
	t.Helper()
	if got := outcomes(report); got != want {
		t.Fatalf("the cycles are\n%s, not\n%s", got, want)
	}
}

// sleepUntil moves a test's own clock, which starts with the year 2000, to noon on a day.
func sleepUntil(day string) {
	at, _ := time.Parse(time.DateOnly, day)
	time.Sleep(time.Until(at.Add(12 * time.Hour)))
}

func projectOf(groups string) string {
	return "{name: p, connections: {dw: 'sqlite:a.db'}, groups: {idle: {steps: [{name: s, shell: 'true'}]}, " +
		groups + "}}"
}

func TestWhatIsDueFollowsTheScheduleOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, t.TempDir())
		scheduled := func(cron string) string {
			return projectOf("g: {schedule: '" + cron + "', steps: [{name: s, shell: 'true'}]}")
		}
		sleepUntil("2000-03-03")
		w.applyFile(scheduled("0 2 * * *"))
		sleepUntil("2000-03-04")
		w.play("g", "2000-03-03")
		w.must(w.Schedules.SetPaused(t.Context(), operator, "g", true, "moving house"))
		sleepUntil("2000-03-05")
		w.must(w.Schedules.SetPaused(t.Context(), operator, "g", false, ""))
		sleepUntil("2000-03-06")
		w.applyFile(scheduled("0 2 * * fri"))
		sleepUntil("2000-03-20")
		w.applyFile(projectOf(""))
		sleepUntil("2000-04-10")
		w.applyFile(scheduled("0 3 * * *"))
		sleepUntil("2000-04-12")

		march, _ := w.report(reports.Request{From: "2000-03-01", To: "2000-03-31"})
		expectOutcomes(t, march,
			"g/2000-03-03=done g/2000-03-04=missing g/2000-03-05=missing g/2000-03-09=missing g/2000-03-16=missing")
		expectOutline(t, march.Exceptions, "~pause:operator")
		if !strings.Contains(march.Cycles[1].Detail, "operator had paused") ||
			strings.Contains(march.Cycles[2].Detail, "paused") {
			t.Errorf("the missing cycles are %v", march.Cycles[1:3])
		}
		if len(march.Changes) != 3 || !strings.Contains(march.Changes[1].Files[0].Difference, "+"+scheduled("0 2 * * fri")) {
			t.Errorf("the changes are %v", march.Changes)
		}

		// Nothing is due before its time.
		april, _ := w.report(reports.Request{From: "2000-04-01", To: "2000-04-30"})
		expectOutcomes(t, april, "g/2000-04-10=missing g/2000-04-11=missing")
		if len(april.Changes) != 1 || len(april.Exceptions) != 0 {
			t.Errorf("April has the changes %v, and the exceptions %v", april.Changes, april.Exceptions)
		}
	})
}

func TestAGroupWithNoScheduleMissesOnlyItsGaps(t *testing.T) {
	w := setUp(t, "[{name: s, shell: 'true'}]")
	w.play("g", "2026-11-02")
	w.play("g", "2026-11-04")
	report, _ := w.report(reports.Request{From: "2026-11-01", To: "2026-11-30"})
	expectOutcomes(t, report, "g/2026-11-02=done g/2026-11-03=missing g/2026-11-04=done")
}

func TestAReportHasWhatWasDoneInItsPeriodToAnEarlierRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := setUp(t, fmt.Sprintf(loadAndReview, 1))
		w.work = doubtful
		sleepUntil("2000-03-04")
		id := w.play("g", "2000-03-03")
		w.judge(id, "ann", approval)
		sleepUntil("2000-04-04")
		w.order(ledger.ChoiceDelete, id.Step(""))
		sleepUntil("2000-06-01")
		for period, want := range map[string]string{
			"03": "~override:ann deletion:olga ~voided:ann unfinished", "04": "deletion:olga", "05": "",
		} {
			report, _ := w.report(reports.Request{From: "2000-" + period + "-01", To: "2000-" + period + "-30"})
			expectOutline(t, report.Exceptions, want)
		}
	})
}

// overriddenDays has so many days of 2026 run, and approved.
func overriddenDays(t *testing.T, count int) *world {
	w := setUp(t, fmt.Sprintf(loadAndReview, 1))
	w.work = doubtful
	for day := range count {
		cycle := time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		w.judge(w.play("g", cycle), "ann", gates.DecisionRequest{Choice: ledger.ChoiceApprove})
	}
	return w
}

var theYear = reports.Request{From: "2026-01-01", To: "2026-12-31"}

func TestAReportIsTheSameHoweverItsWorkIsDivided(t *testing.T) {
	w := overriddenDays(t, 200)
	w.altered["g/2026-06-30"] = true
	whole, _ := w.report(theYear)
	w.Reports.Turn = 0
	divided, calls := w.report(theYear)
	if calls < 8 || whole.Hash != divided.Hash {
		t.Errorf("in %d calls the hash became %s, and in one %s", calls, divided.Hash, whole.Hash)
	}
	want := reports.DataCheck{Checked: true, Verdicts: reports.Verdicts{Unchanged: 199, Altered: 1}}
	if divided.Summary.Data != want || !divided.Summary.Tampered() || divided.Findings[0].Run != "g/2026-06-30" {
		t.Errorf("the data check gave %v, with %v", divided.Summary.Data, divided.Findings)
	}
	if len(divided.Slices) != 200 || len(divided.Exceptions) != 200 || divided.Summary.Cycles.Done != 200 {
		t.Errorf("the report has %d slices, and says %+v", len(divided.Slices), divided.Summary)
	}
}

func TestAnAlteredLedgerIsReportedAndSparesTheRest(t *testing.T) {
	w := overriddenDays(t, 2)
	partition := state.LedgerPartition(jobs.RunID{Group: "g", Cycle: "2026-01-01"})
	items, err := w.store.List(t.Context(), store.Query{Partition: partition})
	w.must(err)
	for _, item := range items {
		forged := bytes.ReplaceAll(item.Value, []byte("ann"), []byte("bob"))
		w.must(w.store.Commit(t.Context(), store.Write{Key: item.Key, If: store.Any, Value: forged}))
	}
	report, _ := w.report(theYear)
	expectOutcomes(t, report, "g/2026-01-01=damaged g/2026-01-02=done")
	expectOutline(t, report.Exceptions, "damaged override:ann")
	if !report.Summary.Tampered() {
		t.Error("the report does not count as a finding of tampering")
	}
}

func TestANewerReportIsRefused(t *testing.T) {
	w := overriddenDays(t, 1)
	report, _ := w.report(theYear)
	report.Format++
	var err error
	report.Signature, err = proof.Sign(t.Context(), w.options.Signer, report)
	w.must(err)
	signed, err := json.Marshal(report)
	w.must(err)
	key, err := w.options.Signer.PublicKey(t.Context())
	w.must(err)
	if _, err := reports.Verify(key, signed); err == nil || !strings.Contains(err.Error(), "newer Weir") {
		t.Errorf("got %v", err)
	}
}
