package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

func (t *Target) findTemplate(ctx context.Context, reader warehouse.Reader) (*warehouse.Table, error) {
	if t.To.Template == "" {
		return nil, nil
	}
	var template warehouse.Table
	name, err := t.job.Macros.Name(t.To.Template)
	if err == nil {
		template, err = reader.Describe(ctx, name)
	}
	if err != nil {
		return nil, fmt.Errorf("to.template: %w", err)
	}
	return &template, nil
}

// create makes the table, with these columns unless it has a template.
func (t *Target) create(ctx context.Context, tx warehouse.Tx, columns []warehouse.Column) (table warehouse.Table, err error) {
	design, err := t.design(ctx, tx, columns)
	if err != nil {
		return table, err
	}
	statements := []string{t.dialect.CreateTable(design.Table, design.Definitions(t.dialect))}
	switch create := t.dialect.Layout.Create; {
	case !t.hasLayout():
	case create == nil:
		err = errors.New("Weir has no template, storage or partition for this kind of database") //nolint:staticcheck // Weir is a name.
	default:
		statements, err = create(ctx, tx, design)
	}
	if err == nil {
		table, err = warehouse.Create(ctx, tx, design.Table, statements...)
	}
	if err != nil {
		return table, fmt.Errorf("cannot create the table %s: %w", t.table, err)
	}
	return table, nil
}

func (t *Target) hasLayout() bool {
	return t.To.Template != "" || t.To.Storage != "" || t.To.Partition != nil
}

func (t *Target) design(ctx context.Context, tx warehouse.Tx, columns []warehouse.Column) (design warehouse.Design, err error) {
	design.Table = t.dialect.Table(t.table)
	if design.Storage, err = t.job.Macros.Name(t.To.Storage); err != nil {
		return design, fmt.Errorf("to.storage: %w", err)
	}
	if design.Template, err = t.findTemplate(ctx, tx); err != nil {
		return design, err
	}
	var given warehouse.Table
	keyed := false
	if design.Template != nil {
		given = *design.Template
		key, err := warehouse.PrimaryKey(ctx, tx, given)
		keyed = len(key) > 0
		if err != nil {
			return design, err
		}
	} else {
		design.Columns = slices.Clone(columns)
	}
	for _, stamp := range steps.Stamps {
		if _, has := given.Column(stamp.Name); !has {
			stamp.Name = t.dialect.Stored(stamp.Name)
			design.Columns = append(design.Columns, stamp)
		}
	}
	if t.Mode.Merges() && !keyed {
		if design.Key, err = t.keyOf(&design, "key", t.Key...); err != nil {
			return design, err
		}
	}
	return design, t.divide(&design)
}

func (t *Target) divide(design *warehouse.Design) error {
	partition := t.To.Partition
	if partition == nil {
		return nil
	}
	if t.dialect.Layout.Lists == nil {
		t.logf("This database has no partitions, so %s is made whole.", t.table)
		return nil
	}
	by, err := t.keyOf(design, "to.partition", partition.Column())
	if err == nil {
		design.PartitionBy, design.Hashes = &by[0], partition.Count
	}
	return err
}

// keyOf finds columns of a design. It changes the types of those that the engine could not index.
func (t *Target) keyOf(design *warehouse.Design, setting string, names ...string) ([]warehouse.Column, error) {
	all := warehouse.Table{Columns: design.Columns}
	if design.Template != nil {
		all.Columns = slices.Concat(design.Template.Columns, design.Columns)
	}
	key := make([]warehouse.Column, len(names))
	for i, name := range names {
		var found bool
		if key[i], found = all.Column(name); !found {
			return nil, steps.NoColumn(setting, name, t.table, steps.ColumnNames(all.Columns))
		}
		at := slices.IndexFunc(design.Columns, func(c warehouse.Column) bool { return c.Name == key[i].Name })
		if keyType := t.dialect.Merging.KeyType; keyType != nil && at >= 0 {
			design.Columns[at].Native = keyType(key[i], len(names))
		}
	}
	return key, nil
}
