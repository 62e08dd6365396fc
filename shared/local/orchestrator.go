package local

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// orchestrator keeps one driver going for each run that has work to do. It polls, so it has no machines or tokens.
type orchestrator struct {
	ctx     context.Context
	options Options
	engine  *engine.Engine
	owners  owners
	drivers sync.WaitGroup

	mutex sync.Mutex
	// lookAgain has an entry for each run with a driver. It is true if the run has changed since the driver began.
	lookAgain map[jobs.RunID]bool
	// waiters gives the runs to pick up when each run next changes. Only a server keeps it.
	waiters map[jobs.RunID]map[jobs.RunID]bool
}

func newOrchestrator(ctx context.Context, options Options, owners owners) *orchestrator {
	return &orchestrator{ctx: ctx, options: options, owners: owners, lookAgain: map[jobs.RunID]bool{}, waiters: map[jobs.RunID]map[jobs.RunID]bool{}}
}

func (*orchestrator) Plan(*spec.Project, string) (string, error)              { return "", nil }
func (*orchestrator) Publish(context.Context, string, string) (string, error) { return "", nil }
func (*orchestrator) Retire(context.Context, string) error                    { return nil }
func (*orchestrator) Wake(context.Context, string) error                      { return nil }
func (*orchestrator) Link(jobs.Pass, string) string                           { return "" }

// Running is always true: there is no execution to lose, since any process can pick a pass up.
func (*orchestrator) Running(context.Context, jobs.Pass, string) (bool, error) { return true, nil }

func (o *orchestrator) Start(_ context.Context, pass jobs.Pass, _ string) error {
	o.pickUp(pass.RunID)
	o.changed(pass.RunID)
	return nil
}

func (o *orchestrator) observe(ctx context.Context, event state.Event) {
	o.changed(event.ID.RunID)
	// A gate that expires, or a worker's result, changes a run that may have no driver.
	if o.options.Serve && event.Kind == state.EventStepEnded && !o.drives(event.ID.RunID) {
		o.pickUp(event.ID.RunID)
	}
	if o.options.Observe != nil {
		o.options.Observe(ctx, event)
	}
}

func (o *orchestrator) driven(id jobs.RunID) bool {
	return o.options.Serve || o.owners.alive(runLock(id))
}

func (o *orchestrator) pickUp(id jobs.RunID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	_, driven := o.lookAgain[id]
	if !o.options.Drive || o.ctx.Err() != nil {
		return
	}
	o.lookAgain[id] = true
	if driven {
		return
	}
	o.drivers.Go(func() {
		// Without the lock, other processes only take the run for idle.
		if lock, err := o.owners.lock(runLock(id)); err == nil {
			defer o.owners.release(lock)
		}
		for o.takeTurn(id) {
			on, err := drive(o.ctx, o.engine, id, o.options.Serve)
			if err != nil && o.ctx.Err() == nil {
				o.options.Fault(fmt.Errorf("run %s: %w", id, err))
				o.comeBack(id)
			}
			if o.options.Serve {
				o.enlist(id, on)
			}
		}
	})
}

// comeBack has a server try a run again soon, since a full disk may have gained room.
func (o *orchestrator) comeBack(id jobs.RunID) {
	if !o.options.Serve {
		return
	}
	select {
	case <-o.ctx.Done():
	case <-time.After(2 * time.Second):
		o.pickUp(id)
	}
}

func (o *orchestrator) takeTurn(id jobs.RunID) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if !o.lookAgain[id] {
		delete(o.lookAgain, id)
		return false
	}
	o.lookAgain[id] = false
	return true
}

func (o *orchestrator) drives(id jobs.RunID) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	_, driven := o.lookAgain[id]
	return driven
}

// enlist calls for another look if it adds anything, since the other run may have changed since the last.
func (o *orchestrator) enlist(id jobs.RunID, on []jobs.RunID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, other := range on {
		if o.waiters[other] == nil {
			o.waiters[other] = map[jobs.RunID]bool{}
		}
		if !o.waiters[other][id] {
			o.waiters[other][id], o.lookAgain[id] = true, true
		}
	}
}

func (o *orchestrator) changed(id jobs.RunID) {
	o.mutex.Lock()
	waiters := o.waiters[id]
	delete(o.waiters, id)
	o.mutex.Unlock()
	for waiter := range waiters {
		o.pickUp(waiter)
	}
}
