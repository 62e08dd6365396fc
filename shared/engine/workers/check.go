package workers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Viewer reads a run together with what its steps wait for.
type Viewer func(context.Context, jobs.RunID) (*state.View, error)

// Check raises an alert for each worker that has fallen silent, and for a host with work and no worker at all.
func Check(ctx context.Context, records *state.Store, view Viewer, head *state.Head, at time.Time) error {
	workers, err := state.List[Worker](ctx, records, store.Query{Partition: knownWorkers})
	if err != nil {
		return err
	}
	newest, err := records.Version(ctx, head.Version)
	if err != nil {
		return err
	}
	unserved := hostsOf(newest)
	for _, worker := range workers {
		switch silence := at.Sub(worker.Seen); {
		case silence > workerMemory:
			if err := Forget(ctx, records, worker); err != nil {
				return err
			}
		case worker.Missing:
			// It has had its alert, and serves its host no longer.
		case silence > workerSilence:
			if err := alertMissing(ctx, records, worker); err != nil {
				return err
			}
			// That alert is enough for one tick, so its host gets none yet.
			delete(unserved, worker.Host)
		default:
			delete(unserved, worker.Host)
		}
	}
	for _, host := range slices.Sorted(maps.Keys(unserved)) {
		if err := checkUnserved(ctx, records, view, host, at); err != nil {
			return err
		}
	}
	return nil
}

func alertMissing(ctx context.Context, records *state.Store, worker Worker) error {
	worker.Missing = true
	var c state.Change
	c.Put(worker.key(), worker.Revision(), worker)
	subject := fmt.Sprintf("worker %s of host %s is missing, since %s",
		worker.ID, worker.Host, worker.Seen.Format(time.RFC3339))
	next := advice.Sprintf("To list the workers: %s", advice.ListWorkers())
	outbox.Add(&c, spec.AlertWorker, jobs.StepID{}, subject, next)
	return records.Commit(ctx, &c)
}

// checkUnserved looks at the first offer to a host that has no worker. If the step has waited for long enough, it
// raises an alert, once. If the step waits no more, it removes the offer.
func checkUnserved(ctx context.Context, records *state.Store, view Viewer, host string, at time.Time) error {
	offers, err := state.List[Offer](ctx, records, store.Query{Partition: offerPartition(host), Limit: 1})
	if err != nil || len(offers) == 0 {
		return err
	}
	offer := offers[0]
	if offer.Alerted || at.Sub(offer.Since) < workerSilence {
		return nil
	}
	v, err := view(ctx, offer.Step.RunID)
	if err != nil {
		return err
	}
	var c state.Change
	if v.AwaitsWorker(offer.Step.Name) {
		offer.Alerted = true
		c.Put(offer.key(host), offer.Revision(), offer)
		subject := fmt.Sprintf("host %s has no worker, and %s waits for one", host, offer.Step)
		outbox.Add(&c, spec.AlertWorker, offer.Step, subject, advice.Sprintf("To start one: %s", advice.Worker(host)))
	} else {
		c.RemoveAt(offer.key(host), offer.Revision())
	}
	return records.Commit(ctx, &c)
}

// hostsOf returns the set of hosts that a version's steps name.
func hostsOf(version *state.Version) map[string]bool {
	hosts := map[string]bool{}
	for _, group := range version.Project.Groups {
		for _, step := range group.Steps {
			if step.Host != "" {
				hosts[step.Host] = true
			}
		}
	}
	return hosts
}
