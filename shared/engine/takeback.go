package engine

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Work is taken back in the reverse of the order in which it was done. So before a step is redone, or undone, its own
// transaction takes back the void work that lies on its tables: that of later cycles, and of the steps that follow it.
// A step that has no such transaction first runs its own undo for each later cycle.

// prepareRedo tells an assignment what it may find of earlier work, and what to do about it.
func (e *Engine) prepareRedo(ctx context.Context, w *claimed, a *jobs.Assignment) error {
	step := w.definition
	if !step.LeavesWork() || !w.graph.has(step.Name) {
		return nil
	}
	a.OnlyOnce = !step.FillsTable() && w.graph.redo()[step.Name].Harm != ""
	if needed, err := e.mayFindVoidWork(ctx, w); !needed || err != nil {
		return err
	}
	v, err := e.viewAlone(ctx, w.id.RunID)
	if err != nil || !v.graph.has(step.Name) {
		return err
	}
	a.OnlyOnce = v.repeatHarms(step.Name)
	if !step.Undoable() {
		return nil
	}
	t := &takingBack{by: step, tables: slices.Clone(v.graph.access()[step.Name].Writes.Named())}
	followers := v.graph.after(step.Name)
	t.gather(v, func(name string) bool { return followers[name] && (v.void(name) || v.holds(name)) })
	for run, err := range scan[runSummary](ctx, e, store.Query{Partition: changedPartition(w.id.Group), After: v.run.place()}) {
		if err != nil {
			return err
		}
		later, err := e.viewAlone(ctx, run.ID)
		if err != nil {
			return err
		}
		// Work that no later cycle has built on may stay until its own redo.
		found := len(t.work)
		t.gather(later, func(name string) bool {
			return later.void(name) && (len(t.work) > found || later.graph.buildsOnItself(name))
		})
		same := later.graph.byName[step.Name]
		if !step.Transactional() && same != nil && same.Undoable() && later.void(step.Name) && later.step(step.Name).Undo {
			t.work = append(t.work, doneWork{later, step.Name})
		}
	}
	for _, work := range slices.Backward(t.work) {
		undo, err := e.describeUndo(ctx, work.view, work.name)
		if err != nil {
			return err
		}
		if undo.Version == a.Version && undo.Project.Name == a.Project.Name {
			undo.Project = nil
		}
		a.TakeBack = append(a.TakeBack, undo)
	}
	return nil
}

// mayFindVoidWork spares most steps the reading of their whole run. One that has never been redone may still come late,
// behind cycles that are being redone.
func (e *Engine) mayFindVoidWork(ctx context.Context, w *claimed) (bool, error) {
	if redone := !w.run.Redone.IsZero() || w.run.Renewed > 0; redone || !w.graph.buildsOnItself(w.id.Name) {
		return redone, nil
	}
	later, err := e.options.Store.List(ctx, store.Query{Partition: changedPartition(w.id.Group), After: w.run.place(), Limit: 1})
	return len(later) > 0, err
}

// takingBack gathers work in the order in which it was done.
type takingBack struct {
	by *spec.Step
	// tables are those that the work so far has written.
	tables spec.Tables
	work   []doneWork
}

type doneWork struct {
	*view
	name string
}

func (t *takingBack) gather(v *view, counts func(name string) bool) {
	for _, name := range slices.Backward(v.graph.lastFirst()) {
		step, writes := v.graph.byName[name], v.graph.access()[name].Writes.Named()
		liesOn := t.tables.Overlap(writes) || t.tables.Overlap(v.graph.redo()[name].UndoReads)
		if liesOn && t.by.Transactional() && v.step(name).mayHaveWritten() && (step.UndoesInTransaction() || step.MergesRows() && t.by.MergesRows()) && counts(name) {
			t.tables, t.work = append(t.tables, writes...), append(t.work, doneWork{v, name})
		}
	}
}

// buildsOnItself tells whether what a step does in one cycle depends on what it did in the cycles before.
func (g *graph) buildsOnItself(name string) bool {
	return g.byName[name].MergesRows() || g.looksBackOn(name, name)
}

// describeUndo describes a step's finished work as its run now defines it, since an undo may have been added or mended.
func (e *Engine) describeUndo(ctx context.Context, v *view, name string) (jobs.Assignment, error) {
	record := *v.step(name)
	record.Latest.Version, record.Latest.Params, record.Latest.Rollback = v.run.Version, v.run.Params, true
	return e.describe(ctx, &claimed{id: v.run.ID.Step(name), run: v.run, record: &record, version: v.version, definition: v.graph.byName[name], graph: v.graph})
}

// recordUndone notes that the work of a step's later cycles no longer stands.
func (e *Engine) recordUndone(ctx context.Context, by jobs.StepID, undone []jobs.StepID) error {
	for _, id := range undone {
		// A worker's report is trusted for no other step.
		if id.Group != by.Group || id.Name != by.Name {
			continue
		}
		v, err := e.viewOf(ctx, id)
		if err != nil {
			return err
		}
		if step := v.step(id.Name); step.Undo && v.void(id.Name) {
			var c change
			step.Undo = false
			c.putStep(id, step, Entry{Actor: weir, Event: "undone", Attempt: step.Latest.Number, Detail: "before the redo of " + by.RunID.String()})
			if err := e.commit(ctx, &c); err != nil {
				return err
			}
		}
	}
	return nil
}
