package main

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/jobs"
)

const maxSample = 10_000

// runSample is weir run --sample.
func runSample(
	ctx context.Context, term *terminal.Terminal, s *session.Session, request assignments.SampleRequest,
) error {
	if request.Rows < 1 || request.Rows > maxSample {
		return exit.Usagef("--sample needs a number of rows from 1 to %d", maxSample)
	}
	samples, err := api.SampleLoads.Call(ctx, s, api.With(request))
	if err != nil {
		return err
	}
	err = term.Show(samples, func() {
		for _, sample := range samples {
			printSample(term, sample)
		}
	})
	term.Err.Print(screen.Plain, "This was a sample: nothing was run or published.")
	if err == nil && slices.ContainsFunc(samples, func(s jobs.Sample) bool { return s.Error != "" || s.Fails }) {
		return exit.Failed
	}
	return err
}

func printSample(term *terminal.Terminal, sample jobs.Sample) {
	switch {
	case sample.Skipped != "":
		term.Out.Print(screen.Plain, "%s was not tried: %s", sample.Step, sample.Skipped)
	case sample.Error != "":
		term.Out.Print(screen.Red, "%s: %s", sample.Step, sample.Error)
	default:
		term.Out.Print(screen.Bold, "%s: %d read, %d would load, %d rejected, %d filtered",
			sample.Step, sample.Rows.Read, sample.Rows.Loaded, sample.Rows.Rejected, sample.Rows.Filtered)
	}
	if len(sample.Values) > 0 {
		table := screen.NewTable(sample.Columns...)
		for _, row := range sample.Values {
			table.AddValues(row)
		}
		term.Out.Table(table)
	}
	if len(sample.Rejects) > 0 {
		term.Out.Print(screen.Yellow, "Rejected:")
		term.Out.Table(rejectsTable(sample.Rejects))
	}
	for _, warning := range sample.Warnings {
		term.Out.Print(screen.Yellow, "%s", warning)
	}
}
