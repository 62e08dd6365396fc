package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Where DDL is part of a transaction, indexes are dropped and rebuilt inside the one that publishes, so no failure can
// lose them. Elsewhere they are first listed in weir_indexes, and every load ends by rebuilding what is listed there.

const indexFormat = 1

var droppedIndexes = warehouse.OwnTable{
	Name: "weir_indexes",
	Key:  []warehouse.OwnColumn{warehouse.ShortText("target", 600), warehouse.ShortText("name", 128)},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.LongText("definition")},
}

func (t *Target) indexesOf(ctx context.Context, reader warehouse.Reader, table warehouse.Table) ([]warehouse.Index, error) {
	if t.dialect.Layout.Indexes == nil {
		return nil, errors.New("to.rebuild_indexes does not work on this kind of database")
	}
	return t.dialect.Layout.Indexes(ctx, reader, table)
}

func (t *Target) dropIndexes(ctx context.Context, writer warehouse.Writer, indexes []warehouse.Index) error {
	for _, index := range indexes {
		if _, err := writer.Exec(ctx, index.Drop); err != nil {
			return fmt.Errorf("cannot drop the index %s of %s, so nothing was loaded: %w", index.Name, t.table, err)
		}
	}
	if len(indexes) > 0 {
		t.logf("Dropped %s of %s, until the rows are in.", countIndexes(len(indexes)), t.table)
	}
	return nil
}

func countIndexes(n int) string {
	if n == 1 {
		return "1 index"
	}
	return strconv.Itoa(n) + " indexes"
}

func (t *Target) rebuild(ctx context.Context, writer warehouse.Writer, index warehouse.Index) error {
	if err := warehouse.ExecAll(ctx, writer, index.Create...); err != nil {
		return fmt.Errorf("cannot rebuild the index %s of %s: %w", index.Name, t.table, err)
	}
	t.logf("Rebuilt the index %s.", index.Name)
	return nil
}

// withoutIndexes calls insert, inside the transaction that publishes.
func (t *Target) withoutIndexes(ctx context.Context, tx warehouse.Tx, table warehouse.Table, insert func() error) error {
	if !t.To.RebuildIndexes || t.dialect.DDLCommits {
		return insert()
	}
	indexes, err := t.indexesOf(ctx, tx, table)
	if err == nil {
		err = t.dropIndexes(ctx, tx, indexes)
	}
	if err == nil {
		err = insert()
	}
	for _, index := range indexes {
		if err == nil {
			err = t.rebuild(ctx, tx, index)
		}
	}
	return err
}

// besideTable runs work on a connection where each statement commits, while no other load changes the table.
func (t *Target) besideTable(ctx context.Context, work func(side warehouse.Writer, table warehouse.Table) error) error {
	return t.db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, history.LockName(t.dialect, t.table)); err != nil {
			return err
		}
		return t.db.Session(ctx, nil, func(side warehouse.Writer) error {
			table, err := warehouse.Find(ctx, side, t.table)
			if table == nil || err != nil {
				return err
			}
			return work(side, *table)
		})
	})
}

// setIndexesAside lists and drops them, where DDL commits.
func (t *Target) setIndexesAside(ctx context.Context) error {
	if !t.To.RebuildIndexes || !t.dialect.DDLCommits {
		return nil
	}
	var list warehouse.Table
	err := t.db.Transact(ctx, nil, func(tx warehouse.Tx) (err error) {
		list, err = droppedIndexes.Ensure(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	return t.besideTable(ctx, func(side warehouse.Writer, table warehouse.Table) error {
		indexes, err := t.indexesOf(ctx, side, table)
		for _, index := range indexes {
			definition, _ := json.Marshal(index)
			text := t.dialect.Text
			err = errors.Join(err, warehouse.ExecAll(ctx, side, t.unlist(list, table, index), fmt.Sprintf("insert into %s (target, name, format, definition) values (%s, %s, %d, %s)",
				list.SQL, text(table.SQL), text(index.Name), indexFormat, text(string(definition)))))
		}
		if err != nil {
			return err
		}
		return t.dropIndexes(ctx, side, indexes)
	})
}

func (t *Target) unlist(list, table warehouse.Table, index warehouse.Index) string {
	return fmt.Sprintf("delete from %s where target = %s and name = %s", list.SQL, t.dialect.Text(table.SQL), t.dialect.Text(index.Name))
}

// RestoreIndexes rebuilds what this attempt or a killed one has set aside. It goes on after the step is stopped.
func (t *Target) RestoreIndexes(ctx context.Context) error {
	if !t.dialect.DDLCommits {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	var list warehouse.Table
	var listed []warehouse.Index
	err := t.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		list, listed, err = t.listedIndexes(ctx, reader)
		return err
	})
	if len(listed) == 0 || err != nil {
		return err
	}
	return t.besideTable(ctx, func(side warehouse.Writer, table warehouse.Table) error {
		present, err := t.indexesOf(ctx, side, table)
		for _, index := range listed {
			if err == nil && !slices.ContainsFunc(present, func(other warehouse.Index) bool { return other.Name == index.Name }) {
				err = t.rebuild(ctx, side, index)
			}
			if err == nil {
				_, err = side.Exec(ctx, t.unlist(list, table, index))
			}
		}
		return err
	})
}

func (t *Target) listedIndexes(ctx context.Context, reader warehouse.Reader) (warehouse.Table, []warehouse.Index, error) {
	list, err := warehouse.Find(ctx, reader, droppedIndexes.Name)
	if list == nil || err != nil {
		return warehouse.Table{}, nil, err
	}
	table, err := warehouse.Find(ctx, reader, t.table)
	if table == nil || err != nil {
		return *list, nil, err
	}
	listed, err := warehouse.Entries[warehouse.Index](ctx, reader, droppedIndexes.Name, indexFormat,
		"select format, definition from "+list.SQL+" where target = "+t.dialect.Text(table.SQL)+" order by name")
	return *list, listed, err
}
