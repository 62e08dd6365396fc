package kinds

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps"
)

// Sample tries loads on their first rows, and changes nothing. The samples together take at most maxBytes.
func (r *Runner) Sample(ctx context.Context, loads []jobs.Job, rows, maxBytes int) []jobs.Sample {
	samples := make([]jobs.Sample, len(loads))
	for i, job := range loads {
		sample := &samples[i]
		if host := job.Step.Host; host != "" {
			sample.Skipped = "it runs on the host " + host
		} else {
			site := r.site(job.Project)
			var err error
			*sample, err = steps.KindOf(job.Step).Sample(ctx, site, job, rows, &maxBytes)
			site.mask.result(&jobs.Result{Warnings: sample.Warnings})
			seen := sight.Into(job.Project)
			seen.Remarks(sample.Warnings)
			if err = site.leave(hideInError(seen.Hidden(), err)); err != nil {
				sample.Error = err.Error()
			}
		}
		sample.Step = job.ID.String()
	}
	return samples
}
