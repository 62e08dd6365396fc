package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/journal"
)

// split gives the database and the table that a name stands for, in one spelling.
func (s *session) split(name string) (schema, table string) {
	parts := warehouse.SplitName(name)
	schema = s.db.config.DBName
	table = dialect.Bare(name)
	if len(parts) > 1 {
		schema = dialect.Stored(strings.Join(parts[:len(parts)-1], "."))
	}
	if s.foldsTables {
		return strings.ToLower(schema), strings.ToLower(table)
	}
	return schema, table
}

func (s *session) fullName(name string) string {
	schema, table := s.split(name)
	return dialect.Quote(schema) + "." + dialect.Quote(table)
}

func (s *session) Describe(ctx context.Context, name string) (warehouse.Table, error) {
	table, _, err := s.describeCommitted(ctx, name)
	return table, err
}

// describeCommitted is Describe, and also names the table's storage engine if that cannot roll back.
func (s *session) describeCommitted(
	ctx context.Context, name string,
) (table warehouse.Table, engine string, err error) {
	missing := fmt.Errorf("%w: %s", warehouse.ErrNoTable, name)
	table.SQL = s.fullName(name)
	// A statement that names a missing table may keep it from being created until the transaction ends.
	listed := func(name string) string {
		schema, table := s.split(name)
		return fmt.Sprintf(`(select coalesce((select e.engine from information_schema.engines e where e.engine = t.engine and e.transactions = 'NO'), '')
			from information_schema.tables t where t.table_schema = %s and t.table_name = %s limit 1)`,
			literal(schema), literal(table))
	}
	found, err := s.all(ctx, "select "+listed(name)+", "+listed(journal.TableName))
	if err != nil {
		return table, "", err
	}
	if found[0][0] == nil {
		// The catalogue also leaves out what the user may not read, which this tells apart.
		if _, err := (journalConn{s}).Shape(ctx, table.SQL); err != nil || s.foldsTables {
			return table, "", cmp.Or(err, missing)
		}
		return table, "", warehouse.NoTable(ctx, catalogue{s}, name)
	}
	if found[0][1] != nil {
		if hidden, err := journal.Hides(ctx, journalConn{s}, table.SQL); hidden {
			return table, "", missing
		} else if err != nil && !is(err, commandDenied, newerThanSnapshot) {
			return table, "", err
		}
	}
	// SHOW would keep the table from getting a new partition until the transaction ends. MariaDB writes no default as
	// NULL.
	table.Columns, err = s.readColumns(ctx,
		`select column_name, column_type, collation_name, is_nullable, column_key, nullif(column_default, 'NULL'), extra,
		privileges, column_comment
		from information_schema.columns where `+isTable("table_schema", "table_name", table.SQL)+
			" order by ordinal_position")
	if err == nil && len(table.Columns) == 0 {
		err = missing
	}
	return table, *found[0][0], err
}

// catalogue reads information_schema, which gives some of its text as bytes.
type catalogue struct{ *session }

func (c catalogue) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	r, err := c.query(ctx, sql, false)
	if err != nil {
		return nil, err
	}
	clear(r.columns)
	return r, nil
}

// columns uses SHOW, since information_schema lacks temporary tables.
func (s *session) columns(ctx context.Context, table string) ([]warehouse.Column, error) {
	return s.readColumns(ctx, "show full columns from "+table)
}

// displayWidth is what MariaDB adds to the name of an integer type. It limits nothing.
var displayWidth = regexp.MustCompile(`^([a-z]*int)\(\d+\)`)

func (s *session) readColumns(ctx context.Context, query string) ([]warehouse.Column, error) {
	found, err := s.all(ctx, query)
	var columns []warehouse.Column
	for _, row := range found {
		name := *row[0]
		native := *row[1]
		collation := warehouse.Text(row[2])
		nullable := *row[3]
		byDefault := row[5]
		extra := strings.ToLower(*row[6])
		if name == "my_row_id" && strings.Contains(extra, "invisible") {
			// The server adds this key by itself, and refuses a column of its name.
			continue
		}
		if native != "tinyint(1)" && !strings.Contains(native, "zerofill") {
			native = displayWidth.ReplaceAllString(native, "$1")
		}
		if isInstant(native, warehouse.Text(row[8])) {
			native = instantType
		}
		t := parseType(native)
		columns = append(columns, warehouse.Column{
			Name: name, Native: native, Collation: collation, Type: t.rowsType(), Check: t.check(collation),
			NotNull:    nullable == "NO",
			HasDefault: byDefault != nil || strings.Contains(extra, "auto_increment"),
			Generated:  strings.Contains(extra, "virtual generated") || strings.Contains(extra, "stored generated"),
		})
	}
	return columns, err
}
