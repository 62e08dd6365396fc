package engine

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const (
	alwaysReviewed = "this audit is always reviewed"
	rowsUnread     = "the rows could not be read again after the last approval, so that has lapsed"
	rowsChanged    = "the audited rows changed after the last evidence was taken, so its approval does not cover them"
)

// doubts are the reasons, apart from its findings, for which an audit must wait for a person.
func (e *Engine) doubts(ctx context.Context, w *claimed) (doubts advice.Remarks, leftovers []string, err error) {
	if w.guard != nil {
		doubts.AddRemarks(advice.Remarks{Notices: w.guard.Reasons})
	}
	if w.record.Reopened && w.record.Unread {
		doubts.Remark(rowsUnread)
	} else if w.record.Reopened {
		doubts.Remark(rowsChanged)
	}
	stale, err := e.staleNeeds(ctx, w)
	if err != nil {
		return advice.Remarks{}, nil, err
	}
	doubts.AddRemarks(stale)
	if leftovers, err = e.leftovers(ctx, w); len(leftovers) > 0 {
		doubts.Remark("rows that this audit never passed were left by the run of %s (a rollback would remove them)", nameSome(leftovers))
	}
	if w.definition.Audit.Review == spec.ReviewAlways {
		doubts.Remark(alwaysReviewed)
	}
	return doubts, leftovers, err
}

func (w *claimed) openGate(c *change) {
	step, audit := w.record, w.definition.Audit
	step.Reopened, step.RemindAt = false, time.Time{}
	if audit.Expires > 0 {
		step.Latest.Expires = now().Add(time.Duration(audit.Expires))
	}
	if audit.Remind > 0 {
		step.RemindAt = now().Add(time.Duration(audit.Remind))
	}
	c.put(gateKey(w.id), store.Any, w.id)
	c.gateAlert(w.id, "waits for a decision")
}

func (c *change) gateAlert(id jobs.StepID, what string) {
	c.alert(spec.AlertGate, id, id.String()+" "+what, advice.Sprintf("To read the evidence: %s", advice.Evidence(id.String())))
}

// expire fails a gate that was not decided in time.
func (e *Engine) expire(ctx context.Context, v *view, id jobs.StepID) error {
	step := v.step(id.Name)
	step.Latest.Status, step.Latest.Reason = Failed, "the gate expired: no one decided by "+step.Latest.Expires.Format(time.RFC3339)
	var c change
	c.putStep(id, step, step.Latest.entry("expired"))
	c.remove(gateKey(id))
	if err := e.commit(ctx, &c); err != nil {
		return err
	}
	e.options.Observe(ctx, Event{Kind: EventStepEnded, ID: id, Attempt: step.Latest.Number, Status: Failed, Message: step.Latest.Reason})
	e.follow(ctx, id.RunID, &c)
	return nil
}

// gateView reads just enough to tell whether a step waits at its gate.
func (e *Engine) gateView(ctx context.Context, id jobs.StepID) (*view, standing, error) {
	v, err := e.viewOf(ctx, id)
	if err != nil || !v.graph.has(id.Name) || v.stopped(id.Name) {
		return v, 0, err
	}
	return v, v.ownStanding(id.Name), nil
}

// tendGate expires a gate, or repeats its alert, when that is due.
func (e *Engine) tendGate(ctx context.Context, id jobs.StepID, at time.Time) error {
	v, standing, err := e.gateView(ctx, id)
	if err != nil {
		return err
	}
	if standing == expired {
		return e.expire(ctx, v, id)
	}
	step := v.step(id.Name)
	if standing != atGate || step.RemindAt.IsZero() || at.Before(step.RemindAt) {
		return nil
	}
	w, err := e.claimedIn(ctx, v, id.Name)
	if err != nil {
		return err
	}
	step.RemindAt = at.Add(time.Duration(w.definition.Audit.Remind))
	var c change
	c.gateAlert(id, "still waits for a decision")
	c.putStep(id, step, Entry{Actor: weir, Event: "reminded", Attempt: step.Latest.Number})
	return e.commit(ctx, &c)
}
