package engine

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
)

// baselines returns what the same audit found in the previous scheduled cycle, and a year ago.
func (e *Engine) baselines(ctx context.Context, w *claimed) (previous, lastYear *jobs.Baseline, err error) {
	project, group := w.version.Project, w.id.Group
	calendar, err := project.Calendar(group)
	if err != nil {
		return nil, nil, err
	}
	cycle, err := calendar.Parse(w.id.Cycle)
	if err != nil {
		return nil, nil, err
	}
	before, err := project.PreviousScheduled(group, cycle)
	if err != nil {
		return nil, nil, err
	}
	if previous, err = e.accepted(ctx, jobs.RunID{Group: group, Cycle: before.Name}.Step(w.id.Name)); err != nil {
		return nil, nil, err
	}
	lastYear, err = e.accepted(ctx, jobs.RunID{Group: group, Cycle: calendar.LastYear(cycle).Name}.Step(w.id.Name))
	return previous, lastYear, err
}

// accepted returns nil unless the audit's current attempt passed or was approved.
func (e *Engine) accepted(ctx context.Context, id jobs.StepID) (*jobs.Baseline, error) {
	var run runRecord
	var step stepRecord
	if err := e.get(ctx, stepKey(id), &step); err != nil || step.Latest.Status != Succeeded || step.Latest.Evidence == "" {
		return nil, err
	}
	if err := e.get(ctx, runKey(id.RunID), &run); err != nil || step.Latest.Pass < run.Redo[id.Name] {
		return nil, err
	}
	evidence, err := e.thaw(ctx, step.Latest.Evidence)
	// Samples are of no use as a baseline, and would only weigh on a worker's assignment.
	for i := range evidence.Checks {
		evidence.Checks[i].Rows = nil
	}
	return &jobs.Baseline{Cycle: id.Cycle, Findings: evidence.Findings}, err
}
