package postgres

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

const tablesQuery = `select case when pg_table_is_visible(c.oid) then '' else nspname end, relname, (relkind in ('v', 'm'))::int
	from pg_class c join pg_namespace n on n.oid = relnamespace
	where relkind in ('r', 'p', 'f', 'v', 'm') and not relispartition and nspname !~ '^(pg_|information_schema$)'
	and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')`

// ancestorsQuery leaves out partitions, whose rows are their parent's.
const ancestorsQuery = `with recursive line (heir, ancestor) as (
		select inhrelid, inhparent from pg_inherits join pg_class on oid = inhrelid where relkind in ('r', 'f') and not relispartition
		union select heir, inhparent from line join pg_inherits on inhrelid = ancestor
	)
	select case when pg_table_is_visible(h.oid) then '' else hn.nspname end, h.relname,
		case when pg_table_is_visible(a.oid) then '' else an.nspname end, a.relname
	from line join pg_class h on h.oid = heir join pg_namespace hn on hn.oid = h.relnamespace
	join pg_class a on a.oid = ancestor join pg_namespace an on an.oid = a.relnamespace order by 3, 4`

const identityQuery = "select current_database(), extract(epoch from pg_postmaster_start_time())"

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
