package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// alerting has a channel for alerts, and the project's and the group's keys given.
func alerting(t *testing.T, project, group string) *world {
	w := newWorld(t, t.TempDir())
	w.applyFile("{name: p, connections: {dw: 'sqlite:a.db'}, alerts: [{webhook: 'http://127.0.0.1:1'}], " + project + " groups: {g: {" + group + "}}}")
	return w
}

func (w *world) tickIn(waits ...time.Duration) {
	for _, wait := range waits {
		w.must(w.Tick(context.Background(), time.Now().Add(wait)))
	}
}

func (w *world) wantSent(t *testing.T, kinds ...spec.AlertKind) {
	t.Helper()
	var got []spec.AlertKind
	for _, alert := range w.sent {
		got = append(got, alert.Kind)
	}
	if !slices.Equal(got, kinds) {
		t.Fatalf("sent %v, want %v", w.sent, kinds)
	}
}

func TestAnAlertIsKeptUntilItIsSent(t *testing.T) {
	w := alerting(t, "", "steps: [{name: only, shell: x}]")
	w.work = func(context.Context, jobs.Job) (jobs.Result, error) {
		return jobs.Result{}, errors.New("customer 4472 is wrong")
	}
	w.sendError = errors.New("the channel is down")
	w.start()
	w.settle()
	w.tickIn(time.Minute)
	w.sendError = nil
	w.tickIn(time.Hour, 2*time.Hour)
	w.wantSent(t, spec.AlertFailed)
	if text := w.sent[0].Text; !strings.Contains(text, "g/2026-11-30 failed at only") || strings.Contains(text, "4472") {
		t.Errorf("the alert must name the step, and quote no data: %s", text)
	}
}

func TestAGateRemindsAndADeadlinePassesOnce(t *testing.T) {
	w := alerting(t, "", "deadline: 3h, steps: [{name: review, audit: {connection: dw, review: always, remind: 2h, table: t}}]")
	w.start()
	w.settle()
	w.tickIn(time.Hour, 121*time.Minute, 122*time.Minute, 181*time.Minute, 182*time.Minute, 242*time.Minute)
	w.wantSent(t, spec.AlertGate, spec.AlertGate, spec.AlertDeadline, spec.AlertGate)
	if status := w.status().Status; status != state.Waiting {
		t.Errorf("time alone left the run %s", status)
	}
}

func TestAMissingWorkerRaisesOneAlert(t *testing.T) {
	w := alerting(t, "", "steps: [{name: only, host: etl1, shell: x}]")
	for _, id := range []string{"dies", "drains"} {
		_, err := w.Workers.TakeWork(t.Context(), workers.Worker{Host: "etl1", ID: id}, true)
		w.must(err)
	}
	w.must(w.Workers.SignOff(t.Context(), workers.Worker{Host: "etl1", ID: "drains"}))
	w.tickIn(0, time.Minute, 2*time.Minute)
	w.wantSent(t, spec.AlertWorker)
}

func TestWorkForAHostWithNoWorkerRaisesOneAlert(t *testing.T) {
	w := alerting(t, "", "steps: [{name: only, host: etl1, shell: x}]")
	w.start()
	w.settle()
	w.tickIn(0, time.Minute, 2*time.Minute)
	w.wantSent(t, spec.AlertWorker)
}

func TestAWorkersRepeatedDispatchCountsOnce(t *testing.T) {
	w := setUp(t, "[{name: only, host: etl1, shell: x}]")
	w.start()
	w.settle()
	worker := workers.Worker{Host: "etl1", ID: "1", Name: "token"}
	assignment, err := w.Workers.TakeWork(t.Context(), worker, true)
	w.must(err)
	dispatch := attempts.Dispatch{ID: assignment.ID, Lease: assignment.Lease, Part: 1, Log: []byte("once")}
	if _, err := w.Workers.Receive(t.Context(), workers.Worker{Host: "etl1", ID: "1", Name: "another"}, dispatch); err == nil {
		t.Error("another token reported on the step")
	}
	for _, report := range []*jobs.WorkReport{nil, nil, {}, {Error: "late"}} {
		dispatch.Report = report
		_, err := w.Workers.Receive(t.Context(), worker, dispatch)
		w.must(err)
	}
	log, err := w.Logs.Log(t.Context(), assignment.ID, logs.Page{})
	if status := w.settle().Status; err != nil || log.Text != "once" || status != state.Succeeded {
		t.Fatalf("the run is %s, with the log %q: %v", status, log.Text, err)
	}
}

func TestRetentionKeepsTheLedgerAndEvidence(t *testing.T) {
	w := alerting(t, "retention: 30 days,", "steps: [{name: land, load: {from: {file: a.csv}, to: {connection: dw, table: t}, hold: false}}, "+reviewStep+"]")
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		fmt.Fprint(job.Log, "said")
		return finding(job, jobs.CheckPassed), job.Reject(jobs.Reject{Line: 2})
	}
	w.start()
	w.settle()
	for _, days := range []time.Duration{29, 31, 32} {
		w.tickIn(days * 24 * time.Hour)
		log, logErr := w.Logs.Log(t.Context(), theRun.Step("land"), logs.Page{})
		rejects, rejectsErr := w.Logs.Rejects(t.Context(), theRun.Step("land"), logs.Page{})
		_, certificateErr := w.Certificates.Issue(t.Context(), theRun)
		w.must(errors.Join(logErr, rejectsErr, certificateErr))
		if kept := days < 30; kept != (log.Text == "said") || kept != (len(rejects.Rejects) == 1) || kept != (len(w.pruned) == 0) || len(w.pruned) > 1 {
			t.Fatalf("after %d days: log %q, rejects %v, copies pruned %v", int(days), log.Text, rejects.Rejects, w.pruned)
		}
	}
}

func TestAResumedScheduleReplaysNothing(t *testing.T) {
	w := setUp(t, "[{name: only, shell: x}], cycle: minute, schedule: {cron: '* * * * *'}")
	w.tickIn(-time.Hour)
	w.must(w.Schedules.SetPaused(t.Context(), operator, "g", true, ""))
	w.tickIn(-30 * time.Minute)
	w.must(w.Schedules.SetPaused(t.Context(), operator, "g", false, ""))
	w.tickIn(time.Minute)
	// A slow machine may cross one more minute.
	if cycles := w.cycles(); len(cycles) < 2 || len(cycles) > 3 {
		t.Fatalf("ran %v", cycles)
	}
}
