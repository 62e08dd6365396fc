// Package snapshots lets several loads in one process read a database as it was at one moment.
//
// A step reserves seats for the loads that follow it. The first of them to read takes the snapshot, which ends when the
// last has left. A seat is used once, so that a retry or a rerun never gets rows from before it was asked for.
package snapshots

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// longestIdle is how long a snapshot stays open with no load at work. Those yet to come may be waiting for a person.
	longestIdle = time.Minute
	// longestReserved is how long seats are kept for loads that may have gone to another process.
	longestReserved = 24 * time.Hour
)

// Registry has the seats that are reserved in a process. A nil one has none, and takes none.
type Registry struct {
	mutex    sync.Mutex
	reserved map[jobs.StepID]*party
	parties  map[*party]bool
}

// NewRegistry returns an empty registry. Close it after use.
func NewRegistry() *Registry {
	return &Registry{reserved: map[jobs.StepID]*party{}, parties: map[*party]bool{}}
}

type registryKey struct{}

// With gives the steps that run under a context their process's registry.
func With(ctx context.Context, r *Registry) context.Context {
	return context.WithValue(ctx, registryKey{}, r)
}

// Of is the reverse of With.
func Of(ctx context.Context) *Registry {
	r, _ := ctx.Value(registryKey{}).(*Registry)
	return r
}

// party is the loads that share a snapshot.
type party struct {
	// The registry's mutex guards these. awaited counts the loads that are yet to come, and present those at work.
	awaited, present int
	expiry           *time.Timer

	// taking guards snapshot, which is nil until a load reads.
	taking   sync.Mutex
	snapshot *snapshot
}

// Reserve has some loads share a snapshot, in place of any that they were to share.
func (r *Registry) Reserve(loads []jobs.StepID) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	p := &party{awaited: len(loads)}
	p.expiry = time.AfterFunc(longestReserved, func() { r.endIfIdle(p) })
	r.parties[p] = true
	for _, id := range loads {
		r.reserved[id] = p
	}
}

// Join gives a load its seat, or else one with a snapshot of its own. The load must Leave it.
func (r *Registry) Join(id jobs.StepID) *Seat {
	if r == nil {
		return &Seat{}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	p := r.reserved[id]
	if p != nil {
		delete(r.reserved, id)
		p.awaited--
		p.present++
	}
	return &Seat{registry: r, party: p}
}

func (r *Registry) leave(p *party) {
	r.mutex.Lock()
	p.present--
	allCame := p.awaited == 0
	p.expiry.Reset(longestIdle)
	r.mutex.Unlock()
	if allCame {
		r.endIfIdle(p)
	}
}

func (r *Registry) endIfIdle(p *party) {
	r.mutex.Lock()
	if p.present > 0 {
		r.mutex.Unlock()
		return
	}
	p.expiry.Stop()
	delete(r.parties, p)
	maps.DeleteFunc(r.reserved, func(_ jobs.StepID, other *party) bool { return other == p })
	r.mutex.Unlock()
	if p.snapshot != nil {
		p.snapshot.close()
	}
}

// Close ends every snapshot. No step may be running.
func (r *Registry) Close() {
	if r == nil {
		return
	}
	r.mutex.Lock()
	parties := maps.Clone(r.parties)
	r.mutex.Unlock()
	for p := range parties {
		r.endIfIdle(p)
	}
}

// Seat is one load's use of a snapshot.
type Seat struct {
	// Taken and Shared are set by Read. They say when the snapshot was taken, and whether the other loads have it too.
	Taken  time.Time
	Shared bool

	registry *Registry
	party    *party
	// own is the snapshot of a load that could not share one.
	own      *snapshot
	giveBack func()
}

// Read gives a database whose Extract sees the snapshot, until Done. It may wait for another load to be Done, so the
// caller must hold nothing that the other could need, such as a transaction.
func (s *Seat) Read(ctx context.Context, db warehouse.Database) (frozen warehouse.Database, err error) {
	if s.party != nil {
		shared, err := s.party.take(ctx, db)
		if err != nil {
			return nil, err
		}
		if frozen, s.giveBack, err = shared.borrow(ctx, db); err != nil || !shared.broken.Load() {
			s.Taken, s.Shared = shared.taken, true
			return frozen, err
		}
		s.Done()
	}
	if s.own, err = take(ctx, db); err != nil {
		return nil, err
	}
	s.Taken = s.own.taken
	frozen, s.giveBack, err = s.own.borrow(ctx, db)
	return frozen, err
}

func (p *party) take(ctx context.Context, db warehouse.Database) (_ *snapshot, err error) {
	p.taking.Lock()
	defer p.taking.Unlock()
	if p.snapshot == nil {
		p.snapshot, err = take(ctx, db)
	}
	return p.snapshot, err
}

// Done says that the load has read all that it will.
func (s *Seat) Done() {
	if s.giveBack != nil {
		s.giveBack()
	}
	if s.own != nil {
		s.own.close()
	}
}

// Leave says that the load has ended.
func (s *Seat) Leave() {
	s.Done()
	if s.party != nil {
		s.registry.leave(s.party)
	}
}
