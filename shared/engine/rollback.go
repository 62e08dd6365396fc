package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
)

// planRollback stops the run, voids the steps, and lists those with work to take back. It refuses, before anything is
// touched, if one of them cannot be.
func (e *Engine) planRollback(ctx context.Context, o *operation) error {
	if busy := o.standingAt(running); len(busy) > 0 && o.stopped(busy[0]) {
		return refuse(Conflict, "%s has yet to stop: try again in a moment", nameSome(busy))
	} else if len(busy) > 0 {
		return refuse(Conflict, "%s is running: wait for it, or stop it first: %s", nameSome(busy), advice.Stop(o.id.RunID.String()))
	}
	named, steps := o.named(), o.graph.withFollowers(o.named()...)
	undoing := slices.DeleteFunc(slices.Clone(steps), func(name string) bool {
		return !o.graph.byName[name].ChangesData() || !o.step(name).toTakeBack()
	})
	removed, err := e.removedWriters(ctx, o)
	if err != nil {
		return err
	}
	if undoing = append(undoing, removed...); len(undoing) == 0 {
		return refuse(Conflict, "%s has no finished work to roll back", o.decision.On)
	}

	// The newest version may have gained an undo that was missing. One that lacks a step cannot roll it back.
	o.result.Affected, o.voids = o.affected(steps, o.approved()), true
	if _, err := e.renew(ctx, o.view, renewal{redo: append(named, removed...), keep: undoing}); refused(err) {
		o.markVoid(steps)
	} else if err != nil {
		return err
	}
	if removed = slices.DeleteFunc(removed, o.graph.has); len(removed) > 0 {
		return refuse(Conflict, "nothing was rolled back, since these steps have done work and are no longer defined: %s. "+
			"Define them again, or roll back the first of the others by name", nameSome(removed))
	}
	undoing = slices.DeleteFunc(o.graph.lastFirst(), func(name string) bool { return !slices.Contains(undoing, name) })
	if err := o.checkUndos(undoing); err != nil {
		return err
	}
	if err := e.checkLoads(ctx, o.view, undoing); err != nil {
		return err
	}
	o.run.Closed, o.run.Undoing, o.result.Steps = o.decision, undoing, undoing
	return nil
}

// removedWriters names the steps that did work in a whole run under a version that it has since left.
func (e *Engine) removedWriters(ctx context.Context, o *operation) (names []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(o.steps)) {
		if o.id.Name != "" || o.graph.has(name) || !o.step(name).mayHaveWritten() {
			continue
		}
		w, err := e.claimedIn(ctx, o.view, name)
		if err != nil {
			return nil, err
		}
		if w.definition.ChangesData() {
			names = append(names, name)
		}
	}
	return names, nil
}

func (v *view) checkUndos(undoing []string) error {
	stuck := slices.DeleteFunc(slices.Clone(undoing), func(name string) bool {
		// A step that may not have committed is the last to have run, so its own refusal comes before any change.
		step := v.graph.byName[name]
		return step.Undoable() || !v.step(name).Undo && step.Transactional()
	})
	if len(stuck) > 0 {
		return refuse(Conflict, "nothing was rolled back, since these steps have no undo: %s. Give each one, and try again", nameSome(stuck))
	}
	return nil
}

func (e *Engine) checkLoads(ctx context.Context, v *view, undoing []string) error {
	loads, err := e.loadsAmong(ctx, v, undoing)
	if len(loads) == 0 || err != nil {
		return err
	}
	if err = e.options.Runner.CheckRollback(ctx, loads); err == nil {
		return nil
	}
	reason := advice.Of(err)
	if overlaid, is := errors.AsType[*jobs.Overlaid](err); is {
		lead := strings.TrimSuffix(reason.Text, advice.Rollback(overlaid.First).Text)
		reason = advice.Sprintf("%s%s", lead, advice.Rollback(e.firstFree(ctx, overlaid.First)))
	}
	return refuse(Conflict, "nothing was rolled back: %s", reason)
}

// firstFree names the rollback that has to come before that of a load, whose followers may lie under other loads too.
// It stops at one that it cannot look into, such as another environment's.
func (e *Engine) firstFree(ctx context.Context, load string) string {
	for seen := map[string]bool{}; !seen[load]; {
		seen[load] = true
		id, _ := jobs.ParseID(load) // any other name has no run
		v, err := e.viewAlone(ctx, id.RunID)
		if err != nil {
			break
		}
		after := v.graph.after(id.Name)
		loads, _ := e.loadsAmong(ctx, v, slices.DeleteFunc(v.graph.lastFirst(), func(name string) bool {
			return name != id.Name && !after[name] || !v.step(name).toTakeBack()
		}))
		if overlaid, is := errors.AsType[*jobs.Overlaid](e.options.Runner.CheckRollback(ctx, loads)); is {
			load = overlaid.First
		}
	}
	return load
}

func (e *Engine) loadsAmong(ctx context.Context, v *view, names []string) (loads []jobs.Job, err error) {
	for _, name := range names {
		// The API may not reach a worker's database. That load's own check comes before it changes anything.
		if step := v.graph.byName[name]; !step.FillsTable() || step.Host != "" {
			continue
		}
		job, err := e.lastJob(ctx, v, name)
		if err != nil {
			return nil, err
		}
		loads = append(loads, job)
	}
	return loads, nil
}

// toTakeBack includes held work, which an audit that was cut short may have published.
func (s *stepRecord) toTakeBack() bool { return s.mayHaveWritten() || s.Latest.holds() }
