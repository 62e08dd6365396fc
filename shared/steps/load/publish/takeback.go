package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// takeBack clears the void work that lies on the table, so that a redo meets the rows that its first run did.
func (p *publication) takeBack(ctx context.Context) error {
	lifts := p.toLift(ctx)
	for _, done := range p.job.TakeBack {
		if done.Step.AsLoad() == nil {
			if err := sql.TakeBack(ctx, p.tx, done, p.job); err != nil {
				return err
			}
		} else if slices.Contains(lifts, receipts.LoadOf(done)) {
			if err := p.lift(ctx, done); err != nil {
				return fmt.Errorf("cannot take back the rows of %s: %w", done.ID, err)
			}
		}
	}
	return nil
}

// toLift gives the merges to take back, unless one of them cannot be. Their rows then stay until their own redo mends them.
func (p *publication) toLift(ctx context.Context) []int64 {
	var loads []int64
	for _, done := range p.job.TakeBack {
		if done.Step.AsLoad() != nil {
			loads = append(loads, receipts.LoadOf(done))
		}
	}
	if len(loads) == 0 || p.created || p.target.SQL == "" {
		return nil
	}
	loads, cause := p.history.CheckLift(ctx, p.tx, p.target.SQL, loads)
	// A row that is deleted and loaded again would lose the value of such a column, which may be a generated key.
	if unfilled := slices.DeleteFunc(p.unfilled(), steps.IsStamp); len(loads) > 0 && len(unfilled) > 0 {
		cause = fmt.Errorf("the load does not fill its column %s", unfilled[0])
	}
	if cause == nil {
		return loads
	}
	// A sync deletes them itself.
	if p.Mode != spec.Sync {
		p.warn("the rows that later cycles added to %s stay there during this redo, since %v", p.table, cause)
	}
	return nil
}

func (p *publication) lift(ctx context.Context, done jobs.Job) error {
	if stood, err := receipts.TakeBack(ctx, p.tx, done, p.job.ID); !stood || err != nil {
		return err
	}
	p.logf("Taking back the rows of %s.", done.ID)
	created, err := p.history.Lift(ctx, p.tx, p.target.SQL, receipts.LoadOf(done))
	p.bare = p.bare || created
	return err
}

// supersede makes an upsert's redo end as if its source had been this way from the start.
func (m *merge) supersede(ctx context.Context, change *history.Change) error {
	if m.Incremental != nil || m.job.Attempt == 1 && !m.receipt.Redo {
		return nil
	}
	var err error
	m.superseded, err = change.Supersede(ctx, m.pairs.Source)
	return err
}

func (p *publication) describeSuperseded() string {
	count := p.superseded.Removed + p.superseded.Returned
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("; took back %s that the source no longer has", steps.Count(count, "row"))
}
