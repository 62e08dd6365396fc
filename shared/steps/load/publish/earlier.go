package publish

import (
	"context"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// DigestEarlierLoads takes the rows of each load that has no digest as they now are, so that a seal can lock them. It
// returns the slices of one table with those in place.
func DigestEarlierLoads(
	ctx context.Context, db warehouse.Database, project *spec.Project, ofTable []jobs.Slice,
) ([]jobs.Slice, error) {
	ofTable = slices.Clone(ofTable)
	for i := range ofTable {
		if ofTable[i].Uncovered != jobs.NoDigest {
			continue
		}
		err := db.Transact(ctx, nil, func(tx warehouse.Tx) error { return digestEarlier(ctx, tx, project, &ofTable[i]) })
		if err != nil {
			return nil, err
		}
	}
	return ofTable, nil
}

func digestEarlier(ctx context.Context, tx warehouse.Tx, project *spec.Project, slice *jobs.Slice) error {
	run, _ := jobs.ParseID(slice.Run) // it was written from a RunID
	job := jobs.Job{ID: run.Step(slice.Step), Project: project, Step: &spec.Step{}}
	if cycles, err := project.Calendar(run.Group); err == nil {
		job.Macros.Cycle, _ = cycles.Parse(run.Cycle) // the group's cycles may have changed since
	}
	if err := tx.Lock(ctx, steps.LockName(tx.Dialect(), slice.Table)); err != nil {
		return err
	}
	table, err := warehouse.Find(ctx, tx, slice.Table)
	if table == nil || err != nil {
		return err
	}
	h, err := history.Find(ctx, tx, tx.Dialect(), job)
	if h == nil || err != nil {
		return err
	}
	stamp, appended, found, err := h.StampOf(ctx, tx, *table)
	if !found || err != nil {
		return err
	}
	if err := digests.Ensure(ctx, tx); err != nil {
		return err
	}
	book, err := digests.Open(ctx, tx, job, *table)
	if err != nil {
		return err
	}
	slice.Stamp, slice.Columns = strconv.FormatInt(stamp, 10), steps.ColumnNames(table.Columns)
	claim := digests.Claim{Pick: digests.Pick{Stamp: slice.Stamp}, Final: appended}
	_, err = book.Take(ctx, claim)
	return err
}
