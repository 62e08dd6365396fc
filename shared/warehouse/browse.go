package warehouse

import (
	"context"
	"reflect"
	"slices"
	"strings"
)

// Listed is a table or view of a database.
type Listed struct {
	// Name is as a user would write it, with its schema unless that is the default one.
	Name string `json:"name"`
	View bool   `json:"view"`
	// Virtual is set for a table that a module serves, such as a full-text index, and for those that hold its data.
	Virtual bool `json:"virtual,omitempty"`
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
		listed = append(listed, Listed{Name: d.listedName(row[0], row[1]), View: Text(row[2]) == "1", Virtual: Text(row[2]) == "2"})
	}
	slices.SortFunc(listed, func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	return listed, err
}

func (n Naming) listedName(schema, table *string) string {
	if Text(schema) == "" {
		return n.Written(Text(table))
	}
	return n.Written(Text(schema)) + "." + n.Written(Text(table))
}

// Ancestors gives the tables that each table inherits from, by the names that Tables gives.
func Ancestors(ctx context.Context, reader Reader) (map[string][]string, error) {
	d, ancestors := reader.Dialect(), map[string][]string{}
	if d.Ancestors == "" {
		return ancestors, nil
	}
	found, err := All(ctx, reader, d.Ancestors)
	for _, row := range found {
		heir := d.listedName(row[0], row[1])
		ancestors[heir] = append(ancestors[heir], d.listedName(row[2], row[3]))
	}
	return ancestors, err
}

// SameDatabase tells whether two connections are known to lead to one database.
func SameDatabase(ctx context.Context, a, b Database) (bool, error) {
	d := a.Dialect()
	if d.Identity == "" || !d.SameEngine(b.Dialect()) {
		return false, nil
	}
	var identities [2][][]*string
	for i, db := range []Database{a, b} {
		err := db.Read(ctx, func(reader Reader) (err error) {
			identities[i], err = All(ctx, reader, d.Identity)
			return err
		})
		if err != nil {
			return false, err
		}
	}
	return reflect.DeepEqual(identities[0], identities[1]), nil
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
