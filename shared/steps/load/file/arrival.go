package file

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// readyOf expands from.ready. It ignores an error, which Await reports.
func readyOf(job jobs.Job) string {
	ready, _ := job.Macros.Path(loadspec.Of(job.Step).From.Ready)
	return ready
}

// Waits tells whether a load must first wait for its files. One that has begun to read them does not wait again.
func Waits(job jobs.Job) bool {
	reading := job.Checkpoint != nil && !steps.Waited(job)
	return loadspec.Of(job.Step).From.Arrival != (steps.Arrival{}) && job.File == "" && !reading
}

// Await returns a result that pauses the load until its files have come, or nil once it can read them.
func (s *Source) Await(ctx context.Context) (*jobs.Result, error) {
	ready, err := s.job.Macros.Path(s.from.Ready)
	if err != nil {
		return nil, fmt.Errorf("from.ready: %w", err)
	}
	location, err := s.site.Location(ctx, s.from.Connection)
	if err != nil {
		return nil, err
	}
	delivery, err := steps.Look(ctx, location, s.name, ready)
	if err != nil {
		return nil, err
	}
	return steps.Await(ctx, location, s.job, s.from.Arrival, delivery, false)
}
