package seals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const (
	// checkEvery is the time between two checks of a seal's rows. After a fault, the next try comes in retryAfter.
	checkEvery = 24 * time.Hour
	retryAfter = time.Hour
	// abandonedAfter is how long a seal that is being made or lifted may go without a step, before a tick sees to it.
	abandonedAfter = 15 * time.Minute
	// watchTime is the most of a tick that seals take, so that the next one is not late.
	watchTime = 45 * time.Second
)

// Watch sees to the seals that are due, the longest overdue first. It verifies their rows again, and cleans up after a
// command that was cut short. A seal that has had its turn goes to the back, so that none can starve the others.
func (s *Sealer) Watch(ctx context.Context, at time.Time) (faults error) {
	ctx, cancel := context.WithTimeout(ctx, watchTime)
	defer cancel()
	const mostPerTick = 200
	queue, err := state.List[dueEntry](ctx, s.records, store.Query{Partition: duePartition, Limit: mostPerTick})
	if err != nil {
		return err
	}
	end := lastStart(ctx)
	for i, entry := range queue {
		if entry.Due.After(at) || i > 0 && time.Now().After(end) {
			break
		}
		// The seals share one turn's time, so only the first begins with all of it.
		t := &turn{Sealer: s, id: entry.Run, lastStart: end, steps: i}
		if err := t.tend(ctx, entry, at); err != nil {
			putOffErr := t.putOff(context.WithoutCancel(ctx), at)
			faults = errors.Join(faults, fmt.Errorf("the seal of %s: %w", t.id, err), putOffErr)
		}
	}
	return faults
}

// tend sees to one seal, unless someone else has since it was listed. It stops if an auditor takes the seal in hand.
func (t *turn) tend(ctx context.Context, listed dueEntry, at time.Time) error {
	if err := t.read(ctx); err != nil || !t.record.Due.Equal(listed.Due) {
		return err
	}
	if t.record.Stage.tentative() {
		err := t.giveUp(ctx, refuseSeal(t.id, "the command that began the seal did not finish it"))
		if errors.Is(err, store.ErrConflict) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	stood := t.record.Stage == standing
	_, err := t.repeat(ctx, func(ctx context.Context) (bool, error) {
		switch stage := t.record.Stage; {
		case stood && stage == standing:
			return t.recheck(ctx, at)
		case !stood && (stage == marking || stage.lifted()):
			return false, t.advance(ctx)
		}
		return true, nil
	})
	return err
}

// putOff sends a seal to the back of the queue after a fault.
func (t *turn) putOff(ctx context.Context, at time.Time) error {
	var stored record
	if err := t.records.Get(ctx, recordKey(t.id.String()), &stored); err != nil || !stored.Exists() {
		return err
	}
	var c state.Change
	stored.put(&c, at.Add(abandonedAfter))
	return t.records.CommitUnlessBeaten(ctx, &c)
}

// recheck takes one step in verifying a standing seal's rows, and tells whether that was the last.
func (t *turn) recheck(ctx context.Context, at time.Time) (done bool, err error) {
	if t.record.Checking.Slices < len(t.cover.Slices) {
		_, err = t.checkNext(ctx)
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err != nil {
		// One table's database must not keep the others from being verified. Its error may quote a row, so the
		// check, which viewers see, leaves that out.
		unread := t.nextSlices()
		t.record.Checking.addUnread(unread, "its database could not be read; the server's log says why")
		t.records.LeaveToTick(ctx, t.id, fmt.Errorf("%s cannot be read: %w", tableOf(unread), err))
	}
	var c state.Change
	if t.record.Checking.Slices < len(t.cover.Slices) {
		t.record.put(&c, at)
		return false, t.records.Commit(ctx, &c)
	}
	t.record.endCheck(at)
	if err := t.tellOfFindings(ctx, &c); err != nil {
		return false, err
	}
	wait := checkEvery
	if t.record.Checked.Unread > 0 {
		wait = retryAfter
	}
	t.record.put(&c, at.Add(wait))
	if err := t.records.Commit(ctx, &c); err != nil {
		return false, err
	}
	if c.HasAlerts() {
		t.records.LeaveToTick(ctx, t.id, t.outbox.Send(ctx, state.Now()))
	}
	return true, nil
}

// These are the events by which a run's ledger says that its sealed data differs, and that it no longer does.
const (
	FoundAltered = "altered"
	FoundMended  = "verified"
)

// tellOfFindings raises an alert if the check that has just ended found a difference that is new. The run's ledger
// tells of that, and of the day on which all is well again.
func (t *turn) tellOfFindings(ctx context.Context, c *state.Change) error {
	check, known := t.record.Checked, t.record.Alerted
	found := check.findings()
	fresh := slices.DeleteFunc(slices.Clone(found), func(finding string) bool { return slices.Contains(known, finding) })
	t.record.Alerted = found
	if check.Unread > 0 {
		// What could not be read may still be as it was found.
		t.record.Alerted = slices.Concat(known, fresh)
	}
	var entry ledger.Entry
	switch name := t.id.String(); {
	case len(fresh) > 0:
		subject := "The sealed data of " + name + " has been altered"
		next := advice.Sprintf("%s\nPut those rows back as they were. Or, to restate the period, %s\nTo see the run: %s",
			check.listAltered(), advice.Reopen(name), advice.Status(name))
		outbox.Add(c, spec.AlertAltered, t.id.Step(""), subject, next)
		entry = ledger.Entry{Actor: ledger.Weir, Event: FoundAltered, Detail: check.account()}
	case len(known) > 0 && len(t.record.Alerted) == 0:
		entry = ledger.Entry{Actor: ledger.Weir, Event: FoundMended, Detail: "no longer altered; " + check.Summary()}
	default:
		return nil
	}
	run, err := t.records.ReadRun(ctx, t.id)
	if err != nil {
		return err
	}
	c.PutRun(run, entry)
	return nil
}

// findings has a digest of each difference. Beyond those that are listed, it can only tell how many there are.
func (c DataCheck) findings() (digests []string) {
	for _, verdict := range c.Differences {
		digests = append(digests, previews.Digest(verdict))
	}
	if c.Altered > len(c.Differences) {
		digests = append(digests, previews.Digest(c.Altered))
	}
	return digests
}
