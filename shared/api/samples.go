package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

func (s *server) routeSamples() {
	route(s, call{name: "sample", method: http.MethodPost, path: "/api/samples", summary: "Try a group's loads on their first rows", role: Operator},
		func(ctx context.Context, _ engine.Actor, in *struct{ Body engine.SampleRequest }) ([]jobs.Sample, error) {
			project, err := s.Project(ctx)
			if err != nil {
				return nil, err
			}
			jobs, err := s.Engine.SampleJobs(ctx, project, in.Body)
			if err != nil {
				return nil, err
			}
			return s.Runner.Sample(ctx, jobs, in.Body.Rows, s.MaxAnswerBytes), nil
		})
}
