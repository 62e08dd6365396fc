package engine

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

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Held rows last as long as their run may publish them. The load's next attempt drops them in any case.

// holding lists a held attempt. That of a load may have rows in a staging table.
type holding struct {
	stored
	Step    jobs.StepID `json:"step"`
	Attempt int         `json:"attempt"`
}

// discardLease starts what stands for a lease in the assignment to drop an attempt's rows.
const discardLease = "discard "

func holdingKey(id jobs.StepID) store.Key {
	return store.Key{Partition: holdingSteps, Sort: id.String()}
}

// discardAllNeedless is for each tick.
func (e *Engine) discardAllNeedless(ctx context.Context, at time.Time) error {
	all, err := list[holding](ctx, e, store.Query{Partition: holdingSteps})
	seen := map[jobs.RunID]bool{}
	for _, h := range all {
		if !seen[h.Step.RunID] {
			seen[h.Step.RunID] = true
			// A database that is out of reach must not hold up the rest.
			e.leaveToTick(ctx, h.Step.RunID, e.discardNeedless(ctx, h.Step.RunID, at))
		}
	}
	return err
}

// discardOfClosedRuns drops what a fault kept a stop or a delete from dropping. With no server, no tick does that.
func (e *Engine) discardOfClosedRuns(ctx context.Context, group string) error {
	all, err := list[holding](ctx, e, store.Query{Partition: holdingSteps, Prefix: group + "/"})
	for _, h := range slices.CompactFunc(all, func(a, b holding) bool { return a.Step.RunID == b.Step.RunID }) {
		v, failure := e.viewRun(ctx, h.Step.RunID)
		if failure == nil && v.run.Closed != nil {
			failure = e.discardNeedless(ctx, h.Step.RunID, now())
		}
		err = errors.Join(err, failure)
	}
	return err
}

// discardNeedless drops the held rows that a run has no more use for. It does nothing while the run's pass is open.
func (e *Engine) discardNeedless(ctx context.Context, id jobs.RunID, at time.Time) error {
	all, err := list[holding](ctx, e, store.Query{Partition: holdingSteps, Prefix: id.String() + "/"})
	for _, h := range all {
		err = errors.Join(err, untilSettled(func() error { return e.discardIfNeedless(ctx, h, at) }))
	}
	return err
}

func (e *Engine) discardIfNeedless(ctx context.Context, h holding, at time.Time) error {
	v, err := e.viewRun(ctx, h.Step.RunID)
	if err != nil || !v.run.ended() {
		return err
	}
	if err := e.readSteps(ctx, v); err != nil {
		return err
	}
	w, err := e.claimedIn(ctx, v, h.Step.Name)
	if err != nil {
		return err
	}
	if attempt := w.record.Latest; attempt.holds() && attempt.Held.Discarded.IsZero() {
		why := v.whyNeedless(h.Step.Name, at)
		if why == "" {
			return nil
		}
		// Writing the run too makes this conflict with whatever would set it going again.
		var c change
		w.noteDiscarded(&c, why)
		c.putRun(v.run)
		if err := e.commit(ctx, &c); err != nil {
			return err
		}
	}
	if host := w.definition.Host; host != "" {
		var c change
		offer := offered{Step: h.Step, Since: now(), Discard: h.Attempt}
		c.put(offer.key(host), store.Any, offer)
		return e.commit(ctx, &c)
	}
	return e.dropHeldRows(ctx, h)
}

// whyNeedless is empty while the run may yet publish a step's held rows.
func (v *view) whyNeedless(name string, at time.Time) string {
	attempt := v.step(name).Latest
	holder := func(is func(audit string) bool) bool {
		return slices.ContainsFunc(attempt.Held.By, func(audit string) bool { return v.graph.has(audit) && v.hasBegun(audit) && is(audit) })
	}
	switch life := cmp.Or(time.Duration(v.version.Project.Retention), defaultCopyLife); {
	case v.run.closedBy(ChoiceDelete) || v.run.closedBy(ChoiceSkip):
		return "the run was " + v.run.Closed.Choice.Past()
	case v.void(name) || !v.graph.has(name):
		return "the step is to be done again"
	case holder(func(audit string) bool { return v.step(audit).Latest.rejected() && v.stopped(audit) }):
		return "they were rejected, and the run was stopped"
	case holder(func(audit string) bool { return v.standing(audit) == atGate }):
	case at.Sub(v.run.PassStarted) > life && at.Sub(attempt.Ended) > life:
		return "the run was left for longer than the retention"
	}
	return ""
}

func (w *claimed) noteDiscarded(c *change, why string) {
	attempt := &w.record.Latest
	attempt.Held.Discarded = now()
	loaded, _, _ := strings.Cut(attempt.Summary, heldUntil)
	attempt.Summary = loaded + "; discarded, since " + why
	c.putStep(w.id, w.record, attempt.entry("discarded"))
}

// discarding gives the assignment to drop an attempt's rows.
func (e *Engine) discarding(ctx context.Context, h holding) (*jobs.Assignment, error) {
	v, err := e.viewOf(ctx, h.Step)
	if err != nil {
		return nil, err
	}
	w, err := e.claimedIn(ctx, v, h.Step.Name)
	if err != nil {
		return nil, err
	}
	if !w.definition.FillsTable() {
		return nil, e.forgetHolding(ctx, h)
	}
	assignment, err := e.describe(ctx, w)
	assignment.Discard, assignment.Attempt, assignment.Lease = true, h.Attempt, discardLease+strconv.Itoa(h.Attempt)
	return &assignment, err
}

func (e *Engine) dropHeldRows(ctx context.Context, h holding) error {
	assignment, err := e.discarding(ctx, h)
	if assignment == nil || err != nil {
		return err
	}
	job, err := assignment.Job()
	if err != nil {
		return err
	}
	job.Log = io.Discard
	limited, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if _, err := e.options.Runner.Run(limited, job); err != nil {
		return fmt.Errorf("cannot drop the held rows of %s: %w", h.Step, err)
	}
	return e.forgetHolding(ctx, h)
}

// forgetHolding leaves the entry of a later attempt.
func (e *Engine) forgetHolding(ctx context.Context, h holding) error {
	var listed holding
	if err := e.get(ctx, holdingKey(h.Step), &listed); err != nil || !listed.exists() || listed.Attempt != h.Attempt {
		return err
	}
	return e.discard(ctx, holdingKey(h.Step), listed.revision)
}
