package steps

import (
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Place names a file or a table with its connection, as the result log does.
func Place(connection, name string) string {
	if connection == "" {
		return name
	}
	return connection + ":" + name
}

// LockName is the lock that a transaction takes before it changes a table, or what Weir keeps about it.
func LockName(dialect warehouse.Dialect, table string) string {
	return "table " + strings.ToLower(dialect.Bare(table))
}
