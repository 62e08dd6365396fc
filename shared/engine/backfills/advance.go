package backfills

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// BackfillProgress is how far a backfill has come. It is empty for one that has ended and been forgotten.
type BackfillProgress struct {
	Backfill
	Held bool `json:"held,omitempty" doc:"Set if it starts no more, since one of its runs is held up by another."`
}

// backfillTurn leaves the rest of a long stretch of finished cycles to the next turn.
const backfillTurn = 5 * time.Second

// Advance starts as many runs as there is room for. Any number of processes may do so at once.
func (f *Filler) Advance(ctx context.Context, group, cycleRange string) (progress BackfillProgress, err error) {
	for began, moved := state.Now(), true; err == nil && moved && state.Now().Sub(began) < backfillTurn; {
		err = state.RetryConflicts(func() (err error) {
			progress = BackfillProgress{Backfill: Backfill{Group: group, Range: cycleRange}}
			moved, err = f.startNextCycle(ctx, &progress)
			return err
		})
	}
	return progress, err
}

func (f *Filler) startNextCycle(ctx context.Context, progress *BackfillProgress) (bool, error) {
	b := &progress.Backfill
	if err := f.records.Get(ctx, b.key(), b); err != nil || b.Next == "" {
		return false, err
	}
	going, err := parallel.Map(b.Going, func(cycle string) (*state.View, error) {
		return f.admission.View(ctx, jobs.RunID{Group: b.Group, Cycle: cycle})
	})
	if err != nil {
		return false, err
	}
	var active []string
	for _, v := range going {
		if v.Active() {
			active = append(active, v.Run.ID.Cycle)
		} else if v.Status() == state.Pending {
			// Starting more would only make a queue.
			progress.Held = true
		}
	}
	if progress.Held || len(active) >= b.Request.Parallel {
		return false, nil
	}
	// The run keeps the backfill's ID, so that a crash before the commit below does not retry it a second time.
	after, err := cycleAfterNext(ctx, f.records, *b)
	if err == nil {
		_, err = f.starts.StartOnce(ctx, b.Actor, starts.StartRequest{Group: b.Group, Cycle: b.Next, Params: b.Request.Params, Backfill: true, Early: b.Request.Early, Previewed: b.ID})
	}
	switch {
	case refusal.Is(err):
		b.Next, b.Ended = "", fmt.Sprintf("%s could not be started: %s", b.Next, err)
		b.Advice = advice.Of(err).Next
	case err != nil:
		return false, err
	default:
		active = append(active, b.Next)
		b.Going, b.Started, b.Next = active, b.Started+1, after
		if after == "" {
			// Some that were counted may have finished before their turn.
			b.Started = b.Total
		}
	}
	var c state.Change
	c.Put(b.key(), b.Revision(), b)
	return true, f.records.Commit(ctx, &c)
}

// cycleAfterNext is empty if the next is the last.
func cycleAfterNext(ctx context.Context, records *state.Store, b Backfill) (string, error) {
	_, newest, err := records.Newest(ctx)
	if err != nil {
		return "", err
	}
	for run, err := range eachCycleIn(ctx, records, newest, b.Group, b.Request, b.Next) {
		return run.ID.Cycle, err
	}
	return "", nil
}

// MakeRoom lets a backfill go on at once when one of its runs has gone as far as it can. Otherwise the next tick does.
func (f *Filler) MakeRoom(ctx context.Context, id jobs.RunID) {
	backfills, err := Of(ctx, f.records, id.Group)
	for _, b := range backfills {
		if err == nil && b.Next != "" && slices.Contains(b.Going, id.Cycle) {
			_, err = f.Advance(ctx, b.Group, b.Range)
		}
	}
	f.records.LeaveToTick(ctx, id, err)
}

func (f *Filler) AdvanceAll(ctx context.Context, group string) error {
	backfills, faults := Of(ctx, f.records, group)
	for _, b := range backfills {
		_, err := f.Advance(ctx, group, b.Range)
		faults = errors.Join(faults, err)
	}
	return faults
}
