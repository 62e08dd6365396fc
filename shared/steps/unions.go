package steps

import (
	"context"

	"github.com/weir-etl/weir/shared/sqltext/selects"
	"github.com/weir-etl/weir/shared/warehouse"
)

// CheckUnions refuses a model's query if it would mix up columns, with its tables as they are now.
func CheckUnions(ctx context.Context, reader warehouse.Reader, query string) error {
	return selects.Crossing(query, reader.Dialect().Engine, func(name string) selects.Result {
		// If a table cannot be described, the query itself fails, and says why.
		table, err := reader.Describe(ctx, name)
		return selects.OfTable(name, ColumnNames(table.Columns), err == nil)
	})
}
