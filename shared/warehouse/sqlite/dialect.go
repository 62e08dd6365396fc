package sqlite

import (
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

// names stands apart from dialect, whose own functions need it.
var names = warehouse.Naming{Fold: func(name string) string { return name }}

// dialect is SQLite's SQL.
var dialect = warehouse.Dialect{
	Engine:     sqltext.SQLite,
	Naming:     names,
	Literals:   warehouse.Literals{Text: literal, Typed: typedLiteral},
	Comparison: comparison{}, Ordering: ordering{}, Grouping: grouping{}, Scales: scales{},
	Catalogue: warehouse.Catalogue{
		InSchema: inSchema, Identity: "select file from pragma_database_list where name = 'main'",
		Tables: tablesQuery, StoredSQL: "select name, sql from sqlite_schema where type = 'view'",
		PrimaryKey: primaryKey,
		Children:   children, Dependents: dependents, Cascades: cascades, Links: links,
	},
	DDL: warehouse.DDL{TypeName: typeName, InsertFrom: insertFrom},
	Traits: warehouse.Traits{
		NoNaN: true, NoLimits: true, TimesAreText: true, NumberDigits: exactDigits, BareColumns: true,
	},
	Shortcuts: warehouse.Shortcuts{Verbatim: verbatim, Digest: digest, Unlisted: unlisted},
	Merging:   merging,
	Layout:    layout,
	Reshaping: reshaping,
}

var verbatim = warehouse.Verbatim{
	Types: []string{
		"text", "varchar", "blob", "boolean", "int", "integer", "bigint", "decimal", wide.Type, "real", "date",
		"timestamp", "timestamptz",
	},
	Rewrites: func(table warehouse.Table) string {
		return "select 1 from sqlite_schema where tbl_name = " + literal(anyCase.Bare(table.SQL)) + " collate nocase " +
			"and (type in ('trigger', 'view') or type = 'table' and rootpage = 0)"
	},
}

// anyCase reads a name for the catalogue, in which letter case does not count.
var anyCase = warehouse.Naming{Fold: strings.ToLower}

func cascades(table warehouse.Table) string { return "select name " + cascading(table) }

// links compares in any case, since a key goes by its parent's collation. One that names no column means the primary
// key.
func links(table warehouse.Table) string {
	return `select '"' || replace(name, '"', '""') || '"', k.id, '"' || replace(k."from", '"', '""') || '" collate nocase',
		coalesce(k."to", (select c.name from pragma_table_info(k."table") as c where c.pk = k.seq + 1)) ` +
		cascading(table) + " order by 1, 2"
}

func cascading(table warehouse.Table) string {
	return fmt.Sprintf(`from sqlite_schema, pragma_foreign_key_list(name) as k
		where type = 'table' and 'main."' || replace(k."table", '"', '""') || '"' = %s collate nocase
		and k.on_delete in ('CASCADE', 'SET NULL', 'SET DEFAULT')`, literal(table.SQL))
}

func children(table string) string {
	return fmt.Sprintf(`select name from sqlite_schema, pragma_foreign_key_list(name) as k
		where type = 'table' and k."table" = %s collate nocase and name <> k."table" collate nocase`,
		literal(anyCase.Bare(table)))
}

// dependents goes by the table's name as a word in their SQL, since SQLite records no more.
func dependents(table string) string {
	name := literal(anyCase.Bare(table))
	return fmt.Sprintf(`select name from sqlite_schema where tbl_name <> %[1]s collate nocase
		and (type <> 'table' and lower(sql || ' ') glob '*[^a-z0-9_]' || lower(%[1]s) || '[^a-z0-9_]*'
			or exists (select 1 from pragma_foreign_key_list(name) where "table" = %[1]s collate nocase))`, name)
}

// insertFrom says "or abort", since a table's own ON CONFLICT clause could drop or replace rows.
func insertFrom(table, columns, query string) string {
	return fmt.Sprintf("insert or abort into %s (%s) %s", table, columns, query)
}

func literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, "\x00") {
		return "(" + strings.ReplaceAll(quoted, "\x00", "'||char(0)||'") + ")"
	}
	return quoted
}

func typedLiteral(text string, t rows.Type) string {
	if digits, ok := strings.CutPrefix(text, `\x`); ok && t.Kind == rows.Bytes {
		return "unhex(" + literal(digits) + ")"
	}
	if t.Kind == rows.Bool && (text == "true" || text == "false") {
		return text
	}
	return literal(text)
}

func typeName(t rows.Type) string {
	switch t.Kind {
	case rows.Int:
		return "integer"
	case rows.Decimal:
		if t.Precision == 0 {
			return wide.Type
		}
		// "text" in the name stops SQLite from converting the value to a REAL.
		if t.Precision > exactDigits {
			return fmt.Sprintf("%s(%d,%d)", wide.Type, t.Precision, t.Scale)
		}
		return t.String()
	case rows.Float:
		return "real"
	case rows.Bool:
		return "boolean"
	case rows.Date, rows.Timestamp, rows.TimestampTZ:
		return t.Kind.String()
	case rows.Bytes:
		return "blob"
	default:
		return "text"
	}
}
