// Package assignments gathers what a step is told: its definitions, the earlier work that it may find, the rows that
// are held before it, and an audit's baselines.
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
	step := w.Record
	project := *w.Version.Project
	project.Name = w.Run.Project
	a := jobs.Assignment{
		ID: w.ID, Project: &project, Version: w.Version.ID, Env: w.Version.Env, Params: step.Latest.Params,
		Attempt: step.Latest.Number, FirstAttempt: step.FirstAttempt, Undo: step.Undo, Rollback: step.Latest.Rollback,
		File: w.Run.Files[w.ID.Name], Arrivals: w.Run.Arrivals,
	}
	if current := w.Graph.Step(w.ID.Name); current != nil && !a.Rollback {
		a.HeldBy = current.HeldBy
	}
	// Earlier work is undone with the parameters that it was done with.
	if step.Undo && step.Done.Version != "" && !step.Done.Equal(step.Latest.Basis()) {
		earlier, err := records.Version(ctx, step.Done.Version)
		if err != nil {
			return a, err
		}
		macros, err := jobs.MacrosOf(earlier.Project, w.ID, step.Done.Params)
		if err != nil {
			return a, err
		}
		a.UndoParams = macros.Params
	}
	head, newest, err := records.Newest(ctx)
	if err != nil {
		return a, err
	}
	a.State = head.State
	a.Adoption = head.Adopted[w.ID.Group]
	a.Groups = slices.Sorted(maps.Keys(newest.Project.Groups))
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

// For is the whole assignment of an attempt that has been claimed.
func For(ctx context.Context, records *state.Store, w *state.Work) (jobs.Assignment, error) {
	a, err := Describe(ctx, records, w)
	if err != nil {
		return a, err
	}
	a.Lease = w.Record.Lease.ID
	a.Checkpoint = w.Record.Checkpoint
	if a.Checkpoint != nil {
		a.Elapsed = state.Now().Sub(w.Record.Latest.Started)
	}
	// Held work is told what to take back only when it is published.
	if a.HeldBy == nil || w.Definition.RehearsesWhileHeld() {
		if err := prepareRedo(ctx, records, w, &a); err != nil {
			return a, err
		}
	}
	if !a.Rollback {
		if err := prepareFiles(ctx, records, w, &a); err != nil {
			return a, err
		}
		if a.Layouts, err = earlierLayouts(ctx, records, w); err != nil {
			return a, err
		}
		if a.Held, err = heldBefore(ctx, records, w); err != nil {
			return a, err
		}
	}
	if w.Definition.Audit != nil {
		err = prepareAudit(ctx, records, w, &a)
	}
	return a, err
}

// prepareAudit tells an audit whether to check its rows, to confirm them, or only to publish them.
func prepareAudit(ctx context.Context, records *state.Store, w *state.Work, a *jobs.Assignment) error {
	a.Hidden = w.Version.Project.Hidden(w.Definition.Audit.Connection)
	if w.Record.Unconfirmed {
		a.Approved = w.Record.Fingerprint
	}
	a.Unchecked = w.StandsForSkip() || w.Record.Unconfirmed && a.Approved == ""
	if a.Unchecked || a.Approved != "" {
		return nil
	}
	doubts, _, err := gates.Doubts(ctx, records, w)
	if err != nil {
		return err
	}
	a.Gated = len(doubts.Notices) > 0
	if a.FailedBefore, err = gates.FailedBefore(ctx, records, w); err != nil {
		return err
	}
	a.Previous, a.LastYear, err = gates.Baselines(ctx, records, w)
	return err
}
