package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// change gathers the writes of one transaction.
type change struct {
	writes []store.Write
	// alerts are among the writes, and are sent once those are stored.
	alerts []Event
	err    error
}

func (c *change) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	c.err = errors.Join(c.err, err)
	return encoded
}

func (c *change) put(key store.Key, condition store.Revision, value any) {
	c.writes = append(c.writes, store.Write{Key: key, If: condition, Value: c.encode(value)})
}

func (c *change) remove(key store.Key) { c.removeAt(key, store.Any) }

func (c *change) removeAt(key store.Key, condition store.Revision) {
	c.writes = append(c.writes, store.Write{Key: key, If: condition})
}

// putRun writes a run's record with the ledger entries that explain the change.
func (c *change) putRun(run *runRecord, entries ...Entry) {
	for _, entry := range entries {
		entry.Run = run.ID.String()
		c.link(ledgerPartition(run.ID), &run.Ledger, entry)
	}
	c.put(runKey(run.ID), run.revision, run)
	c.index(openKey(run.ID), !run.ended(), run.ID)
	c.index(ageKey(run.ID, run.Created), !run.closedBy(ChoiceDelete), run.summary())
	c.index(store.Key{Partition: groupPartition(run.ID.Group), Sort: run.place()}, true, run.summary())
	c.index(store.Key{Partition: unfinishedPartition(run.ID.Group), Sort: run.place()}, !run.ended() || run.Outcome == Failed, run.summary())
	// A first pass that has not failed was never listed, which spares most runs a write.
	if run.Outcome == Failed || run.Pass > 1 {
		c.index(store.Key{Partition: failedRuns, Sort: run.place()}, run.Outcome == Failed, run.ID)
	}
}

// putHead writes the project's record with the ledger entry that explains the change.
func (c *change) putHead(head *headRecord, entry Entry) {
	c.link(projectLedger, &head.Ledger, entry)
	c.put(headKey, head.revision, head)
}

func (c *change) index(key store.Key, listed bool, value any) {
	if listed {
		c.put(key, store.Any, value)
	} else {
		c.remove(key)
	}
}

// putStep writes a step's record with the ledger entries that explain the change.
func (c *change) putStep(id jobs.StepID, step *stepRecord, entries ...Entry) {
	for _, entry := range entries {
		entry.Run, entry.Step = id.RunID.String(), id.Name
		c.link(ledgerPartition(id.RunID), &step.Ledger, entry)
	}
	c.put(stepKey(id), step.revision, step)
}

func (e *Engine) commit(ctx context.Context, c *change) error {
	if c.err != nil {
		return c.err
	}
	if err := e.options.Store.Commit(ctx, c.writes...); err != nil {
		return err
	}
	for _, alert := range c.alerts {
		e.options.Observe(ctx, alert)
	}
	return nil
}

// untilSettled repeats a read-and-commit that lost a race. Each loss is another's progress, so it ends.
func untilSettled(try func() error) error {
	for losses := 0; ; losses++ {
		if err := try(); !errors.Is(err, store.ErrConflict) {
			return err
		}
		giveWay(losses)
	}
}

// giveWay spreads out those who keep losing the race for one item, such as a slot. A first loss costs no wait.
func giveWay(losses int) {
	if losses > 0 {
		time.Sleep(rand.N(2 * time.Millisecond << min(losses, 8)))
	}
}

type record interface{ setRevision(store.Revision) }

// get leaves the record as it is if there is no such item.
func (e *Engine) get(ctx context.Context, key store.Key, into record) error {
	item, err := e.options.Store.Get(ctx, key)
	if err != nil || item.Revision == store.Absent {
		return err
	}
	return decode(item, into)
}

func decode(item store.Item, into any) error {
	if err := json.Unmarshal(item.Value, into); err != nil {
		return fmt.Errorf("the state's item %s %s is damaged: %w", item.Key.Partition, item.Key.Sort, err)
	}
	if record, ok := into.(record); ok {
		record.setRevision(item.Revision)
	}
	return nil
}

func list[T any](ctx context.Context, e *Engine, query store.Query) ([]T, error) {
	items, err := e.options.Store.List(ctx, query)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(items))
	for i, item := range items {
		if err := decode(item, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// scan reads a listing a page at a time, for a loop that usually stops early. It ends after an error.
func scan[T any](ctx context.Context, e *Engine, query store.Query) iter.Seq2[T, error] {
	return scanWith[T](ctx, e.options.Store.List, query)
}

func scanWith[T any](ctx context.Context, list func(context.Context, store.Query) ([]store.Item, error), query store.Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for query.Limit = 16; ; query.Limit = min(4*query.Limit, 1024) {
			items, err := list(ctx, query)
			for _, item := range items {
				var value T
				if err = decode(item, &value); err != nil {
					break
				}
				query.After = item.Key.Sort
				if !yield(value, nil) {
					return
				}
			}
			if err != nil {
				yield(*new(T), err)
			}
			if err != nil || len(items) < query.Limit {
				return
			}
		}
	}
}

// discard deletes an item, unless it has been written again since it was read.
func (e *Engine) discard(ctx context.Context, key store.Key, read store.Revision) error {
	var c change
	c.removeAt(key, read)
	return e.commitUnlessBeaten(ctx, &c)
}

// commitUnlessBeaten is for a change that is not needed if another process has got there first.
func (e *Engine) commitUnlessBeaten(ctx context.Context, c *change) error {
	if err := e.commit(ctx, c); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
