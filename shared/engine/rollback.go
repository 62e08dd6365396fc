package engine

import (
	"context"
	"maps"
	"slices"
)

// planRollback stops the run, voids the steps, and lists those with work to take back. It refuses, before anything is
// touched, if one of them cannot be.
func (e *Engine) planRollback(ctx context.Context, o *operation) error {
	if busy := o.standingAt(running); len(busy) > 0 && o.stopped(busy[0]) {
		return refuse(Conflict, "%s has yet to stop: try again in a moment", nameSome(busy))
	} else if len(busy) > 0 {
		return refuse(Conflict, "%s is running: wait for it, or stop it first with weir stop %s", nameSome(busy), o.id.RunID)
	}
	named, steps := o.named(), o.graph.withFollowers(o.named()...)
	undoing := slices.DeleteFunc(slices.Clone(steps), func(name string) bool {
		return !changesData(o.graph.byName[name]) || !o.step(name).toTakeBack()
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
	if err := e.checkRollback(ctx, o.view, undoing); err != nil {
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
		if changesData(w.definition) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (e *Engine) checkRollback(ctx context.Context, v *view, undoing []string) error {
	var stuck []string
	var loads []Job
	for _, name := range undoing {
		switch step := v.graph.byName[name]; {
		// A step that may not have committed is the last to have run, so its own refusal comes before any change.
		case !step.Undoable() && (v.step(name).Undo || !step.Transactional()):
			stuck = append(stuck, name)
		// The API may not reach a worker's database. That load's own check comes before it changes anything.
		case step.AsLoad() != nil && step.Host == "":
			job, err := e.lastJob(ctx, v, name)
			if err != nil {
				return err
			}
			loads = append(loads, job)
		}
	}
	if len(stuck) > 0 {
		return refuse(Conflict, "nothing was rolled back, since these steps have no undo: %s. Give each one, and try again", nameSome(stuck))
	}
	if len(loads) == 0 {
		return nil
	}
	if err := e.options.Runner.CheckRollback(ctx, loads); err != nil {
		return refuse(Conflict, "nothing was rolled back: %s", err)
	}
	return nil
}

// toTakeBack includes held work, which an audit that was cut short may have published.
func (s *stepRecord) toTakeBack() bool { return s.mayHaveWritten() || s.Latest.holds() }
