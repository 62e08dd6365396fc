package oracle

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	goora "github.com/sijms/go-ora/v2"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

func expect(t *testing.T, given, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s\n got %s\nwant %s", given, got, want)
	}
}

func TestURL(t *testing.T) {
	db, err := Open(t.Context(), "oracle://weir:p%40ss@db/dw?SERVER+LOCATION=Asia/Shanghai&PREFETCH_ROWS=50", "")
	if err != nil {
		t.Fatal(err)
	}
	c, _ := goora.ParseConfig(db.(*database).dsn)
	expect(t, "a URL", fmt.Sprintln(c.Password, c.Servers[0].Addr, c.Servers[0].Port, c.ServiceName, c.Location, c.PrefetchRows), "p@ss db 1521 dw UTC 50\n")
}

// column takes a type as DBMS_SQL lists it: its code, form, bytes, precision and scale.
func column(t *testing.T, listed string, charset int) warehouse.Column {
	t.Helper()
	columns, err := parseColumns(listed+`,A,b"`, charset)
	if err != nil || len(columns) != 1 || columns[0].Name != "A,b" {
		t.Fatalf("%s gave %v, %v", listed, columns, err)
	}
	return columns[0]
}

func TestTypes(t *testing.T) {
	for listed, want := range map[string]string{
		"2,0,22,0,-127": "number decimal", "2,0,22,0,0": "number decimal", "2,0,22,10,0": "number(10,0) int", "2,0,22,38,0": "number(38,0) decimal(38,0)",
		"2,0,22,5,-2": "number(5,-2) decimal(7,0)", "2,0,22,2,5": "number(2,5) decimal(5,5)", "12,0,7,0,0": "date timestamp",
		"96,1,8,0,0": "varchar2(8 byte) text", "1,1,0,0,0": "varchar2(1 byte) text", "1,2,20,0,0": "nvarchar2(10) text", "112,2,4000,0,0": "nclob text",
		"231,0,11,0,3": "timestamp(3) with local time zone timestamptz", "183,0,11,2,6": "interval day(2) to second(6) other",
	} {
		c := column(t, listed, utf8Charset)
		expect(t, listed, c.Native+" "+c.Type.String(), want)
	}
	expect(t, "a copy of a CLOB", typeName(column(t, "112,1,4000,0,0", utf8Charset).Type), "clob")
	for field, want := range map[sqlconn.Field]string{
		{Type: "number", Precision: 38, Scale: 255}: "decimal", {Type: "number", Precision: 12, Scale: 2}: "decimal(12,2)",
		{Type: strings.ToLower(goora.TimeStampTZ_DTY.String())}: "timestamptz", {Type: strings.ToLower(goora.LongRaw.String())}: "bytes",
		{Type: strings.ToLower(goora.NCHAR.String())}: "text", {Type: strings.ToLower(goora.IBDouble.String())}: "float",
		{Type: strings.ToLower(goora.Boolean.String())}: "bool",
	} {
		expect(t, field.Type, resultColumn(field).Type.String(), want)
	}
}

