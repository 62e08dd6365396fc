package state

import (
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
)

// Lease is one process's right to run a step, and to write its record.
type Lease struct {
	// ID is checked at each write, which fences off the owner of an earlier lease.
	ID    string `json:"id"`
	Owner string `json:"owner"`
	// Remote is set on a worker's lease, which always expires by the clock.
	Remote   bool          `json:"remote,omitempty"`
	Until    time.Time     `json:"until"`
	Progress jobs.Progress `json:"progress,omitzero"`
	// LastActive is when the attempt last showed output or progress.
	LastActive time.Time `json:"stirred"`
	// Received numbers the last part of a worker's output to be stored.
	Received int `json:"received,omitempty"`
}

// leases knows which leases still hold on one machine, where each is tied to its process and not to the clock.
type leases struct {
	// alive is nil if every lease goes by the clock.
	alive func(owner string) bool
	// dropped has the IDs of the leases whose end this process could not store.
	dropped sync.Map
}

func (l *leases) tied(lease *Lease) bool { return l.alive != nil && !lease.Remote }

// IsTied tells whether a lease lasts as long as its process does, and so needs no renewing.
func (s *Store) IsTied(lease *Lease) bool { return s.leases.tied(lease) }

// DropLease ends a lease of this process whose end could not be stored. It would otherwise last as long as the process
// does.
func (s *Store) DropLease(id string) { s.leases.dropped.Store(id, true) }

// LeaseHolds tells whether the lease's owner must still be taken to be at work.
func (v *View) LeaseHolds(lease *Lease) bool {
	if !v.leases.tied(lease) {
		return v.At.Before(lease.Until)
	}
	_, dropped := v.leases.dropped.Load(lease.ID)
	return !dropped && v.leases.alive(lease.Owner)
}
