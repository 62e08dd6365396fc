package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

var layout = warehouse.Layout{Create: create, Lists: lists{}, Indexes: indexes}

// create gives the storage of a divided table to its partitions, since the table itself holds no rows.
func create(_ context.Context, reader warehouse.Reader, design warehouse.Design) ([]string, error) {
	d := reader.Dialect()
	definitions := design.Definitions(d)
	if design.Template != nil {
		definitions = strings.TrimSuffix("like "+design.Template.SQL+" including all, "+definitions, ", ")
	}
	statement := d.CreateTable(design.Table, definitions)
	switch {
	case design.PartitionBy == nil:
		return []string{statement + " " + design.Storage}, nil
	case design.Hashes == 0:
		return []string{fmt.Sprintf("%s partition by list (%s)", statement, d.Quote(design.PartitionBy.Name))}, nil
	}
	statements := []string{fmt.Sprintf("%s partition by hash (%s)", statement, d.Quote(design.PartitionBy.Name))}
	for i := range design.Hashes {
		name := d.Beside(design.Table, warehouse.Derived(d.Bare(design.Table), fmt.Sprint("p", i), d.MaxName))
		statements = append(statements,
			fmt.Sprintf("create table %s partition of %s for values with (modulus %d, remainder %d) %s",
				name, design.Table, design.Hashes, i, design.Storage))
	}
	return statements, nil
}

type lists struct{}

// Of counts a value as belonging to the default partition if that already has rows with it, since those rows could not
// move to a new one.
func (lists) Of(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, column warehouse.Column,
) ([]warehouse.Partition, bool, error) {
	found, err := warehouse.All(ctx, reader,
		fmt.Sprintf(`select child.oid::regclass, pg_get_expr(relpartbound, child.oid), pg_get_partition_constraintdef(child.oid)
		from pg_partitioned_table left join pg_inherits on inhparent = partrelid left join pg_class as child on child.oid = inhrelid
		where partrelid = to_regclass(%s) and pg_get_partkeydef(partrelid) = 'LIST (' || quote_ident(%s) || ')'`,
			literal(table.SQL), literal(column.Name)))
	var partitions []warehouse.Partition
	for _, row := range found {
		switch {
		case row[0] == nil:
		case *row[1] == "DEFAULT":
			partitions = append(partitions,
				warehouse.Partition{
					Holds: fmt.Sprintf("%[1]s in (select %[1]s from %s)", reader.Dialect().Quote(column.Name), *row[0]),
				})
		case sqltext.FromSymbol(*row[1], ",", sqltext.Postgres) != "":
			partitions = append(partitions, warehouse.Partition{Holds: *row[2]})
		default:
			partitions = append(partitions, warehouse.Partition{Holds: *row[2], Drop: "drop table " + *row[0]})
		}
	}
	return partitions, len(found) > 0, err
}

// Add attaches a new table, which unlike CREATE TABLE PARTITION OF does not shut out readers.
func (lists) Add(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, value, label, storage string,
) ([]string, error) {
	d := reader.Dialect()
	for ; ; label += "_" {
		name := d.Beside(table.SQL, warehouse.Derived(d.Bare(table.SQL), label, d.MaxName))
		if taken, err := warehouse.Any(ctx, reader, "pg_class", "oid = to_regclass("+literal(name)+")"); err != nil {
			return nil, err
		} else if !taken {
			return []string{
				fmt.Sprintf("create table %s (like %s including all excluding indexes excluding identity) %s",
					name, table.SQL, storage),
				fmt.Sprintf("alter table %s attach partition %s for values in (%s)", table.SQL, name, value),
			}, nil
		}
	}
}

// indexesQuery also gives what an index's definition leaves out.
const indexesQuery = `select i.oid::regclass, relname, pg_get_indexdef(i.oid), coalesce(spcname, ''), obj_description(i.oid, 'pg_class'), indisclustered
from pg_index join pg_class as i on i.oid = indexrelid left join pg_tablespace on pg_tablespace.oid = reltablespace
where indrelid = to_regclass(%s) and indisvalid and not (indisunique or indisexclusion or relispartition) order by relname`

func indexes(ctx context.Context, reader warehouse.Reader, table warehouse.Table) ([]warehouse.Index, error) {
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(indexesQuery, literal(table.SQL)))
	all := make([]warehouse.Index, len(found))
	for i, row := range found {
		// ONLY would leave out the partitions.
		create := []string{
			"set local default_tablespace = " + literal(*row[3]), strings.Replace(*row[2], " ON ONLY ", " ON ", 1),
			"reset default_tablespace",
		}
		if row[4] != nil {
			create = append(create, fmt.Sprintf("comment on index %s is %s", *row[0], literal(*row[4])))
		}
		if *row[5] == "true" {
			create = append(create,
				fmt.Sprintf("alter table %s cluster on %s", table.SQL, reader.Dialect().Quote(*row[1])))
		}
		all[i] = warehouse.Index{Name: *row[1], Drop: "drop index " + *row[0], Create: create}
	}
	return all, err
}
