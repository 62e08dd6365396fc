package load

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extract"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// sampled is a source whose rows pass through Weir, so that it can show what becomes of them.
type sampled interface {
	source
	PrepareSample(ctx context.Context, table *warehouse.Table) error
	Sample(ctx context.Context, sampler *convert.Sampler) error
}

// Sample cleanses the first rows of a load's source, and only reads from the databases. It takes the size of what it
// returns from room, and fails when that is used up.
func Sample(ctx context.Context, site steps.Site, job jobs.Job, most int, room *int) (jobs.Sample, error) {
	step := loadspec.Of(job.Step)
	if step.From.InDatabase() && !extract.Needed(step) {
		return jobs.Sample{Skipped: "it copies within one database, so it has no cleansing"}, nil
	}
	target, err := publish.Open(ctx, site, job, nil)
	if err != nil {
		return jobs.Sample{}, err
	}
	if step.From.InDatabase() {
		source, err := extract.New(ctx, site, job, target)
		if err != nil {
			return jobs.Sample{}, err
		}
		return sample(ctx, job, source, target, most, room)
	}
	source, err := file.New(site, job, target)
	if err != nil {
		return jobs.Sample{}, err
	}
	defer source.Close()
	return sample(ctx, job, source, target, most, room)
}

func sample(
	ctx context.Context, job jobs.Job, source sampled, target *publish.Target, most int, room *int,
) (jobs.Sample, error) {
	account, err := convert.NewAccount(job, source.Mapping())
	if err != nil {
		return jobs.Sample{}, err
	}
	var found publish.Found
	err = target.Database().Read(ctx, func(reader warehouse.Reader) (err error) {
		found, err = target.Describe(ctx, reader)
		return err
	})
	if err != nil {
		return jobs.Sample{}, err
	}
	if err := source.PrepareSample(ctx, found.Table); err != nil {
		return jobs.Sample{}, err
	}
	sampler, err := convert.NewSampler(account, found, target, most, room)
	if err != nil {
		return jobs.Sample{}, err
	}
	if err := source.Sample(ctx, sampler); err != nil {
		return jobs.Sample{}, err
	}
	read, _ := source.Report()
	return sampler.Finish(read.Warnings)
}
