package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Table describes a table or view of a connection.
type Table struct {
	Name    string        `json:"name"`
	Key     []string      `json:"key" doc:"The columns of the primary key, if there is one."`
	Columns []TableColumn `json:"columns"`
}

// TableColumn is a column of a Table.
type TableColumn struct {
	Name     string `json:"name"`
	Type     string `json:"type" doc:"The type under a load's columns that holds every value."`
	Native   string `json:"native" doc:"The database's name for the type."`
	Required bool   `json:"required"`
}

// ConnectionPath names a connection.
type ConnectionPath struct {
	Connection string `path:"connection"`
}

// TableQuery names a table of a connection.
type TableQuery struct {
	Connection string `path:"connection"`
	Name       string `query:"name" required:"true"`
}

var ListTables = define(Endpoint{
	Name: "tables", Method: http.MethodGet, Path: "/api/connections/{connection}/tables", Role: Operator,
	Summary: "Test a connection, and list its tables",
}, func(ctx context.Context, c call, in ConnectionPath) ([]warehouse.Listed, error) {
	return browse(ctx, c, in.Connection, func(reader warehouse.Reader) ([]warehouse.Listed, error) {
		return warehouse.Tables(ctx, reader)
	})
})

var GetTable = define(Endpoint{
	Name: "table", Method: http.MethodGet, Path: "/api/connections/{connection}/table", Role: Operator,
	Summary: "A table's columns and key",
}, func(ctx context.Context, c call, in TableQuery) (Table, error) {
	return browse(ctx, c, in.Connection, func(reader warehouse.Reader) (Table, error) {
		return describeTable(ctx, reader, in.Name)
	})
})

func browse[T any](
	ctx context.Context, c call, connection string, look func(warehouse.Reader) (T, error),
) (found T, err error) {
	project, err := c.Project(ctx)
	if err != nil {
		return found, err
	}
	ground := refusal.Conflict
	err = c.Runner.Read(ctx, project, connection, func(reader warehouse.Reader) (err error) {
		if found, err = look(reader); errors.Is(err, warehouse.ErrNoTable) {
			ground = refusal.NotFound
		}
		return err
	})
	if err != nil {
		return found, refusalFor(ground, err)
	}
	return found, nil
}

func describeTable(ctx context.Context, reader warehouse.Reader, name string) (Table, error) {
	described, err := reader.Describe(ctx, name)
	if errors.Is(err, warehouse.ErrNoTable) {
		// The hint is only a help.
		listed, _ := warehouse.Tables(ctx, reader)
		names := make([]string, len(listed))
		for i, table := range listed {
			names[i] = table.Name
		}
		err = fmt.Errorf("%w%s", err, suggest.Hint(name, names))
	}
	if err != nil {
		return Table{}, err
	}
	table := Table{Name: name}
	for _, column := range described.Columns {
		t := column.Type
		if t.Kind == rows.Other ||
			t.Kind == rows.Decimal && (t.Precision == 0 || t.Scale < 0 || t.Scale > t.Precision) {
			t = rows.Type{Kind: rows.Text}
		}
		table.Columns = append(table.Columns, TableColumn{
			Name: column.Name, Type: t.String(), Native: column.Native, Required: column.NotNull,
		})
	}
	table.Key, err = warehouse.PrimaryKey(ctx, reader, described)
	return table, err
}
