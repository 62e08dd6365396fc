package kinds

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// keepingDigests does a step's work. Loads and SQL keep the digests of their tables within their own transactions, and
// any other step that changes data is watched from outside.
func (s *site) keepingDigests(ctx context.Context, job jobs.Job, work func() (jobs.Result, error)) (jobs.Result, error) {
	step := job.Step
	if !step.ChangesData() || step.Transactional() && (step.FillsTable() || step.IsScripted()) {
		return work()
	}
	return digests.Around(ctx, s, job, work)
}

// VerifySlices implements engine.Runner.
func (r *Runner) VerifySlices(
	ctx context.Context, project *spec.Project, ofTable []jobs.Slice,
) (verdicts []jobs.Verdict, err error) {
	err = r.inDatabase(ctx, project, ofTable[0].Connection, func(db warehouse.Database) (err error) {
		verdicts, err = digests.Verify(ctx, db, ofTable)
		return err
	})
	return verdicts, err
}

// LockSlices implements engine.Runner.
func (r *Runner) LockSlices(ctx context.Context, project *spec.Project, ofTable []jobs.Slice, seal jobs.Seal) error {
	return r.inDatabase(ctx, project, ofTable[0].Connection, func(db warehouse.Database) error {
		ofTable, err := publish.DigestEarlierLoads(ctx, db, project, ofTable)
		if err != nil {
			return err
		}
		return digests.Lock(ctx, db, ofTable, seal)
	})
}

// UnlockSlices implements engine.Runner.
func (r *Runner) UnlockSlices(ctx context.Context, project *spec.Project, ofTable []jobs.Slice, run string) error {
	return r.inDatabase(ctx, project, ofTable[0].Connection, func(db warehouse.Database) error {
		return digests.Unlock(ctx, db, ofTable, run)
	})
}

func (r *Runner) inDatabase(
	ctx context.Context, project *spec.Project, connection string, work func(warehouse.Database) error,
) error {
	site := r.site(project)
	db, err := site.Database(ctx, connection)
	if err == nil {
		err = work(db)
	}
	return site.leave(err)
}
