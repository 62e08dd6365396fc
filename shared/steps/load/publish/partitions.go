package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// findDivider gives nil unless the step asks for a partition for each value, and the table is divided so.
func (p *publication) findDivider(ctx context.Context) (*warehouse.Column, error) {
	lists := p.dialect.Layout.Lists
	if p.To.Partition == nil || p.To.Partition.List == "" || lists == nil {
		return nil, nil
	}
	column, found := p.target.Column(p.To.Partition.List)
	if !found {
		return nil, steps.NoColumn("to.partition", p.To.Partition.List, p.table, steps.ColumnNames(p.target.Columns))
	}
	_, divided, err := lists.Of(ctx, p.tx, p.target, column)
	if err == nil && !divided {
		p.warn("%s was not made with a list of partitions by %s, so to.partition has no effect", p.table, column.Name)
	}
	if !divided {
		return nil, err
	}
	return &column, err
}

// makeRoom adds the partitions whose values are known before the rows are read: those of a stamp, or of staged rows.
// It leaves divider set if there are others.
func (p *publication) makeRoom(ctx context.Context) (err error) {
	p.divider, err = p.findDivider(ctx)
	if p.divider == nil || err != nil {
		return err
	}
	var source string
	switch stamp := slices.IndexFunc(p.stamps, func(c warehouse.Constant) bool { return c.Name == p.divider.Name }); {
	case stamp >= 0:
		source, err = warehouse.Scratch(ctx, p.tx, warehouse.Unique("weir_values"), []warehouse.Column{*p.divider})
		if err == nil {
			_, err = p.tx.Exec(ctx, "insert into "+source+" values ("+p.stamps[stamp].SQL(p.dialect)+")")
		}
	case !slices.ContainsFunc(p.shape.Columns, func(c Column) bool { return c.Name == p.divider.Name }):
		err = fmt.Errorf("to.partition names %s, which this load does not fill", p.divider.Name)
	case p.staged == nil:
		return nil
	default:
		source = p.staged.Table
	}
	if err == nil {
		err = p.addPartitions(ctx, source)
	}
	p.divider = nil
	return err
}

// addPartitions makes one for each value in the table source that has none.
func (p *publication) addPartitions(ctx context.Context, source string) error {
	tx, table, column := p.tx, p.target, *p.divider
	values, err := p.homeless(ctx, source)
	if len(values) == 0 || err != nil {
		return err
	}
	// Another append may be adding the same ones.
	if err := tx.Lock(ctx, "partitions of "+history.LockName(p.dialect, p.table)); err != nil {
		return err
	}
	if values, err = p.homeless(ctx, source); err != nil {
		return err
	}
	storage, err := p.job.Macros.Name(p.To.Storage)
	if err != nil {
		return fmt.Errorf("to.storage: %w", err)
	}
	for _, row := range values {
		value, label := "null", "NULL"
		if row[0] != nil {
			value, label = p.dialect.Value(*row[0], column.Type), *row[0]
		}
		statements, err := p.dialect.Layout.Lists.Add(ctx, tx, table, value, label, storage)
		if err == nil {
			err = p.alter(ctx, tx, statements...)
		}
		if err != nil {
			return fmt.Errorf("cannot add a partition of %s for %s, so nothing was loaded: %w", p.table, steps.Shorten(value), err)
		}
	}
	p.logf("Added %s to %s.", steps.Count(int64(len(values)), "partition"), p.table)
	return nil
}

func (p *publication) homeless(ctx context.Context, source string) ([][]*string, error) {
	tx, table, column := p.tx, p.target, *p.divider
	partitions, _, err := p.dialect.Layout.Lists.Of(ctx, tx, table, column)
	if err != nil {
		return nil, err
	}
	housed := []string{"1 = 0"}
	for _, partition := range partitions {
		housed = append(housed, partition.Holds)
	}
	// The limit keeps the planner from trying every row against every partition.
	name := p.dialect.Quote(column.Name)
	distinct := p.dialect.Limit("select distinct "+name+" from "+source, len(partitions)*spec.MaxPartitions+spec.MaxPartitions+1)
	values, err := warehouse.All(ctx, tx, p.dialect.Limit(fmt.Sprintf("select %s from (%s) source where %s order by 1",
		name, distinct, warehouse.Unless(strings.Join(housed, " or "))), spec.MaxPartitions+1))
	if len(values) > spec.MaxPartitions {
		return nil, fmt.Errorf("%s has over %d new values of %s, each of which would get a partition, so nothing was loaded; partition by hash, or by another column",
			p.shape.Source, spec.MaxPartitions, column.Name)
	}
	return values, err
}

