package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

var layout = warehouse.Layout{Create: create, Lists: lists{}, Indexes: indexes, AlterLockWait: alterLockWait}

// alterLockWait sets a limit, since the server cannot see that a lock's holder may be waiting for this very connection.
const alterLockWait = "set lock_wait_timeout = 60"

func create(_ context.Context, reader warehouse.Reader, design warehouse.Design) ([]string, error) {
	d := reader.Dialect()
	alter := "alter table " + design.Table + " "
	statements := []string{d.CreateTable(design.Table, design.Definitions(d))}
	if design.Template != nil {
		statements = []string{"create table " + design.Table + " like " + design.Template.SQL}
		if definitions := design.Definitions(d); definitions != "" {
			statements = append(statements, alter+"add ("+definitions+")")
		}
	}
	if design.Storage != "" {
		statements = append(statements, alter+design.Storage)
	}
	switch {
	case design.PartitionBy == nil:
	case design.Hashes > 0:
		statements = append(statements,
			fmt.Sprintf("%spartition by key (%s) partitions %d",
				alter, d.Quote(design.PartitionBy.Name), design.Hashes))
	default:
		// A list may not be empty.
		statements = append(statements,
			fmt.Sprintf("%spartition by list columns (%s) (partition p values in (null))",
				alter, d.Quote(design.PartitionBy.Name)))
	}
	return statements, nil
}

type lists struct{}

func (lists) Of(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, column warehouse.Column,
) ([]warehouse.Partition, bool, error) {
	name := names.Quote(column.Name)
	found, err := warehouse.All(ctx, reader,
		fmt.Sprintf(`select distinct partition_name, partition_description from information_schema.partitions
		where %s and partition_method in ('LIST', 'LIST COLUMNS') and partition_expression = %s`,
			isTable("table_schema", "table_name", table.SQL), literal(name)))
	partitions := make([]warehouse.Partition, len(found))
	for i, row := range found {
		values := warehouse.Text(row[1])
		partitions[i].Holds = name + " in (" + values + ")"
		if hasWord(values, "NULL") {
			partitions[i].Holds = "(" + partitions[i].Holds + " or " + name + " is null)"
		}
		// MariaDB's default partition takes any value, and no other can be added beside it.
		if values == "" || hasWord(values, "DEFAULT") || hasWord(values, "MAXVALUE") {
			partitions[i].Holds = "1 = 1"
		} else if sqltext.FromSymbol(values, ",", sqltext.MySQL) == "" {
			partitions[i].Drop = "alter table " + table.SQL + " drop partition " + names.Quote(*row[0])
		}
	}
	return partitions, len(found) > 0, err
}

func hasWord(text, word string) bool {
	for token := range sqltext.Tokens(text, sqltext.MySQL) {
		if token.Kind == sqltext.Word && token.Text == word {
			return true
		}
	}
	return false
}

// Add leaves storage alone, which a partition takes from its table.
func (lists) Add(
	_ context.Context, reader warehouse.Reader, table warehouse.Table, value, label, _ string,
) ([]string, error) {
	name := names.Quote(warehouse.Derived("p", label, reader.Dialect().MaxName))
	return []string{
		fmt.Sprintf("alter table %s add partition (partition %s values in (%s))", table.SQL, name, value),
	}, nil
}

// indexesQuery leaves out an index that a foreign key or an AUTO_INCREMENT column may rest on.
const indexesQuery = `select index_name from information_schema.statistics where %[1]s and non_unique = 1 and seq_in_index = 1 and coalesce(column_name, '') not in (
	select column_name from information_schema.key_column_usage where %[1]s and referenced_table_name is not null
	union select referenced_column_name from information_schema.key_column_usage where %[2]s
	union select column_name from information_schema.columns where %[1]s and extra like '%%auto_increment%%')`

// indexes takes each definition from its line of SHOW CREATE TABLE. Full-text and spatial ones are left alone.
func indexes(ctx context.Context, reader warehouse.Reader, table warehouse.Table) (all []warehouse.Index, err error) {
	free, err := warehouse.All(ctx, reader, fmt.Sprintf(indexesQuery,
		isTable("table_schema", "table_name", table.SQL),
		isTable("referenced_table_schema", "referenced_table_name", table.SQL)))
	if err != nil {
		return nil, err
	}
	shown, err := warehouse.All(ctx, reader, "show create table "+table.SQL)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(*shown[0][1]) {
		for _, row := range free {
			if key := "KEY " + names.Quote(*row[0]); strings.HasPrefix(line, "  "+key+" ") {
				alter := "alter table " + table.SQL
				all = append(all,
					warehouse.Index{
						Name: *row[0], Drop: alter + " drop " + key,
						Create: []string{alter + " add" + strings.TrimRight(line, ",\n")},
					})
			}
		}
	}
	return all, nil
}
