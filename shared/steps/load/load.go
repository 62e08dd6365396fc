// Package load is the step that copies a file, a table or a query into a table.
//
// Rows go from a source (the package file, extract or inside), through convert, to publish. This package picks the
// route, joins those parts, and fills a staging table where a load must be able to pause or gains by running in
// parallel.
package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Run does a load step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	return attempt(ctx, site, job, extracts.Memory{Job: job}, func(target *publish.Target) (route, error) {
		return pickRoute(ctx, site, job, target)
	})
}

// Held opens what a load has left for its audit.
func Held(ctx context.Context, site steps.Site, job jobs.Job) (steps.Held, error) {
	target, err := publish.Open(ctx, site, job, extracts.Memory{Job: job})
	if err != nil {
		return nil, err
	}
	return target.Held(), nil
}

func attempt(
	ctx context.Context, site steps.Site, job jobs.Job, memory publish.Memory,
	pick func(*publish.Target) (route, error),
) (jobs.Result, error) {
	target, err := publish.Open(ctx, site, job, memory)
	switch {
	case err != nil:
		return jobs.Result{}, err
	case job.Discard:
		return jobs.Result{}, target.Discard(ctx)
	case job.Rollback:
		return once(ctx, job, target, func(*receipts.Receipt) (jobs.Result, error) { return target.RollBack(ctx) })
	}
	route, err := pick(target)
	if err != nil {
		return jobs.Result{}, err
	}
	account, err := convert.NewAccount(job, route.Mapping())
	if err != nil {
		return jobs.Result{}, err
	}
	rows := &conversion{source: route, target: target, account: account}
	return once(ctx, job, target, func(receipt *receipts.Receipt) (jobs.Result, error) {
		result, err := route.deliver(ctx, rows, receipt)
		if err != nil {
			return rows.failure(err), err
		}
		return result, nil
	})
}

// once claims the step's receipt, and does the work unless an earlier attempt has committed it.
func once(
	ctx context.Context, job jobs.Job, target *publish.Target, work func(*receipts.Receipt) (jobs.Result, error),
) (result jobs.Result, err error) {
	receipt, err := target.Claim(ctx)
	if err != nil {
		return jobs.Result{}, err
	}
	if receipt.Done != nil {
		logf(job, "An earlier attempt had already committed this.")
		result = *receipt.Done
	} else {
		result, err = work(receipt)
	}
	if unrestored := target.Indexes.Restore(ctx); unrestored != nil {
		err = errors.Join(err, fmt.Errorf("%w; the next attempt will try again", unrestored))
	}
	return result, err
}

func logf(job jobs.Job, format string, args ...any) {
	if job.Log != nil {
		fmt.Fprintf(job.Log, format+"\n", args...)
	}
}
