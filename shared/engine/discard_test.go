package engine_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/jobs"
)

// unreachable stands for an audit that fails before it has run a check.
const unreachable jobs.CheckStatus = "unreachable"

// holdingWorld has loaded rows that wait for an audit, which comes out as check says. It records each discard.
func holdingWorld(t *testing.T, check jobs.CheckStatus) (w *world, discarded *[]int) {
	w = setUp(t, `[
		{name: land, load: {from: {file: a.csv}, to: {connection: dw, table: calls}}},
		{name: mend, update: {to: {connection: dw, table: calls}, rules: [{name: r, set: {id: "1"}, where: id is null}]}},
		{name: review, audit: {connection: dw, table: calls, checks: [{not_null: [id]}]}}]`)
	discarded = new([]int)
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		switch {
		case job.Discard:
			*discarded = append(*discarded, job.Attempt)
		case job.HeldBy != nil:
			return jobs.Result{Held: &jobs.Hold{By: job.HeldBy}}, nil
		case check == unreachable:
			return jobs.Result{}, errors.New("the database is out of reach")
		}
		return finding(job, check), nil
	}
	w.start()
	w.drain()
	return w, discarded
}

func TestHeldRowsLastAsLongAsTheirRunMayPublishThem(t *testing.T) {
	operate := func(choice ledger.Choice) func(*world) {
		return func(w *world) {
			_, err := w.Operations.Operate(t.Context(), operating, choice, theRun.Step(""), operations.OperationRequest{})
			w.must(err)
		}
	}
	reject := func(w *world) { w.must(w.decide("review", ledger.ChoiceReject, "")) }
	leave := func(days int) func(*world) {
		return func(w *world) { w.must(w.Tick(t.Context(), time.Now().AddDate(0, 0, days))) }
	}
	for name, c := range map[string]struct {
		check jobs.CheckStatus
		acts  []func(*world)
		want  []int
	}{
		"at a gate for a month":   {jobs.CheckFailed, []func(*world){leave(30)}, nil},
		"rejected":                {jobs.CheckFailed, []func(*world){reject, leave(6)}, nil},
		"rejected and left":       {jobs.CheckFailed, []func(*world){reject, leave(8), leave(9)}, []int{1}},
		"rejected and stopped":    {jobs.CheckFailed, []func(*world){reject, operate(ledger.ChoiceStop)}, []int{1}},
		"stopped at the gate":     {jobs.CheckFailed, []func(*world){operate(ledger.ChoiceStop), leave(6)}, nil},
		"deleted":                 {jobs.CheckFailed, []func(*world){operate(ledger.ChoiceDelete)}, []int{1}},
		"audit failed, then left": {unreachable, []func(*world){leave(8)}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			w, discarded := holdingWorld(t, c.check)
			for _, act := range c.acts {
				act(w)
				w.drain()
			}
			if !slices.Equal(*discarded, c.want) {
				t.Errorf("the rows of the attempts %v were discarded, want %v", *discarded, c.want)
			}
			if name == "deleted" {
				return
			}
			if mend := w.step("mend").Held; mend.Discarded.IsZero() != (c.want == nil) {
				t.Errorf("the update was discarded at %v, unlike the rows that it works on", mend.Discarded)
			}
		})
	}
}

func TestARetryLoadsDiscardedRowsAgain(t *testing.T) {
	w, _ := holdingWorld(t, unreachable)
	w.start()
	w.drain()
	if attempt := w.step("land").Attempt; attempt != 1 {
		t.Fatalf("rows that were still held were loaded again, in attempt %d", attempt)
	}
	w.must(w.Tick(t.Context(), time.Now().AddDate(0, 0, 8)))
	w.start()
	w.drain()
	if attempt := w.step("land").Attempt; attempt != 2 {
		t.Errorf("the load's last attempt is %d, want 2", attempt)
	}
}
