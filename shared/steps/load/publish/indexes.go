package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Indexes drops a table's indexes while rows go in, if the step has rebuild_indexes.
//
// Where DDL is part of a transaction, they are dropped and rebuilt inside the one that publishes, so no failure can
// lose them. Elsewhere they are first listed in weir_indexes, and every load ends by rebuilding what is listed there.
type Indexes struct {
	to       destination
	rebuilds bool
}

const indexFormat = 1

var droppedIndexes = warehouse.OwnTable{
	Name: "weir_indexes",
	Key:  []warehouse.OwnColumn{warehouse.ShortText("target", 600), warehouse.ShortText("name", 128)},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.LongText("definition")},
}

func (x *Indexes) of(ctx context.Context, reader warehouse.Reader, table warehouse.Table) ([]warehouse.Index, error) {
	if x.to.dialect.Layout.Indexes == nil {
		return nil, errors.New("to.rebuild_indexes does not work on this kind of database")
	}
	return x.to.dialect.Layout.Indexes(ctx, reader, table)
}

func (x *Indexes) drop(ctx context.Context, writer warehouse.Writer, indexes []warehouse.Index) error {
	for _, index := range indexes {
		if _, err := writer.Exec(ctx, index.Drop); err != nil {
			return fmt.Errorf("cannot drop the index %s of %s, so nothing was loaded: %w", index.Name, x.to.table, err)
		}
	}
	if len(indexes) > 0 {
		x.to.logf("Dropped %s of %s, until the rows are in.", countIndexes(len(indexes)), x.to.table)
	}
	return nil
}

func countIndexes(n int) string {
	if n == 1 {
		return "1 index"
	}
	return strconv.Itoa(n) + " indexes"
}

func (x *Indexes) rebuild(ctx context.Context, writer warehouse.Writer, index warehouse.Index) error {
	if err := warehouse.ExecAll(ctx, writer, index.Create...); err != nil {
		return fmt.Errorf("cannot rebuild the index %s of %s: %w", index.Name, x.to.table, err)
	}
	x.to.logf("Rebuilt the index %s.", index.Name)
	return nil
}

// without drops the indexes around a call of insert, where that can be done inside the transaction that publishes.
func (x *Indexes) without(ctx context.Context, tx warehouse.Tx, table warehouse.Table, insert func() error) error {
	if !x.rebuilds || x.to.dialect.DDLCommits {
		return insert()
	}
	indexes, err := x.of(ctx, tx, table)
	if err == nil {
		err = x.drop(ctx, tx, indexes)
	}
	if err == nil {
		err = insert()
	}
	for _, index := range indexes {
		if err == nil {
			err = x.rebuild(ctx, tx, index)
		}
	}
	return err
}

// besideTable runs work on a connection where each statement commits, while no other load changes the table.
func (x *Indexes) besideTable(
	ctx context.Context, work func(side warehouse.Writer, table warehouse.Table) error,
) error {
	return x.to.db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, x.to.lockName()); err != nil {
			return err
		}
		return x.to.db.Session(ctx, nil, func(side warehouse.Writer) error {
			table, err := warehouse.Find(ctx, side, x.to.table)
			if table == nil || err != nil {
				return err
			}
			return work(side, *table)
		})
	})
}

// setAside lists and drops the indexes ahead of the transaction that publishes, where DDL commits.
func (x *Indexes) setAside(ctx context.Context) error {
	if !x.rebuilds || !x.to.dialect.DDLCommits {
		return nil
	}
	var list warehouse.Table
	err := x.to.db.Transact(ctx, nil, func(tx warehouse.Tx) (err error) {
		list, err = droppedIndexes.Ensure(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	return x.besideTable(ctx, func(side warehouse.Writer, table warehouse.Table) error {
		indexes, err := x.of(ctx, side, table)
		for _, index := range indexes {
			definition, _ := json.Marshal(index)
			text := x.to.dialect.Text
			insert := fmt.Sprintf("insert into %s (target, name, format, definition) values (%s, %s, %d, %s)",
				list.SQL, text(table.SQL), text(index.Name), indexFormat, text(string(definition)))
			err = errors.Join(err, warehouse.ExecAll(ctx, side, x.unlist(list, table, index), insert))
		}
		if err != nil {
			return err
		}
		return x.drop(ctx, side, indexes)
	})
}

func (x *Indexes) unlist(list, table warehouse.Table, index warehouse.Index) string {
	return fmt.Sprintf("delete from %s where target = %s and name = %s",
		list.SQL, x.to.dialect.Text(table.SQL), x.to.dialect.Text(index.Name))
}

// Restore rebuilds what this attempt or a killed one has set aside. It goes on after the step is stopped.
func (x *Indexes) Restore(ctx context.Context) error {
	if !x.to.dialect.DDLCommits {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	var list warehouse.Table
	var listed []warehouse.Index
	err := x.to.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		list, listed, err = x.listed(ctx, reader)
		return err
	})
	if len(listed) == 0 || err != nil {
		return err
	}
	return x.besideTable(ctx, func(side warehouse.Writer, table warehouse.Table) error {
		present, err := x.of(ctx, side, table)
		for _, index := range listed {
			exists := slices.ContainsFunc(present, func(other warehouse.Index) bool { return other.Name == index.Name })
			if err == nil && !exists {
				err = x.rebuild(ctx, side, index)
			}
			if err == nil {
				_, err = side.Exec(ctx, x.unlist(list, table, index))
			}
		}
		return err
	})
}

func (x *Indexes) listed(ctx context.Context, reader warehouse.Reader) (warehouse.Table, []warehouse.Index, error) {
	list, err := warehouse.Find(ctx, reader, droppedIndexes.Name)
	if list == nil || err != nil {
		return warehouse.Table{}, nil, err
	}
	table, err := warehouse.Find(ctx, reader, x.to.table)
	if table == nil || err != nil {
		return *list, nil, err
	}
	listed, err := warehouse.Entries[warehouse.Index](ctx, reader, droppedIndexes.Name, indexFormat,
		"select format, definition from "+list.SQL+" where target = "+x.to.dialect.Text(table.SQL)+" order by name")
	return *list, listed, err
}
