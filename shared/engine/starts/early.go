package starts

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// A run that begins before its cycle has ended may see only part of the cycle's data, so it is redone afterwards.

// CheckEarly refuses to create a run for a cycle that has not ended, unless that is wanted and the run could be redone
// afterwards.
func CheckEarly(version *state.Version, id jobs.RunID, ends time.Time, wanted bool) error {
	if !wanted {
		cycles, err := version.Project.Calendar(id.Group)
		if err != nil {
			return err
		}
		return refusal.Conflictf("the cycle of %s has not ended: it does at %s. Check the date. "+
			"To run it now, and have it redone then, %s",
			id, ends.In(cycles.Location()).Format("2006-01-02 15:04 MST"), advice.AddEarly())
	}
	graph := version.Graph(id.Group)
	for _, name := range graph.Names() {
		if redo := graph.RedoOf(name); redo.Harm != "" && len(redo.With) == 0 {
			return refusal.Conflictf("%s cannot run early, since it could not be redone when its cycle ends: "+
				"%s %s, and would do that a second time. %s", id, name, redo.Harm, graph.Step(name).WayToRedo())
		}
	}
	return nil
}

// EarlyNotices warns that an early run's data may be incomplete. It is empty for any other run.
func EarlyNotices(v *state.View) (remarks advice.Remarks) {
	if v.Run.Summary().Early {
		remarks.Remark("This run is early, so its data may be incomplete. After its cycle has ended, the schedule "+
			"redoes it. To do that by hand then: %s", advice.Run(v.Run.ID.String()))
	}
	return remarks
}

// planEarlyRedo voids every step of an early run in the view, and tells plan what that involves. It stores nothing.
func planEarlyRedo(
	ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, plan *StartPlan,
) (redos.Notice, error) {
	whole, err := redos.RedoWhole(ctx, records, v, &actor)
	if err != nil {
		return redos.Notice{}, err
	}
	plan.Steps = whole.Own.Steps
	plan.Approvals = whole.Own.Approvals
	plan.Redo = whole.Others
	plan.Notices = append(plan.Notices, "This run began before its cycle had ended, so every step is done again.")
	plan.AddRemarks(whole.Own.Remarks)
	return whole.Notice, nil
}

func (s *Starter) redoEarly(ctx context.Context, actor ledger.Actor, v *state.View, plan *StartPlan) error {
	notice, err := planEarlyRedo(ctx, s.records, actor, v, plan)
	if err != nil {
		return err
	}
	var c state.Change
	redos.PutRedone(&c, v.Run, notice, ledger.Entry{
		Actor:   actor,
		Event:   "redo",
		Version: v.Run.Version,
		Detail:  "every step, since the run began before its cycle had ended",
	})
	if err := s.records.Commit(ctx, &c); err != nil {
		return err
	}
	s.launch(ctx, v.Run.ID)
	return nil
}

// redoIfEarly is what a fire time does to a run that exists. No one is there to be refused, so a refusal becomes an
// alert.
func (s *Starter) redoIfEarly(ctx context.Context, id jobs.RunID, fire time.Time) error {
	err := state.RetryConflicts(func() error {
		v, err := s.records.ViewOfRun(ctx, id)
		if err != nil {
			return err
		}
		if !v.Run.DueAgain(fire) {
			return nil
		}
		if err := s.records.FillSteps(ctx, v); err != nil {
			return err
		}
		return s.redoEarly(ctx, ledger.Weir, v, &StartPlan{})
	})
	if refusal.Is(err) {
		return s.alertNotStarted(ctx, spec.AlertFailed, id, "began before its cycle had ended, and cannot be redone", err)
	}
	return err
}
