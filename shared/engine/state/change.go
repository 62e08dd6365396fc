package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Change gathers the writes of one transaction.
type Change struct {
	writes []store.Write
	// alerts are observed once the writes, which put them in the outbox, are stored.
	alerts []Event
	// err holds whatever has gone wrong in gathering the writes. Commit returns it.
	err error
}

func (c *Change) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	c.err = errors.Join(c.err, err)
	return encoded
}

// Put writes an item as JSON, on condition that it is still at a revision.
func (c *Change) Put(key store.Key, condition store.Revision, value any) {
	c.writes = append(c.writes, store.Write{Key: key, If: condition, Value: c.encode(value)})
}

// Remove deletes an item, whatever its revision.
func (c *Change) Remove(key store.Key) { c.RemoveAt(key, store.Any) }

// RemoveAt deletes an item, on condition that it is still at a revision.
func (c *Change) RemoveAt(key store.Key, condition store.Revision) {
	c.writes = append(c.writes, store.Write{Key: key, If: condition})
}

// PutRun writes a run's record with the ledger entries that explain the change, and keeps the lists of runs in step.
// The commit is refused if that would change the results of a sealed run.
func (c *Change) PutRun(run *Run, entries ...ledger.Entry) {
	c.err = errors.Join(c.err, run.checkLock())
	for _, entry := range entries {
		entry.Run = run.ID.String()
		c.link(LedgerPartition(run.ID), &run.Ledger, entry)
	}
	c.Put(runKey(run.ID), run.revision, run)
	c.index(openKey(run.ID), !run.Ended(), run.ID)
	c.index(ageKey(run.ID, run.Created), true, run.Summary())
	c.index(store.Key{Partition: GroupPartition(run.ID.Group), Sort: run.Place()}, true, run.Summary())
	unfinished := !run.Ended() || run.Outcome == Failed
	c.index(store.Key{Partition: UnfinishedPartition(run.ID.Group), Sort: run.Place()}, unfinished, run.Summary())
	// A first pass that has not failed was never listed, which spares most runs a write.
	if run.Outcome == Failed || run.Pass > 1 {
		c.index(store.Key{Partition: FailedPartition, Sort: run.Place()}, run.Outcome == Failed, run.ID)
	}
}

// PutHead writes the project's record with the ledger entry that explains the change.
func (c *Change) PutHead(head *Head, entry ledger.Entry) {
	c.link(projectLedger, &head.Ledger, entry)
	c.Put(headKey, head.revision, head)
}

// index lists a run under a key, or takes it off that list.
func (c *Change) index(key store.Key, listed bool, value any) {
	if listed {
		c.Put(key, store.Any, value)
	} else {
		c.Remove(key)
	}
}

// PutStep writes a step's record with the ledger entries that explain the change. The commit fails if the step's state
// has changed in a way that package lifecycle does not list.
func (c *Change) PutStep(id jobs.StepID, step *Step, entries ...ledger.Entry) {
	if step.limited {
		c.err = errors.Join(c.err, errLimited)
	}
	if err := step.checkTransition(); err != nil {
		c.err = errors.Join(c.err, fmt.Errorf("%s: %w", id, err))
	}
	for _, entry := range entries {
		entry.Run, entry.Step = id.RunID.String(), id.Name
		c.link(LedgerPartition(id.RunID), &step.Ledger, entry)
	}
	c.Put(stepKey(id), step.revision, step)
}

// Commit stores a change whole or not at all. It gives store.ErrConflict if a record has been written since it was
// read.
func (s *Store) Commit(ctx context.Context, c *Change) error {
	if c.err != nil {
		return c.err
	}
	if err := s.items.Commit(ctx, c.writes...); err != nil {
		return err
	}
	for _, alert := range c.alerts {
		s.Observe(ctx, alert)
	}
	return nil
}

// RetryConflicts repeats a read and commit that has lost a race. Each loss is another process's progress, so this ends.
func RetryConflicts(try func() error) error {
	for losses := 0; ; losses++ {
		if err := try(); !errors.Is(err, store.ErrConflict) {
			return err
		}
		BackOff(losses)
	}
}

// BackOff spreads out those who keep losing the race for one item, such as a slot. A first loss costs no wait.
func BackOff(losses int) {
	if losses > 0 {
		time.Sleep(rand.N(2 * time.Millisecond << min(losses, 8)))
	}
}

// Remove deletes an item, unless it has been written again since it was read.
func (s *Store) Remove(ctx context.Context, key store.Key, read store.Revision) error {
	var c Change
	c.RemoveAt(key, read)
	return s.CommitUnlessBeaten(ctx, &c)
}

// CommitUnlessBeaten is for a change that is not needed if another process has got there first.
func (s *Store) CommitUnlessBeaten(ctx context.Context, c *Change) error {
	if err := s.Commit(ctx, c); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

// Now is the time as the engine stores it: in UTC, to the microsecond.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// link adds an entry to a ledger, and moves the end of the record's hash chain on to it.
func (c *Change) link(partition string, end *ledger.Chain, entry ledger.Entry) {
	entry.At = Now()
	write, err := end.Append(partition, entry)
	c.writes = append(c.writes, write)
	c.err = errors.Join(c.err, err)
}

// NoteAlert has the event observed once the change is stored.
func (c *Change) NoteAlert(event Event) { c.alerts = append(c.alerts, event) }

// HasAlerts tells whether there are alerts to send once the change is stored.
func (c *Change) HasAlerts() bool { return len(c.alerts) > 0 }

// Empty is true until something has been added to the change.
func (c *Change) Empty() bool { return len(c.writes) == 0 }
