package assignments

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Work is taken back in the reverse of the order in which it was done. So before a step is redone, or undone, its own
// transaction takes back the void work that lies on its tables: that of later cycles, and of the steps that follow it.
// A step that has no such transaction first runs its own undo for each later cycle.

// prepareRedo tells an assignment what it may find of earlier work, and what to do about it.
func prepareRedo(ctx context.Context, records *state.Store, w *state.Work, a *jobs.Assignment) error {
	step := w.Definition
	if !step.LeavesWork() || !w.Graph.Has(step.Name) {
		return nil
	}
	a.OnlyOnce = !step.FillsTable() && w.Graph.RedoOf(step.Name).Harm != ""
	if needed, err := mayFindVoidWork(ctx, records, w); !needed || err != nil {
		return err
	}
	v, err := records.View(ctx, w.ID.RunID)
	if err != nil || !v.Graph.Has(step.Name) {
		return err
	}
	a.OnlyOnce = redos.RepeatHarms(v, step.Name)
	if !step.Undoable() {
		return nil
	}
	void, err := voidWorkOnTables(ctx, records, v, step)
	if err != nil {
		return err
	}
	for _, work := range slices.Backward(void) {
		undo, err := describeUndo(ctx, records, work.View, work.name)
		if err != nil {
			return err
		}
		// The assignment need not carry the same definitions twice.
		if undo.Version == a.Version && undo.Project.Name == a.Project.Name {
			undo.Project = nil
		}
		a.TakeBack = append(a.TakeBack, undo)
	}
	return nil
}

// voidWorkOnTables lists the work that a step must take back before its own, in the order in which that was done.
func voidWorkOnTables(ctx context.Context, records *state.Store, v *state.View, step *spec.Step) ([]doneWork, error) {
	t := &takingBack{by: step, tables: slices.Clone(v.Graph.AccessOf(step.Name).Writes.Named())}
	followers := v.Graph.After(step.Name)
	t.gather(v, func(name string) bool { return followers[name] && (v.Void(name) || v.Holds(name)) })
	for run, err := range state.Scan[state.RunSummary](ctx, records, redoneAfter(v.Run)) {
		if err != nil {
			return nil, err
		}
		later, err := records.View(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		// Work that no later cycle has built on may stay until its own redo.
		found := len(t.work)
		t.gather(later, func(name string) bool {
			return later.Void(name) && (len(t.work) > found || later.Graph.BuildsOnItself(name))
		})
		same := later.Graph.Step(step.Name)
		toUndo := same != nil && same.Undoable() && later.Void(step.Name) && later.Step(step.Name).Undo
		if toUndo && !step.Transactional() {
			t.work = append(t.work, doneWork{later, step.Name})
		}
	}
	return t.work, nil
}

// redoneAfter finds the runs of a group's later cycles that have been redone.
func redoneAfter(run *state.Run) store.Query {
	return store.Query{Partition: state.RedonePartition(run.ID.Group), After: run.Place()}
}

// mayFindVoidWork spares most steps the reading of their whole run. One that has never been redone may still come late,
// behind cycles that are being redone.
func mayFindVoidWork(ctx context.Context, records *state.Store, w *state.Work) (bool, error) {
	if !w.Run.Redone.IsZero() || w.Run.Renewed > 0 {
		return true, nil
	}
	if !w.Graph.BuildsOnItself(w.ID.Name) {
		return false, nil
	}
	first := redoneAfter(w.Run)
	first.Limit = 1
	later, err := records.ListItems(ctx, first)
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
	*state.View
	name string
}

// gather adds those steps of one run that count, lie on the tables so far, and can be undone in the same transaction.
func (t *takingBack) gather(v *state.View, counts func(name string) bool) {
	for _, name := range slices.Backward(v.Graph.LastFirst()) {
		step, writes := v.Graph.Step(name), v.Graph.AccessOf(name).Writes.Named()
		liesOn := t.tables.Overlap(writes) || t.tables.Overlap(v.Graph.RedoOf(name).UndoReads)
		undoable := t.by.Transactional() && (step.UndoesInTransaction() || step.MergesRows() && t.by.MergesRows())
		if liesOn && undoable && v.Step(name).MayHaveWritten() && counts(name) {
			t.tables = append(t.tables, writes...)
			t.work = append(t.work, doneWork{v, name})
		}
	}
}

// describeUndo describes a step's finished work as its run now defines it, since an undo may have been added or mended.
func describeUndo(ctx context.Context, records *state.Store, v *state.View, name string) (jobs.Assignment, error) {
	record := *v.Step(name)
	record.Latest.Version = v.Run.Version
	record.Latest.Params = v.Run.Params
	record.Latest.Rollback = true
	undo := v.WorkAsDefined(name)
	undo.Record = &record
	return Describe(ctx, records, undo)
}
