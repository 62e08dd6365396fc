// Package state reads and writes what the engine stores: versions, runs, steps and attempts.
//
// A rule reads a View of a run, and commits one small conditional Change together with its ledger entry. No status is
// stored for a run: status.go derives it from the records.
package state

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weir-etl/weir/shared/blobs"
	"github.com/weir-etl/weir/shared/store"
)

// Store is the engine's way to its records and its blobs. It is safe for concurrent use.
type Store struct {
	// Blobs holds what is too large for a record: versions, evidence, logs and rejected rows.
	Blobs blobs.Store
	// Observe is told of each event after it is stored.
	Observe func(context.Context, Event)

	items  store.Store
	leases leases
	// tried is the version of the last dry run of an apply.
	tried atomic.Pointer[Version]

	// mutex guards what has been read once and never changes.
	mutex    sync.Mutex
	versions map[string]*Version
	state    string
}

// New returns a store on a runtime's adapters. alive, if set, tells whether a lease's owner still runs, and
// only a worker's leases then expire by the clock.
func New(items store.Store, files blobs.Store, observe func(context.Context, Event), alive func(string) bool) *Store {
	return &Store{
		Blobs: files, Observe: observe, items: items,
		leases: leases{alive: alive}, versions: map[string]*Version{},
	}
}
