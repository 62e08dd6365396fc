package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// partitions gives a table a partition for each value of one column.
type partitions struct {
	to     *openTable
	column warehouse.Column
	// storage is to.storage, before its macros are expanded.
	storage string
	// source names where the rows come from, for messages.
	source string
}

// preparePartitions adds those whose values are known before the rows are read: the value of a stamp, or those of
// staged rows. It returns nil unless others must be added later.
func preparePartitions(ctx context.Context, to *openTable, from incoming, layout loadspec.Layout) (*partitions, error) {
	lists := to.dialect.Layout.Lists
	if layout.Partition == nil || layout.Partition.List == "" || lists == nil {
		return nil, nil
	}
	column, found := to.target.Column(layout.Partition.List)
	if !found {
		return nil, steps.NoColumn("to.partition",
			layout.Partition.List, to.table, steps.ColumnNames(to.target.Columns))
	}
	_, divided, err := lists.Of(ctx, to.tx, to.target, column)
	if err != nil {
		return nil, err
	}
	if !divided {
		to.warn("%s was not made with a list of partitions by %s, so to.partition has no effect", to.table, column.Name)
		return nil, nil
	}
	p := &partitions{to: to, column: column, storage: layout.Storage, source: from.shape.Source}
	switch stamp := slices.IndexFunc(to.stamps, func(c warehouse.Constant) bool { return c.Name == column.Name }); {
	case stamp >= 0:
		return nil, p.addFor(ctx, to.stamps[stamp])
	case !slices.ContainsFunc(from.shape.Columns, func(c Column) bool { return c.Name == column.Name }):
		return nil, fmt.Errorf("to.partition names %s, which this load does not fill", column.Name)
	case from.staging != "":
		return nil, p.add(ctx, from.staging)
	}
	return p, nil
}

// addFor makes a partition for one value, unless it has one.
func (p *partitions) addFor(ctx context.Context, value warehouse.Constant) error {
	scratch, err := warehouse.Scratch(ctx, p.to.tx, warehouse.Unique("weir_values"), []warehouse.Column{p.column})
	if err != nil {
		return err
	}
	if _, err := p.to.tx.Exec(ctx, "insert into "+scratch+" values ("+value.SQL(p.to.dialect)+")"); err != nil {
		return err
	}
	return p.add(ctx, scratch)
}

// add makes a partition for each value in the table source that has none.
func (p *partitions) add(ctx context.Context, source string) error {
	tx, table, column := p.to.tx, p.to.target, p.column
	values, err := p.newValues(ctx, source)
	if len(values) == 0 || err != nil {
		return err
	}
	// Another append may be adding the same ones.
	if err := tx.Lock(ctx, "partitions of "+p.to.lockName()); err != nil {
		return err
	}
	if values, err = p.newValues(ctx, source); err != nil {
		return err
	}
	storage, err := p.to.job.Macros.Name(p.storage)
	if err != nil {
		return fmt.Errorf("to.storage: %w", err)
	}
	for _, row := range values {
		value, label := "null", "NULL"
		if row[0] != nil {
			value = p.to.dialect.Value(*row[0], column.Type)
			label = *row[0]
		}
		statements, err := p.to.dialect.Layout.Lists.Add(ctx, tx, table, value, label, storage)
		if err == nil {
			err = p.to.alter(ctx, tx, statements...)
		}
		if err != nil {
			return fmt.Errorf("cannot add a partition of %s for %s, so nothing was loaded: %w",
				p.to.table, steps.Shorten(value), err)
		}
	}
	p.to.logf("Added %s to %s.", steps.Count(int64(len(values)), "partition"), p.to.table)
	return nil
}

// newValues lists the values in the table source that no partition holds.
func (p *partitions) newValues(ctx context.Context, source string) ([][]*string, error) {
	tx, table, column := p.to.tx, p.to.target, p.column
	partitions, _, err := p.to.dialect.Layout.Lists.Of(ctx, tx, table, column)
	if err != nil {
		return nil, err
	}
	held := []string{"1 = 0"}
	for _, partition := range partitions {
		held = append(held, partition.Holds)
	}
	// The limit keeps the planner from trying every row against every partition.
	name := p.to.dialect.Quote(column.Name)
	distinct := p.to.dialect.Limit("select distinct "+name+" from "+source,
		len(partitions)*loadspec.MaxPartitions+loadspec.MaxPartitions+1)
	values, err := warehouse.All(ctx, tx,
		p.to.dialect.Limit(fmt.Sprintf("select %s from (%s) source where %s order by 1",
			name, distinct, warehouse.Unless(strings.Join(held, " or "))), loadspec.MaxPartitions+1))
	if len(values) > loadspec.MaxPartitions {
		return nil, fmt.Errorf("%s has over %d new values of %s, each of which would get a partition, "+
			"so nothing was loaded; partition by hash, or by another column",
			p.source, loadspec.MaxPartitions, column.Name)
	}
	return values, err
}
