package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// chore is one piece of a tick's work. Whatever it leaves undone, the next tick finds again.
type chore struct {
	name string
	do   func(context.Context) error
}

// round is chores that may be done side by side. Its weight is its claim on the time that a tick has left.
type round struct {
	name   string
	weight int
	chores []chore
}

func roundOver[T any](name string, weight int, items []T, do func(context.Context, T) error) round {
	r := round{name: name, weight: weight}
	for _, item := range items {
		r.chores = append(r.chores, chore{fmt.Sprint(name, " ", item), func(ctx context.Context) error { return do(ctx, item) }})
	}
	slices.SortFunc(r.chores, func(a, b chore) int { return strings.Compare(a.name, b.name) })
	return r
}

func roundOf(name string, weight int, do func(context.Context) error) round {
	return round{name, weight, []chore{{name, do}}}
}

// bookmarks holds, for each round that has run out of time, the first chore that it did not come to.
type bookmarks struct {
	stored
	Next map[string]string `json:"next"`
}

var bookmarksKey = store.Key{Partition: "project", Sort: "tick"}

// makeRounds does the rounds in order. If ctx has a deadline, each gets its share of the time left, and then of what
// the others did not use. The next tick goes on where it stopped, so that neither a round nor a chore is starved.
func (e *Engine) makeRounds(ctx context.Context, rounds ...round) error {
	marks := bookmarks{Next: map[string]string{}}
	if _, limited := ctx.Deadline(); limited {
		if err := e.get(ctx, bookmarksKey, &marks); err != nil {
			return err
		}
	}
	for i, r := range rounds {
		first, _ := slices.BinarySearchFunc(r.chores, marks.Next[r.name], func(c chore, name string) int { return strings.Compare(c.name, name) })
		rounds[i].chores = slices.Concat(r.chores[first:], r.chores[:first])
	}
	rounds, faults := e.shareTime(ctx, rounds, marks, 1)
	rounds, more := e.shareTime(ctx, rounds, marks, 4)
	for _, r := range rounds {
		e.leaveToTick(ctx, jobs.RunID{}, fmt.Errorf("the tick ran out of time: the next begins at %s, the first of %d left", r.chores[0].name, len(r.chores)))
	}
	return errors.Join(faults, more)
}

// shareTime returns the rounds that it did not finish, with the chores that they have left. The spare weight
// is for returning in time.
func (e *Engine) shareTime(ctx context.Context, rounds []round, marks bookmarks, spare int) (unfinished []round, faults error) {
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
		if r.chores, err = e.doChores(ctx, r.chores, share); len(r.chores) > 0 {
			unfinished, marks.Next[r.name] = append(unfinished, r), r.chores[0].name
			var c change
			c.put(bookmarksKey, store.Any, marks)
			err = errors.Join(err, e.commit(ctx, &c))
		}
		faults = errors.Join(faults, err)
	}
	return unfinished, faults
}

// doChores returns those that it did not begin. The last quarter of its time is for those under way to end in.
func (e *Engine) doChores(tick context.Context, chores []chore, share time.Duration) (left []chore, err error) {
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
			switch err := untilSettled(func() error { return chores[i].do(ctx) }); {
			case err == nil:
			case ctx.Err() != nil && tick.Err() == nil:
				e.leaveToTick(tick, jobs.RunID{}, fmt.Errorf("the tick ran out of time in %s", chores[i].name))
			default:
				faults[i] = fmt.Errorf("%s: %w", chores[i].name, err)
			}
		}
	}
	var others sync.WaitGroup
	for range min(e.options.TickWidth, len(chores)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return chores[min(int(taken.Load()), len(chores)):], errors.Join(faults...)
}
