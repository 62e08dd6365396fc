package local

import (
	"context"
	"sync"
	"time"
)

// KeepTime ticks each minute, and carries on the runs that other processes change or leave, until ctx ends.
func (r *Runtime) KeepTime(ctx context.Context) {
	var ticking sync.WaitGroup
	defer ticking.Wait()
	ticking.Go(func() { r.tickEachMinute(ctx) })
	r.watchOpenRuns(ctx)
}

func (r *Runtime) tickEachMinute(ctx context.Context) {
	r.repeat(ctx, func() (time.Duration, error) {
		minute := time.Now().Truncate(time.Minute)
		err := r.Engine.Tick(ctx, minute)
		return time.Until(minute.Add(time.Minute)), err
	})
}

// watchOpenRuns picks up the open runs whenever the store has changed, and at least once a minute. While another
// process drives a run it looks at every turn, since that process may die without a write.
func (r *Runtime) watchOpenRuns(ctx context.Context) {
	const pause = 500 * time.Millisecond
	var (
		lastGeneration int64
		lastLook       time.Time
		othersDrive    bool
	)
	r.repeat(ctx, func() (time.Duration, error) {
		generation, err := r.store.Generation(ctx)
		if err != nil {
			return pause, err
		}
		if generation == lastGeneration && !othersDrive && time.Since(lastLook) < time.Minute {
			return pause, nil
		}
		open, err := r.Engine.Queries.OpenRuns(ctx)
		lastGeneration = generation
		lastLook = time.Now()
		othersDrive = false
		for _, id := range open {
			// A run in the foreground keeps its steps, which may need its environment.
			if !r.orchestrator.drives(id) && r.owners.alive(runLock(id)) {
				othersDrive = true
			} else {
				r.orchestrator.pickUp(id)
			}
		}
		// Looking through a long backlog must not take much of the machine.
		return max(pause, time.Duration(len(open))*10*time.Millisecond), err
	})
}

// repeat calls work until ctx ends, and waits between calls for as long as work says. A fault is only reported.
func (r *Runtime) repeat(ctx context.Context, work func() (next time.Duration, err error)) {
	for ctx.Err() == nil {
		next, err := work()
		if err != nil && ctx.Err() == nil {
			r.orchestrator.options.Fault(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(next):
		}
	}
}
