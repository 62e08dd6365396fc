package attempts

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// claimant is the process, or the worker, that takes a lease.
type claimant struct {
	name   string
	remote bool
}

// claim takes the lease of a step that is ready. It confirms an audit, goes on with a paused attempt, or begins a new
// one. A lost race gives store.ErrConflict.
func (e *Executor) claim(
	ctx context.Context, v *state.View, id jobs.StepID, cleared admission.Clearance, owner claimant,
) (*state.Work, error) {
	if !cleared.Fresh {
		return nil, store.ErrConflict
	}
	step := v.Step(id.Name)
	var c state.Change
	var entries []ledger.Entry
	switch {
	case v.ToConfirm(id.Name):
		beginConfirmation(v, id.Name)
	case v.HasBegun(id.Name) && step.State() == lifecycle.Paused:
		entries = resume(step)
	default:
		if err := holds.NoteUnrecordedRelease(ctx, e.records, v, id.Name); err != nil {
			return nil, err
		}
		head, err := e.records.Head(ctx)
		if err != nil {
			return nil, err
		}
		entries = retireAttempt(v, &c, id)
		entries = append(entries, beginAttempt(v, &c, id, owner, head.Checkout))
	}
	step.Lease = &state.Lease{ID: rand.Text(), Owner: owner.name, Remote: owner.remote, LastActive: state.Now()}
	e.extend(step.Lease)
	c.PutStep(id, step, entries...)
	cleared.Occupy(&c, id, step.Lease.ID)
	if err := e.records.Commit(ctx, &c); err != nil {
		return nil, err
	}
	started := state.Event{Kind: state.EventStepStarted, ID: id, Attempt: step.Latest.Number, Status: state.Running}
	e.records.Observe(ctx, started)

	w, err := e.records.LatestWork(ctx, v, id.Name)
	if err != nil {
		return nil, err
	}
	// A redo that was stored just before the claim could not see it, and does not wait for it. So look for one now.
	w.Run, err = e.records.ReadRun(ctx, id.RunID)
	return w, err
}

// resume goes on with a paused attempt. One that only looks for its file again leaves no entry in the ledger.
func resume(step *state.Step) []ledger.Entry {
	step.Latest.Reason = ""
	if !step.RetryAt.IsZero() {
		return nil
	}
	return []ledger.Entry{step.Latest.Entry("resumed")}
}

// retireAttempt makes way for a step's next attempt. If the latest never ended, it is recorded as lost.
func retireAttempt(v *state.View, c *state.Change, id jobs.StepID) (entries []ledger.Entry) {
	step := v.Step(id.Name)
	if !step.Exists() {
		return nil
	}
	last := &step.Latest
	if last.Status == state.Running {
		last.Status = state.Failed
		last.Reason = state.ErrLost.Error()
		last.Ended = state.Now()
		entries = append(entries, last.Entry(string(state.Failed)))
		if id.Name == v.NextUndo() || v.Graph.Step(id.Name).Transactional() {
			step.Unsettled = true
		}
	}
	if last.Status == state.Waiting {
		gates.Unlist(c, id)
	}
	// A record from the first release has no time of publishing, and the attempt that gives it is about to go.
	if step.Undo {
		step.Published = step.PublishedAt()
	}
	c.Archive(id, *last)
	return entries
}

// beginAttempt replaces a step's latest attempt with a new one, and returns the ledger's entry for that.
func beginAttempt(v *state.View, c *state.Change, id jobs.StepID, owner claimant, checkout ledger.Checkout) ledger.Entry {
	step, definition := v.Step(id.Name), v.Graph.Step(id.Name)
	rollback := id.Name == v.NextUndo()
	forgetEarlierAttempts(v, id.Name, rollback)

	needed := map[string]int{}
	for _, need := range definition.Needs {
		needed[need] = v.Step(need).Latest.Number
	}
	step.Latest = state.Attempt{
		Number: step.Latest.Number + 1, Pass: v.Run.Pass, Version: v.Run.Version, Params: v.Run.Params,
		Needed: needed, Rollback: rollback, Status: state.Running, Started: state.Now(), Checkout: checkout,
	}
	if !rollback && definition.HeldBy != nil {
		holds.Expect(c, id, step.Latest.Number)
	}
	if !rollback && v.ToSkip(id.Name) {
		skips := v.Run.Skips[id.Name]
		step.Latest.Approvals = skips[:len(skips)-1]
		step.Latest.Decision = &skips[len(skips)-1]
	}

	entry := step.Latest.Entry("started")
	entry.Checkout = checkout
	if rollback {
		entry.Event = "rollback started"
	}
	if owner.remote {
		step.Latest.Worker = owner.name
		entry.Detail = "on " + owner.name
	}
	return entry
}

// forgetEarlierAttempts clears what the next attempt must not inherit. A retry inherits more than a redo does.
func forgetEarlierAttempts(v *state.View, name string, rollback bool) {
	step := v.Step(name)
	last := step.Latest
	afresh := !step.Exists() || last.Rollback != rollback || !rollback && v.Void(name)
	if afresh {
		step.FirstAttempt = last.Number + 1
		step.Lapse = state.Lapse{}
	}
	if afresh || v.RetriedByHand(name) || last.Pass < v.Run.Redo[name] {
		step.Retries = state.Retries{}
	}
	step.RetryAt = time.Time{}
	step.Checkpoint = nil
	step.Alerted = nil
	step.Fingerprint = ""
	step.Unconfirmed = false
}
