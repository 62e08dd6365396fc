package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

var nextRun = jobs.RunID{Group: "g", Cycle: "2026-12-01"}

const upsertStep = "{name: land, load: {from: {file: a.csv}, to: {connection: dw, table: t}, mode: upsert, key: [id]}}"

func (w *world) startNext() {
	w.t.Helper()
	_, err := w.Starts.Start(context.Background(), operator, starts.StartRequest{Group: nextRun.Group, Cycle: nextRun.Cycle})
	w.must(err)
	w.drain()
}

func (w *world) operateOn(id jobs.StepID, choice ledger.Choice, request operations.OperationRequest) {
	w.t.Helper()
	_, err := w.Operations.Operate(context.Background(), operating, choice, id, request)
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
	w.operateOn(theRun.Step(""), ledger.ChoiceRollback, operations.OperationRequest{})
	if status, err := w.Queries.Status(t.Context(), nextRun); err != nil || status.Reason != "waits for the rollback of "+theRun.String() {
		t.Errorf("the next cycle says %q: %v", status.Reason, err)
	}
}

func TestARerunThroughACycleWaitsForItsRollback(t *testing.T) {
	w := setUp(t, "["+upsertStep+"]")
	w.start()
	w.startNext()
	w.operateOn(nextRun.Step(""), ledger.ChoiceRollback, operations.OperationRequest{})
	w.operateOn(theRun.Step(""), ledger.ChoiceRerun, operations.OperationRequest{Through: nextRun.Cycle})
	if reason := w.status().Reason; reason != "waits for the rollback of "+nextRun.String() {
		t.Errorf("the rerun says %q", reason)
	}
	if status := w.settle().Status; status != state.Succeeded {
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
	w.operateOn(nextRun.Step(""), ledger.ChoiceRerun, operations.OperationRequest{})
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
	started, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: theRun.Group, Cycle: theRun.Cycle})
	if notices := wordedWith(strings.Join(started.Notices, " "), started.Next); err != nil || !strings.HasSuffix(notices, "weir rerun g/2026-11-30 --through 2026-12-01") {
		t.Errorf("the notices are %q: %v", notices, err)
	}
}

func TestARollbackAfterADeleteKeepsNoCorrectedFile(t *testing.T) {
	w := setUp(t, "["+upsertStep+"]")
	w.start()
	w.operateOn(theRun.Step("land"), ledger.ChoiceRerun, operations.OperationRequest{File: "corrected.csv"})
	for _, choice := range []ledger.Choice{ledger.ChoiceDelete, ledger.ChoiceRollback} {
		w.drain()
		w.operateOn(theRun.Step(""), choice, operations.OperationRequest{})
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
