package mysql

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// tableOptions has each server's name for the collation that tells ab, AB and "ab " apart. Each skips the other's.
const tableOptions = "engine = InnoDB character set utf8mb4 /*!80017 collate utf8mb4_0900_bin */ /*M!100202 collate " +
	"utf8mb4_nopad_bin */"

// names stands apart from dialect, whose own functions need it.
var names = warehouse.Naming{QuoteMark: "`", Fold: func(name string) string { return name }, MaxName: 64}

// dialect is the SQL of MySQL and MariaDB.
var dialect = warehouse.Dialect{
	Engine:     sqltext.MySQL,
	Naming:     names,
	Literals:   warehouse.Literals{Text: literal, Typed: typedLiteral},
	Comparison: comparison{}, Ordering: ordering{}, Grouping: grouping{}, Scales: scales{},
	Catalogue: warehouse.Catalogue{
		InSchema: inSchema, Sequenced: sequenced,
		Tables: tablesQuery, StoredSQL: storedSQL, PrimaryKey: primaryKey, Identity: identityQuery,
		Children: children, Dependents: dependents, Cascades: cascades, Links: links,
	},
	DDL: warehouse.DDL{
		TypeName: typeName, FitRow: fitRow, IndexColumns: indexColumns, TableOptions: tableOptions,
		CreateScratch: createScratch, InsertFrom: insertFrom,
	},
	Traits: warehouse.Traits{
		DDLCommits: true, NoNaN: true, Coerces: true, AssignsInOrder: true, BareColumns: true,
		NoDay: "month(%[1]s) = 0 or dayofmonth(%[1]s) = 0",
	},
	Shortcuts: warehouse.Shortcuts{SlowOuterJoins: true, Verbatim: verbatim, Digest: digest},
	Merging:   merging,
	Layout:    layout,
	Reshaping: warehouse.Reshaping{Retype: retype, ReplaceView: "create or replace view", ViewText: viewText},
}

func retype(table, column, native string) []string {
	return []string{fmt.Sprintf("alter table %s modify %s %s", table, column, native)}
}

func viewText(view string) string {
	return "select view_definition from information_schema.views where " + isTable("table_schema", "table_name", view)
}

var verbatim = warehouse.Verbatim{
	Types: []string{
		"varchar", "text", "longtext", "longblob", "tinyint", "smallint", "int", "bigint", "decimal", "double", "date",
		"datetime",
	},
	Rewrites: rewrites,
}

// rewrites takes a table to have triggers unless the user has the privilege without which the server lists none.
func rewrites(table warehouse.Table) string {
	const granted = `privilege_type = 'TRIGGER' and replace(grantee, char(39 using utf8mb4), '') = current_user()`
	return fmt.Sprintf(`select 1 from information_schema.triggers where %s
		union all select 1 from information_schema.views where %s
		union all select 1 from dual where not exists (select 1 from information_schema.user_privileges where %[3]s)
			and not exists (select 1 from information_schema.schema_privileges where %[3]s and %s like table_schema)`,
		isTable("event_object_schema", "event_object_table", table.SQL), isTable("table_schema", "table_name", table.SQL),
		granted, schemaOf(table.SQL))
}

// digest goes by bytes, since columns of different collations cannot be joined as text.
func digest(columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = "quote(cast(" + column + " as binary))"
	}
	return "sum(cast(conv(left(sha2(concat(" + strings.Join(quoted, ", ") + "), 256), 15), 16, 10) as unsigned))"
}

// isTable is the condition that two columns of the catalogue name a table, which is SQL.
func isTable(schemaColumn, nameColumn, table string) string {
	return fmt.Sprintf("%s = %s and %s = %s", schemaColumn, schemaOf(table), nameColumn, literal(names.Bare(table)))
}

func schemaOf(table string) string {
	if parts := warehouse.SplitName(table); len(parts) > 1 {
		return literal(names.Stored(parts[len(parts)-2]))
	}
	return "database()"
}

// referring is the FROM clause of the foreign keys that refer to a table.
func referring(table string) string {
	return "information_schema.referential_constraints where " +
		isTable("unique_constraint_schema", "referenced_table_name", table)
}

func children(table string) string {
	return "select table_name from " + referring(table) + " and not (" +
		isTable("constraint_schema", "table_name", table) + ")"
}

const cascading = " and delete_rule in ('CASCADE', 'SET NULL', 'SET DEFAULT')"

func cascades(table warehouse.Table) string {
	return "select table_name from " + referring(table.SQL) + cascading
}

func links(table warehouse.Table) string {
	quoted := func(column string) string { return "concat('`', replace(" + column + ", '`', '``'), '`')" }
	return fmt.Sprintf(`select concat(%s, '.', %s), constraint_name, %s, referenced_column_name from information_schema.key_column_usage
		where %s and (constraint_schema, table_name, constraint_name) in (select constraint_schema, table_name, constraint_name from %s) order by 1, 2`,
		quoted("table_schema"), quoted("table_name"), quoted("column_name"),
		isTable("referenced_table_schema", "referenced_table_name", table.SQL), referring(table.SQL)+cascading)
}

// dependents goes by the SQL of views, in which the server names each table in full.
func dependents(table string) string {
	return fmt.Sprintf("%s union all select table_name from information_schema.views where instr(view_definition, "+
		"concat(%s, %s)) > 0",
		children(table), schemaOf(table), literal("`."+names.Quote(names.Bare(table))))
}

func insertFrom(table, columns, query string) string {
	return fmt.Sprintf("insert into %s (%s) %s", table, columns, query)
}

var escapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`)

func literal(text string) string { return "'" + escapes.Replace(text) + "'" }

// typedLiteral leaves a decimal unquoted, since the server would compare it with text as a float.
func typedLiteral(text string, t rows.Type) string {
	switch {
	case t.Kind == rows.Decimal && sqlconn.IsNumber(text) && typeName(t) != "longtext",
		t.Kind == rows.Bool && (text == "true" || text == "false"):
		return text
	case t.Kind == rows.Bytes:
		if digits, ok := sqlconn.Hex(text); ok {
			return "x'" + digits + "'"
		}
	case t.Kind == rows.TimestampTZ:
		for _, offset := range []string{"Z07:00", "Z07"} {
			if instant, err := time.Parse(time.DateTime+offset, strings.Replace(text, "T", " ", 1)); err == nil {
				return literal(instant.UTC().Format(time.DateTime + ".999999"))
			}
		}
	}
	return literal(text)
}

// indexColumns shares the 3,072 bytes of an index among the columns that could be longer.
func indexColumns(key []warehouse.Column) string {
	prefix := min(191, 700/len(key))
	parts := make([]string, len(key))
	for i, column := range key {
		parts[i] = names.Quote(column.Name)
		native := column.Native
		if native == "" && column.Type.Kind != rows.Other {
			native = typeName(column.Type)
		}
		t := parseType(native)
		if strings.HasSuffix(t.base, "text") || strings.HasSuffix(t.base, "blob") ||
			(t.base == "varchar" || t.base == "varbinary") && t.size > 700/len(key) {
			parts[i] += fmt.Sprintf("(%d)", prefix)
		}
	}
	return strings.Join(parts, ", ")
}

// createScratch declares the index with the table, since CREATE INDEX would commit.
func createScratch(table, definitions, key string) []string {
	if key != "" {
		definitions += ", key (" + key + ")"
	}
	return []string{fmt.Sprintf("create temporary table %s (%s) %s", table, definitions, tableOptions)}
}
