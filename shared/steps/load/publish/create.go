package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// creator designs and makes a table that is missing.
type creator struct {
	destination
	layout loadspec.Layout
	// key names the columns of the primary key that a merge needs. Other modes have none.
	key []string
	// versioned is set for scd2, whose table has a row for each version of a key.
	versioned bool
}

// findTemplate returns nil if the step names none.
func (c *creator) findTemplate(ctx context.Context, reader warehouse.Reader) (*warehouse.Table, error) {
	if c.layout.Template == "" {
		return nil, nil
	}
	var template warehouse.Table
	name, err := c.job.Macros.Name(c.layout.Template)
	if err == nil {
		template, err = reader.Describe(ctx, name)
	}
	if err != nil {
		return nil, fmt.Errorf("to.template: %w", err)
	}
	return &template, nil
}

// create makes the table, with these columns unless it has a template.
func (c *creator) create(
	ctx context.Context, tx warehouse.Tx, columns []warehouse.Column,
) (table warehouse.Table, err error) {
	design, err := c.design(ctx, tx, columns)
	if err != nil {
		return table, err
	}
	statements := []string{c.dialect.CreateTable(design.Table, design.Definitions(c.dialect))}
	switch create := c.dialect.Layout.Create; {
	case !c.hasLayout():
	case create == nil:
		err = errors.New("Weir has no template, storage or partition for this kind of database") //nolint:staticcheck // Weir is a name.
	default:
		statements, err = create(ctx, tx, design)
	}
	if err == nil {
		table, err = warehouse.Create(ctx, tx, design.Table, statements...)
	}
	if err != nil {
		return table, fmt.Errorf("cannot create the table %s: %w", c.table, err)
	}
	return table, nil
}

func (c *creator) hasLayout() bool {
	return c.layout.Template != "" || c.layout.Storage != "" || c.layout.Partition != nil
}

func (c *creator) design(
	ctx context.Context, tx warehouse.Tx, columns []warehouse.Column,
) (design warehouse.Design, err error) {
	design.Table = c.dialect.Table(c.table)
	if design.Storage, err = c.job.Macros.Name(c.layout.Storage); err != nil {
		return design, fmt.Errorf("to.storage: %w", err)
	}
	if design.Template, err = c.findTemplate(ctx, tx); err != nil {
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
	own, key := steps.Stamps, c.key
	if c.versioned {
		own, key = slices.Concat(validity(c.job.Macros.Cycle), own), append(slices.Clip(key), steps.ValidFrom)
	}
	for _, stamp := range own {
		if _, has := given.Column(stamp.Name); !has {
			stamp.Name = c.dialect.Stored(stamp.Name)
			design.Columns = append(design.Columns, stamp)
		}
	}
	if len(c.key) > 0 && !keyed {
		if design.Key, err = c.keyOf(&design, "key", key...); err != nil {
			return design, err
		}
	}
	return design, c.divide(&design)
}

func (c *creator) divide(design *warehouse.Design) error {
	partition := c.layout.Partition
	if partition == nil {
		return nil
	}
	if c.dialect.Layout.Lists == nil {
		c.logf("This database has no partitions, so %s is made whole.", c.table)
		return nil
	}
	by, err := c.keyOf(design, "to.partition", partition.Column())
	if err == nil {
		design.PartitionBy, design.Hashes = &by[0], partition.Count
	}
	return err
}

// keyOf finds columns of a design. It changes the types of those that the engine could not index.
func (c *creator) keyOf(design *warehouse.Design, setting string, names ...string) ([]warehouse.Column, error) {
	all := warehouse.Table{Columns: design.Columns}
	if design.Template != nil {
		all.Columns = slices.Concat(design.Template.Columns, design.Columns)
	}
	key := make([]warehouse.Column, len(names))
	for i, name := range names {
		var found bool
		if key[i], found = all.Column(name); !found {
			return nil, steps.NoColumn(setting, name, c.table, steps.ColumnNames(all.Columns))
		}
		at := slices.IndexFunc(design.Columns, func(other warehouse.Column) bool { return other.Name == key[i].Name })
		if keyType := c.dialect.Merging.KeyType; keyType != nil && at >= 0 {
			design.Columns[at].Native = keyType(key[i], len(names))
		}
	}
	return key, nil
}
