// Package workers knows which workers are alive, and which steps wait for the workers of each host.
package workers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/store"
)

// knownWorkers is the partition of the workers that have not signed off.
const knownWorkers = "workers"

const (
	// workerRefresh is how old a worker's record must be before it is written again.
	workerRefresh = 10 * time.Second
	// workerSilence is how long a worker may go unseen before it is missing.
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

// Owner names the worker in the leases that it takes. It includes the token's name, which ties a lease to that token.
func (w Worker) Owner() string { return fmt.Sprintf("%s/%s (%s)", w.Host, w.ID, w.Name) }

// List returns the workers that have not signed off, and marks those that are missing.
func List(ctx context.Context, records *state.Store) ([]Worker, error) {
	workers, err := state.List[Worker](ctx, records, store.Query{Partition: knownWorkers})
	for i := range workers {
		workers[i].Missing = state.Now().Sub(workers[i].Seen) > workerSilence
	}
	return workers, err
}

// AnyAlive tells whether a host has a worker that is not missing.
func AnyAlive(ctx context.Context, records *state.Store, host string) (bool, error) {
	workers, err := state.List[Worker](ctx, records, store.Query{Partition: knownWorkers, Prefix: host + "/"})
	alive := func(w Worker) bool { return state.Now().Sub(w.Seen) <= workerSilence }
	return slices.ContainsFunc(workers, alive), err
}

// NoteAlive records that a worker has just been seen, unless its record is recent enough.
func NoteAlive(ctx context.Context, records *state.Store, worker Worker) error {
	known := worker
	if err := records.Get(ctx, worker.key(), &known); err != nil {
		return err
	}
	if state.Now().Sub(known.Seen) < workerRefresh {
		return nil
	}
	worker.Seen = state.Now()
	var c state.Change
	c.Put(worker.key(), store.Any, worker)
	return records.Commit(ctx, &c)
}

// Forget removes a worker that has signed off, so that its silence raises no alert.
func Forget(ctx context.Context, records *state.Store, worker Worker) error {
	var c state.Change
	c.Remove(worker.key())
	return records.Commit(ctx, &c)
}
