package sqlite

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// classes is a set of the ways in which SQLite stores values.
type classes int

const (
	integers classes = 1 << iota
	reals
	texts
	blobs
	// longIntegers are those that a REAL could not hold.
	longIntegers
)

// classesSQL is an aggregate that gives the classes of a column's values, as one number.
const classesSQL = `coalesce(sum(distinct case typeof(%[1]s) when 'integer' then iif(%[1]s between -(1 << 53) and 1 << 53, 1, 16)
	when 'real' then 2 when 'text' then 4 when 'blob' then 8 end), 0)`

// Materialize stores the values under no affinity, and then looks at them: an expression has no declared type, and that
// of a union is only its first part's.
func (s *session) Materialize(ctx context.Context, query string) ([]warehouse.Column, int64, error) {
	shape, err := s.Query(ctx, "select * from ("+query+") limit 0")
	if err != nil {
		return nil, 0, err
	}
	columns := shape.Columns()
	if err := shape.Close(); err != nil {
		return nil, 0, err
	}
	for i, column := range columns {
		// SQLite renames a second column id to id:1.
		if name, renamed := strings.CutSuffix(column.Name, ":1"); renamed {
			if _, twice := (warehouse.Table{Columns: columns[:i]}).Column(name); twice {
				return nil, 0, fmt.Errorf("the column %q is there more than once", name)
			}
		}
	}
	names := dialect.Names(columns, nil)
	if _, err := s.Exec(ctx, fmt.Sprintf("create temporary table %s (%s integer primary key, %s)",
		warehouse.MaterializedTable, warehouse.RowNumber, names)); err != nil {
		return nil, 0, err
	}
	count, err := s.Exec(ctx, insertFrom(warehouse.MaterializedTable, names, query))
	if err != nil {
		return nil, 0, err
	}
	surveys := make([]string, len(columns))
	for i, column := range columns {
		surveys[i] = fmt.Sprintf(classesSQL, dialect.Quote(column.Name))
	}
	found, err := warehouse.All(ctx, s, "select "+strings.Join(surveys, ", ")+" from "+warehouse.MaterializedTable)
	if err != nil {
		return nil, 0, err
	}
	s.held = map[string]string{}
	for i, column := range columns {
		stored, _ := strconv.Atoi(*found[0][i])
		columns[i].Native = typeFor(column, classes(stored))
		if columns[i].Native == column.Native {
			s.held[column.Name] = column.Native
		}
		columns[i].Type = typeOf(columns[i].Native)
	}
	return columns, count, nil
}

// typeFor keeps a column's declared type if its values are stored as that type would store them.
func typeFor(column warehouse.Column, stored classes) string {
	within := func(allowed classes) bool { return stored&^allowed == 0 }
	allowed := map[rows.Kind]classes{
		rows.Text: texts, rows.Date: texts, rows.Timestamp: texts, rows.TimestampTZ: texts, rows.Bytes: blobs,
		rows.Int: integers | longIntegers, rows.Bool: integers, rows.Float: reals,
		rows.Decimal: integers | longIntegers | reals,
	}[column.Type.Kind]
	if affinityOf(column.Native) == textAffinity {
		allowed = texts
	}
	switch {
	case within(allowed):
		return column.Native
	case within(integers | longIntegers):
		return "integer"
	case within(integers | reals):
		return "real"
	case within(texts):
		return "text"
	case within(blobs):
		return "blob"
	}
	return ""
}
