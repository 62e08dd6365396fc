package postgres

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

var reshaping = warehouse.Reshaping{
	Retype: func(table, column, native string) []string {
		return []string{fmt.Sprintf("alter table %s alter column %s type %s using %[2]s::%[3]s", table, column, native)}
	},
	ReplaceView: "create or replace view",
	ViewText: func(view string) string {
		return "select pg_get_viewdef(oid) from pg_class where relkind = 'v' and oid = to_regclass(" + literal(view) + ")"
	},
	Views: func(table string) string { return fmt.Sprintf(viewsQuery, literal(table)) },
}

// viewsQuery gives no statements for a view whose rows, triggers, rules or grants on columns would be lost.
const viewsQuery = `
with recursive built (oid, depth) as (
	select to_regclass(%s)::oid, 0
	union
	select ev_class, depth + 1 from built
	join pg_depend on refobjid = built.oid and refclassid = 'pg_class'::regclass and classid = 'pg_rewrite'::regclass
	join pg_rewrite on pg_rewrite.oid = objid and ev_class <> built.oid
	where depth < 100
), views as (
	select c.*, depth, '"' || replace(nspname, '"', '""') || '"."' || replace(relname, '"', '""') || '"' as name,
		relkind = 'v' and not relhastriggers and (select count(*) from pg_rewrite where ev_class = c.oid) = 1
			and not exists (select from pg_attribute where attrelid = c.oid and attacl is not null) as whole
	from (select oid, max(depth) as depth from built group by oid) deepest
	join pg_class c using (oid) join pg_namespace n on n.oid = relnamespace
	where relkind in ('v', 'm')
)
select name, case when whole then statement end from views, lateral (
	select 1, format('create view %%s %%s as %%s', name, 'with (' || array_to_string(reloptions, ', ') || ')',
		rtrim(pg_get_viewdef(views.oid), ';'))
	union all select 2, format('comment on view %%s is %%L', name, obj_description(views.oid, 'pg_class'))
	union all select 3, format('grant %%s on %%s to %%s %%s', privilege_type, name,
		case grantee when 0 then 'public' else grantee::regrole::text end, case when is_grantable then 'with grant option' end)
		from aclexplode(relacl) where grantee <> relowner
	union all select 4, format('alter view %%s owner to %%s', name, relowner::regrole)
) parts (place, statement)
order by depth, name, place`
