package sqlite

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

// tablesQuery knows a virtual table's shadow tables by their names, since SQLite can tell only if it has the module.
const tablesQuery = `with virtual as materialized (
		select name, lower(sql) as sql from sqlite_schema where type = 'table' and rootpage = 0
	), parts (module, suffix) as (values
		('fts5', 'data'), ('fts5', 'idx'), ('fts5', 'config'), ('fts[345]', 'content'), ('fts[345]', 'docsize'),
		('fts[34]', 'segments'), ('fts[34]', 'segdir'), ('fts[34]', 'stat'),
		('rtree', 'node'), ('rtree', 'parent'), ('rtree', 'rowid'), ('geopoly', 'node'), ('geopoly', 'parent'), ('geopoly', 'rowid')
	), shadow as (
		select name || '_' || suffix from virtual join parts on sql glob '*using*' || module || '*'
		where suffix <> 'content' or replace(sql, ' ', '') not glob '*content=*'
	)
	select '', name, case when type = 'view' then 1 when rootpage = 0 or name in shadow then 2 else 0 end
	from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*'`

// inSchema is of use only beyond ASCII, where SQLite tells the cases of letters apart.
func inSchema(string) string {
	return "select 'main', name from sqlite_schema where type in ('table', 'view')"
}

func primaryKey(table warehouse.Table) string {
	name := anyCase.Bare(table.SQL)
	return fmt.Sprintf("select name from pragma_table_info(%s, 'main') where pk > 0 order by pk", literal(name))
}
