package steps

import (
	"fmt"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Bracketed expands the macros of an expression or query, and puts it in brackets, unless it is empty.
func Bracketed(macros calendar.Macros, dialect warehouse.Dialect, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	expanded, err := macros.SQL(text, dialect.Engine, dialect.Text)
	if err != nil {
		return "", err
	}
	statement, err := sqltext.Query(expanded, dialect.Engine)
	if err != nil {
		return "", err
	}
	return statement.Subquery(), nil
}

// Exact makes the arithmetic of some SQL exact, where the engine's is not.
func Exact(reader warehouse.Reader, sql string) (string, error) {
	if inexact, ok := reader.(warehouse.Inexact); ok {
		return inexact.Exact(sql)
	}
	return sql, nil
}

// ColumnOf finds a column of a table, which the error calls owner.
func ColumnOf(table warehouse.Table, owner, name string) (warehouse.Column, error) {
	if column, found := table.Column(name); found {
		return column, nil
	}
	return warehouse.Column{}, fmt.Errorf("%s has no column %q%s",
		owner, name, suggest.Hint(name, ColumnNames(table.Columns)))
}

// ColumnNames lists the names as they are stored.
func ColumnNames(columns []warehouse.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// NoColumn is the error for a setting that names a column which a table or source lacks.
func NoColumn(setting, name, of string, columns []string) error {
	return fmt.Errorf("%s names %q, which is not a column of %s%s", setting, name, of, suggest.Hint(name, columns))
}
