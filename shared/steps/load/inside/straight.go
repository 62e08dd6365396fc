package inside

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/warehouse"
)

// goesStraight tells whether one statement can copy the source's rows, with no need to hold them: nothing is deleted
// first, and no row or value can be rejected, dropped or changed on the way.
func (c *Copy) goesStraight(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) (bool, error) {
	// Rows that are held for an audit go to a new staging table.
	held := c.job.HeldBy != nil
	first := held || table == nil || c.step.Mode == spec.Append && c.job.Attempt == 1 && !c.receipt.Redo
	if !first || c.step.Mode.Merges() || c.mapping.HasTotals() || c.dialect.Intercepts == nil {
		return false, nil
	}
	offered, err := c.describeSource(ctx, tx)
	if offered == nil || err != nil {
		return false, err
	}
	if err := c.findSources(offered); err != nil {
		return false, err
	}
	if table == nil {
		table = &warehouse.Table{}
		if table.Columns, err = c.mapping.ColumnsIfMissing(nil, c.found); err != nil {
			return false, err
		}
	} else if !held {
		if plain, err := c.onlyAdds(ctx, tx, *table); !plain || err != nil {
			return false, err
		}
	}
	plan, err := c.mapping.PlanFor(*table, c.found, c.target)
	if err != nil {
		return false, err
	}
	for i, source := range c.mapping.Sources {
		if !plan.Keeps(i, source) || plan.RefusesNull(i) && !source.NotNull {
			return false, nil
		}
	}
	return true, nil
}

// describeSource returns nil if only materializing the source can tell its columns, or what is wrong with them.
func (c *Copy) describeSource(ctx context.Context, tx warehouse.Tx) ([]warehouse.Column, error) {
	if c.step.From.Table != "" {
		source, err := warehouse.Find(ctx, tx, c.query.Name)
		if source == nil || err != nil {
			return nil, err
		}
		return source.Columns, nil
	}
	describer, able := tx.(warehouse.QueryDescriber)
	if !able {
		return nil, nil
	}
	columns, err := describer.DescribeQuery(ctx, c.query.SQL)
	if err != nil {
		return nil, c.cannotRead(err)
	}
	names := map[string]bool{}
	for _, column := range columns {
		if names[column.Name] || column.Type.Kind == rows.Other {
			return nil, nil
		}
		names[column.Name] = true
	}
	return columns, nil
}

// onlyAdds tells whether a table will take every row, and has none of this load's to lose first.
func (c *Copy) onlyAdds(ctx context.Context, tx warehouse.Tx, table warehouse.Table) (bool, error) {
	if found, err := warehouse.All(ctx, tx, c.dialect.Intercepts(table)); err != nil || len(found) > 0 {
		return false, err
	}
	earlier, err := c.receipt.Targets(ctx, tx)
	return len(earlier) == 0, err
}

func (c *Copy) copyStraight(
	ctx context.Context, tx warehouse.Tx, into warehouse.Insertion, account *convert.Account,
) error {
	query := fmt.Sprintf("select %s%s from (%s) source", c.dialect.Names(c.mapping.Sources, nil),
		c.dialect.Constants(into.Constants), c.query.SQL)
	var count int64
	err := c.readSource(ctx, tx, func() (err error) {
		count, err = tx.Exec(ctx,
			c.dialect.InsertFrom(into.Table, c.dialect.Names(into.Columns, into.Constants), query))
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot copy %s into the table %s, so nothing was loaded: %w",
			c.query.PlaceOf(err), c.target.Name(), err)
	}
	account.LoadedAll(count)
	return account.Judge()
}
