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
	return &orchestrator{
		ctx:       ctx,
		options:   options,
		owners:    owners,
		lookAgain: map[jobs.RunID]bool{},
		waiters:   map[jobs.RunID]map[jobs.RunID]bool{},
	}
}

func (*orchestrator) Plan(*spec.Project, string) (string, error)              { return "", nil }
func (*orchestrator) Publish(context.Context, string, string) (string, error) { return "", nil }
func (*orchestrator) Retire(context.Context, string) error                    { return nil }
func (*orchestrator) Wake(context.Context, string) error                      { return nil }
func (*orchestrator) Link(jobs.Pass, string) string                           { return "" }

// Running is always true: there is no execution to lose, since any process can pick a pass up.
func (*orchestrator) Running(context.Context, jobs.Pass, string) (bool, error) { return true, nil }

// Start gives a driver to the pass's run, and to the runs that wait for it.
func (o *orchestrator) Start(_ context.Context, pass jobs.Pass, _ string) error {
	o.pickUp(pass.RunID)
	o.pickUpWaiters(pass.RunID)
	return nil
}

// observe picks up the runs that an event may let go on, and passes the event on.
func (o *orchestrator) observe(ctx context.Context, event state.Event) {
	o.pickUpWaiters(event.ID.RunID)
	// A gate that expires, or a worker's result, changes a run that may have no driver.
	if o.options.Serve && event.Kind == state.EventStepEnded && !o.drives(event.ID.RunID) {
		o.pickUp(event.ID.RunID)
	}
	if o.options.Observe != nil {
		o.options.Observe(ctx, event)
	}
}

// anyoneDrives tells whether this process or another will carry a run on.
func (o *orchestrator) anyoneDrives(id jobs.RunID) bool {
	return o.options.Serve || o.owners.alive(runLock(id))
}

// pickUp starts a driver for a run or, if the run has one, has that look again. It does nothing in a process that only
// records changes.
func (o *orchestrator) pickUp(id jobs.RunID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if !o.options.Drive || o.ctx.Err() != nil {
		return
	}
	_, hasDriver := o.lookAgain[id]
	o.lookAgain[id] = true
	if !hasDriver {
		o.drivers.Go(func() { o.keepDriving(id) })
	}
}

// keepDriving drives a run for as long as there is a reason to look at it again.
func (o *orchestrator) keepDriving(id jobs.RunID) {
	// If the lock cannot be had, the only harm is that other processes take the run for idle.
	lock, err := o.owners.lock(runLock(id))
	if err == nil {
		defer o.owners.release(lock)
	}
	for o.takeTurn(id) {
		waitsOn, err := drive(o.ctx, o.engine, id, o.options.Serve)
		if err != nil && o.ctx.Err() == nil {
			o.options.Fault(fmt.Errorf("run %s: %w", id, err))
			o.retrySoon(id)
		}
		if o.options.Serve {
			o.addAsWaiter(id, waitsOn)
		}
	}
}

// retrySoon has a server try a run again soon, since a full disk may have gained room.
func (o *orchestrator) retrySoon(id jobs.RunID) {
	if !o.options.Serve {
		return
	}
	select {
	case <-o.ctx.Done():
	case <-time.After(2 * time.Second):
		o.pickUp(id)
	}
}

// takeTurn tells a run's driver whether to look again. If not, the run has no driver from then on.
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

// drives tells whether this process has a driver for a run.
func (o *orchestrator) drives(id jobs.RunID) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	_, driven := o.lookAgain[id]
	return driven
}

// addAsWaiter has a run picked up when any of the runs that it waits on changes. A new entry calls for another look,
// since the other run may have changed just before it was made.
func (o *orchestrator) addAsWaiter(id jobs.RunID, on []jobs.RunID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, other := range on {
		if o.waiters[other] == nil {
			o.waiters[other] = map[jobs.RunID]bool{}
		}
		if !o.waiters[other][id] {
			o.waiters[other][id] = true
			o.lookAgain[id] = true
		}
	}
}

// pickUpWaiters picks up the runs that wait for one that has changed.
func (o *orchestrator) pickUpWaiters(id jobs.RunID) {
	o.mutex.Lock()
	waiters := o.waiters[id]
	delete(o.waiters, id)
	o.mutex.Unlock()
	for waiter := range waiters {
		o.pickUp(waiter)
	}
}
