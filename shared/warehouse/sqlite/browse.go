package sqlite

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

const tablesQuery = `select '', name, type = 'view' from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*'`

// inSchema is of use only beyond ASCII, where SQLite tells the cases of letters apart.
func inSchema(string) string {
	return "select 'main', name from sqlite_schema where type in ('table', 'view')"
}

func primaryKey(table warehouse.Table) string {
	name := anyCase.Bare(table.SQL)
	return fmt.Sprintf("select name from pragma_table_info(%s, 'main') where pk > 0 order by pk", literal(name))
}
