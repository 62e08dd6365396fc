// Package backfills starts a range of cycles in order, a few at a time, or skips the range.
package backfills

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/store"
)

// Filler stores backfills and carries them on.
type Filler struct {
	records   *state.Store
	admission *admission.Controller
	starter   *starts.Starter
	operator  *operations.Operator
}

// New returns a filler, which starts and skips each run as a person would.
func New(
	records *state.Store, controller *admission.Controller, starter *starts.Starter, operator *operations.Operator,
) *Filler {
	return &Filler{records: records, admission: controller, starter: starter, operator: operator}
}

// backfillPartition holds every group's backfills.
const backfillPartition = "backfills"

// Backfill is the stored request to run a range of cycles, with how far it has come. A server carries it on, whether
// or not anyone is watching.
type Backfill struct {
	state.Stored
	ID      string          `json:"id"`
	Group   string          `json:"group"`
	Range   string          `json:"range,omitempty"`
	Request BackfillRequest `json:"request"`
	Actor   ledger.Actor    `json:"actor"`
	Created time.Time       `json:"created"`
	Total   int             `json:"total"`
	Started int             `json:"started"`
	// Next is the cycle to start next. It is empty once all have been, or if Ended says why the rest never will be.
	Next   string          `json:"next,omitempty"`
	Ended  string          `json:"ended,omitempty"`
	Advice []advice.Action `json:"advice,omitempty" doc:"The actions that ended names."`
	// Going lists the cycles that were active when last looked at, and then the one that was started last.
	Going []string `json:"going,omitempty"`
}

func (b *Backfill) key() store.Key {
	return store.Key{Partition: backfillPartition, Sort: b.Group + b.Range}
}

// noteStarted moves the backfill on from its next cycle, which now goes beside the active ones, to the following one.
func (b *Backfill) noteStarted(active []string, following string) {
	b.Going = slices.Concat(active, []string{b.Next})
	b.Next = following
	b.Started++
	if following == "" {
		// Some that were counted may have finished before their turn.
		b.Started = b.Total
	}
}

// end gives up the cycles that have yet to be started.
func (b *Backfill) end(reason string) {
	b.Next = ""
	b.Ended = reason
}

// Of lists a group's backfills, the oldest first.
func Of(ctx context.Context, records *state.Store, group string) ([]Backfill, error) {
	listed, err := state.List[Backfill](ctx, records, store.Query{Partition: backfillPartition, Prefix: group})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listed, func(a, b Backfill) int { return a.Created.Compare(b.Created) })
	// The prefix also matches groups whose names begin with this one's.
	return slices.DeleteFunc(listed, func(b Backfill) bool { return b.Group != group }), nil
}

// UnderWay names the groups whose backfills have cycles left.
func UnderWay(ctx context.Context, records *state.Store) ([]string, error) {
	backfills, err := state.List[Backfill](ctx, records, store.Query{Partition: backfillPartition})
	if err != nil {
		return nil, err
	}
	var groups []string
	for _, b := range backfills {
		if b.Next != "" {
			groups = lists.AppendNew(groups, b.Group)
		}
	}
	return groups, nil
}

// Stop keeps a group's backfills from starting any more runs. Those that they have started go on.
func (f *Filler) Stop(ctx context.Context, actor ledger.Actor, group string) error {
	return state.RetryConflicts(func() error {
		head, newest, err := f.records.Newest(ctx)
		if err != nil {
			return err
		}
		backfills, err := Of(ctx, f.records, group)
		if err != nil {
			return err
		}
		var c state.Change
		var unstarted []string
		for _, b := range backfills {
			if b.Next == "" {
				continue
			}
			unstarted = append(unstarted, b.Next)
			b.end(fmt.Sprintf("stopped by %s before %s", actor.Name, b.Next))
			c.Put(b.key(), b.Revision(), b)
		}
		if len(unstarted) == 0 {
			// To have nothing to stop is no fault, unless there is no such group.
			_, err := newest.Group(group)
			return err
		}
		detail := group + " before " + lists.Some(unstarted)
		c.PutHead(head, ledger.Entry{Actor: actor, Event: "backfill stopped", Detail: detail})
		return f.records.Commit(ctx, &c)
	})
}
