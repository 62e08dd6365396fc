package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

func (w *world) operate(choice ledger.Choice) (operations.Operated, error) {
	return w.Operations.Operate(context.Background(), operating, choice, theRun.Step(""), operations.OperationRequest{Note: "why"})
}

func TestAnInterruptedStepMayHaveCommitted(t *testing.T) {
	w := setUp(t, "[{name: land, sql: {connection: dw, run: x, undo: y}}, "+reviewStep+"]")
	w.start()
	defer w.dieIn("land")()
	w.work = func(context.Context, jobs.Job) (jobs.Result, error) {
		return jobs.Result{}, errors.New("the database is away")
	}
	w.settle()
	if _, err := w.operate(ledger.ChoiceSkip); err == nil || !strings.Contains(err.Error(), "role auditor") {
		t.Errorf("an operator's skip of the unaudited run gave %v", err)
	}
	if done, err := w.operate(ledger.ChoiceRollback); err != nil || !slices.Equal(done.Steps, []string{"land"}) {
		t.Errorf("rolled back %v: %v", done.Steps, err)
	}
}

func TestARollbackIsFinishedOrGivenUpBeforeTheRunGoesOn(t *testing.T) {
	w := setUp(t, "[{name: a, shell: {run: x, undo: y}}, {name: b, shell: {run: x, undo: y}}]")
	w.start()
	w.settle()
	var undone []string
	broken := errors.New("no")
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		undone = append(undone, job.ID.Name)
		if job.ID.Name == "a" {
			return jobs.Result{}, broken
		}
		return jobs.Result{}, nil
	}
	_, err := w.operate(ledger.ChoiceRollback)
	w.must(err)
	w.settle()
	if _, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: theRun.Cycle}); err == nil || !strings.Contains(err.Error(), "unfinished") {
		t.Errorf("going forward gave %v", err)
	}
	broken = nil
	_, err = w.operate(ledger.ChoiceRollback)
	w.must(err)
	if status := w.settle().Status; status != state.Stopped || !slices.Equal(undone, []string{"b", "a", "a"}) {
		t.Errorf("the run is %s, after undoing %v", status, undone)
	}
}

func TestARollbackMissesNoStepThatHasBeenRemoved(t *testing.T) {
	both := "[{name: a, shell: {run: x, undo: y}}, {name: b, shell: {run: x, undo: y}}]"
	w := setUp(t, both)
	w.start()
	w.settle()
	w.apply("[{name: a, shell: {run: x, undo: y}}]")
	w.must(w.rerun(""))
	w.settle()
	if _, err := w.operate(ledger.ChoiceRollback); err == nil || !strings.Contains(err.Error(), "no longer defined: b") {
		t.Errorf("got %v", err)
	}
	w.apply(both)
	if done, err := w.operate(ledger.ChoiceRollback); err != nil || !slices.Equal(done.Steps, []string{"b", "a"}) {
		t.Errorf("rolled back %v: %v", done.Steps, err)
	}
}
