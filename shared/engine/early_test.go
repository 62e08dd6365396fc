package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

const addsRows = "[{name: a, sql: {connection: dw, run: 'insert into t select 1'}}]"

func (w *world) wantRefusal(err error, words string) {
	w.t.Helper()
	if err == nil || !strings.Contains(worded(err), words) {
		w.t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func (w *world) wantAttempt(id jobs.RunID, status state.Status, attempt int) {
	w.t.Helper()
	w.drain()
	got, err := w.Queries.Status(context.Background(), id)
	w.must(err)
	if got.Status != status || got.Steps[0].Attempt != attempt {
		w.t.Fatalf("%s is %s (%s) after %d attempts, want %s after %d", id, got.Status, got.Reason, got.Steps[0].Attempt, status, attempt)
	}
}

func (w *world) runEarly(id jobs.RunID) error {
	_, err := w.Starts.Start(context.Background(), operator, starts.StartRequest{Group: id.Group, Cycle: id.Cycle, Early: true})
	return err
}

func TestACycleThatHasNotEndedIsRefused(t *testing.T) {
	w := setUp(t, addsRows)
	request := starts.StartRequest{Group: "g", Cycle: "2206-11-30"}
	_, err := w.Starts.Start(t.Context(), operator, request)
	w.wantRefusal(err, "--early")
	_, err = w.Starts.PreviewStart(t.Context(), operator, request)
	w.wantRefusal(err, "--early")
	_, err = w.Backfills.Start(t.Context(), operator, "g", backfills.BackfillRequest{From: week.From, To: night(1).Format(time.DateOnly)})
	w.wantRefusal(err, "--early")
	w.wantRefusal(w.runEarly(jobs.RunID{Group: "g", Cycle: request.Cycle}), "repeatable: true")
	w.wantRuns("")
}

func TestTheScheduleRedoesAnEarlyRunOnce(t *testing.T) {
	w := setUp(t, nightly+", overlap: allow")
	id := jobs.RunID{Group: "g", Cycle: night(1).Format(time.DateOnly)}
	w.must(w.runEarly(id))
	w.must(w.Tick(t.Context(), night(1)))
	w.wantAttempt(id, state.Succeeded, 1)
	for _, at := range []time.Time{night(2), night(2), night(3)} {
		w.must(w.Tick(t.Context(), at))
		w.wantAttempt(id, state.Succeeded, 2)
	}
}

func TestAnEarlyRunThatCannotBeRedoneRaisesAnAlert(t *testing.T) {
	const cron = ", schedule: {cron: '30 2 * * *'}"
	w := setUp(t, strings.Replace(addsRows, "connection: dw,", "connection: dw, repeatable: true,", 1)+cron)
	id := jobs.RunID{Group: "g", Cycle: night(1).Format(time.DateOnly)}
	w.must(w.runEarly(id))
	w.drain()
	w.apply(addsRows + cron)
	w.must(w.Tick(t.Context(), night(2)))
	w.wantAttempt(id, state.Succeeded, 1)
	if w.count(state.EventAlert, spec.AlertFailed) != 1 {
		t.Errorf("the events are %v", w.events)
	}
}

// The test's clock starts at the beginning of 1 January 2000.
func TestAnEarlyRunIsIncompleteUntilItIsRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, t.TempDir())
		w.applyFile("{name: p, groups: {g: {steps: [{name: a, shell: x}]}, eager: {needs: [g], steps: [{name: b, shell: x}]}, patient: {needs: [g], steps: [{name: b, shell: x}]}}}")
		const today = "2000-01-01"
		g, eager, patient := jobs.RunID{Group: "g", Cycle: today}, jobs.RunID{Group: "eager", Cycle: today}, jobs.RunID{Group: "patient", Cycle: today}
		w.must(errors.Join(w.runEarly(g), w.runEarly(eager)))
		w.wantAttempt(eager, state.Succeeded, 1)
		w.run("g", today, nil)
		w.wantAttempt(g, state.Succeeded, 1)

		time.Sleep(25 * time.Hour)
		w.run("patient", today, nil)
		w.wantAttempt(patient, state.Pending, 0)
		plan, err := w.Starts.PreviewStart(t.Context(), operator, starts.StartRequest{Group: "g"})
		w.must(err)
		if len(plan.Steps) != 1 || len(plan.Redo) != 1 {
			t.Errorf("the preview is %+v", plan)
		}
		for range 2 {
			w.run("g", today, nil)
			w.wantAttempt(g, state.Succeeded, 2)
			w.run("eager", today, nil)
			w.wantAttempt(eager, state.Succeeded, 2)
			w.wantAttempt(patient, state.Succeeded, 1)
		}
	})
}
