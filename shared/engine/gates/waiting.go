package gates

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// openGates is the partition that lists the gates which may be waiting.
const openGates = "gates"

// NoteBlocked records that an audit has not let its data through, so that no later edit or cycle gets round it.
func NoteBlocked(w *state.Work, c *state.Change) {
	step := w.Record
	if under := step.Latest.Basis(); !slices.ContainsFunc(step.BlockedUnder, under.Equal) {
		step.BlockedUnder = append(step.BlockedUnder, under)
	}
	step.Rule = step.Rule.Tightened(w.Version.Project, w.Definition.Audit)
	markLeftover(c, w.ID)
}

// Open begins the wait at an audit's gate: it starts the gate's clocks, lists it, and raises its alert.
func Open(w *state.Work, c *state.Change) {
	step, audit := w.Record, w.Definition.Audit
	step.ApprovalLapsed = false
	step.RemindAt = time.Time{}
	if audit.Expires > 0 {
		step.Latest.Expires = state.Now().Add(time.Duration(audit.Expires))
	}
	if audit.Remind > 0 {
		step.RemindAt = state.Now().Add(time.Duration(audit.Remind))
	}
	c.Put(gateKey(w.ID), store.Any, w.ID)
	gateAlert(c, w.ID, "waits for a decision")
}

func gateAlert(c *state.Change, id jobs.StepID, what string) {
	details := advice.Sprintf("To read the evidence: %s", advice.Evidence(id.String()))
	outbox.Add(c, spec.AlertGate, id, id.String()+" "+what, details)
}

// Expire fails a gate that was not decided in time.
func Expire(ctx context.Context, records *state.Store, v *state.View, id jobs.StepID) error {
	step := v.Step(id.Name)
	step.Latest.Status = state.Failed
	step.Latest.Reason = "the gate expired: no one decided by " + step.Latest.Expires.Format(time.RFC3339)
	var c state.Change
	c.PutStep(id, step, step.Latest.Entry("expired"))
	Unlist(&c, id)
	if err := records.Commit(ctx, &c); err != nil {
		return err
	}
	records.Observe(ctx, state.Event{
		Kind: state.EventStepEnded, ID: id, Attempt: step.Latest.Number,
		Status: state.Failed, Message: step.Latest.Reason,
	})
	return nil
}

// View reads just enough to tell whether a step stands at its gate, or that has expired.
func View(ctx context.Context, records *state.Store, id jobs.StepID) (*state.View, state.Standing, error) {
	v, err := records.ViewOfStep(ctx, id)
	if err != nil || !v.Graph.Has(id.Name) || v.Stopped(id.Name) {
		return v, 0, err
	}
	return v, v.OwnStanding(id.Name), nil
}

func gateKey(id jobs.StepID) store.Key { return store.Key{Partition: openGates, Sort: id.String()} }

// Unlist takes a gate off the list, in the change that ends its wait.
func Unlist(c *state.Change, id jobs.StepID) { c.Remove(gateKey(id)) }

// Listed names the gates that may be waiting. One whose run has been stopped or redone is still among them.
func Listed(ctx context.Context, records *state.Store) ([]jobs.StepID, error) {
	return state.List[jobs.StepID](ctx, records, store.Query{Partition: openGates})
}

// Remind repeats the alert of a gate that waits, if that is due.
func Remind(ctx context.Context, records *state.Store, v *state.View, id jobs.StepID, at time.Time) error {
	step := v.Step(id.Name)
	if step.RemindAt.IsZero() || at.Before(step.RemindAt) {
		return nil
	}
	w, err := records.LatestWork(ctx, v, id.Name)
	if err != nil {
		return err
	}
	step.RemindAt = at.Add(time.Duration(w.Definition.Audit.Remind))
	var c state.Change
	gateAlert(&c, id, "still waits for a decision")
	c.PutStep(id, step, ledger.Entry{Actor: ledger.Weir, Event: "reminded", Attempt: step.Latest.Number})
	return records.Commit(ctx, &c)
}
