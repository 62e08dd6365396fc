package postgres

import (
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// dialect is PostgreSQL's SQL.
var dialect = warehouse.Dialect{
	Engine:     sqltext.Postgres,
	Naming:     warehouse.Naming{Fold: fold, MaxName: 63},
	Literals:   warehouse.Literals{Text: literal, Typed: typedLiteral},
	Comparison: comparison{}, Ordering: ordering{}, Grouping: grouping{}, Scales: scales{},
	Catalogue: warehouse.Catalogue{
		InSchema: inSchema, Ancestors: ancestorsQuery, Identity: identityQuery,
		Tables: tablesQuery, StoredSQL: storedSQL, PrimaryKey: primaryKey,
		Children: children, Dependents: dependents, Cascades: cascades, Links: links,
	},
	DDL: warehouse.DDL{
		TypeName: typeName, InsertFrom: insertFrom, ShortLockWait: "set local lock_timeout = '2s'",
	},
	Traits: warehouse.Traits{NoNUL: true},
	Shortcuts: warehouse.Shortcuts{
		ParallelInserts: true, TakesOdd: true, Intercepts: intercepts, Verbatim: verbatim, Digest: digest,
	},
	Merging:   merging,
	Layout:    layout,
	Reshaping: reshaping,
}

func digest(columns []string) string {
	return "sum(hashtextextended(row(" + strings.Join(columns, ", ") + ")::text, 0))"
}

func intercepts(table warehouse.Table) string {
	return fmt.Sprintf("select 1 from pg_class where oid = to_regclass(%s) and (relhastriggers or relhasrules or "+
		"relkind <> 'r')", literal(table.SQL))
}

var verbatim = warehouse.Verbatim{
	Types: []string{
		"text", "character varying", "bytea", "boolean", "smallint", "integer", "bigint", "numeric", "double precision",
		"date", "timestamp", "timestamp without time zone", "timestamp with time zone",
	},
	Rewrites: func(table warehouse.Table) string {
		return fmt.Sprintf(`select 1 from pg_class
			where (oid = to_regclass(%[1]s) or oid in (select relid from pg_partition_tree(to_regclass(%[1]s))))
			and (relhasrules or relrowsecurity or relkind not in ('r', 'p')
				or exists (select from pg_trigger where tgrelid = pg_class.oid and not tgisinternal))`, literal(table.SQL))
	},
}

func cascades(table warehouse.Table) string {
	return fmt.Sprintf(`select conrelid::regclass from pg_constraint
		where confrelid = to_regclass(%s) and confdeltype in ('c', 'n', 'd')`, literal(table.SQL))
}

func links(table warehouse.Table) string {
	return fmt.Sprintf(`select conrelid::regclass::text, conname, case when not row_security_active(conrelid) then quote_ident(child.attname) end, parent.attname
		from pg_constraint, unnest(conkey, confkey) as k (child_number, parent_number), pg_attribute as child, pg_attribute as parent
		where (child.attrelid, child.attnum, parent.attrelid, parent.attnum) = (conrelid, child_number, confrelid, parent_number)
		and confrelid = to_regclass(%s) and confdeltype in ('c', 'n', 'd') and conparentid = 0 order by 1, 2`,
		literal(table.SQL))
}

func children(table string) string {
	return fmt.Sprintf("select conrelid::regclass from pg_constraint where confrelid = to_regclass(%s) and conrelid "+
		"<> confrelid", literal(table))
}

// dependents leaves out what goes with the table, such as its own constraints.
func dependents(table string) string {
	return fmt.Sprintf(`select pg_describe_object(classid, objid, 0) from pg_depend as d
		where refclassid = 'pg_class'::regclass and deptype = 'n' and refobjid = to_regclass(%[1]s)
		and not exists (select from pg_depend where (classid, objid, refobjid) = (d.classid, d.objid, d.refobjid) and deptype in ('a', 'i'))`, literal(table))
}

func insertFrom(table, columns, query string) string {
	return fmt.Sprintf("insert into %s (%s) overriding system value %s", table, columns, query)
}

// fold lowers only ASCII letters, as the server does.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

var escapes = strings.NewReplacer(`\`, `\\`, "\x00", `\000`)

// literal means the same whatever standard_conforming_strings is.
func literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.ContainsAny(text, "\\\x00") {
		return " E" + escapes.Replace(quoted)
	}
	return quoted
}

// typedLiteral only quotes, since such a constant takes the type of whatever it is compared with or assigned to.
func typedLiteral(text string, _ rows.Type) string { return literal(text) }

func typeName(t rows.Type) string {
	switch t.Kind {
	case rows.Int:
		return "bigint"
	case rows.Decimal:
		if t.Precision == 0 {
			return "numeric"
		}
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case rows.Float:
		return "double precision"
	case rows.Bool:
		return "boolean"
	case rows.Date, rows.Timestamp, rows.TimestampTZ:
		return t.Kind.String()
	case rows.Bytes:
		return "bytea"
	default:
		return "text"
	}
}
