package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/jobs"
)

var SampleLoads = define(Endpoint{
	Name: "sample", Method: http.MethodPost, Path: "/api/samples", Role: Operator,
	Summary: "Try a group's loads on their first rows",
}, func(ctx context.Context, c call, in Request[assignments.SampleRequest]) ([]jobs.Sample, error) {
	project, err := c.Project(ctx)
	if err != nil {
		return nil, err
	}
	jobs, err := c.Engine.Queries.SampleJobs(ctx, project, in.Body)
	if err != nil {
		return nil, err
	}
	return c.Runner.Sample(ctx, jobs, in.Body.Rows, c.MaxAnswerBytes), nil
})

var GetTrialBasis = define(Endpoint{
	Name: "trial-basis", Method: http.MethodPost, Path: "/api/trial-basis", Role: Operator,
	Summary: "What the audits of other cycles found, for weir try",
}, func(ctx context.Context, c call, in Request[assignments.BasisRequest]) (assignments.Basis, error) {
	return c.Engine.Queries.TrialBasis(ctx, in.Body)
})
