package assignments

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// heldBefore describes the steps before a claimed one whose rows are still held, each after those that it waits for.
func heldBefore(ctx context.Context, records *state.Store, w *state.Work) (held []jobs.Assignment, err error) {
	g := w.Graph
	if !g.Holds || !g.Has(w.ID.Name) {
		return nil, nil
	}
	before := g.Before(w.ID.Name)
	mayBeHeld := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(name string) bool {
		step := g.Step(name)
		return step == nil || step.HeldBy == nil || before[step.Publisher()]
	})
	var v *state.View
	for _, name := range g.InOrder(mayBeHeld) {
		if v == nil {
			if v, err = records.ViewOfRun(ctx, w.ID.RunID); err != nil {
				return nil, err
			}
		}
		if err := records.FillStep(ctx, v, name); err != nil {
			return nil, err
		}
		// Even a void attempt counts. Without it, this one could pass on the old rows before it is stopped.
		if !v.Step(name).Latest.Holds() {
			continue
		}
		heldWork, err := records.LatestWork(ctx, v, name)
		if err != nil {
			return nil, err
		}
		heldWork.Graph = g
		assignment, err := Describe(ctx, records, heldWork)
		if err != nil {
			return nil, err
		}
		if err := prepareRedo(ctx, records, heldWork, &assignment); err != nil {
			return nil, err
		}
		held = append(held, assignment)
	}
	return held, nil
}

// GateJob describes an audit, for reading the tables as it would leave them.
func GateJob(ctx context.Context, records *state.Store, id jobs.StepID) (jobs.Job, error) {
	v, err := records.View(ctx, id.RunID)
	switch {
	case err != nil:
		return jobs.Job{}, err
	case !v.Graph.Has(id.Name):
		return jobs.Job{}, v.NoStep(id.Name)
	case v.Graph.Step(id.Name).Audit == nil:
		err := refusal.Invalidf("%s is not an audit; name the one that holds its rows, or a connection", id)
		return jobs.Job{}, err
	case !v.HasBegun(id.Name) || v.Graph.Step(id.Name).Audit.Connection == "":
		return jobs.Job{}, refusal.Conflictf("%s has not looked at any rows yet", id)
	}
	w, err := records.LatestWork(ctx, v, id.Name)
	if err != nil {
		return jobs.Job{}, err
	}
	assignment, err := Describe(ctx, records, w)
	if err != nil {
		return jobs.Job{}, err
	}
	if assignment.Held, err = heldBefore(ctx, records, w); err != nil {
		return jobs.Job{}, err
	}
	_, newest, err := records.Newest(ctx)
	if err != nil {
		return jobs.Job{}, err
	}
	// A column that has been hidden since the run began is hidden here too.
	connection := w.Definition.Audit.Connection
	assignment.Hidden = append(w.Version.Project.Hidden(connection), newest.Project.Hidden(connection)...)
	return assignment.Job()
}
