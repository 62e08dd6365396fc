package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// dieIn makes an engine that claims a step and is then taken for dead. Its attempt ends when revive is called.
func (w *world) dieIn(step string) (revive func()) {
	claimed, revived, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	options := w.options
	options.Owner, options.Observe = "dead", nil
	options.Runner = &world{work: func(context.Context, jobs.Job) (jobs.Result, error) {
		close(claimed)
		<-revived
		return jobs.Result{Summary: "from the dead"}, nil
	}}
	w.options.Alive = func(owner string) bool { return owner != "dead" }
	w.Engine = engine.New(w.options)
	options.Alive = w.options.Alive
	go func() {
		defer close(ended)
		_, _ = engine.New(options).Passes.Advance(context.Background(), passes.Ask{Pass: jobs.Pass{RunID: theRun, Number: 1}, Step: step})
	}()
	<-claimed
	return func() {
		close(revived)
		<-ended
	}
}

func TestAnInterruptedStepRepeatsOnlyIfThatIsSafe(t *testing.T) {
	for action, want := range map[string]state.Status{
		"sql: {connection: dw, run: select 1}":                   state.Succeeded,
		"sql: {connection: dw, run: vacuum, transaction: false}": state.Failed,
		"shell: x":                               state.Failed,
		"shell: x, retries: 1, retry_delay: 1ms": state.Succeeded,
	} {
		t.Run(action, func(t *testing.T) {
			w := setUp(t, "[{name: only, "+action+"}]")
			w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
				return jobs.Result{Summary: fmt.Sprint("first attempt ", job.FirstAttempt)}, nil
			}
			w.start()
			revive := w.dieIn("only")
			w.settle()
			revive()
			if step := w.step("only"); step.Status != want || want == state.Succeeded && step.Summary != "first attempt 1" {
				t.Fatalf("got %+v, want %s, and nothing from the superseded attempt", step, want)
			}
		})
	}
}

func TestAStepThatKeepsDyingFails(t *testing.T) {
	w := setUp(t, "[{name: only, sql: {connection: dw, run: select 1}}]")
	w.start()
	for range 3 {
		defer w.dieIn("only")()
	}
	if status := w.settle(); status.Status != state.Failed || status.Steps[0].Attempt != 3 {
		t.Fatalf("%+v", status)
	}
}

func TestBackOffDoubles(t *testing.T) {
	w := setUp(t, "[{name: only, shell: x, retries: 3, retry_delay: 10ms}]")
	w.work = func(context.Context, jobs.Job) (jobs.Result, error) { return jobs.Result{}, errors.New("no") }
	w.start()
	w.settle()
	attempts, err := w.Queries.Attempts(t.Context(), theRun.Step("only"))
	if err != nil || len(attempts) != 4 {
		t.Fatalf("%d attempts: %v", len(attempts), err)
	}
	for i, least := range []time.Duration{10, 20, 40} {
		if waited := attempts[i+1].Started.Sub(attempts[i].Ended); waited < least*time.Millisecond {
			t.Errorf("retry %d came after only %s", i+1, waited)
		}
	}
	if failures := w.count(state.EventAlert, spec.AlertFailed); failures != 1 {
		t.Errorf("the run failed %d times", failures)
	}
}

func TestAPausedAttemptContinuesWithItsCheckpointAndOutput(t *testing.T) {
	w := setUp(t, "[{name: only, shell: x}]")
	// Three bytes a character, so that a page ends inside one.
	long := strings.Repeat("中", 200_000)
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		fmt.Fprint(job.Log, long)
		err := job.Reject(jobs.Reject{Record: long})
		if job.Checkpoint == nil {
			return jobs.Result{Checkpoint: []byte("7")}, err
		}
		return jobs.Result{Summary: "from " + string(job.Checkpoint)}, err
	}
	w.start()
	if step := w.settle().Steps[0]; step.Attempt != 1 || step.Summary != "from 7" {
		t.Fatalf("%+v", step)
	}
	var log string
	for page := (logs.LogPage{Text: "start"}); page.Text != ""; log += strings.ToValidUTF8(page.Text, "?") {
		var err error
		page, err = w.Logs.Log(t.Context(), theRun.Step("only"), logs.Page{Offset: page.Next})
		w.must(err)
	}
	rejects := 0
	for page := (logs.RejectsPage{}); page.Rejects == nil || len(page.Rejects) > 0; rejects += len(page.Rejects) {
		var err error
		page, err = w.Logs.Rejects(t.Context(), theRun.Step("only"), logs.Page{Offset: page.Next})
		w.must(err)
	}
	if log != long+long || rejects != 2 {
		t.Fatalf("read %d bytes of log, and %d rejects", len(log), rejects)
	}
}

func TestAStepFailsBeforeItsFunctionDies(t *testing.T) {
	w := setUp(t, "[{name: only, shell: x}]")
	w.work = func(ctx context.Context, _ jobs.Job) (jobs.Result, error) {
		<-ctx.Done()
		return jobs.Result{}, ctx.Err()
	}
	w.start()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, _ = w.Passes.Advance(ctx, w.queue[0]) // a slow machine may pass the deadline while it answers
	if step := w.step("only"); step.Status != state.Failed || !strings.Contains(step.Reason, "time limit of the function") {
		t.Fatalf("%+v", step)
	}
}
