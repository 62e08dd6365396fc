package starts

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// A run that begins before its cycle has ended may see only part of the cycle's data, so it is redone afterwards.

// CheckEarly is for a cycle that has not ended, and has no run.
func CheckEarly(v *state.Version, id jobs.RunID, ends time.Time, wanted bool) error {
	if !wanted {
		cycles, err := v.Project.Calendar(id.Group)
		if err != nil {
			return err
		}
		return refusal.Conflictf("the cycle of %s has not ended: it does at %s. Check the date. To run it now, and have it redone then, %s",
			id, ends.In(cycles.Location()).Format("2006-01-02 15:04 MST"), advice.AddEarly())
	}
	graph := v.Graph(id.Group)
	for _, name := range graph.Names() {
		if redo := graph.RedoOf(name); redo.Harm != "" && len(redo.With) == 0 {
			return refusal.Conflictf("%s cannot run early, since it could not be redone when its cycle ends: %s %s, and would do that a second time. "+
				"Give it an undo, or repeatable: true if doing it twice is harmless", id, name, redo.Harm)
		}
	}
	return nil
}

func EarlyNotices(v *state.View) (remarks advice.Remarks) {
	if v.Run.Summary().Early {
		remarks.Remark("This run is early, so its data may be incomplete. After its cycle has ended, the schedule "+
			"redoes it. To do that by hand then: %s", advice.Run(v.Run.ID.String()))
	}
	return remarks
}

func planEarlyRedo(ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, plan *StartPlan) (redos.Notice, error) {
	plan.Notices = append(plan.Notices, "This run began before its cycle had ended, so every step is done again.")
	whole, err := redos.RedoWhole(ctx, records, v, &actor)
	plan.Steps, plan.Approvals, plan.Redo = whole.Own.Steps, whole.Own.Approvals, whole.Others
	plan.AddRemarks(whole.Own.Remarks)
	return whole.Notice, err
}

func (s *Starter) redoEarly(ctx context.Context, actor ledger.Actor, v *state.View, plan *StartPlan) error {
	notice, err := planEarlyRedo(ctx, s.records, actor, v, plan)
	if err != nil {
		return err
	}
	var c state.Change
	redos.PutRedone(&c, v.Run, notice, ledger.Entry{Actor: actor, Event: "redo", Version: v.Run.Version, Detail: "every step, since the run began before its cycle had ended"})
	if err := s.records.Commit(ctx, &c); err != nil {
		return err
	}
	s.launch(ctx, v.Run.ID)
	return nil
}

// redoIfEarly is what a fire time does to a run that exists.
func (s *Starter) redoIfEarly(ctx context.Context, id jobs.RunID, fire time.Time) error {
	err := state.RetryConflicts(func() error {
		v, err := s.records.ViewOfRun(ctx, id)
		if err != nil || !v.Run.DueAgain(fire) {
			return err
		}
		if err := s.records.FillSteps(ctx, v); err != nil {
			return err
		}
		return s.redoEarly(ctx, ledger.Weir, v, &StartPlan{})
	})
	if !refusal.Is(err) {
		return err
	}
	next := advice.Sprintf("Once that is put right: %s", advice.Run(id.String()))
	next.Next = append(next.Next, advice.Of(err).Next...)
	var c state.Change
	outbox.Add(&c, spec.AlertFailed, id.Step(""), fmt.Sprintf("%s began before its cycle had ended, and cannot be redone: %s", id, err), next)
	return s.records.Commit(ctx, &c)
}
