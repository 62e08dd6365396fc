package queries

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Attempts lists a step's attempts, the oldest first.
func (r *Reader) Attempts(ctx context.Context, id jobs.StepID) ([]state.Attempt, error) {
	v, err := r.records.ViewOfStep(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.records.AllAttempts(ctx, id, v.Step(id.Name).Latest)
}

// LastJob describes a step's latest attempt, for reading what that wrote.
func (r *Reader) LastJob(ctx context.Context, id jobs.StepID) (jobs.Job, error) {
	v, _, err := r.records.FindAttempt(ctx, id, 0)
	if err != nil {
		return jobs.Job{}, err
	}
	return assignments.LastJob(ctx, r.records, v, id.Name)
}

// GateJob describes an audit, for reading the tables as it would leave them.
func (r *Reader) GateJob(ctx context.Context, id jobs.StepID) (jobs.Job, error) {
	return assignments.GateJob(ctx, r.records, id)
}

// TrialBasis gives what weir try needs to know of a group's past.
func (r *Reader) TrialBasis(ctx context.Context, request assignments.BasisRequest) (assignments.Basis, error) {
	return assignments.BasisOf(ctx, r.records, request)
}

// SampleJobs describes each enabled load of a group as a run would give it.
func (r *Reader) SampleJobs(
	ctx context.Context, project *spec.Project, request assignments.SampleRequest,
) ([]jobs.Job, error) {
	return assignments.SampleJobs(ctx, r.records, project, request)
}
