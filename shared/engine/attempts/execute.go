package attempts

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Make claims a step that is ready, does its work, and records the result. A lost race gives store.ErrConflict.
func (e *Executor) Make(ctx context.Context, v *state.View, id jobs.StepID, cleared admission.Clearance) error {
	before := v.Step(id.Name).Lease
	w, err := e.claim(ctx, v, id, cleared, claimant{name: e.process.Name})
	taken := v.Step(id.Name).Lease
	if err == nil {
		// The result is recorded even while the process is shutting down.
		err = e.record(context.WithoutCancel(ctx), w, e.execute(ctx, w))
	}
	// Even a claim that failed may have been stored, with its reply lost.
	if err != nil && taken != before && !errors.Is(err, store.ErrConflict) {
		e.records.DropLease(taken.ID)
	}
	return err
}

// execute does the work of a claimed attempt in this process.
func (e *Executor) execute(ctx context.Context, w *state.Work) ending {
	// The books are kept even if the work is cancelled.
	lasting := context.WithoutCancel(ctx)
	if end, spared := endWithoutWork(lasting, e.records, w); spared {
		return end
	}
	assignment, err := assignments.For(ctx, e.records, w)
	if err != nil {
		return ending{status: state.Failed, reason: err.Error(), next: advice.Of(err).Next, interrupted: true}
	}
	output := logs.NewOutput(lasting, e.records.Blobs, w.ID, assignment.Attempt)
	report := jobs.Supervise(ctx, e.runner, assignment, jobs.Contact{
		Log: output, Reject: output.Reject, Close: output.Close, Interval: e.process.Heartbeat,
		Beat: func(pulse jobs.Pulse) jobs.Halt {
			// A beat that fails is made up by the next. If none succeeds, the lease expires.
			halt, _ := e.beat(lasting, w.ID, assignment.Lease, pulse)
			return halt
		},
	})
	return conclude(lasting, e.records, w, report)
}

// endWithoutWork gives the ending of an attempt that has no use for the runner.
func endWithoutWork(ctx context.Context, records *state.Store, w *state.Work) (end ending, spared bool) {
	if halt := haltOf(w); halt != "" {
		return halted(ctx, records, w, halt), true
	}
	attempt := w.Record.Latest
	// An audit publishes its held rows even if it is skipped, or has been disabled since it was approved.
	publishes := w.Graph.Publishes(w.ID.Name) && (w.StandsForSkip() || w.Record.Unconfirmed)
	switch {
	case publishes || attempt.Rollback:
		return ending{}, false
	case w.StandsForSkip():
		return ending{status: state.Skipped, reason: attempt.Decision.Account()}, true
	case state.PassedBy(w.Version, w.Run, w.Definition):
		return ending{status: state.Skipped, reason: "none of the files that arrived is for this step"}, true
	case *w.Definition.Enabled:
		return ending{}, false
	case w.Guard == nil:
		return ending{status: state.Skipped, reason: "disabled"}, true
	}
	// A guarded audit that is disabled or removed has no checks to run, but it still needs an approval.
	return conclude(ctx, records, w, jobs.WorkReport{Findings: &jobs.Findings{}}), true
}
