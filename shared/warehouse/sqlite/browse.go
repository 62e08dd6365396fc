package sqlite

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

const tablesQuery = `select '', name, type = 'view' from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*'`

func primaryKey(table warehouse.Table) string {
	name := anyCase.Bare(table.SQL)
	return fmt.Sprintf("select name from pragma_table_info(%s, 'main') where pk > 0 order by pk", literal(name))
}
