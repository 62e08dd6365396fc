package gates

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Baselines returns what the same audit found in the previous scheduled cycle, and a year ago.
func Baselines(
	ctx context.Context, records *state.Store, w *state.Work,
) (previous, lastYear *jobs.Baseline, err error) {
	before, yearBefore, err := jobs.BaselineRuns(w.Version.Project, w.ID.RunID)
	if err != nil {
		return nil, nil, err
	}
	if previous, err = Accepted(ctx, records, before.Step(w.ID.Name)); err != nil {
		return nil, nil, err
	}
	lastYear, err = Accepted(ctx, records, yearBefore.Step(w.ID.Name))
	return previous, lastYear, err
}

// Accepted returns what an audit found, or nil unless its current attempt passed or was approved.
func Accepted(ctx context.Context, records *state.Store, id jobs.StepID) (*jobs.Baseline, error) {
	step, err := records.ReadStep(ctx, id)
	if err != nil || step.Latest.Status != state.Succeeded || step.Latest.Evidence == "" {
		return nil, err
	}
	run, err := records.ReadRun(ctx, id.RunID)
	if err != nil || step.Latest.Pass < run.Redo[id.Name] {
		return nil, err
	}
	evidence, err := ReadFrozen(ctx, records, step.Latest.Evidence)
	// Samples and SQL are of no use as a baseline, and would only weigh on a worker's assignment.
	for i := range evidence.Checks {
		evidence.Checks[i].Rows, evidence.Checks[i].SQL = nil, ""
	}
	return &jobs.Baseline{Cycle: id.Cycle, Findings: evidence.Findings}, err
}
