package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// offered is a step that was ready for a worker when it was last looked at.
type offered struct {
	stored
	Step  jobs.StepID `json:"step"`
	Since time.Time   `json:"since"`
	// Alerted is set once the lack of a worker has raised an alert.
	Alerted bool `json:"alerted,omitempty"`
	// Discard, if set, is an attempt whose held rows the worker is to drop, in place of running the step.
	Discard int `json:"discard,omitempty"`
}

func (o offered) key(host string) store.Key {
	key := store.Key{Partition: offerPartition(host), Sort: o.Step.String()}
	if o.Discard > 0 {
		key.Sort = "~" + key.Sort
	}
	return key
}

// offer lists the run's steps that wait for a worker, where their host's workers look.
func (e *Engine) offer(ctx context.Context, v *view) error {
	for _, name := range v.standingAt(interlocked, queued) {
		if !v.clearances[name].forWorker {
			continue
		}
		entry := offered{Step: v.run.ID.Step(name), Since: now()}
		key := entry.key(v.graph.byName[name].Host)
		if err := e.get(ctx, key, &entry); err != nil {
			return err
		}
		if !entry.exists() {
			var c change
			c.put(key, store.Any, entry)
			if err := e.commit(ctx, &c); err != nil {
				return err
			}
		}
	}
	return nil
}

// TakeWork notes that a worker is alive and, if it has room, claims a step for it. It returns nil if there is none.
func (e *Engine) TakeWork(ctx context.Context, worker Worker, hasRoom bool) (*jobs.Assignment, error) {
	if err := e.noteWorker(ctx, worker); err != nil || !hasRoom {
		return nil, err
	}
	offers, err := list[offered](ctx, e, store.Query{Partition: offerPartition(worker.Host)})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(offers, func(a, b offered) int { return a.Since.Compare(b.Since) })
	for _, offer := range offers {
		var assignment *jobs.Assignment
		err := untilSettled(func() (err error) {
			assignment, err = e.takeOffer(ctx, worker, offer)
			return err
		})
		if err != nil || assignment != nil {
			return assignment, err
		}
	}
	return nil, nil
}

func (e *Engine) takeOffer(ctx context.Context, worker Worker, offer offered) (*jobs.Assignment, error) {
	id := offer.Step
	// The offer goes first: if the step becomes ready again after this look, the wake that follows offers it anew.
	if err := e.discard(ctx, offer.key(worker.Host), offer.revision); err != nil {
		return nil, err
	}
	if offer.Discard > 0 {
		assignment, err := e.discarding(ctx, holding{Step: id, Attempt: offer.Discard})
		return forWorker(assignment), err
	}
	v, err := e.glance(ctx, id)
	if err != nil {
		return nil, err
	}
	if !v.clearances[id.Name].forWorker || v.graph.byName[id.Name].Host != worker.Host {
		return nil, e.wake(ctx, id.RunID)
	}
	w, err := e.claim(ctx, v, id, worker.owner(), true)
	if err != nil {
		return nil, err
	}
	assignment, err := e.assign(ctx, w)
	if halt := w.halt(); err == nil && halt != "" {
		return nil, e.record(ctx, w, e.conclude(ctx, w, jobs.WorkReport{Error: string(halt), Halt: halt}))
	}
	return forWorker(&assignment), err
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
func (e *Engine) Receive(ctx context.Context, worker Worker, dispatch Dispatch) (jobs.Halt, error) {
	if attempt, discards := strings.CutPrefix(dispatch.Lease, discardLease); discards {
		if dispatch.Report == nil || dispatch.Report.Error != "" {
			return "", nil
		}
		number, _ := strconv.Atoi(attempt) // no entry has attempt 0
		return "", e.forgetHolding(ctx, holding{Step: dispatch.ID, Attempt: number})
	}
	w, err := e.leased(ctx, dispatch.ID, dispatch.Lease)
	switch {
	case err != nil:
		return "", err
	case w == nil:
		return jobs.HaltSuperseded, nil
	case w.record.Lease.Owner != worker.owner():
		return "", refuse(Forbidden, "%s is not this worker's", dispatch.ID)
	}
	if dispatch.Part > w.record.Lease.Received {
		output := e.newOutput(ctx, w.id, w.record.Latest.Number)
		if len(dispatch.Log) > 0 {
			_, err = output.log.Write(dispatch.Log)
		}
		for _, row := range dispatch.Rejects {
			err = errors.Join(err, output.reject(row))
		}
		if err := errors.Join(err, output.close()); err != nil {
			return "", err
		}
		w.record.Lease.Received = dispatch.Part
	}
	if dispatch.Report != nil {
		return "", e.record(ctx, w, e.conclude(ctx, w, *dispatch.Report))
	}
	return w.halt(), e.renewLease(ctx, w, dispatch.Pulse)
}

// forWorker leaves out the definitions that a worker does not need: other groups, and all but itself of a held step.
func forWorker(a *jobs.Assignment) *jobs.Assignment {
	if a == nil || a.Project == nil {
		return a
	}
	a.Project.Groups = map[string]*spec.Group{a.ID.Group: a.Project.Groups[a.ID.Group]}
	for _, held := range a.Held {
		group := *held.Project.Groups[held.ID.Group]
		step := group.Step(held.ID.Name)
		group.Steps = []*spec.Step{step}
		held.Project.Groups, held.Project.Checks = map[string]*spec.Group{held.ID.Group: &group}, nil
		held.Project.Tasks = map[string]spec.Task{step.Task: held.Project.Tasks[step.Task]}
	}
	return a
}
