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

// TimeSharer does a tick's rounds of chores, each within its share of the time.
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

// Round is one kind of work, as chores that may be done side by side.
type Round struct {
	name string
	// weight is the round's claim on the time that a tick has left.
	weight int
	chores []chore
}

// Over returns a round with one chore for each item. The greater its weight, the more of the tick's time it gets.
func Over[T any](name string, weight int, items []T, do func(context.Context, T) error) Round {
	round := Round{name: name, weight: weight}
	for _, item := range items {
		round.chores = append(round.chores, chore{
			name: fmt.Sprint(name, " ", item),
			do:   func(ctx context.Context) error { return do(ctx, item) },
		})
	}
	slices.SortFunc(round.chores, func(a, b chore) int { return strings.Compare(a.name, b.name) })
	return round
}

// Of returns a round that has only one chore.
func Of(name string, weight int, do func(context.Context) error) Round {
	return Round{name: name, weight: weight, chores: []chore{{name: name, do: do}}}
}

// beginAt moves the chores that sort before the given name to the end.
func (r *Round) beginAt(name string) {
	first, _ := slices.BinarySearchFunc(r.chores, name, func(c chore, name string) int {
		return strings.Compare(c.name, name)
	})
	r.chores = slices.Concat(r.chores[first:], r.chores[:first])
}

// bookmarks holds, for each round that has run out of time, the first chore that it did not come to.
type bookmarks struct {
	state.Stored
	Next map[string]string `json:"next"`
}

var bookmarksKey = store.Key{Partition: "project", Sort: "tick"}

// These weights are claims on the time that no round uses, so that the tick returns before its deadline.
const (
	firstTurnSpare  = 1
	secondTurnSpare = 4
)

// unlimitedShare is each round's time in a tick that has no deadline.
const unlimitedShare = 24 * time.Hour

// Do does the rounds in order. If ctx has a deadline, each gets its share of the time left, and then of what
// the others did not use. The next tick goes on where it stopped, so that neither a round nor a chore is starved.
func (t *TimeSharer) Do(ctx context.Context, rounds ...Round) error {
	marks := bookmarks{Next: map[string]string{}}
	if _, limited := ctx.Deadline(); limited {
		if err := t.records.Get(ctx, bookmarksKey, &marks); err != nil {
			return err
		}
	}
	for i := range rounds {
		rounds[i].beginAt(marks.Next[rounds[i].name])
	}
	unfinished, firstFaults := t.shareTime(ctx, rounds, marks, firstTurnSpare)
	unfinished, secondFaults := t.shareTime(ctx, unfinished, marks, secondTurnSpare)
	for _, round := range unfinished {
		late := fmt.Errorf("the tick ran out of time: the next begins at %s, the first of %d left",
			round.chores[0].name, len(round.chores))
		t.records.LeaveToTick(ctx, jobs.RunID{}, late)
	}
	return errors.Join(firstFaults, secondFaults)
}

// shareTime gives each round one turn. It returns those that it did not finish, with the chores that they have left,
// and stores a bookmark for each.
func (t *TimeSharer) shareTime(
	ctx context.Context, rounds []Round, marks bookmarks, spareWeight int,
) (unfinished []Round, faults error) {
	weightLeft := spareWeight
	for _, round := range rounds {
		weightLeft += round.weight
	}
	for _, round := range rounds {
		share := unlimitedShare
		if deadline, limited := ctx.Deadline(); limited {
			share = time.Until(deadline) / time.Duration(weightLeft) * time.Duration(round.weight)
		}
		weightLeft -= round.weight
		left, err := t.doChores(ctx, round.chores, share)
		faults = errors.Join(faults, err)
		if len(left) == 0 {
			continue
		}
		round.chores = left
		unfinished = append(unfinished, round)
		marks.Next[round.name] = left[0].name
		var c state.Change
		c.Put(bookmarksKey, store.Any, marks)
		faults = errors.Join(faults, t.records.Commit(ctx, &c))
	}
	return unfinished, faults
}

// doChores does chores for a share of the tick's time, and returns those that it did not begin. It always begins the
// first. It begins none in the last quarter of the share, which is for those under way to end in.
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
			faults[i] = t.doChore(tick, ctx, chores[i])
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

// doChore does one chore within its round's share of the time. To outlast the share is no fault, since the next tick
// finds the work again.
func (t *TimeSharer) doChore(tick, share context.Context, c chore) error {
	err := state.RetryConflicts(func() error { return c.do(share) })
	if err == nil {
		return nil
	}
	if share.Err() != nil && tick.Err() == nil {
		t.records.LeaveToTick(tick, jobs.RunID{}, fmt.Errorf("the tick ran out of time in %s", c.name))
		return nil
	}
	return fmt.Errorf("%s: %w", c.name, err)
}
