package attempts

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// record stores how the work under a lease ended. It does nothing if that lease has been superseded.
func (e *Executor) record(ctx context.Context, w *state.Work, end ending) error {
	lease := w.Record.Lease.ID
	return state.RetryConflicts(func() error {
		current, err := e.records.ReadStep(ctx, w.ID)
		if err != nil || !current.IsLeasedTo(lease) {
			return err
		}
		w.Record = current
		return e.finish(ctx, w, end)
	})
}

// RecordLoss ends the lease of a step whose process has died.
func (e *Executor) RecordLoss(ctx context.Context, v *state.View, id jobs.StepID) error {
	w, err := e.records.LatestWork(ctx, v, id.Name)
	if err != nil {
		return err
	}
	return e.finish(ctx, w, ending{status: state.Failed, reason: state.ErrLost.Error(), interrupted: true})
}

// finish gives up a lease. What the work did to other steps is stored first, so that a crash here loses none of that.
func (e *Executor) finish(ctx context.Context, w *state.Work, end ending) error {
	if err := recordUndone(ctx, e.records, w.ID, end.undoneLater); err != nil {
		return err
	}
	if err := e.holds.RecordRelease(ctx, w, end.result.Release, end.uncertain()); err != nil {
		return err
	}
	var c state.Change
	var entries []ledger.Entry
	ended := false
	switch {
	case w.Record.State() == lifecycle.Confirming:
		entries = endConfirmation(w, end)
	case end.status == state.Running:
		entries = pause(w.Record, end.result)
	default:
		entries = endAttempt(w, &c, end)
		ended = true
	}
	w.Record.Lease = nil
	c.PutStep(w.ID, w.Record, entries...)
	if err := e.records.Commit(ctx, &c); err != nil {
		return err
	}
	if ended {
		e.records.Observe(ctx, endEvent(w))
	}
	e.follower.Follow(ctx, w.ID.RunID, &c)
	return nil
}

func pause(step *state.Step, result jobs.Result) (entries []ledger.Entry) {
	step.Checkpoint = result.Checkpoint
	step.Undo = step.Undo && !result.Undone
	step.Latest.Reason = result.Summary
	// A step that looks for a file again and again leaves one entry, not one for each look.
	if step.RetryAt.IsZero() {
		entries = append(entries, step.Latest.Entry("paused"))
	}
	step.RetryAt = result.ResumeAt
	return entries
}

func endAttempt(w *state.Work, c *state.Change, end ending) []ledger.Entry {
	step, attempt := w.Record, &w.Record.Latest
	attempt.Status = end.status
	attempt.Ended = state.Now()
	attempt.Result = end.result
	attempt.Evidence = end.evidence
	attempt.Reason = state.Clip(end.reason)
	attempt.Next = end.next
	step.Checkpoint = nil
	step.RetryAt = time.Time{}
	step.Undo = step.Undo && !end.result.Undone

	if end.status == state.Succeeded {
		noteSuccess(step)
	} else if w.Definition.Transactional() && end.uncertain() {
		step.Unsettled = true
	}
	if end.status == state.Failed {
		planRetry(&step.Retries, w.Definition, end)
	}
	if w.Definition.Audit != nil && (end.status == state.Waiting || end.status == state.Failed && !end.interrupted) {
		gates.NoteBlocked(w, c)
	}
	if end.status == state.Waiting {
		gates.Open(w, c)
	}
	c.LogResult(w)
	return append([]ledger.Entry{attempt.Entry(string(attempt.Status))}, alertsAtEnd(w, c, end)...)
}

// noteSuccess records what an attempt that succeeded has left: held rows, work in place, or no work after a rollback.
func noteSuccess(step *state.Step) {
	attempt := &step.Latest
	if attempt.Holds() {
		attempt.Summary += holds.Awaited(attempt.Held)
	} else {
		step.NotePublished(attempt.Held != nil)
	}
	if attempt.Findings != nil {
		step.Fingerprint = attempt.Findings.Fingerprint
		step.ConfirmedIn = attempt.Pass
		if release := attempt.Release; release != nil {
			step.Fingerprint = cmp.Or(release.Fingerprint, step.Fingerprint)
			// An audit that expects a doubt publishes nothing. If the doubt has gone since, it must yet do so.
			step.Unconfirmed = len(release.Published) == 0
		}
	}
	if attempt.Rollback {
		step.Undo = false
		attempt.Status = state.Stopped
		attempt.Reason = state.Clip(strings.TrimSuffix("rolled back: "+attempt.Summary, ": "))
	}
}

func alertsAtEnd(w *state.Work, c *state.Change, end ending) (entries []ledger.Entry) {
	if len(end.breaches) > 0 {
		entries = append(entries, outbox.AddAboutAttempt(w, c, spec.AlertMonitor, strings.Join(end.breaches, "; ")))
	}
	if len(end.result.Alerts) > 0 {
		what := "does not add up: " + state.Clip(strings.Join(end.result.Alerts, "; "))
		entries = append(entries, outbox.AddAboutAttempt(w, c, spec.AlertControl, what))
	}
	if changes := end.result.SchemaChanges; len(changes) > 0 {
		what := "finds that " + state.Clip(strings.Join(changes, ". "))
		entries = append(entries, outbox.AddAboutAttempt(w, c, spec.AlertSchema, what))
	}
	return append(entries, holds.AlertOfHits(w, c)...)
}

func endEvent(w *state.Work) state.Event {
	attempt := w.Record.Latest
	event := state.Event{
		Kind: state.EventStepEnded, ID: w.ID, Attempt: attempt.Number, Status: attempt.Status,
		Message: attempt.Detail(), Next: attempt.Next, Took: attempt.Ended.Sub(attempt.Started), Rows: attempt.Rows,
	}
	if attempt.Status == state.Waiting {
		event.Kind = state.EventGateWaits
	}
	return event
}

// recordUndone notes that the work of a step's later cycles no longer stands.
func recordUndone(ctx context.Context, records *state.Store, by jobs.StepID, undone []jobs.StepID) error {
	for _, id := range undone {
		// A worker's report is trusted for no other step.
		if id.Group != by.Group || id.Name != by.Name {
			continue
		}
		v, err := records.ViewOfStep(ctx, id)
		if err != nil {
			return err
		}
		step := v.Step(id.Name)
		if !step.Undo || !v.Void(id.Name) {
			continue
		}
		step.Undo = false
		var c state.Change
		c.PutStep(id, step, ledger.Entry{
			Actor: ledger.Weir, Event: "undone", Attempt: step.Latest.Number,
			Detail: "before the redo of " + by.RunID.String(),
		})
		if err := records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}
