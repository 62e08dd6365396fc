package sqlserver

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// names stands apart from dialect, whose own functions need it.
var names = warehouse.Naming{Fold: func(name string) string { return name }, Brackets: true, MaxName: 128}

// dialect is SQL Server's SQL.
var dialect = warehouse.Dialect{
	Engine:     sqltext.SQLServer,
	Naming:     names,
	Literals:   warehouse.Literals{Text: literal, Typed: typedLiteral},
	Comparison: comparison{}, Ordering: ordering{}, Grouping: grouping{}, Scales: scales{},
	Catalogue: warehouse.Catalogue{
		InSchema: inSchema, Sequenced: sequenced,
		Tables: tablesQuery, StoredSQL: "select object_name(object_id), definition from sys.sql_modules",
		PrimaryKey: primaryKey, Children: children, Dependents: dependents, Cascades: cascades,
	},
	Reshaping: warehouse.Reshaping{ReplaceView: "create or alter view"},
	DDL: warehouse.DDL{
		TypeName: typeName, OwnText: ownText, ScratchPrefix: "#", CreateScratch: createScratch,
		InsertFrom: insertFrom, ShortLockWait: "set lock_timeout 2000",
	},
	Traits:  warehouse.Traits{NoNaN: true},
	Merging: warehouse.Merging{Update: updatePaired, Delete: deletePaired, KeyType: keyType, HashJoins: true},
	Layout:  layout,
}

const tablesQuery = `select case when schema_id = schema_id() then '' else schema_name(schema_id) end, name, case type when 'V' then 1 else 0 end
	from sys.objects where type in ('U', 'V') and is_ms_shipped = 0`

// inSchema is of use only where the database's collation tells the cases of letters apart. Elsewhere it would take DBO
// for another schema than dbo.
func inSchema(schema string) string {
	named := "s.schema_id = schema_id()"
	if schema != "" {
		named = "lower(s.name) = lower(" + literal(schema) + ")"
	}
	return "select s.name, o.name from sys.schemas s left join sys.objects o on o.schema_id = s.schema_id " +
		"and o.type in ('U', 'V') where N'a' <> N'A' and " + named
}

// sequenced leaves out an IDENTITY, which follows its column's values.
func sequenced(table warehouse.Table) string {
	sys, id := catalogue(table.SQL)
	return fmt.Sprintf(`select c.name from %[1]s.columns c join %[1]s.default_constraints d on d.object_id = c.default_object_id
		where c.object_id = %[2]s and upper(d.definition) like N'%%NEXT VALUE FOR%%'`, sys, id)
}

// catalogue gives the schema that describes an object, which is SQL and may be in another database, and its number
// there.
func catalogue(object string) (sys, id string) {
	parts := warehouse.SplitName(object)
	switch {
	case strings.HasPrefix(names.Bare(object), "#"):
		return "tempdb.sys", "object_id(" + literal("tempdb.."+object) + ")"
	case len(parts) > 2:
		return parts[len(parts)-3] + ".sys", "object_id(" + literal(object) + ")"
	}
	return "sys", "object_id(" + literal(object) + ")"
}

func primaryKey(table warehouse.Table) string {
	sys, id := catalogue(table.SQL)
	return fmt.Sprintf(`select c.name from %[1]s.indexes i
		join %[1]s.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
		join %[1]s.columns c on c.object_id = k.object_id and c.column_id = k.column_id
		where i.object_id = %[2]s and i.is_primary_key = 1 and k.key_ordinal > 0 order by k.key_ordinal`, sys, id)
}

func children(table string) string {
	sys, id := catalogue(table)
	return fmt.Sprintf(`select o.name from %[1]s.foreign_keys k join %[1]s.objects o on o.object_id = k.parent_object_id
		where k.referenced_object_id = %[2]s and k.parent_object_id <> k.referenced_object_id`, sys, id)
}

func cascades(table warehouse.Table) string {
	return children(table.SQL) + " and k.delete_referential_action <> 0 and k.is_disabled = 0"
}

// dependents uses the older of the two lists, since only the owner of a database may read the newer.
func dependents(table string) string {
	sys, id := catalogue(table)
	return fmt.Sprintf(`%s union all select o.name from %[2]s.sql_dependencies d join %[2]s.objects o on o.object_id = d.object_id
		where d.referenced_major_id = %[3]s and o.type = 'V'`, children(table), sys, id)
}

// insertFrom keeps the values of an IDENTITY column. The setting ends with the inner batch.
func insertFrom(table, columns, query string) string {
	insert := fmt.Sprintf("insert into %s (%s) %s", table, columns, query)
	if strings.HasPrefix(table, "#") {
		return insert
	}
	sys, id := catalogue(table)
	return "exec sys.sp_executesql " + literal(fmt.Sprintf(
		`if exists (select 1 from %s.identity_columns where object_id = %s and charindex(N' ' + quotename(name, '"') + N',', %s) > 0) set identity_insert %s on; %s`,
		sys, id, literal(" "+columns+","), table, nest(insert)))
}

// escapes doubles a backslash with its line break, since the server drops that pair.
var escapes = strings.NewReplacer(`'`, `''`, "\\\n", "\\\\\n\n", "\\\r\n", "\\\\\r\n\r\n")

func literal(text string) string { return "N'" + escapes.Replace(text) + "'" }

func typedLiteral(text string, t rows.Type) string {
	switch t.Kind {
	case rows.Decimal:
		if sqlconn.IsNumber(text) && len(strings.TrimLeft(strings.Replace(text, ".", "", 1), "-")) <= maxDigits {
			return text
		}
	case rows.Float:
		if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return fmt.Sprintf("cast(%s as %s)", strconv.FormatFloat(f, 'e', -1, 64), typeName(t))
		}
	case rows.Bool:
		if bit, ok := map[string]string{"true": "1", "false": "0"}[text]; ok {
			return bit
		}
	case rows.Bytes:
		if digits, ok := sqlconn.Hex(text); ok {
			return "0x" + digits
		}
	case rows.Timestamp, rows.TimestampTZ:
		if instant, ok := sqlconn.Time(text); ok {
			return timeLiteral(instant, t)
		}
	}
	return literal(text)
}

func timeLiteral(instant time.Time, t rows.Type) string {
	text := instant.Format("2006-01-02T15:04:05.999999999")
	switch {
	case t.Kind == rows.TimestampTZ:
		return "cast(" + literal(text+"Z") + " as datetimeoffset)"
	case t.Tick == 1000 && instant.UnixMicro()%t.Tick == 0 && instant.Year() >= 1753:
		// As text it takes the type of its column. As a datetime2, .003 would be less than a datetime's .003.
		return literal(text)
	}
	return "cast(" + literal(text) + " as datetime2)"
}

// createScratch makes no index, which long text could not be in.
func createScratch(table, definitions, _ string) []string {
	return []string{fmt.Sprintf("create table %s (%s)", table, definitions)}
}

func updatePaired(p warehouse.Pairing, set []warehouse.Field) string {
	return fmt.Sprintf("update t set %s from %s", warehouse.Assignments("t.", set), p.From())
}

func deletePaired(p warehouse.Pairing) string {
	return fmt.Sprintf("delete t from %s t where exists (select 1 from %s s where %s)", p.Target, p.Source, p.On)
}

// keyType bounds a column that has no length. A key has at most 900 bytes, which the server checks for each row.
func keyType(column warehouse.Column, _ int) string {
	native := column.Native
	if native == "" {
		native = typeName(column.Type)
	}
	return strings.Replace(native, "(max)", "(450)", 1)
}
