package attempts

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// Dispatcher gives steps to workers, and takes in what they send back.
type Dispatcher struct {
	records   *state.Store
	admission *admission.Controller
	attempts  *Executor
}

// NewDispatcher returns a dispatcher, whose attempts are recorded as the executor's own are.
func NewDispatcher(executor *Executor, controller *admission.Controller) *Dispatcher {
	return &Dispatcher{records: executor.records, admission: controller, attempts: executor}
}

// SignOff forgets a worker that has drained, so that it is not missed.
func (d *Dispatcher) SignOff(ctx context.Context, worker workers.Worker) error {
	return workers.Forget(ctx, d.records, worker)
}

// TakeWork notes that a worker is alive and, if it has room, claims a step for it. It returns nil if there is none.
func (d *Dispatcher) TakeWork(ctx context.Context, worker workers.Worker, hasRoom bool) (*jobs.Assignment, error) {
	if err := workers.NoteAlive(ctx, d.records, worker); err != nil || !hasRoom {
		return nil, err
	}
	offers, err := workers.OffersFor(ctx, d.records, worker.Host)
	if err != nil {
		return nil, err
	}
	for _, offer := range offers {
		var assignment *jobs.Assignment
		err := state.RetryConflicts(func() (err error) {
			assignment, err = d.takeOffer(ctx, worker, offer)
			return err
		})
		if err != nil || assignment != nil {
			return assignment, err
		}
	}
	return nil, nil
}

// takeOffer returns nil if the step that was offered no longer waits for this worker's host.
func (d *Dispatcher) takeOffer(
	ctx context.Context, worker workers.Worker, offer workers.Offer,
) (*jobs.Assignment, error) {
	id := offer.Step
	// The offer goes first: if the step becomes ready again after this look, the wake that follows offers it anew.
	if err := workers.Withdraw(ctx, d.records, worker.Host, offer); err != nil {
		return nil, err
	}
	if offer.Discard > 0 {
		assignment, err := d.attempts.holds.Discarding(ctx, holds.Holding{Step: id, Attempt: offer.Discard})
		return forWorker(assignment), err
	}
	v, cleared, err := d.admission.ViewForStep(ctx, id)
	if err != nil {
		return nil, err
	}
	if !v.AwaitsWorker(id.Name) || v.Graph.Step(id.Name).Host != worker.Host {
		return nil, d.attempts.follower.Wake(ctx, id.RunID)
	}
	w, err := d.attempts.claim(ctx, v, id, cleared, claimant{name: worker.Owner(), remote: true})
	if err != nil {
		return nil, err
	}
	assignment, err := assignments.For(ctx, d.records, w)
	if err != nil {
		return nil, err
	}
	if halt := haltOf(w); halt != "" {
		return nil, d.attempts.record(ctx, w, halted(ctx, d.records, w, halt))
	}
	return forWorker(&assignment), nil
}

// Dispatch is what a worker sends about an attempt: at each heartbeat, and when it has ended.
type Dispatch struct {
	ID    jobs.StepID `json:"id"`
	Lease string      `json:"lease"`
	Pulse jobs.Pulse  `json:"pulse"`
	// Part numbers the output from 1, so that a part which arrives twice is stored once.
	Part    int              `json:"part"`
	Log     []byte           `json:"log,omitempty"`
	Rejects []jobs.Reject    `json:"rejects,omitempty"`
	Report  *jobs.WorkReport `json:"report,omitempty"`
}

// Receive stores a worker's dispatch, and says if the attempt should stop.
func (d *Dispatcher) Receive(ctx context.Context, worker workers.Worker, dispatch Dispatch) (jobs.Halt, error) {
	if held, discards := holds.DiscardedUnder(dispatch.ID, dispatch.Lease); discards {
		if dispatch.Report == nil || dispatch.Report.Error != "" {
			return "", nil
		}
		return "", d.attempts.holds.ForgetHolding(ctx, held)
	}
	w, err := leased(ctx, d.records, dispatch.ID, dispatch.Lease)
	switch {
	case err != nil:
		return "", err
	case w == nil:
		return jobs.HaltSuperseded, nil
	case w.Record.Lease.Owner != worker.Owner():
		return "", refusal.Forbiddenf("%s is not this worker's", dispatch.ID)
	}
	if dispatch.Part > w.Record.Lease.Received {
		if err := keepOutput(logs.NewOutput(ctx, d.records.Blobs, w.ID, w.Record.Latest.Number), dispatch); err != nil {
			return "", err
		}
		w.Record.Lease.Received = dispatch.Part
	}
	if dispatch.Report != nil {
		return "", d.attempts.record(ctx, w, conclude(ctx, d.records, w, *dispatch.Report))
	}
	return haltOf(w), d.attempts.renewLease(ctx, w, dispatch.Pulse)
}

func keepOutput(output *logs.Output, dispatch Dispatch) (err error) {
	if len(dispatch.Log) > 0 {
		_, err = output.Write(dispatch.Log)
	}
	for _, row := range dispatch.Rejects {
		err = errors.Join(err, output.Reject(row))
	}
	return errors.Join(err, output.Close())
}

// forWorker leaves out the definitions that a worker does not need. The step keeps its group, and each held step
// before it keeps only itself and its task.
func forWorker(a *jobs.Assignment) *jobs.Assignment {
	if a == nil || a.Project == nil {
		return a
	}
	a.Project.Groups = map[string]*spec.Group{a.ID.Group: a.Project.Groups[a.ID.Group]}
	for _, held := range a.Held {
		group := *held.Project.Groups[held.ID.Group]
		step := group.Step(held.ID.Name)
		group.Steps = []*spec.Step{step}
		held.Project.Groups = map[string]*spec.Group{held.ID.Group: &group}
		held.Project.Checks = nil
		held.Project.Tasks = map[string]spec.Task{step.Task: held.Project.Tasks[step.Task]}
	}
	return a
}
