package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// checkCount compares the rows that were read, and those that the table now has, with the source's own count of them,
// if the result has one.
func (t *openTable) checkCount(ctx context.Context, step *loadspec.Load, result jobs.Result) error {
	if result.SourceRows == nil {
		return nil
	}
	source, rows := *result.SourceRows, result.Rows
	mismatch := func(format string, args ...any) error {
		return Mismatch{fmt.Sprintf("%s has %s in the snapshot, but ", result.Source, steps.Count(source, "row")) +
			fmt.Sprintf(format, args...)}
	}
	if step.Incremental == nil && rows.Read != source {
		return mismatch("%d were read", rows.Read)
	}
	// Otherwise the table is meant to have other rows than the source: earlier ones, or fewer.
	mirrors := (step.Mode == spec.Sync || step.Mode == spec.Replace) && rows.Rejected == 0 && step.Winner() == nil
	follows := step.Mode == spec.Upsert && step.Incremental != nil && step.From.Where == ""
	if !mirrors && !follows {
		return nil
	}
	has, err := warehouse.Count(ctx, t.tx, t.target.SQL, t.slice())
	switch {
	case err != nil:
		return err
	case mirrors && has != rows.Loaded:
		return mismatch("%s would have %d", t.table, has+rows.Filtered)
	case follows && has > source:
		t.warn("%s has %s, and its source only %d, since an incremental load cannot see a delete",
			t.table, steps.Count(has, "row"), source)
	}
	return nil
}
