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
	if err := checkIdle(o.View); err != nil {
		return err
	}
	named := o.named()
	steps := o.Graph.WithFollowers(named...)
	removed, err := removedWriters(ctx, op.records, o)
	if err != nil {
		return err
	}
	writers := slices.DeleteFunc(slices.Clone(steps), func(name string) bool {
		return !o.Graph.Step(name).ChangesData() || !o.Step(name).ToTakeBack()
	})
	writers = append(writers, removed...)
	if len(writers) == 0 {
		return refusal.Conflictf("%s has no finished work to roll back", o.decision.On)
	}
	o.result.Affected = redos.AffectedIn(o.View, steps, redos.ApprovedAudits(o.View))

	// The newest version may have gained an undo that was missing. If it lacks a step, it cannot roll that back, and
	// the run keeps its own version.
	_, err = redos.Renew(ctx, op.records, o.View, redos.Renewal{Redo: slices.Concat(named, removed), Keep: writers})
	if refusal.Is(err) {
		redos.MarkVoid(o.View, steps)
	} else if err != nil {
		return err
	}

	if err := checkDefined(o.View, removed); err != nil {
		return err
	}
	undoing := slices.DeleteFunc(o.Graph.LastFirst(), func(name string) bool { return !slices.Contains(writers, name) })
	if err := checkUndos(o.View, undoing); err != nil {
		return err
	}
	if err := op.checkLoads(ctx, o.View, undoing); err != nil {
		return err
	}
	o.Run.Closed = o.decision
	o.Run.Undoing = undoing
	o.result.Steps = undoing
	o.notice = new(redos.NewNotice(o.View, nil, undoing))
	return nil
}

func checkIdle(v *state.View) error {
	running := v.StepsThatAre(state.StepRunning)
	if len(running) == 0 {
		return nil
	}
	if v.Stopped(running[0]) {
		return refusal.Conflictf("%s has yet to stop: try again in a moment", lists.Some(running))
	}
	return refusal.Conflictf("%s is running: wait for it, or stop it first: %s",
		lists.Some(running), advice.Stop(v.Run.ID.String()))
}

// removedWriters names, for the rollback of a whole run, the steps that did work under a version that it has left.
func removedWriters(ctx context.Context, records *state.Store, o *operation) ([]string, error) {
	if o.id.Name != "" {
		return nil, nil
	}
	var names []string
	for _, name := range o.Recorded() {
		if o.Graph.Has(name) || !o.Step(name).MayHaveWritten() {
			continue
		}
		work, err := records.LatestWork(ctx, o.View, name)
		if err != nil {
			return nil, err
		}
		if work.Definition.ChangesData() {
			names = append(names, name)
		}
	}
	return names, nil
}

// checkDefined refuses unless the run's version, as it now is, has the removed steps again.
func checkDefined(v *state.View, removed []string) error {
	undefined := slices.DeleteFunc(slices.Clone(removed), v.Graph.Has)
	if len(undefined) == 0 {
		return nil
	}
	return refusal.Conflictf("nothing was rolled back, since these steps have done work and are no longer defined: "+
		"%s. Define them again, or roll back the first of the others by name", lists.Some(undefined))
}

func checkUndos(v *state.View, undoing []string) error {
	withoutUndo := slices.DeleteFunc(slices.Clone(undoing), func(name string) bool {
		// A step that may not have committed is the last to have run, so its own refusal comes before any change.
		step := v.Graph.Step(name)
		return step.Undoable() || !v.Step(name).Undo && step.Transactional()
	})
	if len(withoutUndo) == 0 {
		return nil
	}
	wayOn := "Give each one, and try again"
	for _, name := range withoutUndo {
		if step := v.Graph.Step(name); !step.HasSetting("undo") {
			wayOn = name + " is of a kind that cannot have one"
		}
	}
	return refusal.Conflictf("nothing was rolled back, since these steps have no undo: %s. %s",
		lists.Some(withoutUndo), wayOn)
}

// checkLoads asks the warehouse whether the loads among the steps can be rolled back.
func (op *Operator) checkLoads(ctx context.Context, v *state.View, undoing []string) error {
	loads, err := loadsAmong(ctx, op.records, v, undoing)
	if err != nil || len(loads) == 0 {
		return err
	}
	obstacle := op.checker.CheckRollback(ctx, loads)
	if obstacle == nil {
		return nil
	}
	reason := advice.Of(obstacle)
	if overlaid, ok := errors.AsType[*jobs.Overlaid](obstacle); ok {
		// The rollback that the reason ends with may be refused in its turn, so one that would work takes its place.
		lead := strings.TrimSuffix(reason.Text, advice.Rollback(overlaid.First).Text)
		reason = advice.Sprintf("%s%s", lead, advice.Rollback(op.firstToRollBack(ctx, overlaid.First)))
	}
	return refusal.Conflictf("nothing was rolled back: %s", reason)
}

// firstToRollBack names the load to begin with in order to roll the given one back. That is another load if later ones
// have written over this one or its followers. It stops at a load that it cannot look into, such as another
// environment's.
func (op *Operator) firstToRollBack(ctx context.Context, load string) string {
	seen := map[string]bool{}
	for !seen[load] {
		seen[load] = true
		id, _ := jobs.ParseID(load) // any other name has no run
		v, err := op.records.View(ctx, id.RunID)
		if err != nil {
			break
		}
		followers := v.Graph.After(id.Name)
		undoing := slices.DeleteFunc(v.Graph.LastFirst(), func(name string) bool {
			return name != id.Name && !followers[name] || !v.Step(name).ToTakeBack()
		})
		loads, _ := loadsAmong(ctx, op.records, v, undoing) // without them, the search ends at this load
		if overlaid, ok := errors.AsType[*jobs.Overlaid](op.checker.CheckRollback(ctx, loads)); ok {
			load = overlaid.First
		}
	}
	return load
}

// loadsAmong returns the last job of each named step that fills a table, and that no worker runs.
func loadsAmong(ctx context.Context, records *state.Store, v *state.View, names []string) ([]jobs.Job, error) {
	var loads []jobs.Job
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
