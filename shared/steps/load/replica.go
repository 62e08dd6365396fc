package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// replicaRoute reads one table of a replicate step.
type replicaRoute struct{ extractRoute }

func (r replicaRoute) deliver(ctx context.Context, rows *conversion, _ *receipts.Receipt) (jobs.Result, error) {
	leave := r.TakeSeat(ctx)
	defer leave()
	if err := rows.findTable(ctx); err != nil {
		return jobs.Result{}, err
	}
	err := r.Prepare(ctx, rows.found)
	// Work that is to be taken back would stand, if the load ended here.
	if r.Dropped() && len(r.job.TakeBack) == 0 {
		result, _ := r.Report()
		result.Target, result.Digested = rows.target.Place(), true
		result.Summary = fmt.Sprintf("copied nothing, since the source has been dropped; %s is kept", rows.target.Name())
		if errors.Is(err, warehouse.ErrNoColumns) {
			result.Summary = "copied nothing, since the source has no columns"
		}
		return result, nil
	}
	if err != nil {
		return jobs.Result{}, err
	}
	result, err := stream(ctx, r.job, r, rows, func() error { return r.StartReplica(ctx, rows.found) })
	if err != nil {
		err = r.ExplainKey(ctx, rows.found, err)
	}
	return result, err
}

// Read implements convert.Source.
func (r replicaRoute) Read(
	ctx context.Context, plan *convert.Plan, queue convert.Queue, pauseAt time.Time,
) (paused bool, err error) {
	return r.ReadReplica(ctx, plan, queue, pauseAt)
}
