package publish

import (
	"context"
	"strings"

	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// expiredPartitions lists the partitions that are each for one value and have only expired rows, and counts the rows.
func (e *expiry) expiredPartitions(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, column warehouse.Column, expired string,
) (found []warehouse.Partition, rows int64, err error) {
	if e.dialect.Layout.Lists == nil || !e.partitioned || e.periodic {
		return nil, 0, nil
	}
	partitions, _, err := e.dialect.Layout.Lists.Of(ctx, reader, table, column)
	for _, partition := range partitions {
		count, err := countIfOnly(ctx, reader, table, partition, expired)
		if err != nil {
			return nil, 0, err
		}
		if count > 0 {
			found = append(found, partition)
			rows += count
		}
	}
	return found, rows, err
}

// dropExpiredPartitions drops those partitions, and counts the rows that go with them.
func (e *expiry) dropExpiredPartitions(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table, column warehouse.Column, expired string,
) (gone int64, err error) {
	var partitions []warehouse.Partition
	err = e.peek(ctx, tx, func(reader warehouse.Reader) (err error) {
		partitions, gone, err = e.expiredPartitions(ctx, reader, table, column, expired)
		return err
	})
	if err != nil {
		return 0, err
	}
	if len(partitions) == 0 {
		return 0, nil
	}
	book, err := digests.Open(ctx, tx, e.job, table)
	if err != nil {
		return 0, err
	}
	if e.dialect.DDLCommits {
		book.Read = e.db.Read
	}
	var holds []string
	for _, partition := range partitions {
		holds = append(holds, partition.Holds)
	}
	rows := book.Where("(" + strings.Join(holds, " or ") + ")")
	return gone, book.Remove(ctx, rows, func() error { return e.dropPartitions(ctx, tx, partitions) })
}

// dropEmptied drops the partitions that beforeAudit has emptied, unless a load has since put rows in one.
func (e *expiry) dropEmptied(ctx context.Context, table warehouse.Table, emptied []warehouse.Partition) error {
	if len(emptied) == 0 {
		return nil
	}
	return e.db.Transact(ctx, e.job.Log, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, e.lockName()); err != nil {
			return err
		}
		var empty []warehouse.Partition
		err := e.peek(ctx, tx, func(reader warehouse.Reader) error {
			for _, partition := range emptied {
				if used, err := warehouse.Any(ctx, reader, table.SQL, partition.Holds); err != nil {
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
		return e.dropPartitions(ctx, tx, empty)
	})
}

func (e *expiry) dropPartitions(ctx context.Context, tx warehouse.Tx, partitions []warehouse.Partition) error {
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
	return e.alter(ctx, tx, drops...)
}

// countIfOnly counts the rows of a partition that can be dropped, provided that all meet a condition.
func countIfOnly(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, partition warehouse.Partition,
	condition string,
) (int64, error) {
	if partition.Drop == "" {
		return 0, nil
	}
	others, err := warehouse.Any(ctx, reader, table.SQL, partition.Holds+" and "+warehouse.Unless(condition))
	if others || err != nil {
		return 0, err
	}
	return warehouse.Count(ctx, reader, table.SQL, partition.Holds)
}