func TestWhatTheServerWouldChangeIsRejected(t *testing.T) {
	const westEuropean, gbk = 178, 852
	digits := strings.Repeat("7", maxDigits)
	for _, c := range []struct {
		listed        string
		charset       int
		fits, misfits string
	}{
		{"2,0,22,0,-127", utf8Charset, "-0.000" + digits + "|" + digits + "000", "1." + digits},
		{"2,0,22,3,0", utf8Charset, "-999", "1000|1.5"},
		{"2,0,22,3,-2", utf8Charset, "0|-99900", "150|100000"},
		{"12,0,7,0,0", utf8Charset, "2026-11-30 10:00:01", "2026-11-30 10:00:01.5"},
		{"1,1,4,0,0", utf8Charset, "😀", "中文"},
		{"1,1,4,0,0", westEuropean, "café", "中"},
		{"1,1,4,0,0", gbk, "中文", "中文a|😀"},
		{"1,2,4,0,0", westEuropean, "中文|😀", "😀a"},
		{"23,0,2,0,0", utf8Charset, `\x0001`, `\x000102`},
	} {
		target := column(t, c.listed, c.charset)
		parser, _ := rows.NewParser(target.Type, rows.Notation{Decimal: '.'})
		for want, texts := range map[bool]string{true: c.fits, false: c.misfits} {
			for text := range strings.SplitSeq(texts, "|") {
				var v rows.Value
				err := parser.Parse([]byte(text), &v)
				if err == nil && target.Check != nil {
					err = target.Check(v.AppendText(nil, target.Type))
				}
				if (err == nil) != want {
					t.Errorf("%s in %s gave %v", text, target.Native, err)
				}
			}
		}
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ kind, text, constant, bound string }{
		{"text", `it's \`, `'it''s \'`, `it's \`},
		{"decimal(38,10)", "-9999999999999999999999999999.0000000001", "-9999999999999999999999999999.0000000001", "-9999999999999999999999999999.0000000001"},
		{"float", "Infinity", "to_binary_double('Inf')", "to_binary_double(Inf)"},
		{"bool", "true", "1", "to_number(1)"},
		{"bytes", `\x00ff`, "hextoraw('00ff')", "hextoraw(00ff)"},
		{"date", "0001-01-01", "date '0001-01-01'", "to_date(0001-01-01, 'YYYY-MM-DD')"},
		{"timestamp", "2026-11-30", "timestamp '2026-11-30 00:00:00'", "to_timestamp(2026-11-30 00:00:00.0, 'YYYY-MM-DD HH24:MI:SS.FF')"},
		{"timestamptz", "2026-11-30 08:00:00.5+08", "timestamp '2026-11-30 00:00:00.5 +00:00'", "from_tz(to_timestamp(2026-11-30 00:00:00.5, 'YYYY-MM-DD HH24:MI:SS.FF'), '+00:00')"},
	} {
		kind, _ := rows.ParseType(c.kind)
		parser, _ := rows.NewParser(kind, rows.Notation{Decimal: '.'})
		var v rows.Value
		if err := parser.Parse([]byte(c.text), &v); err != nil {
			t.Fatal(err)
		}
		expect(t, c.text, dialect.Value(c.text, kind), c.constant)
		expect(t, c.text, strings.Replace(placeholder(0, warehouse.Column{Type: kind}), ":1", bindText(&v, kind), 1), c.bound)
	}
	expect(t, "names", dialect.Table(`dw."Calls"`)+dialect.Column("level"), `"DW"."Calls""LEVEL"`)
}

func TestLongTextIsJoinedFromPieces(t *testing.T) {
	text, joined := strings.Repeat("it's 中😀", 3000), ""
	for token := range sqltext.Tokens(literal(text), sqltext.Oracle) {
		if token.Kind == sqltext.String {
			piece := strings.ReplaceAll(token.Text[1:len(token.Text)-1], "''", "'")
			joined += piece
			if len(piece) > maxText || !utf8.ValidString(piece) {
				t.Fatalf("a piece of %d bytes is too long, or cuts a character", len(piece))
			}
		}
	}
	if joined != text {
		t.Error("the pieces make other text")
	}
}

func TestCreatedUnit(t *testing.T) {
	for sql, want := range map[string]string{
		`create or replace editionable package body dw . "p" as end;`: `PACKAGE BODY/dw."p"`,
		"CREATE PROCEDURE p(a number) as begin null; end;":            "PROCEDURE/p",
		"create table type (a number)":                                "/",
	} {
		kind, name := createdUnit(sql)
		expect(t, sql, kind+"/"+name, want)
	}
}

func TestCalls(t *testing.T) {
	parameters := []parameter{
		{dataType: "PL/SQL BOOLEAN", out: true}, {name: "DAY", dataType: "DATE", in: true},
		{name: "MESSAGE", dataType: "VARCHAR2", out: true}, {name: "REGION", dataType: "NUMBER", in: true, optional: true},
	}
	routine := warehouse.Routine{Name: "rates.ready", Function: true, Args: []*string{new("2026-11-30")}}
	block, columns, fits := callBlock(routine, parameters)
	expect(t, "a function", fmt.Sprintln(block, len(columns), fits), `declare weir_0 boolean; weir_1 date := '2026-11-30'; weir_2 varchar2(32767); `+
		`begin weir_0 := "RATES"."READY"("DAY" => weir_1, "MESSAGE" => weir_2); `+
		":1 := case when weir_0 then 'true' when not weir_0 then 'false' end; :2 := weir_2; end; 2 true\n")
	for _, misfit := range []warehouse.Routine{{Function: true}, {Args: routine.Args}, {Function: true, Args: make([]*string, 3)}} {
		if _, _, fits := callBlock(misfit, parameters); fits {
			t.Errorf("%+v fits", misfit)
		}
	}
}

func TestPartitions(t *testing.T) {
	for values, want := range map[string]string{
		`'a,NULL'`:                      `{c in ('a,NULL') alter table t drop partition "P" update indexes}`,
		`TO_DATE('2026-11', 'YYYY-MM')`: `{c in (TO_DATE('2026-11', 'YYYY-MM')) alter table t drop partition "P" update indexes}`,
		"1, 2":                          "{c in (1, 2) }",
		"null":                          "{(c in (null) or c is null) }",
		"DEFAULT":                       "{1 = 1 }",
	} {
		expect(t, values, fmt.Sprint(partition("t", "P", "c", values)), want)
	}
}
