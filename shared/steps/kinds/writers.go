package kinds

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/writers"
	"github.com/weir-etl/weir/shared/warehouse"
)

// asWriter does a job, unless its rows, or those that it would publish, have another writer.
func (s *site) asWriter(ctx context.Context, job jobs.Job, work func() (jobs.Result, error)) (jobs.Result, error) {
	for _, held := range job.Held {
		if !job.Publishes(held) {
			continue
		}
		if err := s.checkWriter(ctx, held); err != nil {
			return jobs.Result{}, err
		}
	}
	if job.Discard {
		// The rows that are held by now may be the new writer's.
		err := s.checkWriter(ctx, job)
		if _, refused := errors.AsType[*writers.Refusal](err); refused {
			return jobs.Result{}, nil
		} else if err != nil {
			return jobs.Result{}, err
		}
		return work()
	}
	var first bool
	err := s.inWritten(ctx, job, func(db warehouse.Database) (err error) {
		first, err = writers.Claim(ctx, db, job)
		return err
	})
	if err != nil {
		return jobs.Result{Target: job.Step.WrittenConnection()}, err
	}
	result, err := work()
	if err != nil && first && job.Step.Transactional() {
		// A claim that stays costs another writer no more than an adoption.
		_ = s.inWritten(ctx, job, func(db warehouse.Database) error { return writers.Release(ctx, db, job) })
	}
	return result, err
}

func (s *site) checkWriter(ctx context.Context, job jobs.Job) error {
	return s.inWritten(ctx, job, func(db warehouse.Database) error { return writers.Check(ctx, db, job) })
}

// inWritten calls work with the database that a step writes, if it is of a kind that has one writer.
func (s *site) inWritten(ctx context.Context, job jobs.Job, work func(warehouse.Database) error) error {
	connection := job.Step.WrittenConnection()
	if connection == "" {
		return nil
	}
	db, err := s.Database(ctx, connection)
	if err != nil {
		return err
	}
	return work(db)
}

// Claims implements engine.Runner.
func (r *Runner) Claims(ctx context.Context, job jobs.Job) (claims jobs.Claims, err error) {
	site := r.site(job.Project)
	err = site.inWritten(ctx, job, func(db warehouse.Database) (err error) {
		claims, err = writers.Claims(ctx, db, job)
		return err
	})
	return claims, site.leave(err)
}

// TakeOver implements engine.Runner.
func (r *Runner) TakeOver(ctx context.Context, job jobs.Job, taken []jobs.Claim) error {
	site := r.site(job.Project)
	return site.leave(site.inWritten(ctx, job, func(db warehouse.Database) error { return writers.TakeOver(ctx, db, job, taken) }))
}
