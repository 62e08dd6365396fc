package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// A run that begins before its cycle has ended may see only part of the cycle's data, so it is redone afterwards.

// checkEarly is for a cycle that has not ended, and has no run.
func (v *version) checkEarly(id jobs.RunID, ends time.Time, wanted bool) error {
	if !wanted {
		cycles, err := v.Project.Calendar(id.Group)
		if err != nil {
			return err
		}
		return refuse(Conflict, "the cycle of %s has not ended: it does at %s. Check the date. To run it now, and have it redone then, %s",
			id, ends.In(cycles.Location()).Format("2006-01-02 15:04 MST"), advice.AddEarly())
	}
	graph := v.graphs[id.Group]
	for _, name := range graph.names() {
		if redo := graph.redo()[name]; redo.Harm != "" && len(redo.With) == 0 {
			return refuse(Conflict, "%s cannot run early, since it could not be redone when its cycle ends: %s %s, and would do that a second time. "+
				"Give it an undo, or repeatable: true if doing it twice is harmless", id, name, redo.Harm)
		}
	}
	return nil
}

// dueAgain tells whether an early run's time has come.
func (r *runRecord) dueAgain(at time.Time) bool {
	return r.Early && r.Closed == nil && !at.Before(r.Ends)
}

func (v *view) earlyNotices() (remarks advice.Remarks) {
	if v.run.summary().Early {
		remarks.Remark("This run is early, so its data may be incomplete. After its cycle has ended, the schedule "+
			"redoes it. To do that by hand then: %s", advice.Run(v.run.ID.String()))
	}
	return remarks
}

// redoWhole voids a run whose input has become more complete, with the later cycles whose rows it is to replace. It tells
// plan of that, and stores nothing.
func (e *Engine) redoWhole(ctx context.Context, v *view, starter *Actor, plan *StartPlan) (redoNotice, error) {
	k, err := e.void(ctx, v, v.graph.names())
	if err = cmp.Or(err, k.refusal); err != nil {
		return redoNotice{}, err
	}
	v.awaitNeeds()
	v.run.Early, v.run.Through = false, v.run.Ends
	notice := v.notice(starter, k.affected.Steps)
	notice.Through = v.run.Through
	plan.Redo, err = e.foresee(ctx, v, notice, &k.affected)
	plan.Steps, plan.Approvals = k.affected.Steps, k.affected.Approvals
	plan.AddRemarks(k.affected.Remarks)
	return notice, err
}

func (e *Engine) planEarlyRedo(ctx context.Context, actor Actor, v *view, plan *StartPlan) (redoNotice, error) {
	plan.Notices = append(plan.Notices, "This run began before its cycle had ended, so every step is done again.")
	return e.redoWhole(ctx, v, &actor, plan)
}

func (e *Engine) redoEarly(ctx context.Context, actor Actor, v *view, plan *StartPlan) error {
	notice, err := e.planEarlyRedo(ctx, actor, v, plan)
	if err != nil {
		return err
	}
	var c change
	c.putRedone(v.run, notice, Entry{Actor: actor, Event: "redo", Version: v.run.Version, Detail: "every step, since the run began before its cycle had ended"})
	if err := e.commit(ctx, &c); err != nil {
		return err
	}
	e.launch(ctx, v.run.ID)
	return nil
}

// redoIfEarly is what a fire time does to a run that exists.
func (e *Engine) redoIfEarly(ctx context.Context, id jobs.RunID, fire time.Time) error {
	err := untilSettled(func() error {
		v, err := e.viewRun(ctx, id)
		if err != nil || !v.run.dueAgain(fire) {
			return err
		}
		if err := e.readSteps(ctx, v); err != nil {
			return err
		}
		return e.redoEarly(ctx, weir, v, &StartPlan{})
	})
	if !refused(err) {
		return err
	}
	next := advice.Sprintf("Once that is put right: %s", advice.Run(id.String()))
	next.Next = append(next.Next, advice.Of(err).Next...)
	var c change
	c.alert(spec.AlertFailed, id.Step(""), fmt.Sprintf("%s began before its cycle had ended, and cannot be redone: %s", id, err), next)
	return e.commit(ctx, &c)
}
