package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// heldBefore describes the steps before a claimed one whose rows are still held, each after those that it waits for.
func (e *Engine) heldBefore(ctx context.Context, w *claimed) (held []jobs.Assignment, err error) {
	g := w.graph
	if !g.holds || !g.has(w.id.Name) {
		return nil, nil
	}
	before := g.before(w.id.Name)
	var v *view
	for _, name := range slices.Backward(g.lastFirst()) {
		if step := g.byName[name]; !before[name] || step.HeldBy == nil || before[step.Publisher()] {
			continue
		}
		if v == nil {
			if v, err = e.viewRun(ctx, w.id.RunID); err != nil {
				return nil, err
			}
		}
		if err := e.readStep(ctx, v, name); err != nil {
			return nil, err
		}
		// Even a void attempt counts. Without it, this one could pass on the old rows before it is stopped.
		if !v.step(name).Latest.holds() {
			continue
		}
		of, err := e.claimedIn(ctx, v, name)
		if err != nil {
			return nil, err
		}
		of.graph = g
		assignment, err := e.describe(ctx, of)
		if err != nil {
			return nil, err
		}
		if err := e.prepareRedo(ctx, of, &assignment); err != nil {
			return nil, err
		}
		held = append(held, assignment)
	}
	return held, nil
}

// GateJob describes an audit, for reading the tables as it would leave them.
func (e *Engine) GateJob(ctx context.Context, id jobs.StepID) (jobs.Job, error) {
	v, err := e.viewAlone(ctx, id.RunID)
	switch {
	case err != nil:
		return jobs.Job{}, err
	case !v.graph.has(id.Name):
		return jobs.Job{}, v.noStep(id.Name)
	case v.graph.byName[id.Name].Audit == nil:
		return jobs.Job{}, refuse(Invalid, "%s is not an audit; name the one that holds its rows, or a connection", id)
	case !v.hasBegun(id.Name) || v.graph.byName[id.Name].Audit.Connection == "":
		return jobs.Job{}, refuse(Conflict, "%s has not looked at any rows yet", id)
	}
	w, err := e.claimedIn(ctx, v, id.Name)
	if err != nil {
		return jobs.Job{}, err
	}
	assignment, err := e.describe(ctx, w)
	if err != nil {
		return jobs.Job{}, err
	}
	if assignment.Held, err = e.heldBefore(ctx, w); err != nil {
		return jobs.Job{}, err
	}
	_, newest, err := e.newest(ctx)
	if err != nil {
		return jobs.Job{}, err
	}
	connection := w.definition.Audit.Connection
	assignment.Hidden = append(w.version.Project.Hidden(connection), newest.Project.Hidden(connection)...)
	return assignment.Job()
}

// recordRelease notes, in the records of the held steps, what an attempt has done with their rows. It comes before the
// attempt's own end is stored, so that after a crash the next one notes the rest.
func (e *Engine) recordRelease(ctx context.Context, w *claimed, end ending) error {
	release := cmp.Or(end.result.Release, &jobs.Release{})
	names := slices.Sorted(maps.Keys(release.Published))
	if release.Refused != "" {
		names = append(names, release.Refused)
	}
	uncertain := end.interrupted || end.unsettled || end.status == Stopped
	if uncertain {
		names = append(names, w.graph.publishedBy(w.id.Name)...)
	}
	if len(names) == 0 {
		return nil
	}
	v, err := e.viewRun(ctx, w.id.RunID)
	if err != nil {
		return err
	}
	for _, name := range names {
		delete(v.steps, name)
		if err := e.readStep(ctx, v, name); err != nil {
			return err
		}
		if !v.step(name).Latest.holds() {
			continue
		}
		held, err := e.claimedIn(ctx, v, name)
		if err != nil {
			return err
		}
		var c change
		switch result, published := release.Published[name]; {
		case published:
			held.notePublished(&c, result, w.id.Name)
		case name == release.Refused:
			held.noteDiscarded(&c, "they could not be published")
		default:
			held.record.Unsettled = true
			c.putStep(held.id, held.record)
		}
		if err := e.commit(ctx, &c); err != nil {
			return err
		}
		if len(c.alerts) > 0 {
			e.leaveToTick(ctx, w.id.RunID, e.sendAlerts(ctx, now()))
		}
	}
	return nil
}

func (w *claimed) notePublished(c *change, result jobs.Result, by string) {
	step, attempt := w.record, &w.record.Latest
	// The attempt may have warnings that the engine added.
	for _, warning := range attempt.Warnings {
		result.Warnings = appendNew(result.Warnings, warning)
	}
	attempt.Result = result
	step.Undo, step.Done, step.Published, step.Unsettled = true, attempt.basis(), now(), false
	step.Vetted = true
	entry := attempt.entry("published")
	entry.Detail = "by " + by + ": " + entry.Detail
	logged := newResultEntry(w)
	c.put(logged.key(), store.Any, logged)
	c.putStep(w.id, step, append([]Entry{entry}, w.alertOfHits(c)...)...)
	c.remove(holdingKey(w.id))
}

// noteUnrecordedRelease comes before a held attempt is replaced. If its audit's process has died, only the receipt can
// tell whether the rows were published.
func (e *Engine) noteUnrecordedRelease(ctx context.Context, v *view, name string) error {
	step := v.step(name)
	if !step.Latest.holds() {
		return nil
	}
	publisher := step.Latest.Held.By[len(step.Latest.Held.By)-1]
	err := e.readStep(ctx, v, publisher)
	step.Unsettled = step.Unsettled || v.step(publisher).Lease != nil
	return err
}
