package publish

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

var errGone = errors.New("its held rows are gone from the database")

// heldLoad publishes what an attempt has held. It is a steps.Held.
type heldLoad struct{ publication }

// Held gives the work that the target's attempt has left for an audit.
func (t *Target) Held() steps.Held { return &heldLoad{publication{Target: t}} }

func (h *heldLoad) Locks() []string { return []string{history.LockName(h.dialect, h.table)} }

func (h *heldLoad) Prepare(ctx context.Context, tx warehouse.Tx) (err error) {
	if h.receipt, err = receipts.ClaimIn(ctx, tx, h.job); err != nil || h.receipt.Done != nil {
		return err
	}
	held, err := h.readHold(ctx, tx)
	if err != nil {
		return err
	}
	if held == nil || held.State != h.job.Counter() || held.Attempt != h.job.Attempt {
		return errGone
	}
	if held.Table != "" {
		if staging, err := warehouse.Find(ctx, tx, held.Table); err != nil {
			return err
		} else if staging == nil {
			return errGone
		}
	}
	if h.history, err = history.Find(ctx, tx, h.dialect, h.job); err != nil {
		return err
	}
	h.rows = &stagedRows{h.Target, &held.Staged}
	return h.prepare(ctx, tx)
}

func (h *heldLoad) Apply(ctx context.Context, sampled bool) (steps.Applied, error) {
	if h.receipt.Done != nil {
		return steps.Applied{Result: *h.receipt.Done}, nil
	}
	h.sampled = sampled
	result, err := h.apply(ctx)
	if err == nil {
		err = h.forgetHold(ctx, h.tx)
	}
	return steps.Applied{Result: result, Sample: h.sample.Sample, Columns: h.sample.Columns, Unfilled: h.unfilled()}, err
}

// unfilled names the table's columns that do not get their values from the held rows, and that are not the same at
// each try: the time of loading, and whatever a default or a trigger may fill.
func (p *publication) unfilled() (names []string) {
	for _, column := range p.target.Columns {
		filled := slices.ContainsFunc(p.shape.Columns, func(c Column) bool { return c.Name == column.Name })
		if !filled && (!steps.IsStamp(column.Name) || strings.EqualFold(column.Name, steps.TimeStamp)) {
			names = append(names, column.Name)
		}
	}
	return names
}

func (h *heldLoad) Tidy(ctx context.Context, result *jobs.Result) {
	if h.receipt.Done == nil {
		h.tidy(ctx, result)
	}
}
