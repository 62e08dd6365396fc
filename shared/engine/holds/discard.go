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
	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Held rows last as long as their run may publish them. The load's next attempt drops them in any case.

// holdingSteps is the partition that lists the steps whose held work may have to be discarded.
const holdingSteps = "holding"

// dropTimeout keeps a database that does not answer from holding up a tick.
const dropTimeout = 20 * time.Second

// Holding is an entry in that list. If its step fills a table, the attempt may have rows in a staging table.
type Holding struct {
	state.Stored
	Step    jobs.StepID `json:"step"`
	Attempt int         `json:"attempt"`
}

// Dropping rows takes no lease. Its assignment has this word in place of one, with the attempt's number.
const discardLease = "discard "

func holdingKey(id jobs.StepID) store.Key {
	return store.Key{Partition: holdingSteps, Sort: id.String()}
}

// DiscardAllNeedless does DiscardNeedless for every run that holds rows. Each tick calls it.
func (k *Keeper) DiscardAllNeedless(ctx context.Context, at time.Time) error {
	runs, err := k.runsThatHold(ctx, "")
	for _, run := range runs {
		// A database that is out of reach must not hold up the rest.
		k.records.LeaveToTick(ctx, run, k.DiscardNeedless(ctx, run, at))
	}
	return err
}

// runsThatHold lists the runs with a held attempt, among those whose names have a prefix.
func (k *Keeper) runsThatHold(ctx context.Context, prefix string) (runs []jobs.RunID, err error) {
	all, err := state.List[Holding](ctx, k.records, store.Query{Partition: holdingSteps, Prefix: prefix})
	for _, h := range all {
		runs = append(runs, h.Step.RunID)
	}
	return slices.Compact(runs), err
}

// DiscardOfClosedRuns drops what a fault kept a stop or a delete from dropping. With no server, no tick does that.
func (k *Keeper) DiscardOfClosedRuns(ctx context.Context, group string) error {
	runs, err := k.runsThatHold(ctx, group+"/")
	for _, run := range runs {
		v, failure := k.records.ViewOfRun(ctx, run)
		if failure == nil && v.Run.Closed != nil {
			failure = k.DiscardNeedless(ctx, run, state.Now())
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
	if w.Record.State() == lifecycle.Held {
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

// whyNeedless says why a step's held rows can go. It is empty while the run may yet publish them.
func whyNeedless(v *state.View, name string, at time.Time) string {
	attempt := v.Step(name).Latest
	audits := slices.DeleteFunc(slices.Clone(attempt.Held.By), func(audit string) bool {
		return !v.Graph.Has(audit) || !v.HasBegun(audit)
	})
	givenUp := func(audit string) bool { return v.Step(audit).State() == lifecycle.Rejected && v.Stopped(audit) }
	waits := func(audit string) bool { return v.Standing(audit) == state.StepAtGate }
	life := cmp.Or(time.Duration(v.Version.Project.Retention), state.DefaultCopyLife)
	switch {
	case v.Run.ClosedBy(ledger.ChoiceDelete) || v.Run.ClosedBy(ledger.ChoiceSkip):
		return "the run was " + v.Run.Closed.Choice.Past()
	case v.Void(name) || !v.Graph.Has(name):
		return "the step is to be done again"
	case slices.ContainsFunc(audits, givenUp):
		return "they were rejected, and the run was stopped"
	case !slices.ContainsFunc(audits, waits) && at.Sub(v.Run.PassStarted) > life && at.Sub(attempt.Ended) > life:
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

// Discarding gives the assignment to drop an attempt's rows, or nil if it can have staged none.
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
	assignment.Discard = true
	assignment.Attempt = h.Attempt
	assignment.Lease = discardLease + strconv.Itoa(h.Attempt)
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

// ForgetHolding takes an attempt off the list. If a later one has taken its place there, that stays.
func (k *Keeper) ForgetHolding(ctx context.Context, h Holding) error {
	var listed Holding
	if err := k.records.Get(ctx, holdingKey(h.Step), &listed); err != nil {
		return err
	}
	if !listed.Exists() || listed.Attempt != h.Attempt {
		return nil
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
