package oracle

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// names stands apart from dialect, whose own functions need it.
var names = warehouse.Naming{Fold: strings.ToUpper, MaxName: 128}

// dialect is Oracle's SQL.
var dialect = warehouse.Dialect{
	Engine:     sqltext.Oracle,
	Naming:     names,
	Literals:   warehouse.Literals{Text: literal, Typed: typedLiteral},
	Comparison: comparison{}, Ordering: ordering{}, Grouping: grouping{}, Scales: scales{},
	Catalogue: warehouse.Catalogue{
		InSchema: inSchema, Sequenced: sequenced,
		Tables: tablesQuery, StoredSQL: "select name, referenced_name from user_dependencies",
		PrimaryKey: primaryKey, Children: children, Dependents: dependents, Cascades: cascades,
	},
	Reshaping: warehouse.Reshaping{ReplaceView: "create or replace view"},
	DDL: warehouse.DDL{
		TypeName: typeName, OwnText: ownText, ScratchPrefix: "ora$ptt_", CreateScratch: createScratch,
		InsertFrom: insertFrom,
	},
	Traits:  warehouse.Traits{DDLCommits: true, EmptyIsNull: true},
	Merging: warehouse.Merging{Update: updatePaired, KeyType: keyType, HashJoins: true},
	Layout:  layout,
}

const (
	currentSchema = "sys_context('userenv', 'current_schema')"
	tablesQuery   = `select nullif(owner, ` + currentSchema +
		`), object_name, case object_type when 'VIEW' then 1 else 0 end from all_objects
		where object_type in ('TABLE', 'VIEW') and oracle_maintained = 'N' and generated = 'N' and secondary = 'N' and object_name not like 'BIN$%'`
)

func inSchema(schema string) string {
	named := "username = " + currentSchema
	if schema != "" {
		named = "upper(username) = upper(" + literal(schema) + ")"
	}
	return "select username, object_name from all_users left join all_objects on owner = username " +
		"and object_type in ('TABLE', 'VIEW') where " + named
}

// sequenced finds only identities, since the catalogue keeps any other default in a LONG, which SQL cannot search.
func sequenced(table warehouse.Table) string {
	return "select column_name from all_tab_identity_cols where " + isTable("owner", "table_name", table.SQL)
}

// isTable is the condition that two columns of the catalogue name a table, which is SQL.
func isTable(schemaColumn, nameColumn, table string) string {
	schema := currentSchema
	if parts := warehouse.SplitName(table); len(parts) > 1 {
		schema = literal(names.Stored(parts[0]))
	}
	return fmt.Sprintf("%s = %s and %s = %s", schemaColumn, schema, nameColumn, literal(names.Bare(table)))
}

func primaryKey(table warehouse.Table) string {
	return `select c.column_name from all_constraints k join all_cons_columns c on c.owner = k.owner and c.constraint_name = k.constraint_name
		where k.constraint_type = 'P' and ` + isTable("k.owner", "k.table_name", table.SQL) + " order by c.position"
}

func children(table string) string {
	return `select c.table_name from all_constraints c join all_constraints p on p.owner = c.r_owner and p.constraint_name = c.r_constraint_name
		where not (c.owner = p.owner and c.table_name = p.table_name) and ` + isTable("p.owner", "p.table_name", table)
}

func cascades(table warehouse.Table) string {
	return children(table.SQL) + " and c.delete_rule <> 'NO ACTION' and c.status = 'ENABLED'"
}

func dependents(table string) string {
	return children(table) + " union all select name from all_dependencies where type <> 'TRIGGER' and " +
		isTable("referenced_owner", "referenced_name", table)
}

func insertFrom(table, columns, query string) string {
	return fmt.Sprintf("insert into %s (%s) %s", table, columns, query)
}

// literal joins long text from pieces, as a CLOB. A piece leaves room for a character set that is wider than UTF-8.
func literal(text string) string {
	const piece = maxText / 2
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	if len(text) <= maxText {
		return quote(text)
	}
	var pieces []string
	for text != "" {
		end := min(piece, len(text))
		for end < len(text) && end > piece-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		pieces = append(pieces, "to_clob("+quote(text[:end])+")")
		text = text[end:]
	}
	return "(" + strings.Join(pieces, " || ") + ")"
}

func typedLiteral(text string, t rows.Type) string {
	switch t.Kind {
	case rows.Decimal:
		if sqlconn.IsNumber(text) && t.Precision <= maxDigits {
			return text
		}
	case rows.Float:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return "to_" + typeName(t) + "(" + literal(floatText(f, t)) + ")"
		}
	case rows.Bool:
		if bit, ok := map[string]string{"true": "1", "false": "0"}[text]; ok {
			return bit
		}
	case rows.Bytes:
		if digits, ok := sqlconn.Hex(text); ok {
			return "hextoraw('" + digits + "')"
		}
	case rows.Date, rows.Timestamp, rows.TimestampTZ:
		if instant, ok := sqlconn.Time(text); ok {
			return instant.Format(timeLiterals[t.Kind])
		}
	}
	return literal(text)
}

var timeLiterals = map[rows.Kind]string{
	rows.Date:        "date '" + time.DateOnly + "'",
	rows.Timestamp:   "timestamp '" + time.DateTime + ".999999999'",
	rows.TimestampTZ: "timestamp '" + time.DateTime + ".999999999 -07:00'",
}

func floatText(f float64, t rows.Type) string {
	if math.IsInf(f, 1) {
		return "Inf"
	}
	return strconv.FormatFloat(f, 'g', -1, cmp.Or(t.Bits, 64))
}

// createScratch makes a table that cannot have an index. With PRESERVE DEFINITION, it would commit.
func createScratch(table, definitions, _ string) []string {
	return []string{fmt.Sprintf("create private temporary table %s (%s) on commit drop definition", table, definitions)}
}

// updatePaired pairs by ROWID, since MERGE may not change a column that its condition names.
func updatePaired(p warehouse.Pairing, set []warehouse.Field) string {
	values := make([]string, len(set))
	taken := make([]warehouse.Field, len(set))
	for i, field := range set {
		values[i] = fmt.Sprintf("%s as weir_%d", field.SQL, i)
		taken[i] = warehouse.Field{Name: field.Name, SQL: fmt.Sprint("s.weir_", i)}
	}
	return fmt.Sprintf("merge into %s t using (select t.rowid as weir_place, "+
		"%s from %s) s on (t.rowid = s.weir_place) when matched then update set %s",
		p.Target, strings.Join(values, ", "), p.From(), warehouse.Assignments("t.", taken))
}

// keyType shares among n columns the 6,398 bytes that a key may have with the usual size of block.
func keyType(column warehouse.Column, n int) string {
	native := cmp.Or(column.Native, typeName(column.Type))
	share := 6000 / n
	switch {
	case native == "blob":
		return fmt.Sprintf("raw(%d)", min(share, maxRaw))
	case native == "clob", strings.HasPrefix(native, "varchar2") &&
		(column.Type.Length == 0 || 4*column.Type.Length > share):
		return fmt.Sprintf("varchar2(%d byte)", min(share, maxText))
	}
	return native
}
