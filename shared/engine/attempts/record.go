package attempts

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const (
	// maxInterruptions stops a step that kills its process, or outlasts its function, from starting for ever.
	maxInterruptions = 3
	maxBackoff       = time.Hour
)

// ending is how an attempt came out.
type ending struct {
	status state.Status
	reason string
	// next holds the actions that reason names.
	next     []advice.Action
	result   jobs.Result
	evidence string
	// interrupted means that the work was cut short, and final that trying again would find the same.
	interrupted, final bool
	// unsettled means that the work may have committed, although the attempt failed.
	unsettled bool
	// breaches are the limits of the step's monitor that it went past.
	breaches    []string
	undoneLater []jobs.StepID
}

// uncertain tells whether only a receipt can say if the work was done.
func (end ending) uncertain() bool {
	return end.interrupted || end.unsettled || end.status == state.Stopped
}

// Make claims a step that is ready, does its work, and records the result. A lost race gives store.ErrConflict.
func (e *Executor) Make(ctx context.Context, v *state.View, id jobs.StepID, cleared admission.Clearance) error {
	before := v.Step(id.Name).Lease
	w, err := e.claim(ctx, v, id, cleared, e.process.Name, false)
	taken := v.Step(id.Name).Lease
	if err == nil {
		// The result is recorded even while the process is shutting down.
		err = e.record(context.WithoutCancel(ctx), w, e.execute(ctx, w))
	}
	if err != nil && taken != before && !errors.Is(err, store.ErrConflict) {
		e.records.DropLease(taken.ID)
	}
	return err
}

// record does nothing if the attempt has been superseded.
func (e *Executor) record(ctx context.Context, w *state.Work, end ending) error {
	lease := w.Record.Lease.ID
	return state.RetryConflicts(func() (err error) {
		if w.Record, err = e.records.ReadStep(ctx, w.ID); err != nil || !w.Record.IsLeasedTo(lease) {
			return err
		}
		return e.finish(ctx, w, end)
	})
}

func (e *Executor) RecordLoss(ctx context.Context, v *state.View, id jobs.StepID) error {
	w, err := e.records.LatestWork(ctx, v, id.Name)
	if err != nil {
		return err
	}
	return e.finish(ctx, w, ending{status: state.Failed, reason: state.ErrLost.Error(), interrupted: true})
}

func (e *Executor) finish(ctx context.Context, w *state.Work, end ending) error {
	if err := recordUndone(ctx, e.records, w.ID, end.undoneLater); err != nil {
		return err
	}
	if err := e.holds.RecordRelease(ctx, w, end.result.Release, end.uncertain()); err != nil {
		return err
	}
	var c state.Change
	var event *state.Event
	step := w.Record
	step.Lease, step.Checkpoint = nil, end.result.Checkpoint
	switch {
	case step.Unconfirmed:
		c.PutStep(w.ID, step, endConfirmation(w, end)...)
	case end.status == state.Running:
		step.Undo = step.Undo && !end.result.Undone
		// A step that looks for a file again and again leaves one entry, not one for each look.
		var entries []ledger.Entry
		step.Latest.Reason = end.result.Summary
		if step.RetryAt.IsZero() {
			entries = append(entries, step.Latest.Entry("paused"))
		}
		step.RetryAt = end.result.ResumeAt
		c.PutStep(w.ID, step, entries...)
	default:
		event = endAttempt(w, &c, end)
	}
	if err := e.records.Commit(ctx, &c); err != nil {
		return err
	}
	if event != nil {
		e.records.Observe(ctx, *event)
	}
	e.follower.Follow(ctx, w.ID.RunID, &c)
	return nil
}

func endAttempt(w *state.Work, c *state.Change, end ending) *state.Event {
	step, attempt := w.Record, &w.Record.Latest
	step.Undo = step.Undo && !end.result.Undone
	switch held := end.result.Held; {
	case end.status == state.Succeeded && held != nil && held.Published.IsZero():
		end.result.Summary += holds.Awaited(held)
	case end.status == state.Succeeded:
		step.Undo, step.Done, step.Published, step.Unsettled = true, attempt.Basis(), state.Now(), false
		step.WasHeld = held != nil
	case w.Definition.Transactional() && end.uncertain():
		step.Unsettled = true
	}
	if end.status == state.Succeeded && end.result.Findings != nil {
		step.Fingerprint, step.ConfirmedIn = end.result.Findings.Fingerprint, attempt.Pass
		if release := end.result.Release; release != nil {
			// The audit holds back if it expects a doubt, which may have gone by the time that it is judged.
			step.Fingerprint, step.Unconfirmed = cmp.Or(release.Fingerprint, step.Fingerprint), len(release.Published) == 0
		}
	}
	if attempt.Rollback && end.status == state.Succeeded {
		step.Undo, end.status, end.reason = false, state.Stopped, strings.TrimSuffix("rolled back: "+end.result.Summary, ": ")
	}
	attempt.Status, attempt.Ended, attempt.Result, attempt.Evidence = end.status, state.Now(), end.result, end.evidence
	attempt.Reason, attempt.Next = state.Clip(end.reason), end.next
	step.RetryAt = time.Time{}
	if end.status == state.Failed {
		planRetry(step, w.Definition, end)
	}
	if w.Definition.Audit != nil && (end.status == state.Waiting || end.status == state.Failed && !end.interrupted) {
		step.NoteBlocked(attempt.Basis())
		gates.MarkLeftover(c, w.ID)
		step.Rule = step.Rule.Tightened(w.Version.Project, w.Definition.Audit)
	}
	event := &state.Event{
		Kind: state.EventStepEnded, ID: w.ID, Attempt: attempt.Number, Status: end.status,
		Message: attempt.Detail(), Took: attempt.Ended.Sub(attempt.Started), Rows: attempt.Rows,
	}
	if end.status == state.Waiting {
		event.Kind = state.EventGateWaits
		gates.Open(w, c)
	}
	entries := []ledger.Entry{attempt.Entry(string(end.status))}
	if len(end.breaches) > 0 {
		entries = append(entries, outbox.AddAboutAttempt(w, c, spec.AlertMonitor, strings.Join(end.breaches, "; ")))
	}
	if len(end.result.Alerts) > 0 {
		entries = append(entries, outbox.AddAboutAttempt(w, c, spec.AlertControl, "does not add up: "+state.Clip(strings.Join(end.result.Alerts, "; "))))
	}
	entries = append(entries, holds.AlertOfHits(w, c)...)
	c.LogResult(w)
	c.PutStep(w.ID, step, entries...)
	return event
}

func planRetry(s *state.Step, definition *spec.Step, end ending) {
	if end.interrupted && definition.Transactional() && s.Interruptions+1 < maxInterruptions {
		s.Interruptions++
		s.RetryAt = state.Now()
		return
	}
	s.Failures++
	if end.final || s.Failures > definition.Retries {
		return
	}
	wait := time.Duration(definition.RetryDelay)
	if wait == 0 {
		wait = time.Second
	}
	for range s.Failures - 1 {
		wait = max(wait, min(2*wait, maxBackoff))
	}
	s.RetryAt = state.Now().Add(wait)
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
		if step := v.Step(id.Name); step.Undo && v.Void(id.Name) {
			var c state.Change
			step.Undo = false
			c.PutStep(id, step, ledger.Entry{Actor: ledger.Weir, Event: "undone", Attempt: step.Latest.Number, Detail: "before the redo of " + by.RunID.String()})
			if err := records.Commit(ctx, &c); err != nil {
				return err
			}
		}
	}
	return nil
}
