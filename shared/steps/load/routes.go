package load

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extract"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/steps/load/inside"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// source is what every route can say of where its rows come from.
type source interface {
	Mapping() *convert.Mapping
	// Report gives the source's part of the result, and what the next run needs to know.
	Report() (jobs.Result, extracts.Memo)
}

// route takes the rows of one kind of source to the publisher.
type route interface {
	source
	deliver(ctx context.Context, rows *conversion, receipt *receipts.Receipt) (jobs.Result, error)
}

func pickRoute(ctx context.Context, site steps.Site, job jobs.Job, target *publish.Target) (route, error) {
	switch step := loadspec.Of(job.Step); {
	case !step.From.InDatabase():
		source, err := file.New(site, job, target)
		return fileRoute{source, job}, err
	case step.Replica != nil:
		source, err := extract.New(ctx, site, job, target)
		return replicaRoute{extractRoute{source, job}}, err
	case extract.Needed(step):
		source, err := extract.New(ctx, site, job, target)
		return extractRoute{source, job}, err
	}
	source, err := inside.New(job, target)
	return insideRoute{source}, err
}

// fileRoute reads files.
type fileRoute struct {
	*file.Source
	job jobs.Job
}

func (r fileRoute) deliver(ctx context.Context, rows *conversion, receipt *receipts.Receipt) (jobs.Result, error) {
	if file.Waits(r.job) {
		paused, err := r.Await(ctx)
		if err != nil {
			return jobs.Result{}, err
		}
		if paused != nil {
			return *paused, nil
		}
		// The checkpoint was that of the wait, and names no staging table.
		r.job.Checkpoint = nil
	}
	defer r.Close()
	if err := rows.findTable(ctx); err != nil {
		return jobs.Result{}, err
	}
	if err := r.Prepare(ctx, rows.found.Table); err != nil {
		return jobs.Result{}, err
	}
	return stream(ctx, r.job, r, rows, func() error { return r.Start(ctx, receipt, rows.found.Table) })
}

func (r fileRoute) large() bool           { return r.Volume() >= parallelFrom }
func (r fileRoute) mayPause() bool        { return !r.job.PauseAt.IsZero() && r.CanPause() }
func (r fileRoute) save(saved *savedLoad) { saved.Place = r.Place() }

func (r fileRoute) restore(saved savedLoad) error {
	r.Resume(saved.Place)
	return nil
}

// extractRoute reads a table or query through Weir.
type extractRoute struct {
	*extract.Source
	job jobs.Job
}

func (r extractRoute) deliver(ctx context.Context, rows *conversion, _ *receipts.Receipt) (jobs.Result, error) {
	if err := rows.findTable(ctx); err != nil {
		return jobs.Result{}, err
	}
	if err := r.Prepare(ctx, rows.found); err != nil {
		return jobs.Result{}, err
	}
	return stream(ctx, r.job, r, rows, func() error { return r.Start(ctx) })
}

// large is always true of an extraction, since its number of rows is not known beforehand.
func (r extractRoute) large() bool           { return true }
func (r extractRoute) mayPause() bool        { return r.MayPause() }
func (r extractRoute) save(saved *savedLoad) { saved.Progress, saved.Place.Warnings = r.Progress() }

func (r extractRoute) restore(saved savedLoad) error {
	return r.Resume(saved.Progress, saved.Place.Warnings)
}

// insideRoute has the target's database copy the rows itself.
type insideRoute struct{ *inside.Copy }

func (r insideRoute) deliver(ctx context.Context, rows *conversion, receipt *receipts.Receipt) (jobs.Result, error) {
	if err := rows.findTable(ctx); err != nil {
		return jobs.Result{}, err
	}
	if err := r.Prepare(ctx, rows.found, receipt); err != nil {
		return jobs.Result{}, err
	}
	return rows.target.Deliver(ctx, copiedRows{rows, r.Copy})
}
