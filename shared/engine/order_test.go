package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

var nextRun = jobs.RunID{Group: "g", Cycle: "2026-12-01"}

const upsertStep = "{name: land, load: {from: {file: a.csv}, to: {connection: dw, table: t}, mode: upsert, key: [id]}}"

func (w *world) startNext() {
	w.t.Helper()
	_, err := w.Engine.Start(context.Background(), operator, engine.StartRequest{Group: nextRun.Group, Cycle: nextRun.Cycle})
	w.must(err)
	w.drain()
}

func (w *world) operateOn(id jobs.StepID, choice engine.Choice, request engine.OperationRequest) {
	w.t.Helper()
	_, err := w.Operate(context.Background(), operating, choice, id, request)
	w.must(err)
}

func TestTheNextCycleWaitsForARollback(t *testing.T) {
	w := setUp(t, "["+upsertStep+", {name: use, shell: {run: x, undo: y}}]")
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		if job.ID == theRun.Step("use") {
			return jobs.Result{}, errors.New("no")
		}
		return jobs.Result{}, nil
	}
	w.start()
	w.startNext()
	w.operateOn(theRun.Step(""), engine.ChoiceRollback, engine.OperationRequest{})
	if status, err := w.Status(t.Context(), nextRun); err != nil || status.Reason != "waits for the rollback of "+theRun.String() {
		t.Errorf("the next cycle says %q: %v", status.Reason, err)
	}
}

func TestARerunThroughACycleWaitsForItsRollback(t *testing.T) {
	w := setUp(t, "["+upsertStep+"]")
	w.start()
	w.startNext()
	w.operateOn(nextRun.Step(""), engine.ChoiceRollback, engine.OperationRequest{})
	w.operateOn(theRun.Step(""), engine.ChoiceRerun, engine.OperationRequest{Through: nextRun.Cycle})
	if reason := w.status().Reason; reason != "waits for the rollback of "+nextRun.String() {
		t.Errorf("the rerun says %q", reason)
	}
	if status := w.settle().Status; status != engine.Succeeded {
		t.Errorf("after the rollback it is %s", status)
	}
}

func TestALateFirstRunTakesBackTheVoidMergesOfLaterCycles(t *testing.T) {
	w := setUp(t, "["+upsertStep+"]")
	w.startNext()
	w.start()
	w.drain()
	var takenBack []jobs.Job
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		takenBack = append(takenBack, job.TakeBack...)
		return jobs.Result{}, nil
	}
	w.operateOn(nextRun.Step(""), engine.ChoiceRerun, engine.OperationRequest{})
	w.tick()
	w.drain()
	if len(takenBack) != 1 || takenBack[0].ID != nextRun.Step("land") {
		t.Errorf("%d steps were taken back, and not just the later load", len(takenBack))
	}
}

func TestASuggestedRerunGoesThroughTheCyclesThatItHasTo(t *testing.T) {
	w := setUp(t, "["+upsertStep+"]")
	w.start()
	w.startNext()
	w.apply("[" + upsertStep + ", {name: use, shell: x}]")
	started, err := w.Engine.Start(t.Context(), operator, engine.StartRequest{Group: theRun.Group, Cycle: theRun.Cycle})
	if notices := wordedWith(strings.Join(started.Notices, " "), started.Next); err != nil || !strings.HasSuffix(notices, "weir rerun g/2026-11-30 --through 2026-12-01") {
		t.Errorf("the notices are %q: %v", notices, err)
	}
}

func TestARollbackAfterADeleteKeepsNoCorrectedFile(t *testing.T) {
	w := setUp(t, "["+upsertStep+"]")
	w.start()
	w.operateOn(theRun.Step("land"), engine.ChoiceRerun, engine.OperationRequest{File: "corrected.csv"})
	for _, choice := range []engine.Choice{engine.ChoiceDelete, engine.ChoiceRollback} {
		w.drain()
		w.operateOn(theRun.Step(""), choice, engine.OperationRequest{})
	}
	w.drain()
	read := "nothing"
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		read = job.File
		return jobs.Result{}, nil
	}
	w.start()
	w.drain()
	if read != "" {
		t.Errorf("the fresh start read %s", read)
	}
}
