package warehouse

import (
	"context"
	"slices"
	"strings"
)

// Listed is a table or view of a database.
type Listed struct {
	// Name is as a user would write it, with its schema unless that is the default one.
	Name string `json:"name"`
	View bool   `json:"view"`
}

// Tables lists the tables and views that the connection's user can see, other than Weir's own.
func Tables(ctx context.Context, reader Reader) ([]Listed, error) {
	d := reader.Dialect()
	found, err := All(ctx, reader, d.Tables)
	listed := []Listed{}
	for _, row := range found {
		if strings.HasPrefix(strings.ToLower(Text(row[1])), "weir_") {
			continue
		}
		name := d.Written(Text(row[1]))
		if schema := Text(row[0]); schema != "" {
			name = d.Written(schema) + "." + name
		}
		listed = append(listed, Listed{Name: name, View: Text(row[2]) == "1"})
	}
	slices.SortFunc(listed, func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	return listed, err
}

// PrimaryKey names the columns of a table's primary key, in order. It is empty for a table that has none.
func PrimaryKey(ctx context.Context, reader Reader, table Table) ([]string, error) {
	key := []string{}
	found, err := All(ctx, reader, reader.Dialect().PrimaryKey(table))
	for _, row := range found {
		key = append(key, Text(row[0]))
	}
	return key, err
}
