package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const (
	// A worker's record is renewed when it is workerRefresh old, and the worker is missing once it is workerSilence old.
	workerRefresh = 10 * time.Second
	workerSilence = 45 * time.Second
	// workerMemory is how long a missing worker stays listed.
	workerMemory = 7 * 24 * time.Hour
)

// Worker is a process that runs one host's steps.
type Worker struct {
	stored
	Host string    `json:"host"`
	ID   string    `json:"id"`
	Name string    `json:"name" doc:"Whose token it holds."`
	Seen time.Time `json:"seen"`
	// Missing is set once it has been silent for long enough to raise an alert.
	Missing bool `json:"missing,omitempty"`
}

func (w Worker) key() store.Key { return store.Key{Partition: knownWorkers, Sort: w.Host + "/" + w.ID} }

// owner ties a lease to the token that took it.
func (w Worker) owner() string { return fmt.Sprintf("%s/%s (%s)", w.Host, w.ID, w.Name) }

// Workers lists those that have not signed off.
func (e *Engine) Workers(ctx context.Context) ([]Worker, error) {
	workers, err := list[Worker](ctx, e, store.Query{Partition: knownWorkers})
	for i := range workers {
		workers[i].Missing = now().Sub(workers[i].Seen) > workerSilence
	}
	return workers, err
}

func (e *Engine) liveWorkers(ctx context.Context, host string) (bool, error) {
	workers, err := list[Worker](ctx, e, store.Query{Partition: knownWorkers, Prefix: host + "/"})
	return slices.ContainsFunc(workers, func(w Worker) bool { return now().Sub(w.Seen) <= workerSilence }), err
}

func (e *Engine) noteWorker(ctx context.Context, worker Worker) error {
	known := worker
	if err := e.get(ctx, worker.key(), &known); err != nil || now().Sub(known.Seen) < workerRefresh {
		return err
	}
	worker.Seen = now()
	var c change
	c.put(worker.key(), store.Any, worker)
	return e.commit(ctx, &c)
}

// SignOff forgets a worker that has drained, so that it is not missed.
func (e *Engine) SignOff(ctx context.Context, worker Worker) error {
	var c change
	c.remove(worker.key())
	return e.commit(ctx, &c)
}

// checkWorkers raises an alert for each worker that has fallen silent, and for a host with work and no worker at all.
func (e *Engine) checkWorkers(ctx context.Context, head *headRecord, at time.Time) error {
	workers, err := list[Worker](ctx, e, store.Query{Partition: knownWorkers})
	if err != nil {
		return err
	}
	newest, err := e.version(ctx, head.Version)
	if err != nil {
		return err
	}
	unserved := newest.hosts()
	for _, worker := range workers {
		var c change
		switch silence := at.Sub(worker.Seen); {
		case silence > workerMemory:
			c.remove(worker.key())
		case silence > workerSilence && !worker.Missing:
			worker.Missing = true
			c.put(worker.key(), worker.revision, worker)
			c.alert(spec.AlertWorker, jobs.StepID{}, fmt.Sprintf("worker %s of host %s is missing, since %s", worker.ID, worker.Host, worker.Seen.Format(time.RFC3339)),
				advice.Sprintf("To list the workers: %s", advice.ListWorkers()))
			delete(unserved, worker.Host)
		case !worker.Missing:
			delete(unserved, worker.Host)
		}
		if len(c.writes) == 0 {
			continue
		}
		if err := e.commit(ctx, &c); err != nil {
			return err
		}
	}
	for _, host := range slices.Sorted(maps.Keys(unserved)) {
		offers, err := list[offered](ctx, e, store.Query{Partition: offerPartition(host), Limit: 1})
		if err != nil {
			return err
		}
		if len(offers) == 0 || offers[0].Alerted || at.Sub(offers[0].Since) < workerSilence {
			continue
		}
		offer := offers[0]
		v, err := e.view(ctx, offer.Step.RunID)
		if err != nil {
			return err
		}
		var c change
		if v.clearances[offer.Step.Name].forWorker {
			offer.Alerted = true
			c.put(offer.key(host), offer.revision, offer)
			c.alert(spec.AlertWorker, offer.Step, fmt.Sprintf("host %s has no worker, and %s waits for one", host, offer.Step),
				advice.Sprintf("To start one: %s", advice.Worker(host)))
		} else {
			c.removeAt(offer.key(host), offer.revision)
		}
		if err := e.commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

func (v *version) hosts() map[string]bool {
	hosts := map[string]bool{}
	for _, group := range v.Project.Groups {
		for _, step := range group.Steps {
			hosts[step.Host] = true
		}
	}
	delete(hosts, "")
	return hosts
}
