package sqlite

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

var layout = warehouse.Layout{Create: create, Indexes: indexes}

// longestName keeps a derived name readable. SQLite itself sets no limit.
const longestName = 200

// create runs a template's own statements again, under new names.
func create(ctx context.Context, reader warehouse.Reader, design warehouse.Design) ([]string, error) {
	d := reader.Dialect()
	if design.Template == nil {
		return []string{d.CreateTable(design.Table, design.Definitions(d)) + " " + design.Storage}, nil
	}
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(`select type, name, sql from sqlite_schema
		where tbl_name = %s collate nocase and type in ('table', 'index') and sql is not null order by type desc, name`,
		literal(d.Bare(design.Template.SQL))))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the template %s is a view", d.Bare(design.Template.SQL))
	}
	body := func(sql *string) string { return sqltext.FromSymbol(*sql, "(", sqltext.SQLite) }
	name := d.Bare(design.Table)
	index := func(kind, label string) string {
		return fmt.Sprintf("create %s %s on %s ",
			kind, d.Quote(warehouse.Derived(name, label, longestName)), d.Quote(name))
	}
	statements := []string{"create table " + design.Table + " " + body(found[0][2]) + "\n" + design.Storage}
	for _, column := range design.Columns {
		statements = append(statements,
			"alter table "+design.Table+" add column "+d.Definitions([]warehouse.Column{column}))
	}
	for i, row := range found[1:] {
		kind := "index"
		if strings.HasPrefix(*row[2], "CREATE UNIQUE") {
			kind = "unique index"
		}
		statements = append(statements, index(kind, fmt.Sprint("index-", i+1))+body(row[2]))
	}
	if len(design.Key) > 0 {
		statements = append(statements, index("unique index", "key")+"("+d.Names(design.Key, nil)+")")
	}
	return statements, nil
}

func indexes(ctx context.Context, reader warehouse.Reader, table warehouse.Table) ([]warehouse.Index, error) {
	d := reader.Dialect()
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(
		`select name, sql from pragma_index_list(%s) join sqlite_schema using (name) where type = 'index' and not "unique" order by name`, literal(d.Bare(table.SQL))))
	all := make([]warehouse.Index, len(found))
	for i, row := range found {
		all[i] = warehouse.Index{Name: *row[0], Drop: "drop index main." + d.Quote(*row[0]), Create: []string{*row[1]}}
	}
	return all, err
}
