package publish

import (
	"cmp"
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

var errGone = errors.New("its held rows are gone from the database")

// heldLoad publishes what an attempt has held. It is a steps.Held.
type heldLoad struct {
	target *Target
	// publication is made by Prepare, unless the receipt shows that the rows have been published already.
	publication *publication
}

// Held gives the work that the target's attempt has left for an audit.
func (t *Target) Held() steps.Held { return &heldLoad{target: t} }

func (h *heldLoad) Database() warehouse.Database { return h.target.db }

func (h *heldLoad) Locks() []string { return []string{h.target.lockName()} }

func (h *heldLoad) Prepare(ctx context.Context, tx warehouse.Tx) (err error) {
	t := h.target
	if t.receipt, err = receipts.ClaimIn(ctx, tx, t.job); err != nil || t.receipt.Done != nil {
		return err
	}
	held, err := t.holds.read(ctx, tx)
	if err != nil {
		return err
	}
	if held == nil || held.State != t.job.Counter() || held.Attempt != t.job.Attempt {
		return errGone
	}
	if held.Table != "" {
		staging, err := warehouse.Find(ctx, tx, held.Table)
		if staging == nil || err != nil {
			return cmp.Or(err, errGone)
		}
	}
	if t.history, err = history.Find(ctx, tx, t.dialect, t.job); err != nil {
		return err
	}
	h.publication, err = t.prepare(ctx, tx, &stagedRows{to: &t.destination, Staged: &held.Staged})
	return err
}

func (h *heldLoad) Apply(ctx context.Context, sampled bool) (steps.Applied, error) {
	if done := h.target.receipt.Done; done != nil {
		return steps.Applied{Result: *done}, nil
	}
	applied, err := h.publication.apply(ctx, sampled)
	if err != nil {
		return applied, err
	}
	return applied, h.target.holds.forget(ctx, h.publication.to.tx)
}

func (h *heldLoad) Tidy(ctx context.Context, result *jobs.Result) {
	if h.target.receipt.Done == nil {
		h.publication.tidy(ctx, result)
	}
}
