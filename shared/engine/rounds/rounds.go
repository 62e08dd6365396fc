// Package rounds shares a tick's time among its kinds of work, so that none starves.
package rounds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// TimeSharer does rounds of chores.
type TimeSharer struct {
	records *state.Store
	width   int
}

// New returns a time sharer that does up to width chores of a round at once.
func New(records *state.Store, width int) *TimeSharer {
	return &TimeSharer{records: records, width: width}
}

// chore is one piece of a tick's work. Whatever it leaves undone, the next tick finds again.
type chore struct {
	name string
	do   func(context.Context) error
}

// Round is chores that may be done side by side. Its weight is its claim on the time that a tick has left.
type Round struct {
	name   string
	weight int
	chores []chore
}

func Over[T any](name string, weight int, items []T, do func(context.Context, T) error) Round {
	r := Round{name: name, weight: weight}
	for _, item := range items {
		r.chores = append(r.chores, chore{fmt.Sprint(name, " ", item), func(ctx context.Context) error { return do(ctx, item) }})
	}
	slices.SortFunc(r.chores, func(a, b chore) int { return strings.Compare(a.name, b.name) })
	return r
}

func Of(name string, weight int, do func(context.Context) error) Round {
	return Round{name, weight, []chore{{name, do}}}
}

// bookmarks holds, for each round that has run out of time, the first chore that it did not come to.
type bookmarks struct {
	state.Stored
	Next map[string]string `json:"next"`
}

var bookmarksKey = store.Key{Partition: "project", Sort: "tick"}

// Do does the rounds in order. If ctx has a deadline, each gets its share of the time left, and then of what
// the others did not use. The next tick goes on where it stopped, so that neither a round nor a chore is starved.
func (t *TimeSharer) Do(ctx context.Context, rounds ...Round) error {
	marks := bookmarks{Next: map[string]string{}}
	if _, limited := ctx.Deadline(); limited {
		if err := t.records.Get(ctx, bookmarksKey, &marks); err != nil {
			return err
		}
	}
	for i, r := range rounds {
		first, _ := slices.BinarySearchFunc(r.chores, marks.Next[r.name], func(c chore, name string) int { return strings.Compare(c.name, name) })
		rounds[i].chores = slices.Concat(r.chores[first:], r.chores[:first])
	}
	rounds, faults := t.shareTime(ctx, rounds, marks, 1)
	rounds, more := t.shareTime(ctx, rounds, marks, 4)
	for _, r := range rounds {
		t.records.LeaveToTick(ctx, jobs.RunID{}, fmt.Errorf("the tick ran out of time: the next begins at %s, the first of %d left", r.chores[0].name, len(r.chores)))
	}
	return errors.Join(faults, more)
}

// shareTime returns the rounds that it did not finish, with the chores that they have left. The spare weight
// is for returning in time.
func (t *TimeSharer) shareTime(ctx context.Context, rounds []Round, marks bookmarks, spare int) (unfinished []Round, faults error) {
	weights := spare
	for _, r := range rounds {
		weights += r.weight
	}
	for _, r := range rounds {
		share := 24 * time.Hour
		if deadline, limited := ctx.Deadline(); limited {
			share = time.Until(deadline) / time.Duration(weights) * time.Duration(r.weight)
		}
		weights -= r.weight
		var err error
		if r.chores, err = t.doChores(ctx, r.chores, share); len(r.chores) > 0 {
			unfinished, marks.Next[r.name] = append(unfinished, r), r.chores[0].name
			var c state.Change
			c.Put(bookmarksKey, store.Any, marks)
			err = errors.Join(err, t.records.Commit(ctx, &c))
		}
		faults = errors.Join(faults, err)
	}
	return unfinished, faults
}

// doChores returns those that it did not begin. The last quarter of its time is for those under way to end in.
func (t *TimeSharer) doChores(tick context.Context, chores []chore, share time.Duration) (left []chore, err error) {
	ctx, cancel := context.WithTimeout(tick, share)
	defer cancel()
	lastStart := time.Now().Add(share / 4 * 3)
	faults := make([]error, len(chores))
	var taken atomic.Int64
	work := func() {
		for taken.Load() == 0 || time.Now().Before(lastStart) {
			i := int(taken.Add(1) - 1)
			if i >= len(chores) {
				return
			}
			switch err := state.RetryConflicts(func() error { return chores[i].do(ctx) }); {
			case err == nil:
			case ctx.Err() != nil && tick.Err() == nil:
				t.records.LeaveToTick(tick, jobs.RunID{}, fmt.Errorf("the tick ran out of time in %s", chores[i].name))
			default:
				faults[i] = fmt.Errorf("%s: %w", chores[i].name, err)
			}
		}
	}
	var others sync.WaitGroup
	for range min(t.width, len(chores)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return chores[min(int(taken.Load()), len(chores)):], errors.Join(faults...)
}
