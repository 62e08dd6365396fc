package main

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

const maxSample = 10_000

// sample is weir run --sample.
func (a *app) sample(ctx context.Context, s *session, request engine.SampleRequest) error {
	if request.Rows < 1 || request.Rows > maxSample {
		return usagef("--sample needs a number of rows from 1 to %d", maxSample)
	}
	samples, err := api.SampleLoads.Call(ctx, s, api.With(request))
	if err != nil {
		return err
	}
	err = a.show(samples, func() {
		for _, sample := range samples {
			a.printSample(sample)
		}
	})
	a.err.Print(screen.Plain, "This was a sample: nothing was run or published.")
	if err == nil && slices.ContainsFunc(samples, func(s jobs.Sample) bool { return s.Error != "" }) {
		return exitFailed
	}
	return err
}

func (a *app) printSample(sample jobs.Sample) {
	switch {
	case sample.Skipped != "":
		a.out.Print(screen.Plain, "%s was not tried: %s", sample.Step, sample.Skipped)
	case sample.Error != "":
		a.out.Print(screen.Red, "%s: %s", sample.Step, sample.Error)
	default:
		a.out.Print(screen.Bold, "%s: %d read, %d would load, %d rejected, %d filtered",
			sample.Step, sample.Rows.Read, sample.Rows.Loaded, sample.Rows.Rejected, sample.Rows.Filtered)
	}
	if len(sample.Values) > 0 {
		table := screen.NewTable(sample.Columns...)
		for _, row := range sample.Values {
			table.AddValues(row)
		}
		a.out.Table(table)
	}
	if len(sample.Rejects) > 0 {
		a.out.Print(screen.Yellow, "Rejected:")
		a.out.Table(rejectsTable(sample.Rejects))
	}
	for _, warning := range sample.Warnings {
		a.out.Print(screen.Yellow, "%s", warning)
	}
}
