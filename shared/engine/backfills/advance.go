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

// turnTime is how long Advance goes on. It leaves the rest of a long stretch of finished cycles to the next call.
const turnTime = 5 * time.Second

// Advance starts as many of a backfill's runs as there is room for. Any number of processes may do so at once.
func (f *Filler) Advance(ctx context.Context, group, cycleRange string) (BackfillProgress, error) {
	began := state.Now()
	for {
		var progress BackfillProgress
		var moved bool
		err := state.RetryConflicts(func() (err error) {
			progress = BackfillProgress{Backfill: Backfill{Group: group, Range: cycleRange}}
			moved, err = f.advanceByOne(ctx, &progress)
			return err
		})
		if err != nil || !moved || state.Now().Sub(began) >= turnTime {
			return progress, err
		}
	}
}

// advanceByOne reads the backfill into progress, and starts its next cycle if there is room. It tells whether it has
// changed the backfill.
func (f *Filler) advanceByOne(ctx context.Context, progress *BackfillProgress) (bool, error) {
	b := &progress.Backfill
	if err := f.records.Get(ctx, b.key(), b); err != nil {
		return false, err
	}
	if b.Next == "" {
		return false, nil
	}
	active, held, err := f.stillGoing(ctx, b)
	if err != nil {
		return false, err
	}
	progress.Held = held
	// While one run is held up, to start more would only make a queue.
	if held || len(active) >= b.Request.Parallel {
		return false, nil
	}
	following, err := f.startNext(ctx, b)
	switch {
	case refusal.Is(err):
		b.end(fmt.Sprintf("%s could not be started: %s", b.Next, err))
		b.Advice = advice.Of(err).Next
	case err != nil:
		return false, err
	default:
		b.noteStarted(active, following)
	}
	var c state.Change
	c.Put(b.key(), b.Revision(), b)
	return true, f.records.Commit(ctx, &c)
}

// stillGoing names the backfill's cycles whose runs can go further without a person, and tells whether any other is
// held up by another run.
func (f *Filler) stillGoing(ctx context.Context, b *Backfill) (active []string, held bool, err error) {
	views, err := parallel.Map(b.Going, func(cycle string) (*state.View, error) {
		return f.admission.View(ctx, jobs.RunID{Group: b.Group, Cycle: cycle})
	})
	if err != nil {
		return nil, false, err
	}
	for _, v := range views {
		if v.Active() {
			active = append(active, v.Run.ID.Cycle)
		} else if v.Status() == state.Pending {
			held = true
		}
	}
	return active, held, nil
}

// startNext starts the backfill's next cycle, and returns the one that follows it, if any.
func (f *Filler) startNext(ctx context.Context, b *Backfill) (following string, err error) {
	following, err = cycleAfterNext(ctx, f.records, b)
	if err != nil {
		return "", err
	}
	_, err = f.starter.StartOnce(ctx, b.Actor, starts.StartRequest{
		Group:    b.Group,
		Cycle:    b.Next,
		Params:   b.Request.Params,
		Backfill: true,
		Early:    b.Request.Early,
		// The run keeps the backfill's ID, so that it is not retried again after a crash before the backfill is stored.
		Previewed: b.ID,
	})
	return following, err
}

// cycleAfterNext names the cycle that follows the backfill's next one. It is empty if the next is the last.
func cycleAfterNext(ctx context.Context, records *state.Store, b *Backfill) (string, error) {
	_, newest, err := records.Newest(ctx)
	if err != nil {
		return "", err
	}
	remaining, err := rangeOf(newest, b.Group, b.Request, b.Next)
	if err != nil {
		return "", err
	}
	for run, err := range remaining.all(ctx, records) {
		return run.ID.Cycle, err
	}
	return "", nil
}

// MakeRoom lets a backfill go on at once when one of its runs has gone as far as it can. Otherwise the next tick does.
func (f *Filler) MakeRoom(ctx context.Context, id jobs.RunID) {
	f.records.LeaveToTick(ctx, id, f.advancePast(ctx, id))
}

func (f *Filler) advancePast(ctx context.Context, id jobs.RunID) error {
	backfills, err := Of(ctx, f.records, id.Group)
	if err != nil {
		return err
	}
	for _, b := range backfills {
		if b.Next == "" || !slices.Contains(b.Going, id.Cycle) {
			continue
		}
		if _, err := f.Advance(ctx, b.Group, b.Range); err != nil {
			return err
		}
	}
	return nil
}

// AdvanceAll advances each of a group's backfills. A fault in one holds up no other.
func (f *Filler) AdvanceAll(ctx context.Context, group string) error {
	backfills, err := Of(ctx, f.records, group)
	if err != nil {
		return err
	}
	var faults error
	for _, b := range backfills {
		_, err := f.Advance(ctx, group, b.Range)
		faults = errors.Join(faults, err)
	}
	return faults
}
