package attempts

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

const (
	heartbeatsPerLease = 6
	// WorkerLease is how long a worker keeps a step without being heard from.
	WorkerLease = 20 * time.Second
)

func (e *Executor) extend(lease *state.Lease) {
	length := heartbeatsPerLease * e.process.Heartbeat
	if lease.Remote {
		length = WorkerLease
	}
	lease.Until = state.Now().Add(length)
}

// beat renews a running attempt's lease, publishes its progress, and says if it should stop.
func (e *Executor) beat(ctx context.Context, id jobs.StepID, lease string, pulse jobs.Pulse) (jobs.Halt, error) {
	w, err := leased(ctx, e.records, id, lease)
	if err != nil {
		return "", err
	}
	if w == nil {
		return jobs.HaltSuperseded, nil
	}
	return haltOf(w), e.renewLease(ctx, w, pulse)
}

// leased returns the attempt that runs under a lease, or nil if the lease has been superseded.
func leased(ctx context.Context, records *state.Store, id jobs.StepID, lease string) (*state.Work, error) {
	v, err := records.ViewOfRun(ctx, id.RunID)
	if err != nil {
		return nil, err
	}
	if err := records.FillStep(ctx, v, id.Name); err != nil || !v.Step(id.Name).IsLeasedTo(lease) {
		return nil, err
	}
	return records.LatestWork(ctx, v, id.Name)
}

// haltOf says why an attempt must stop, if it must. A rollback goes on although it has closed its run.
func haltOf(w *state.Work) jobs.Halt {
	switch attempt := w.Record.Latest; {
	case attempt.Rollback && len(w.Run.Undoing) > 0:
		return ""
	case w.Run.Closed != nil || slices.Contains(w.Run.Stopped, w.ID.Name):
		return jobs.HaltStopped
	case attempt.Pass < w.Run.Redo[w.ID.Name]:
		return jobs.HaltVoid
	}
	return ""
}

func (e *Executor) renewLease(ctx context.Context, w *state.Work, pulse jobs.Pulse) error {
	lease := w.Record.Lease
	if pulse.Active {
		lease.LastActive = state.Now()
	}
	var c state.Change
	entries := watchRunning(w, &c)
	// A lease that is tied to a process needs no renewing, so it is written only if there is news.
	news := len(entries) > 0 || pulse.Progress != lease.Progress || pulse.Active && w.Definition.StallAfter != 0
	if e.records.IsTied(lease) && !news {
		return nil
	}
	lease.Progress = pulse.Progress
	e.extend(lease)
	c.PutStep(w.ID, w.Record, entries...)
	if err := e.records.Commit(ctx, &c); err != nil || !c.HasAlerts() {
		return err
	}
	// A slow channel must not cost the attempt its lease.
	ctx, cancel := context.WithTimeout(ctx, time.Until(lease.Until)/2+time.Second)
	defer cancel()
	e.records.LeaveToTick(ctx, w.ID.RunID, e.outbox.Send(ctx, state.Now()))
	return nil
}
