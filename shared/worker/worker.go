// Package worker runs one host's steps on any machine that reaches the API. It holds no state of its own.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/jobs"
)

// Worker asks for work, and does it.
type Worker struct {
	Client *client.Client
	Runner engine.Runner
	Host   string
	// Parallel is the most steps to run at once.
	Parallel int
	// Poll is how often to ask for work, and to send a running step's heartbeat.
	Poll time.Duration

	id string
}

// Run returns once ctx has ended and the running steps have finished, or if the API refuses the worker.
func (w *Worker) Run(ctx context.Context) error {
	machine, _ := os.Hostname() // the random part is enough to tell workers apart
	w.id = machine + "-" + strings.ToLower(rand.Text()[:6])
	slog.Info("working", "host", w.Host, "worker", w.id)

	detached := context.WithoutCancel(ctx)
	draining := ctx.Done()
	var steps sync.WaitGroup
	defer steps.Wait()
	ended := make(chan struct{}, w.Parallel)
	for running := 0; ctx.Err() == nil || running > 0; {
		asking, cancel := context.WithTimeout(detached, attempts.WorkerLease)
		hasRoom := ctx.Err() == nil && running < w.Parallel
		assignment, err := api.AskForWork(asking, w.Client, api.WorkQuery{WorkerPath: w.path(), Room: hasRoom})
		cancel()
		switch {
		case refused(err):
			return err
		case err != nil:
			slog.Warn("cannot reach the API", "error", err)
		case assignment != nil:
			running++
			steps.Go(func() {
				w.do(detached, *assignment)
				ended <- struct{}{}
			})
			continue
		}
		select {
		case <-ended:
			running--
		case <-draining:
			draining = nil
			slog.Info("draining", "steps", running)
		case <-time.After(w.Poll):
		}
	}
	return api.SignOff.Do(detached, w.Client, w.path())
}

// refused tells whether a call failed for good, so that repeating it would not help.
func refused(err error) bool {
	problem, ok := errors.AsType[*client.Problem](err)
	return ok && problem.Status < http.StatusInternalServerError && problem.Status != http.StatusTooManyRequests
}

func (w *Worker) do(ctx context.Context, assignment jobs.Assignment) {
	log := slog.With("run", assignment.ID.RunID.String(), "step", assignment.ID.Name, "attempt", assignment.Attempt)
	log.Info("step_started")
	reporter := &reporter{lastAnswer: time.Now(), send: func(dispatch attempts.Dispatch) (jobs.Halt, error) {
		ctx, cancel := context.WithTimeout(ctx, attempts.WorkerLease/4)
		defer cancel()
		dispatch.ID = assignment.ID
		dispatch.Lease = assignment.Lease
		return api.SendDispatch(ctx, w.Client, w.path(), dispatch)
	}}
	report := jobs.Supervise(ctx, w.Runner, assignment, jobs.Contact{
		Log: reporter, Reject: reporter.reject, Beat: reporter.beat,
		Close: func() error { return nil }, Interval: min(w.Poll, attempts.WorkerLease/6),
	})
	if err := reporter.finish(report); err != nil {
		log.Error("the result could not be sent, so the step will be recovered as an interrupted one", "error", err)
		return
	}
	log.Info("step_ended", "error", commands.Flags{}.Word(advice.Message{Text: report.Error, Next: report.Next}))
}

func (w *Worker) path() api.WorkerPath { return api.WorkerPath{Host: w.Host, ID: w.id} }
