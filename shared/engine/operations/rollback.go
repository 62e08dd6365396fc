package operations

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// planRollback stops the run, voids the steps, and lists those with work to take back. It refuses, before anything is
// touched, if one of them cannot be.
func (op *Operator) planRollback(ctx context.Context, o *operation) error {
	if busy := o.StepsThatAre(state.StepRunning); len(busy) > 0 && o.Stopped(busy[0]) {
		return refusal.Conflictf("%s has yet to stop: try again in a moment", lists.Some(busy))
	} else if len(busy) > 0 {
		return refusal.Conflictf("%s is running: wait for it, or stop it first: %s", lists.Some(busy), advice.Stop(o.id.RunID.String()))
	}
	named, steps := o.named(), o.Graph.WithFollowers(o.named()...)
	undoing := slices.DeleteFunc(slices.Clone(steps), func(name string) bool {
		return !o.Graph.Step(name).ChangesData() || !o.Step(name).ToTakeBack()
	})
	removed, err := removedWriters(ctx, op.records, o)
	if err != nil {
		return err
	}
	if undoing = append(undoing, removed...); len(undoing) == 0 {
		return refusal.Conflictf("%s has no finished work to roll back", o.decision.On)
	}

	// The newest version may have gained an undo that was missing. One that lacks a step cannot roll it back.
	o.result.Affected, o.voids = redos.AffectedIn(o.View, steps, redos.ApprovedAudits(o.View)), true
	if _, err := redos.Renew(ctx, op.records, o.View, redos.Renewal{Redo: append(named, removed...), Keep: undoing}); refusal.Is(err) {
		redos.MarkVoid(o.View, steps)
	} else if err != nil {
		return err
	}
	if removed = slices.DeleteFunc(removed, o.Graph.Has); len(removed) > 0 {
		return refusal.Conflictf("nothing was rolled back, since these steps have done work and are no longer defined: %s. "+
			"Define them again, or roll back the first of the others by name", lists.Some(removed))
	}
	undoing = slices.DeleteFunc(o.Graph.LastFirst(), func(name string) bool { return !slices.Contains(undoing, name) })
	if err := checkUndos(o.View, undoing); err != nil {
		return err
	}
	if err := op.checkLoads(ctx, o.View, undoing); err != nil {
		return err
	}
	o.Run.Closed, o.Run.Undoing, o.result.Steps = o.decision, undoing, undoing
	return nil
}

// removedWriters names the steps that did work in a whole run under a version that it has since left.
func removedWriters(ctx context.Context, records *state.Store, o *operation) (names []string, err error) {
	for _, name := range o.Recorded() {
		if o.id.Name != "" || o.Graph.Has(name) || !o.Step(name).MayHaveWritten() {
			continue
		}
		w, err := records.LatestWork(ctx, o.View, name)
		if err != nil {
			return nil, err
		}
		if w.Definition.ChangesData() {
			names = append(names, name)
		}
	}
	return names, nil
}

func checkUndos(v *state.View, undoing []string) error {
	stuck := slices.DeleteFunc(slices.Clone(undoing), func(name string) bool {
		// A step that may not have committed is the last to have run, so its own refusal comes before any change.
		step := v.Graph.Step(name)
		return step.Undoable() || !v.Step(name).Undo && step.Transactional()
	})
	if len(stuck) > 0 {
		return refusal.Conflictf("nothing was rolled back, since these steps have no undo: %s. Give each one, and try again", lists.Some(stuck))
	}
	return nil
}

func (op *Operator) checkLoads(ctx context.Context, v *state.View, undoing []string) error {
	loads, err := loadsAmong(ctx, op.records, v, undoing)
	if len(loads) == 0 || err != nil {
		return err
	}
	if err = op.checker.CheckRollback(ctx, loads); err == nil {
		return nil
	}
	reason := advice.Of(err)
	if overlaid, is := errors.AsType[*jobs.Overlaid](err); is {
		lead := strings.TrimSuffix(reason.Text, advice.Rollback(overlaid.First).Text)
		reason = advice.Sprintf("%s%s", lead, advice.Rollback(op.firstFree(ctx, overlaid.First)))
	}
	return refusal.Conflictf("nothing was rolled back: %s", reason)
}

// firstFree names the rollback that has to come before that of a load, whose followers may lie under other loads too.
// It stops at one that it cannot look into, such as another environment's.
func (op *Operator) firstFree(ctx context.Context, load string) string {
	for seen := map[string]bool{}; !seen[load]; {
		seen[load] = true
		id, _ := jobs.ParseID(load) // any other name has no run
		v, err := op.records.View(ctx, id.RunID)
		if err != nil {
			break
		}
		after := v.Graph.After(id.Name)
		loads, _ := loadsAmong(ctx, op.records, v, slices.DeleteFunc(v.Graph.LastFirst(), func(name string) bool {
			return name != id.Name && !after[name] || !v.Step(name).ToTakeBack()
		}))
		if overlaid, is := errors.AsType[*jobs.Overlaid](op.checker.CheckRollback(ctx, loads)); is {
			load = overlaid.First
		}
	}
	return load
}

func loadsAmong(ctx context.Context, records *state.Store, v *state.View, names []string) (loads []jobs.Job, err error) {
	for _, name := range names {
		// The API may not reach a worker's database. That load's own check comes before it changes anything.
		if step := v.Graph.Step(name); !step.FillsTable() || step.Host != "" {
			continue
		}
		job, err := assignments.LastJob(ctx, records, v, name)
		if err != nil {
			return nil, err
		}
		loads = append(loads, job)
	}
	return loads, nil
}