// alter changes a table's structure. Where that would commit, it uses another connection, so tx must not yet have read
// or written the table.
func (t *Target) alter(ctx context.Context, tx warehouse.Tx, statements ...string) error {
	if !t.dialect.DDLCommits {
		return warehouse.ExecAll(ctx, tx, statements...)
	}
	if patience := t.dialect.Layout.Patience; patience != "" {
		statements = append([]string{patience}, statements...)
	}
	return t.db.Session(ctx, nil, func(side warehouse.Writer) error { return warehouse.ExecAll(ctx, side, statements...) })
}

// peek reads a table that tx may yet alter.
func (t *Target) peek(ctx context.Context, tx warehouse.Tx, work func(warehouse.Reader) error) error {
	if t.dialect.DDLCommits {
		return t.db.Read(ctx, work)
	}
	return work(tx)
}

// expiredPartitions lists those that are each for one value and have only expired rows, and counts the rows.
func (e *expiry) expiredPartitions(ctx context.Context, reader warehouse.Reader, table warehouse.Table, column warehouse.Column, expired string) (found []warehouse.Partition, rows int64, err error) {
	if e.dialect.Layout.Lists == nil || e.To.Partition == nil || e.periodic {
		return nil, 0, nil
	}
	partitions, _, err := e.dialect.Layout.Lists.Of(ctx, reader, table, column)
	for _, partition := range partitions {
		count, err := countIfOnly(ctx, reader, table, partition, expired)
		if err != nil {
			return nil, 0, err
		}
		if count > 0 {
			found, rows = append(found, partition), rows+count
		}
	}
	return found, rows, err
}

// dropExpiredPartitions counts the rows that go with them.
func (e *expiry) dropExpiredPartitions(ctx context.Context, tx warehouse.Tx, table warehouse.Table, column warehouse.Column, expired string) (gone int64, err error) {
	var partitions []warehouse.Partition
	err = e.peek(ctx, tx, func(reader warehouse.Reader) (err error) {
		partitions, gone, err = e.expiredPartitions(ctx, reader, table, column, expired)
		return err
	})
	if err != nil {
		return 0, err
	}
	return gone, e.dropPartitions(ctx, tx, partitions)
}

// dropEmptied drops the partitions that expireForAudit has emptied, unless a load has since put rows in one.
func (p *publication) dropEmptied(ctx context.Context) error {
	if len(p.emptied) == 0 {
		return nil
	}
	return p.db.Transact(ctx, p.job.Log, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, history.LockName(p.dialect, p.table)); err != nil {
			return err
		}
		var empty []warehouse.Partition
		err := p.peek(ctx, tx, func(reader warehouse.Reader) error {
			for _, partition := range p.emptied {
				if used, err := warehouse.Any(ctx, reader, p.target.SQL, partition.Holds); err != nil {
					return err
				} else if !used {
					empty = append(empty, partition)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		return p.dropPartitions(ctx, tx, empty)
	})
}

func (t *Target) dropPartitions(ctx context.Context, tx warehouse.Tx, partitions []warehouse.Partition) error {
	var drops []string
	for _, partition := range partitions {
		drops = append(drops, partition.Drop)
	}
	if len(drops) == 0 {
		return nil
	}
	if err := history.BeImpatient(ctx, tx); err != nil {
		return err
	}
	return t.alter(ctx, tx, drops...)
}

// countIfOnly counts the rows of a partition that can be dropped, provided that all meet a condition.
func countIfOnly(ctx context.Context, reader warehouse.Reader, table warehouse.Table, partition warehouse.Partition, condition string) (int64, error) {
	if partition.Drop == "" {
		return 0, nil
	}
	others, err := warehouse.Any(ctx, reader, table.SQL, partition.Holds+" and "+warehouse.Unless(condition))
	if others || err != nil {
		return 0, err
	}
	return warehouse.Count(ctx, reader, table.SQL, partition.Holds)
}
