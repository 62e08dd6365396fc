package warehouse

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrNoColumns is ErrNoTable for a table that is there, and has no columns.
var ErrNoColumns = fmt.Errorf("%w with columns", ErrNoTable)

// namesakeError is ErrNoTable for a name that differs only in letter case from one that the database has.
type namesakeError struct {
	// name is what was asked for, and existing is as a user would have to write it.
	name, existing string
	// kind is table or schema.
	kind string
}

func (e namesakeError) Error() string {
	existing := e.existing
	if strings.Contains(existing, `"`) {
		existing = "'" + strings.ReplaceAll(existing, "'", "''") + "', with both kinds of quotes"
	}
	return fmt.Sprintf("%v: %s, but a %s differs from it only in letter case. To use that one, write %s",
		ErrNoTable, e.name, e.kind, existing)
}

func (namesakeError) Unwrap() error { return ErrNoTable }

// NoTable is what Describe gives for a table that it did not find. It names one that differs only in letter case.
func NoTable(ctx context.Context, reader Reader, name string) error {
	d := reader.Dialect()
	missing := fmt.Errorf("%w: %s", ErrNoTable, name)
	parts, bare, schema := d.split(name), d.Bare(name), ""
	if len(parts) > 2 || strings.HasPrefix(strings.ToLower(bare), "weir_") {
		return missing
	}
	if len(parts) == 2 {
		schema = d.Stored(parts[0])
	}
	found, err := All(ctx, reader, d.InSchema(schema))
	if err != nil {
		return err
	}
	schemaExists, otherSchema := schema == "", ""
	for _, row := range found {
		prefix, table := "", Text(row[1])
		if schema != "" {
			prefix = d.Written(Text(row[0])) + "."
		}
		same := schema == "" || Text(row[0]) == schema
		if same && table == bare {
			missing = fmt.Errorf("%w: %s", ErrNoColumns, name)
		} else if strings.EqualFold(table, bare) {
			return namesakeError{name: name, existing: prefix + d.Written(table), kind: "table"}
		}
		schemaExists, otherSchema = schemaExists || same, prefix
	}
	if !schemaExists && otherSchema != "" {
		return namesakeError{name: name, existing: otherSchema + parts[1], kind: "schema"}
	}
	return missing
}

// FindTarget is Find for a table that is to be created if it is missing. It fails if that would make a second table
// whose name differs from the first's only in letter case.
func FindTarget(ctx context.Context, reader Reader, name string) (*Table, error) {
	table, err := reader.Describe(ctx, name)
	if errors.Is(err, ErrNoTable) && !HasNamesake(err) {
		return nil, nil
	}
	return &table, err
}

// HasNamesake tells whether an error is for a table that is missing only because of the case of its letters.
func HasNamesake(err error) bool {
	_, has := errors.AsType[namesakeError](err)
	return has
}

// ExplainCase replaces the failure of SQL that reads a table, if the table is missing only because of the case of its
// letters. The database says no more than that it is missing.
func ExplainCase(ctx context.Context, db Database, table string, failure error) error {
	err := db.Read(ctx, func(reader Reader) error {
		_, err := reader.Describe(ctx, table)
		return err
	})
	if HasNamesake(err) {
		return err
	}
	return failure
}
