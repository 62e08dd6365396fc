package attempts

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// claim takes the lease of a step that glance has found ready. It begins a new attempt, or goes on with one that has
// paused or been approved. A lost race gives store.ErrConflict.
func (e *Executor) claim(ctx context.Context, v *state.View, id jobs.StepID, cleared admission.Clearance, owner string, remote bool) (*state.Work, error) {
	step := v.Step(id.Name)
	if !cleared.Fresh {
		return nil, store.ErrConflict
	}
	var c state.Change
	var entries []ledger.Entry
	switch {
	case v.ToConfirm(id.Name):
		step.Unconfirmed, step.ConfirmedIn, step.Relied = true, v.Run.Pass, relied(v, id.Name)
	case v.HasBegun(id.Name) && step.Checkpoint != nil:
		step.Latest.Reason = ""
		if step.RetryAt.IsZero() {
			entries = []ledger.Entry{step.Latest.Entry("resumed")}
		}
	default:
		if err := holds.NoteUnrecordedRelease(ctx, e.records, v, id.Name); err != nil {
			return nil, err
		}
		entries = beginAttempt(v, &c, id)
		if remote {
			step.Latest.Worker, entries[len(entries)-1].Detail = owner, "on "+owner
		}
	}
	step.Lease = &state.Lease{ID: rand.Text(), Owner: owner, Remote: remote, LastActive: state.Now()}
	e.extend(step.Lease)
	c.PutStep(id, step, entries...)
	cleared.Occupy(&c, id, step.Lease.ID)
	if err := e.records.Commit(ctx, &c); err != nil {
		return nil, err
	}
	e.records.Observe(ctx, state.Event{Kind: state.EventStepStarted, ID: id, Attempt: step.Latest.Number, Status: state.Running})
	// A redo that was stored before the claim could not see it, and so is not waiting for it to stop.
	w, err := e.records.LatestWork(ctx, v, id.Name)
	if err == nil {
		w.Run, err = e.records.ReadRun(ctx, id.RunID)
	}
	return w, err
}

func beginAttempt(v *state.View, c *state.Change, id jobs.StepID) (entries []ledger.Entry) {
	step := v.Step(id.Name)
	last, rollback := step.Latest, id.Name == v.NextUndo()
	if last.Status == state.Running {
		last.Status, last.Reason, last.Ended = state.Failed, state.ErrLost.Error(), state.Now()
		entries = append(entries, last.Entry(string(state.Failed)))
		step.Unsettled = step.Unsettled || rollback || v.Graph.Step(id.Name).Transactional()
	}
	if step.Exists() {
		c.Archive(id, last)
	}
	if last.Status == state.Waiting {
		gates.Unlist(c, id)
	}
	afresh := !step.Exists() || last.Rollback != rollback || !rollback && v.Void(id.Name)
	if afresh {
		step.FirstAttempt, step.Reopened, step.Rechecked = last.Number+1, false, false
	}
	if afresh || v.RetriedByHand(id.Name) || last.Pass < v.Run.Redo[id.Name] {
		step.Failures, step.Interruptions = 0, 0
	}
	// Version 1 of the state has no Published.
	if step.Undo && step.Published.IsZero() {
		step.Published = last.Ended
	}
	if definition := v.Graph.Step(id.Name); definition.HeldBy != nil && !rollback {
		holds.Expect(c, id, last.Number+1)
	}
	needed := map[string]int{}
	for _, need := range v.Graph.Step(id.Name).Needs {
		needed[need] = v.Step(need).Latest.Number
	}
	step.RetryAt, step.Checkpoint, step.Alerted = time.Time{}, nil, nil
	step.Fingerprint, step.Unconfirmed = "", false
	step.Latest = state.Attempt{
		Number: last.Number + 1, Pass: v.Run.Pass, Version: v.Run.Version, Params: v.Run.Params,
		Needed: needed, Rollback: rollback, Status: state.Running, Started: state.Now(),
	}
	skips := v.Run.Skips[id.Name]
	if !rollback && v.ToSkip(id.Name) {
		step.Latest.Approvals, step.Latest.Decision = skips[:len(skips)-1], &skips[len(skips)-1]
	}
	event := "started"
	if rollback {
		event = "rollback started"
	}
	return append(entries, step.Latest.Entry(event))
}

// relied tells whether a step has been built on an audit's present attempt, or is being.
func relied(v *state.View, audit string) bool {
	return slices.ContainsFunc(v.Graph.FollowersOf(audit), func(name string) bool {
		return v.HasBegun(name) && v.Step(name).Latest.Status != state.Stopped && (v.Step(name).Latest.Status != state.Failed || !v.RetriedByHand(name))
	})
}
