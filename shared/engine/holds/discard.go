package holds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// holdingSteps is the partition that lists the steps whose held work may have to be discarded.
const holdingSteps = "holding"

// Held rows last as long as their run may publish them. The load's next attempt drops them in any case.

// dropTimeout keeps a database that does not answer from holding up a tick.
const dropTimeout = 20 * time.Second

// Holding lists a held attempt. That of a load may have rows in a staging table.
type Holding struct {
	state.Stored
	Step    jobs.StepID `json:"step"`
	Attempt int         `json:"attempt"`
}

// discardLease starts what stands for a lease in the assignment to drop an attempt's rows.
const discardLease = "discard "

func holdingKey(id jobs.StepID) store.Key {
	return store.Key{Partition: holdingSteps, Sort: id.String()}
}

// DiscardAllNeedless is for each tick.
func (k *Keeper) DiscardAllNeedless(ctx context.Context, at time.Time) error {
	all, err := state.List[Holding](ctx, k.records, store.Query{Partition: holdingSteps})
	seen := map[jobs.RunID]bool{}
	for _, h := range all {
		if !seen[h.Step.RunID] {
			seen[h.Step.RunID] = true
			// A database that is out of reach must not hold up the rest.
			k.records.LeaveToTick(ctx, h.Step.RunID, k.DiscardNeedless(ctx, h.Step.RunID, at))
		}
	}
	return err
}

// DiscardOfClosedRuns drops what a fault kept a stop or a delete from dropping. With no server, no tick does that.
func (k *Keeper) DiscardOfClosedRuns(ctx context.Context, group string) error {
	all, err := state.List[Holding](ctx, k.records, store.Query{Partition: holdingSteps, Prefix: group + "/"})
	for _, h := range slices.CompactFunc(all, func(a, b Holding) bool { return a.Step.RunID == b.Step.RunID }) {
		v, failure := k.records.ViewOfRun(ctx, h.Step.RunID)
		if failure == nil && v.Run.Closed != nil {
			failure = k.DiscardNeedless(ctx, h.Step.RunID, state.Now())
		}
		err = errors.Join(err, failure)
	}
	return err
}

// DiscardNeedless drops the held rows that a run has no more use for. It does nothing while the run's pass is open.
func (k *Keeper) DiscardNeedless(ctx context.Context, id jobs.RunID, at time.Time) error {
	all, err := state.List[Holding](ctx, k.records, store.Query{Partition: holdingSteps, Prefix: id.String() + "/"})
	for _, h := range all {
		err = errors.Join(err, state.RetryConflicts(func() error { return k.discardIfNeedless(ctx, h, at) }))
	}
	return err
}

func (k *Keeper) discardIfNeedless(ctx context.Context, h Holding, at time.Time) error {
	v, err := k.records.ViewOfRun(ctx, h.Step.RunID)
	if err != nil || !v.Run.Ended() {
		return err
	}
	if err := k.records.FillSteps(ctx, v); err != nil {
		return err
	}
	w, err := k.records.LatestWork(ctx, v, h.Step.Name)
	if err != nil {
		return err
	}
	if attempt := w.Record.Latest; attempt.Holds() && attempt.Held.Discarded.IsZero() {
		why := whyNeedless(v, h.Step.Name, at)
		if why == "" {
			return nil
		}
		// Writing the run too makes this conflict with whatever would set it going again.
		var c state.Change
		noteDiscarded(w, &c, why)
		c.PutRun(v.Run)
		if err := k.records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	if host := w.Definition.Host; host != "" {
		return workers.OfferDiscard(ctx, k.records, host, h.Step, h.Attempt)
	}
	return k.dropHeldRows(ctx, h)
}

// whyNeedless is empty while the run may yet publish a step's held rows.
func whyNeedless(v *state.View, name string, at time.Time) string {
	attempt := v.Step(name).Latest
	holder := func(is func(audit string) bool) bool {
		return slices.ContainsFunc(attempt.Held.By, func(audit string) bool { return v.Graph.Has(audit) && v.HasBegun(audit) && is(audit) })
	}
	switch life := cmp.Or(time.Duration(v.Version.Project.Retention), state.DefaultCopyLife); {
	case v.Run.ClosedBy(ledger.ChoiceDelete) || v.Run.ClosedBy(ledger.ChoiceSkip):
		return "the run was " + v.Run.Closed.Choice.Past()
	case v.Void(name) || !v.Graph.Has(name):
		return "the step is to be done again"
	case holder(func(audit string) bool { return v.Step(audit).Latest.Rejected() && v.Stopped(audit) }):
		return "they were rejected, and the run was stopped"
	case holder(func(audit string) bool { return v.Standing(audit) == state.StepAtGate }):
	case at.Sub(v.Run.PassStarted) > life && at.Sub(attempt.Ended) > life:
		return "the run was left for longer than the retention"
	}
	return ""
}

func noteDiscarded(w *state.Work, c *state.Change, why string) {
	attempt := &w.Record.Latest
	attempt.Held.Discarded = state.Now()
	loaded, _, _ := strings.Cut(attempt.Summary, heldUntil)
	attempt.Summary = loaded + "; discarded, since " + why
	c.PutStep(w.ID, w.Record, attempt.Entry("discarded"))
}

// Discarding gives the assignment to drop an attempt's rows.
func (k *Keeper) Discarding(ctx context.Context, h Holding) (*jobs.Assignment, error) {
	v, err := k.records.ViewOfStep(ctx, h.Step)
	if err != nil {
		return nil, err
	}
	w, err := k.records.LatestWork(ctx, v, h.Step.Name)
	if err != nil {
		return nil, err
	}
	if !w.Definition.FillsTable() {
		return nil, k.ForgetHolding(ctx, h)
	}
	assignment, err := assignments.Describe(ctx, k.records, w)
	assignment.Discard, assignment.Attempt, assignment.Lease = true, h.Attempt, discardLease+strconv.Itoa(h.Attempt)
	return &assignment, err
}

func (k *Keeper) dropHeldRows(ctx context.Context, h Holding) error {
	assignment, err := k.Discarding(ctx, h)
	if assignment == nil || err != nil {
		return err
	}
	job, err := assignment.Job()
	if err != nil {
		return err
	}
	job.Log = io.Discard
	limited, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	if _, err := k.runner.Run(limited, job); err != nil {
		return fmt.Errorf("cannot drop the held rows of %s: %w", h.Step, err)
	}
	return k.ForgetHolding(ctx, h)
}

// ForgetHolding leaves the entry of a later attempt.
func (k *Keeper) ForgetHolding(ctx context.Context, h Holding) error {
	var listed Holding
	if err := k.records.Get(ctx, holdingKey(h.Step), &listed); err != nil || !listed.Exists() || listed.Attempt != h.Attempt {
		return err
	}
	return k.records.Remove(ctx, holdingKey(h.Step), listed.Revision())
}

// Expect lists an attempt that may come to hold rows, in the change that begins it.
func Expect(c *state.Change, id jobs.StepID, attempt int) {
	c.Put(holdingKey(id), store.Any, Holding{Step: id, Attempt: attempt})
}

// DiscardedUnder tells whether a lease is that of an assignment to drop rows, and whose.
func DiscardedUnder(id jobs.StepID, lease string) (Holding, bool) {
	attempt, discards := strings.CutPrefix(lease, discardLease)
	number, _ := strconv.Atoi(attempt) // no entry has attempt 0
	return Holding{Step: id, Attempt: number}, discards
}
