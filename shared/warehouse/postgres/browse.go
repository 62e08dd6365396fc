package postgres

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

const tablesQuery = `select case when pg_table_is_visible(c.oid) then '' else nspname end, relname, (relkind in ('v', 'm'))::int
	from pg_class c join pg_namespace n on n.oid = relnamespace
	where relkind in ('r', 'p', 'f', 'v', 'm') and not relispartition and nspname !~ '^(pg_|information_schema$)'
	and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')`

func inSchema(schema string) string {
	named := "nspname = any(current_schemas(false))"
	if schema != "" {
		named = `lower(nspname::text collate "default") = lower(` + literal(schema) + ")"
	}
	return `select nspname, relname from pg_namespace n
		left join pg_class on relnamespace = n.oid and relkind in ('r', 'p', 'f', 'v', 'm') where ` + named
}

func primaryKey(table warehouse.Table) string {
	return fmt.Sprintf(`select attname from pg_constraint join pg_attribute on attrelid = conrelid and attnum = any(conkey)
		where conrelid = to_regclass(%s) and contype = 'p' order by array_position(conkey, attnum)`, literal(table.SQL))
}

const storedSQL = `select viewname, definition from pg_views where schemaname not in ('pg_catalog', 'information_schema')
	union all select proname, coalesce(nullif(prosrc, ''), pg_get_functiondef(oid)) from pg_proc
	where pronamespace not in ('pg_catalog'::regnamespace, 'information_schema'::regnamespace) and prokind in ('f', 'p')`
