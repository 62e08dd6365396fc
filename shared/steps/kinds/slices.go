package kinds

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

var errNoDigests = errors.New("this build takes no digests")

// VerifySlices implements engine.Runner.
func (r *Runner) VerifySlices(context.Context, *spec.Project, []jobs.Slice) ([]jobs.Verdict, error) {
	return nil, errNoDigests
}

// LockSlices implements engine.Runner.
func (r *Runner) LockSlices(context.Context, *spec.Project, []jobs.Slice, jobs.Seal) error {
	return errNoDigests
}

// UnlockSlices implements engine.Runner.
func (r *Runner) UnlockSlices(context.Context, *spec.Project, []jobs.Slice, string) error {
	return errNoDigests
}
