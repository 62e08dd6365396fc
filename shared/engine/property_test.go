package engine_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// seed makes a run repeatable, unless -rapid.seed asks for another.
func seed() {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
}

func drawSteps(t *rapid.T) string {
	var steps []string
	for i := range rapid.IntRange(1, 6).Draw(t, "steps") {
		var needs []string
		for earlier := range i {
			if rapid.Bool().Draw(t, "needs") {
				needs = append(needs, fmt.Sprint("s", earlier))
			}
		}
		action := rapid.SampledFrom([]string{
			"shell: x", "shell: x, optional: true", "shell: x, enabled: false", "shell: x, retries: 1, retry_delay: 1ms",
			"audit: {connection: dw, table: t, checks: [{not_null: [a]}]}",
			"audit: {connection: dw, table: t, checks: [{not_null: [a]}]}",
		}).Draw(t, "action")
		steps = append(steps, fmt.Sprintf("{name: s%d, needs: [%s], %s}", i, strings.Join(needs, ", "), action))
	}
	return "[" + strings.Join(steps, ", ") + "]"
}

func releases(step queries.StepStatus) bool {
	return step.Status == state.Succeeded || step.Status == state.Skipped || step.Status == state.Failed && step.Optional
}

// Whatever people do, and whatever is lost or late, no step starts before its needs, no finished work is repeated
// unasked, every result rests on its needs' current results, and one tick leaves nothing stuck.
func TestAnyOrderOfEvents(t *testing.T) {
	seed()
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		if err != nil {
			t.Fatal(err)
		}
		w := newWorld(t, dir)
		finished := map[string]int{}
		w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
			for _, need := range job.Step.Needs {
				if !releases(w.step(need)) {
					t.Fatalf("%s began while %s was %s", job.ID.Name, need, w.step(need).Status)
				}
			}
			if finished[job.ID.Name] >= job.FirstAttempt {
				t.Fatalf("%s was repeated", job.ID.Name)
			}
			if trouble := rapid.IntRange(0, 2).Draw(t, "trouble") == 0; trouble && job.Step.Audit != nil {
				return finding(job, jobs.CheckFailed), nil
			} else if trouble {
				return jobs.Result{}, errors.New("it broke")
			}
			finished[job.ID.Name] = job.Attempt
			return finding(job, jobs.CheckPassed), nil
		}
		w.apply(drawSteps(t))
		w.start()
		for range 40 {
			w.happen(t)
		}

		w.deaf = false
		w.tick()
		status := w.settle()
		if status.Active {
			t.Fatalf("the run is stuck: %+v", status)
		}
		if open, err := w.Queries.OpenRuns(context.Background()); err != nil || (len(open) > 0) != (status.Status == state.Waiting) {
			t.Fatalf("the run is %s, and the open runs are %v: %v", status.Status, open, err)
		}
		if status.Status != state.Waiting && len(w.parked) > 0 {
			t.Fatalf("the run is %s, and these tokens are still parked: %v", status.Status, w.parked)
		}
		w.checkResults(status)
	})
}

func (w *world) happen(t *rapid.T) {
	anyStep := func() string { return rapid.SampledFrom(w.status().Steps).Draw(t, "step").Name }
	var err error
	switch event := rapid.SampledFrom([]string{"ask", "ask", "ask", "settle", "decide", "decide", "rerun", "run", "tick", "deafen", "abort"}).Draw(t, "event"); {
	case event == "ask" && len(w.queue) > 0:
		w.ask(rapid.IntRange(0, len(w.queue)-1).Draw(t, "which"))
	case event == "settle" && !w.deaf:
		w.settle()
	case event == "decide":
		choice, to := rapid.SampledFrom([]ledger.Choice{ledger.ChoiceApprove, ledger.ChoiceReject, ledger.ChoiceSendBack}).Draw(t, "choice"), ""
		if choice == ledger.ChoiceSendBack {
			to = anyStep()
		}
		err = w.decide(anyStep(), choice, to)
	case event == "rerun":
		err = w.rerun(anyStep())
	case event == "run":
		w.start()
	case event == "tick" && !w.deaf:
		w.tick()
	case event == "deafen":
		w.deaf = !w.deaf
	case event == "abort":
		w.abort()
	}
	if _, refused := errors.AsType[*refusal.Error](err); !refused {
		w.must(err)
	}
}

func (w *world) checkResults(status queries.RunStatus) {
	waiting, err := w.Gates.Waiting(context.Background(), ledger.Requester{})
	w.must(err)
	for _, step := range status.Steps {
		listed := slices.ContainsFunc(waiting, func(gate gates.Gate) bool { return gate.Step == step.Name })
		if listed != (step.Status == state.Waiting) {
			w.t.Fatalf("%s is %s, and the gates are %v", step.Name, step.Status, waiting)
		}
		if step.Status == state.Pending {
			continue
		}
		attempts, err := w.Queries.Attempts(context.Background(), theRun.Step(step.Name))
		w.must(err)
		for _, name := range step.Needs {
			if need := w.step(name); !releases(need) || attempts[step.Attempt-1].Needed[name] != need.Attempt {
				w.t.Fatalf("%s rests on %v, but its need is %+v", step.Name, attempts[step.Attempt-1].Needed, need)
			}
		}
	}
	_, err = w.Queries.Ledger(context.Background(), theRun)
	w.must(err)
}
