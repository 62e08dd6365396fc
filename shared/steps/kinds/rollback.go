package kinds

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load/publish"
)

// CheckRollback says why the loads among one run's jobs, given last first, cannot be rolled back. It changes nothing.
func (r *Runner) CheckRollback(ctx context.Context, steps []jobs.Job) error {
	loads := slices.DeleteFunc(slices.Clone(steps), func(job jobs.Job) bool { return !job.Step.FillsTable() })
	if len(loads) == 0 {
		return nil
	}
	site := r.site(loads[0].Project)
	for _, job := range loads {
		if err := site.checkWriter(ctx, job); err != nil {
			return site.leave(err)
		}
	}
	err := publish.CheckRollback(ctx, site, loads)
	masked := site.leave(err)
	// That has only names in it, and the engine needs it whole.
	if _, overlaid := errors.AsType[*jobs.Overlaid](err); overlaid {
		return err
	}
	return masked
}

// Prune drops a load's rollback copies if they have expired. Other steps have none.
func (r *Runner) Prune(ctx context.Context, job jobs.Job) error {
	if !job.Step.FillsTable() {
		return nil
	}
	site := r.site(job.Project)
	return site.leave(publish.Prune(ctx, site, job))
}
