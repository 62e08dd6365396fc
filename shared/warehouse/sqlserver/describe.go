package sqlserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// typeFields describe the type of the column or parameter c. An alias gives way to the type that it stands for.
const (
	typeFields = "t.name, c.max_length, c.precision, c.scale"
	typeJoin   = ".types t on t.user_type_id = case when c.system_type_id in (240, " +
		"243) then c.user_type_id else c.system_type_id end"
)

func declaredBy(fields []string) declared {
	t := declared{
		Field: sqlconn.Field{
			Type: fields[0], Length: max(sqlconn.Number(fields[1]), 0), Precision: sqlconn.Number(fields[2]),
			Scale: sqlconn.Number(fields[3]),
		},
	}
	switch t.Type {
	case "nchar", "nvarchar":
		t.Length /= 2
	case "text", "ntext", "image":
		t.Length = 0
	}
	return t
}

// resolve gives the SQL for an object that a user has named, or for the one that it is a synonym of.
func (s *session) resolve(ctx context.Context, name string) (string, error) {
	object := dialect.Table(name)
	sys, id := catalogue(object)
	found, err := s.Texts(ctx, fmt.Sprintf("select base_object_name from %s.synonyms where object_id = %s", sys, id))
	if len(found) > 0 {
		object = dialect.Table(found[0][0])
	}
	return object, err
}

// fullName has the spelling of the catalogue, and a database only if object has one.
func fullName(object, schema, name string) string {
	full := dialect.Quote(schema) + "." + dialect.Quote(name)
	switch parts := warehouse.SplitName(object); {
	case strings.HasPrefix(name, "#"):
		return dialect.Bare(object)
	case len(parts) > 2:
		return parts[len(parts)-3] + "." + full
	}
	return full
}

func (s *session) Describe(ctx context.Context, name string) (table warehouse.Table, err error) {
	object, err := s.resolve(ctx, name)
	if err != nil {
		return table, err
	}
	sys, id := catalogue(object)
	found, err := s.Texts(ctx,
		fmt.Sprintf(`select %[3]s, c.collation_name, cast(collationproperty(c.collation_name, 'CodePage') as int),
			s.name, o.name, c.name, c.is_nullable,
			case when c.is_identity = 1 or c.default_object_id <> 0 then 1 else 0 end,
			case when c.is_computed = 1 or c.generated_always_type <> 0 or t.name = 'timestamp' then 1 else 0 end
		from %[1]s.columns c join %[1]s.objects o on o.object_id = c.object_id join %[1]s.schemas s on s.schema_id = o.schema_id join %[1]s%[4]s
		where c.object_id = %[2]s and o.type in ('U', 'V') and c.is_hidden = 0 order by c.column_id`,
			sys, id, typeFields, typeJoin))
	if err != nil {
		return table, err
	}
	if len(found) == 0 {
		return table, warehouse.NoTable(ctx, s, name)
	}
	table.SQL = fullName(object, found[0][6], found[0][7])
	for _, row := range found {
		t := declaredBy(row)
		t.collation = row[4]
		t.codePage = sqlconn.Number(row[5])
		table.Columns = append(table.Columns, warehouse.Column{
			Name: row[8], Type: t.rowsType(), Native: t.native(), Check: t.check(),
			NotNull: row[9] == "false", HasDefault: row[10] == "1" || row[11] == "1", Generated: row[11] == "1",
		})
	}
	return table, nil
}
