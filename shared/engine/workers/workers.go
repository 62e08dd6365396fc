// Package workers knows which workers are alive, and lists the steps that wait for each host's.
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

// knownWorkers is the partition of the workers that have not signed off.
const knownWorkers = "workers"

const (
	// A worker's record is renewed when it is workerRefresh old, and the worker is missing once it is workerSilence old.
	workerRefresh = 10 * time.Second
	workerSilence = 45 * time.Second
	// workerMemory is how long a missing worker stays listed.
	workerMemory = 7 * 24 * time.Hour
)

// Worker is a process that runs one host's steps.
type Worker struct {
	state.Stored
	Host string    `json:"host"`
	ID   string    `json:"id"`
	Name string    `json:"name" doc:"Whose token it holds."`
	Seen time.Time `json:"seen"`
	// Missing is set once it has been silent for long enough to raise an alert.
	Missing bool `json:"missing,omitempty"`
}

func (w Worker) key() store.Key { return store.Key{Partition: knownWorkers, Sort: w.Host + "/" + w.ID} }

// Owner ties a lease to the token that took it.
func (w Worker) Owner() string { return fmt.Sprintf("%s/%s (%s)", w.Host, w.ID, w.Name) }

// List gives those that have not signed off.
func List(ctx context.Context, records *state.Store) ([]Worker, error) {
	workers, err := state.List[Worker](ctx, records, store.Query{Partition: knownWorkers})
	for i := range workers {
		workers[i].Missing = state.Now().Sub(workers[i].Seen) > workerSilence
	}
	return workers, err
}

func AnyAlive(ctx context.Context, records *state.Store, host string) (bool, error) {
	workers, err := state.List[Worker](ctx, records, store.Query{Partition: knownWorkers, Prefix: host + "/"})
	return slices.ContainsFunc(workers, func(w Worker) bool { return state.Now().Sub(w.Seen) <= workerSilence }), err
}

func NoteAlive(ctx context.Context, records *state.Store, worker Worker) error {
	known := worker
	if err := records.Get(ctx, worker.key(), &known); err != nil || state.Now().Sub(known.Seen) < workerRefresh {
		return err
	}
	worker.Seen = state.Now()
	var c state.Change
	c.Put(worker.key(), store.Any, worker)
	return records.Commit(ctx, &c)
}

// Forget forgets a worker that has drained, so that it is not missed.
func Forget(ctx context.Context, records *state.Store, worker Worker) error {
	var c state.Change
	c.Remove(worker.key())
	return records.Commit(ctx, &c)
}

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
		var c state.Change
		switch silence := at.Sub(worker.Seen); {
		case silence > workerMemory:
			c.Remove(worker.key())
		case silence > workerSilence && !worker.Missing:
			worker.Missing = true
			c.Put(worker.key(), worker.Revision(), worker)
			outbox.Add(&c, spec.AlertWorker, jobs.StepID{}, fmt.Sprintf("worker %s of host %s is missing, since %s", worker.ID, worker.Host, worker.Seen.Format(time.RFC3339)),
				advice.Sprintf("To list the workers: %s", advice.ListWorkers()))
			delete(unserved, worker.Host)
		case !worker.Missing:
			delete(unserved, worker.Host)
		}
		if c.Empty() {
			continue
		}
		if err := records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	for _, host := range slices.Sorted(maps.Keys(unserved)) {
		offers, err := state.List[Offer](ctx, records, store.Query{Partition: offerPartition(host), Limit: 1})
		if err != nil {
			return err
		}
		if len(offers) == 0 || offers[0].Alerted || at.Sub(offers[0].Since) < workerSilence {
			continue
		}
		offer := offers[0]
		v, err := view(ctx, offer.Step.RunID)
		if err != nil {
			return err
		}
		var c state.Change
		if v.AwaitsWorker(offer.Step.Name) {
			offer.Alerted = true
			c.Put(offer.key(host), offer.Revision(), offer)
			outbox.Add(&c, spec.AlertWorker, offer.Step, fmt.Sprintf("host %s has no worker, and %s waits for one", host, offer.Step),
				advice.Sprintf("To start one: %s", advice.Worker(host)))
		} else {
			c.RemoveAt(offer.key(host), offer.Revision())
		}
		if err := records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

func hostsOf(v *state.Version) map[string]bool {
	hosts := map[string]bool{}
	for _, group := range v.Project.Groups {
		for _, step := range group.Steps {
			hosts[step.Host] = true
		}
	}
	delete(hosts, "")
	return hosts
}
