package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// layout has no Lists, since the server divides a table only by ranges, through a scheme that storage can name.
var layout = warehouse.Layout{Create: create, Indexes: indexes}

func create(ctx context.Context, reader warehouse.Reader, design warehouse.Design) ([]string, error) {
	var definitions, keys []string
	if design.Template != nil {
		var err error
		if definitions, err = definitionsOf(ctx, reader, *design.Template); err != nil {
			return nil, err
		}
		if keys, err = indexesLike(ctx, reader, *design.Template, design.Table); err != nil {
			return nil, err
		}
	}
	d := reader.Dialect()
	if own := design.Definitions(d); own != "" {
		definitions = append(definitions, own)
	}
	return append([]string{
		d.CreateTable(design.Table, strings.Join(definitions, ", ")) + " " + design.Storage,
	}, keys...), nil
}

var errHidden = errors.New("the template's defaults and checks are hidden from this user; grant VIEW DEFINITION on it")

// definitionsOf gives a table's columns, with their defaults, and then its checks.
func definitionsOf(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table,
) (definitions []string, err error) {
	sys, id := catalogue(table.SQL)
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(`select c.name, case
			when c.is_computed = 1 then 'as ' + k.definition + case when k.is_persisted = 1 then ' persisted' else '' end
			when c.system_type_id = 189 then 'rowversion'
			when c.is_identity = 1 then ' identity(' + cast(i.seed_value as varchar(40)) + ', ' + cast(i.increment_value as varchar(40)) + ')'
			when c.default_object_id <> 0 then ' default ' + d.definition else '' end
		from %[1]s.columns c left join %[1]s.computed_columns k on k.object_id = c.object_id and k.column_id = c.column_id
		left join %[1]s.identity_columns i on i.object_id = c.object_id and i.column_id = c.column_id
		left join %[1]s.default_constraints d on d.object_id = c.default_object_id
		where c.object_id = %[2]s and c.is_hidden = 0 order by c.column_id`, sys, id))
	if err != nil {
		return nil, err
	}
	for _, row := range found {
		if row[1] == nil {
			return nil, errHidden
		}
		// The catalogue's text follows the column's type, unless it starts with a word: then it takes the type's place.
		column, _ := table.Column(names.Quote(*row[0]))
		definition := *row[1]
		if definition == "" || definition[0] == ' ' {
			definition = column.Native + definition
			if column.NotNull {
				definition += " not null"
			}
		}
		definitions = append(definitions, names.Quote(column.Name)+" "+definition)
	}
	checks, err := warehouse.All(ctx, reader,
		fmt.Sprintf("select definition from %s.check_constraints where parent_object_id = %s and is_disabled = 0",
			sys, id))
	for _, row := range checks {
		if row[0] == nil {
			return nil, errHidden
		}
		definitions = append(definitions, "check "+*row[0])
	}
	return definitions, err
}

// indexesLike gives the statements that put a template's keys and indexes on a table, the clustered one first.
func indexesLike(
	ctx context.Context, reader warehouse.Reader, template warehouse.Table, table string,
) (statements []string, err error) {
	sys, id := catalogue(template.SQL)
	list := func(where string) string {
		return fmt.Sprintf(`(select string_agg(cast(quotename(c.name) as nvarchar(max)) + case k.is_descending_key when 1 then ' desc' else '' end, ', ')
			within group (order by k.key_ordinal, k.index_column_id) from %[1]s.index_columns k
			join %[1]s.columns c on c.object_id = k.object_id and c.column_id = k.column_id where k.object_id = i.object_id and k.index_id = i.index_id and %[2]s)`, sys, where)
	}
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(`select quotename(i.name), lower(i.type_desc),
			case when i.is_primary_key = 1 then 'primary key' when i.is_unique_constraint = 1 then 'unique' end,
			case when i.is_unique = 1 then 'unique ' end, %[3]s, %[4]s, case when i.has_filter = 1 then ' where ' + i.filter_definition else '' end
		from %[1]s.indexes i where i.object_id = %[2]s and i.type in (1, 2, 5, 6) and i.is_hypothetical = 0 order by i.index_id`,
		sys, id, list("k.key_ordinal > 0"), list("k.is_included_column = 1")))
	for _, row := range found {
		if row[6] == nil {
			return nil, errHidden
		}
		kind := *row[1]
		key := warehouse.Text(row[4])
		included := warehouse.Text(row[5])
		statement := fmt.Sprintf("create %s%s index %s on %s", warehouse.Text(row[3]), kind, *row[0], table)
		switch {
		case row[2] != nil:
			statement = fmt.Sprintf("alter table %s add %s %s (%s)", table, *row[2], kind, key)
		case kind == "clustered columnstore":
		case key == "" || included == "":
			statement += " (" + key + included + ")"
		default:
			statement += " (" + key + ") include (" + included + ")"
		}
		statements = append(statements, statement+*row[6])
	}
	return statements, err
}

// indexes disables an index, which frees its pages and keeps its definition.
func indexes(ctx context.Context, reader warehouse.Reader, table warehouse.Table) (all []warehouse.Index, err error) {
	sys, id := catalogue(table.SQL)
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(
		"select name from %s.indexes where object_id = %s and type = 2 and is_unique = 0 and is_disabled = 0 and "+
			"is_hypothetical = 0 order by name", sys, id))
	for _, row := range found {
		alter := fmt.Sprintf("alter index %s on %s ", names.Quote(*row[0]), table.SQL)
		all = append(all, warehouse.Index{Name: *row[0], Drop: alter + "disable", Create: []string{alter + "rebuild"}})
	}
	return all, err
}
