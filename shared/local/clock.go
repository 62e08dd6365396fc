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
	ticking.Go(func() {
		r.repeat(ctx, func() (time.Duration, error) {
			minute := time.Now().Truncate(time.Minute)
			err := r.Engine.Tick(ctx, minute)
			return time.Until(minute.Add(time.Minute)), err
		})
	})

	var seen int64
	var looked time.Time
	var othersDrive bool
	r.repeat(ctx, func() (time.Duration, error) {
		const pause = 500 * time.Millisecond
		generation, err := r.store.Generation(ctx)
		if err != nil || generation == seen && !othersDrive && time.Since(looked) < time.Minute {
			return pause, err
		}
		open, err := r.Engine.Queries.OpenRuns(ctx)
		seen, looked, othersDrive = generation, time.Now(), false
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
