package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// exchange does an append or a replace. It deletes the rows that the load replaces, inserts the new ones, and checks
// what the table then holds.
func (p *publication) exchange(ctx context.Context) error {
	insert, err := p.inserter(ctx)
	if err != nil {
		return err
	}
	change, err := p.begin(ctx)
	if err != nil {
		return err
	}
	deleted, err := p.clear(ctx, change)
	if err != nil {
		return err
	}
	ours := cmp.Or(p.slice(), p.own(p.stamps), everyRow)
	var before []*rows.Sum
	if p.Mode != spec.Replace && !hasLoadStamp(p.target) {
		if before, err = p.sums(ctx, p.target.SQL, ours); err != nil {
			return err
		}
	}
	into := warehouse.Insertion{Table: p.target.SQL, Columns: p.shape.Sent(p.dialect), Constants: p.stamps}
	if err := p.withoutIndexes(ctx, p.tx, p.target, func() error { return insert(ctx, into) }); err != nil {
		return err
	}
	if err := p.verify(ctx, ours, before); err != nil {
		return err
	}
	p.counted = jobs.TableChange{Inserted: p.rows.Tally().Loaded, Deleted: deleted}
	return change.Record(ctx, p.counted.Inserted)
}

// inserter gives what puts the rows in the table. If they may need partitions, it first takes them all into a scratch
// table, to learn their values.
func (p *publication) inserter(ctx context.Context) (func(context.Context, warehouse.Insertion) error, error) {
	if p.divider == nil {
		return p.insert, nil
	}
	batch, err := p.gather(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, into warehouse.Insertion) error {
		return p.InsertFrom(ctx, p.tx, into, p.shape.Source, p.dialect.Names(into.Columns, nil), batch, p.rows.Tally().Loaded)
	}, p.addPartitions(ctx, batch)
}

func (p *publication) begin(ctx context.Context) (*history.Change, error) {
	return p.history.Begin(ctx, p.tx, p.target, p.created || p.bare, p.slice(), p.own(p.stamps))
}

// slice is the condition for the rows that a replace or a sync answers for. Other modes have none.
func (t *Target) slice() string {
	if t.Mode != spec.Replace && t.Mode != spec.Sync {
		return ""
	}
	return cmp.Or(t.where, everyRow)
}

// own is the condition for the rows of this step and cycle. A table without etl_load has none.
func (t *Target) own(stamps []warehouse.Constant) string {
	at := slices.IndexFunc(stamps, func(c warehouse.Constant) bool { return strings.EqualFold(c.Name, steps.LoadStamp) })
	if at < 0 {
		return ""
	}
	return t.dialect.Quote(stamps[at].Name) + " = " + stamps[at].SQL(t.dialect)
}

// clear deletes the rows that the load replaces, and counts them.
func (p *publication) clear(ctx context.Context, change *history.Change) (deleted int64, err error) {
	loadedBefore, err := p.receipt.Targets(ctx, p.tx)
	if err != nil || p.created {
		return 0, err
	}
	switch {
	case p.Mode == spec.Replace:
		deleted, err = change.ClearSlice(ctx)
	case hasLoadStamp(p.target):
		// A first load is spared a scan of the whole table.
		if len(loadedBefore) > 0 || p.job.Attempt > 1 {
			deleted, err = change.ClearOwn(ctx)
		}
	case slices.Contains(loadedBefore, p.target.SQL):
		if kept, err := warehouse.Any(ctx, p.tx, p.target.SQL, everyRow); err != nil || !kept {
			return 0, err
		}
		return 0, fmt.Errorf("this step has already appended to %s for this cycle, and without a column etl_load those rows cannot be told from the rest. "+
			"Use mode: replace with to.where; or delete those rows, and add the column etl_load bigint", p.table)
	}
	if err == nil && deleted > 0 {
		p.logf("Replacing %s of %s.", steps.Count(deleted, "row"), p.table)
	}
	return deleted, err
}

func (p *publication) sums(ctx context.Context, from, where string) ([]*rows.Sum, error) {
	all := make([]*rows.Sum, len(p.shape.Totals))
	for i, total := range p.shape.Totals {
		var err error
		if all[i], err = p.tx.Sum(ctx, from, p.shape.Columns[total.Column].Column, where); err != nil {
			return nil, fmt.Errorf("totals: %w", err)
		}
	}
	return all, nil
}

// verify compares the rows that meet ours, less any sums from before, with what was read.
func (p *publication) verify(ctx context.Context, ours string, before []*rows.Sum) error {
	tally := p.rows.Tally()
	if p.Mode == spec.Replace && p.where != "" {
		inside, err := warehouse.Count(ctx, p.tx, p.target.SQL, p.where)
		if err != nil {
			return fmt.Errorf("to.where: %w", err)
		}
		if inside != tally.Loaded {
			return fmt.Errorf("%s has %s, of which to.where matches %d. A rerun would double the rest, so nothing was loaded",
				p.shape.Source, steps.Count(tally.Loaded, "row"), inside)
		}
	}
	after, err := p.sums(ctx, p.target.SQL, ours)
	if err != nil {
		return err
	}
	for i := range before {
		before[i].Negate()
		after[i].AddSum(before[i])
	}
	return p.compareTotals(tally.Sums, after)
}

func (p *publication) compareTotals(want, found []*rows.Sum) error {
	for i, total := range p.shape.Totals {
		scale := p.shape.Columns[total.Column].Declared.Scale
		if read, held := want[i].Text(scale), found[i].Text(scale); read != held {
			return Mismatch{fmt.Sprintf("%s totals %s in %s but %s in the table %s", total.Name, read, p.shape.Source, held, p.table)}
		}
	}
	return nil
}
