// Package assignments gathers what a step is told: its definitions, the earlier work that it may find, the rows that are
// held before it, and an audit's baselines. It changes nothing.
package assignments

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Describe is enough of an assignment to ask the runner about a step's work, without doing any.
func Describe(ctx context.Context, records *state.Store, w *state.Work) (jobs.Assignment, error) {
	project, step := *w.Version.Project, w.Record
	project.Name = w.Run.Project
	a := jobs.Assignment{
		ID: w.ID, Project: &project, Version: w.Version.ID, Env: w.Version.Env, Params: step.Latest.Params,
		Attempt: step.Latest.Number, FirstAttempt: step.FirstAttempt, Undo: step.Undo, Rollback: step.Latest.Rollback,
		File: w.Run.Files[w.ID.Name], Arrivals: w.Run.Arrivals,
	}
	if current := w.Graph.Step(w.ID.Name); current != nil && !a.Rollback {
		a.HeldBy = current.HeldBy
	}
	if step.Undo && step.Done.Version != "" && !step.Done.Equal(step.Latest.Basis()) {
		earlier, err := records.Version(ctx, step.Done.Version)
		if err != nil {
			return a, err
		}
		macros, err := jobs.MacrosOf(earlier.Project, w.ID, step.Done.Params)
		a.UndoParams = macros.Params
		if err != nil {
			return a, err
		}
	}
	head, newest, err := records.Newest(ctx)
	if err != nil {
		return a, err
	}
	a.State, a.Adoption, a.Groups = head.State, head.Adopted[w.ID.Group], slices.Sorted(maps.Keys(newest.Project.Groups))
	return a, nil
}

// LastJob describes a step's latest attempt.
func LastJob(ctx context.Context, records *state.Store, v *state.View, name string) (jobs.Job, error) {
	w, err := records.LatestWork(ctx, v, name)
	if err != nil {
		return jobs.Job{}, err
	}
	assignment, err := Describe(ctx, records, w)
	if err != nil {
		return jobs.Job{}, err
	}
	return assignment.Job()
}

func For(ctx context.Context, records *state.Store, w *state.Work) (jobs.Assignment, error) {
	a, err := Describe(ctx, records, w)
	a.Lease, a.Checkpoint = w.Record.Lease.ID, w.Record.Checkpoint
	if w.Record.Unconfirmed {
		a.Approved = w.Record.Fingerprint
	}
	if a.Checkpoint != nil {
		a.Elapsed = state.Now().Sub(w.Record.Latest.Started)
	}
	if err == nil && !a.Rollback {
		if connection, removes := w.Definition.RemovesFiles(); removes {
			a.Reads, err = readsBefore(ctx, records, w, connection)
		} else if w.Definition.OnlyCopiesFiles() {
			a.Delivered, err = delivered(ctx, records, w)
		}
	}
	// Held work is given this when it is published.
	if err == nil && (a.HeldBy == nil || w.Definition.RehearsesWhileHeld()) {
		err = prepareRedo(ctx, records, w, &a)
	}
	if err == nil && !a.Rollback {
		a.Held, err = heldBefore(ctx, records, w)
	}
	if err != nil || w.Definition.Audit == nil {
		return a, err
	}
	a.Hidden, a.Unchecked = w.Version.Project.Hidden(w.Definition.Audit.Connection), w.StandsForSkip() || w.Record.Unconfirmed && a.Approved == ""
	if a.Unchecked || a.Approved != "" {
		return a, nil
	}
	doubts, _, err := gates.Doubts(ctx, records, w)
	if err != nil {
		return a, err
	}
	a.Gated = len(doubts.Notices) > 0
	a.Previous, a.LastYear, err = gates.Baselines(ctx, records, w)
	return a, err
}
