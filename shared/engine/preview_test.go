package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
)

const gatedSteps = "[{name: a, shell: x}, {name: gate, audit: {connection: dw, table: t, review: always, checks: [not_null: [a]]}}, {name: b, shell: x}]"

// confirmer previews an operation, and returns a function that confirms it.
func (w *world) confirmer(choice ledger.Choice, id jobs.StepID, through string) func() (operations.Operated, error) {
	w.t.Helper()
	request := operations.OperationRequest{Note: "why", Through: through, DryRun: true}
	preview, err := w.Operations.Operate(context.Background(), operating, choice, id, request)
	w.must(err)
	request.DryRun, request.Previewed = false, preview.Preview
	return func() (operations.Operated, error) {
		return w.Operations.Operate(context.Background(), operating, choice, id, request)
	}
}

func (w *world) ledgerLength(id jobs.RunID) int {
	entries, err := w.Queries.Ledger(context.Background(), id)
	w.must(err)
	return len(entries)
}

func wantOutdated(t *testing.T, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "has changed since the preview") {
		t.Errorf("got %v, want a refusal of the preview", err)
	}
}

func TestAConfirmedOperationIsDoneOnce(t *testing.T) {
	for _, choice := range []ledger.Choice{ledger.ChoiceRerun, ledger.ChoiceStop, ledger.ChoiceSkip, ledger.ChoiceRollback, ledger.ChoiceDelete} {
		w := setUp(t, "[{name: a, sql: {connection: dw, run: delete from t, undo: delete from u}}, {name: b, shell: x}]")
		w.work = failing("b")
		w.start()
		w.settle()
		confirm := w.confirmer(choice, theRun.Step(""), "")
		first, err := confirm()
		w.must(err)
		w.drain()
		before := w.ledgerLength(theRun)
		second, err := confirm()
		w.must(err)
		if first.Repeated || !second.Repeated || w.ledgerLength(theRun) != before {
			t.Errorf("%s twice gave %+v and %+v", choice, first, second)
		}
	}
}

func failing(names ...string) func(context.Context, jobs.Job) (jobs.Result, error) {
	return func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		if slices.Contains(names, job.ID.Name) || slices.Contains(names, job.ID.Cycle) {
			return jobs.Result{}, errors.New("it broke")
		}
		return finding(job, jobs.CheckPassed), nil
	}
}

func TestAPreviewThatShowedLessIsRefused(t *testing.T) {
	later := starts.StartRequest{Group: "g", Cycle: "2026-12-01"}
	for name, meanwhile := range map[string]func(w *world) error{
		"an approval":     func(w *world) error { return w.decide("gate", ledger.ChoiceApprove, "") },
		"new definitions": func(w *world) error { w.apply(strings.ReplaceAll(gatedSteps, "shell: x", "shell: y")); return nil },
		"a later run": func(w *world) error {
			_, err := w.Operations.Operate(t.Context(), operating, ledger.ChoiceStop, theRun.Step(""), operations.OperationRequest{})
			_, started := w.Starts.Start(t.Context(), operator, later)
			return errors.Join(err, started)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := setUp(t, gatedSteps)
			w.start()
			w.settle()
			confirm := w.confirmer(ledger.ChoiceRerun, theRun.Step(""), later.Cycle)
			w.must(meanwhile(w))
			w.drain()
			before := w.ledgerLength(theRun)
			_, err := confirm()
			wantOutdated(t, err)
			if w.ledgerLength(theRun) != before {
				t.Error("the run was changed")
			}
		})
	}
}

func TestAStopHoldsWhileTheRunGoesOn(t *testing.T) {
	w := setUp(t, gatedSteps)
	w.start()
	confirm := w.confirmer(ledger.ChoiceStop, theRun.Step(""), "")
	w.settle()
	stopped, err := confirm()
	w.must(err)
	if !slices.Equal(stopped.Steps, []string{"gate", "b"}) {
		t.Errorf("stopped %v", stopped.Steps)
	}
}

func TestStartingWithAPreview(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}, {name: b, shell: x}, {name: c, shell: x}]")
	w.work = failing("b")
	request := starts.StartRequest{Group: "g", Cycle: theRun.Cycle}
	for attempt, want := range []string{"true [a b c]", "false [b c]"} {
		plan, err := w.Starts.PreviewStart(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: theRun.Cycle})
		w.must(err)
		if fmt.Sprint(plan.Create, plan.Steps) != want {
			t.Errorf("the plan is %+v, want %s", plan, want)
		}
		request.Previewed = plan.Preview
		for range 2 {
			_, err := w.Starts.Start(t.Context(), operator, request)
			w.must(err)
			w.settle()
			if w.step("b").Attempt != attempt+1 {
				t.Errorf("b has had %d attempts, want %d", w.step("b").Attempt, attempt+1)
			}
		}
	}
	request.Cycle = "2026-12-01"
	_, err := w.Starts.Start(t.Context(), operator, request)
	wantOutdated(t, err)
}
