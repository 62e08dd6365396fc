package load

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// goesStraight tells whether one statement can copy a table's rows, with no need to hold them: nothing is deleted
// first, and no row or value can be rejected, dropped or changed on the way.
func (in *inside) goesStraight(ctx context.Context, table *warehouse.Table) (bool, error) {
	// Held rows go to a new staging table.
	held := in.job.HeldBy != nil
	first := held || table == nil || in.Mode == spec.Append && in.job.Attempt == 1 && !in.receipt.Redo
	if !first || in.Mode.Merges() || in.From.Table == "" || len(in.Totals) > 0 || in.dialect.Intercepts == nil {
		return false, nil
	}
	source, err := warehouse.Find(ctx, in.tx, in.from)
	if source == nil || err != nil {
		return false, err
	}
	in.held = source.Columns
	if err := in.findSources(); err != nil {
		return false, err
	}
	if table == nil {
		table = &warehouse.Table{}
		if table.Columns, err = in.columnsIfMissing(nil); err != nil {
			return false, err
		}
	} else if !held {
		if plain, err := in.onlyAdds(ctx, *table); !plain || err != nil {
			return false, err
		}
	}
	p, err := in.planFor(*table)
	if err != nil {
		return false, err
	}
	for i, source := range in.sources {
		if c := &p.columns[i]; !c.keeps(source, in.dialect) || c.nullFault() != "" && !source.NotNull {
			return false, nil
		}
	}
	return true, nil
}

// onlyAdds tells whether a table will take every row, and has none of this load's to lose first.
func (in *inside) onlyAdds(ctx context.Context, table warehouse.Table) (bool, error) {
	if found, err := warehouse.All(ctx, in.tx, in.dialect.Intercepts(table)); err != nil || len(found) > 0 {
		return false, err
	}
	earlier, err := in.receipt.Targets(ctx, in.tx)
	return len(earlier) == 0, err
}

func (in *inside) copyStraight(ctx context.Context, into warehouse.Insertion) (err error) {
	query := fmt.Sprintf("select %s%s from (%s) source", in.dialect.Names(in.sources, nil), in.dialect.Constants(into.Constants), in.query)
	if in.tally.Read, err = in.tx.Exec(ctx, in.dialect.InsertFrom(into.Table, in.dialect.Names(into.Columns, into.Constants), query)); err != nil {
		return fmt.Errorf("cannot copy %s into the table %s, so nothing was loaded: %w", in.from, in.table, err)
	}
	in.tally.Loaded = in.tally.Read
	return in.judge()
}
