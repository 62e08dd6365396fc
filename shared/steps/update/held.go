package update

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/held"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// tryOut applies the rules to the held rows, and takes it all back. The audit applies them again when it publishes.
func tryOut(ctx context.Context, site steps.Site, db warehouse.Database, job jobs.Job) (jobs.Result, error) {
	failure := jobs.Result{Target: job.Step.Definition.(*Update).To.Connection}
	// This fences the earlier attempts, which an audit might otherwise still publish.
	if _, err := receipts.Claim(ctx, db, job); err != nil {
		return failure, err
	}
	all, err := held.Open(ctx, site, append(held.Seen(job), job), job.Log)
	if err != nil {
		return failure, err
	}
	all = all.In(db)
	_, err = held.Transact(ctx, db, job.Log, func(tx warehouse.Tx) (bool, error) {
		return false, all.Apply(ctx, tx, false)
	})
	if refusal, ok := errors.AsType[*held.Refusal](err); ok && refusal.Step == job.ID.Name {
		return failure, refusal.Err
	}
	if err != nil {
		failure.Release = held.Refused(err)
		return failure, err
	}
	result := all[len(all)-1].Result
	result.Held, result.Undone = &jobs.Hold{By: job.HeldBy}, false
	return result, nil
}

// heldRules is the steps.Held of an update.
type heldRules struct {
	job     jobs.Job
	db      warehouse.Database
	tx      warehouse.Tx
	receipt *receipts.Receipt
}

// Held opens the work of an update that comes between a held load and its audit.
func Held(ctx context.Context, site steps.Site, job jobs.Job) (steps.Held, error) {
	db, err := site.Database(ctx, job.Step.Definition.(*Update).To.Connection)
	return &heldRules{job: job, db: db}, err
}

func (h *heldRules) Database() warehouse.Database { return h.db }

func (*heldRules) Locks() []string { return nil }

func (h *heldRules) Prepare(ctx context.Context, tx warehouse.Tx) (err error) {
	h.tx = tx
	h.receipt, err = receipts.ClaimIn(ctx, tx, h.job)
	return err
}

func (h *heldRules) Apply(ctx context.Context, _ bool) (applied steps.Applied, err error) {
	if h.receipt.Done != nil {
		return steps.Applied{Result: *h.receipt.Done}, nil
	}
	definition := h.job.Step.Definition.(*Update)
	applied.Computed = map[string][]string{}
	for _, rule := range definition.Rules {
		for column, value := range rule.Set {
			// SQLite reads the clock by a string, as in datetime('now').
			text := strings.ReplaceAll(string(*cmp.Or(value, new(spec.Scalar))), "'now'", "now")
			name := sqltext.Folded(column)
			applied.Computed[name] = append(applied.Computed[name], sqltext.Names(text, h.db.Dialect().Engine)...)
		}
	}
	err = sql.Within(ctx, h.tx, h.receipt, h.job, &applied.Result, definition.Undo,
		func(tx warehouse.Tx, result *jobs.Result) error {
			if err := applyRules(ctx, h.job)(tx, result); err != nil {
				return err
			}
			result.Held = steps.Published(h.job, jobs.TableChange{Updated: *result.Changed})
			return nil
		})
	return applied, err
}

func (*heldRules) Tidy(context.Context, *jobs.Result) {}
