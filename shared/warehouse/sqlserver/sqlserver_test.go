package sqlserver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

func expect(t *testing.T, given, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s\n got %s\nwant %s", given, got, want)
	}
}

func TestURL(t *testing.T) {
	for url, want := range map[string]string{
		"sqlserver://weir:p%40ss@db:1434/dw":                   "p@ss db 1434  dw encrypted true unverified false",
		"sqlserver://weir@db/EXPRESS?Database=dw&Encrypt=true": " db 0 EXPRESS dw encrypted true unverified false",
		"sqlserver://weir@db/dw?timezone=Asia/Shanghai":        " db 0  dw encrypted true unverified false",
		"sqlserver://weir@db/dw?TrustServerCertificate=true":   " db 0  dw encrypted true unverified true",
		"sqlserver://weir@db":                                  errURL.Error(),
		"sqlserver://weir@db/dw?isolation=none":                errURL.Error(),
		"sqlserver://weir@db/dw?certificate=missing.pem":       errURL.Error(),
	} {
		db, err := Open(t.Context(), url, t.TempDir())
		got := fmt.Sprint(err)
		if err == nil {
			c, _ := msdsn.Parse(db.(*database).dsn)
			got = fmt.Sprintf("%s %s %d %s %s encrypted %t unverified %t", c.Password, c.Host, c.Port, c.Instance, c.Database,
				c.Encryption == msdsn.EncryptionRequired, c.TLSConfig.InsecureSkipVerify)
			expect(t, url, c.Encoding.GetTimezone().String(), "UTC")
		}
		expect(t, url, got, want)
	}
}

// column takes a type as the catalogue lists it: its name, bytes, precision, scale and code page.
func column(listed string) warehouse.Column {
	fields := strings.Fields(listed + " 0 0 0 0")
	t := declaredBy(fields)
	fmt.Sscan(fields[4], &t.codePage) //nolint:errcheck // A test's own number.
	return warehouse.Column{Type: t.rowsType(), Native: t.native(), Check: t.check()}
}

func TestTypes(t *testing.T) {
	for listed, want := range map[string]string{
		"money 8 19 4":          "money decimal(19,4)",
		"numeric 17 38 10":      "numeric(38,10) decimal(38,10)",
		"nvarchar 20":           "nvarchar(10) text",
		"varchar -1":            "varchar(max) text",
		"datetimeoffset 8 29 2": "datetimeoffset(2) timestamptz",
		"timestamp 8":           "binary(8) bytes",
		"uniqueidentifier 16":   "uniqueidentifier other",
	} {
		c := column(listed)
		expect(t, listed, c.Native+" "+c.Type.String(), want)
	}
	expect(t, "text", typeName(rows.Type{Kind: rows.Text, Length: 2001}), "nvarchar(max) collate database_default")
	expect(t, "a wide decimal", typeName(rows.Type{Kind: rows.Decimal, Precision: 39}), "nvarchar(max) collate database_default")
}

func TestWhatTheServerWouldChangeIsRejected(t *testing.T) {
	for _, c := range []struct{ listed, fits, misfits string }{
		{"datetime", "2026-11-30 10:00:00.997|1753-01-01 00:00:00.12", "2026-11-30 23:59:59.999|1752-12-31 00:00:00|2026-11-30 10:00:00.0031"},
		{"smalldatetime", "2079-06-06 23:59:00", "2079-06-07 00:00:00|2026-11-30 10:00:30"},
		{"datetime2 7 23 3", "0001-01-01 00:00:00.001", "2026-11-30 10:00:00.0001"},
		{"time 4 12 3", "10:00:00.1230", "10:00:00.1234"},
		{"tinyint", "0|255", "-1|256"},
		{"money", "0.0001", "0.00001"},
		{"float", "1e308", "Infinity|-Infinity"},
		{"varchar 4 0 0 1252", "café|€", "中|ā|abcde"},
		{"varchar 4 0 0 936", "中文", "中文a|😀"},
		{"varchar 4 0 0 65001", "😀", "😀a"},
		{"nvarchar 4", "中文|😀", "😀a"},
		{"binary 2", `\x0001`, `\x00|\x000102`},
		{"varbinary 2", `\x`, `\x000102`},
		{"uniqueidentifier", "6F9619FF-8B86-D011-B42D-00C04FC964FF", "6F9619FF-8B86-D011-B42D-00C04FC964FFaa"},
	} {
		target := column(c.listed)
		parser, _ := rows.NewParser(target.Type, rows.Notation{Decimal: '.'})
		for want, texts := range map[bool]string{true: c.fits, false: c.misfits} {
			for text := range strings.SplitSeq(texts, "|") {
				var v rows.Value
				err := parser.Parse([]byte(text), &v)
				if err == nil && target.Check != nil {
					err = target.Check(v.AppendText(nil, target.Type))
				}
				if (err == nil) != want {
					t.Errorf("%s in %s gave %v", text, c.listed, err)
				}
			}
		}
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ kind, text, constant, sent string }{
		{"text", "it's \\\n", "N'it''s \\\\\n\n'", "string it's \\\n"},
		{"decimal(38,10)", "-9999999999999999999999999999.0000000001", "-9999999999999999999999999999.0000000001", "string -9999999999999999999999999999.0000000001"},
		{"float", "0.1", "cast(1e-01 as float)", "float64 0.1"},
		{"bool", "true", "1", "bool true"},
		{"bytes", `\x`, "0x", "[]uint8 []"},
		{"date", "0001-01-01", "N'0001-01-01'", "time.Time 0001-01-01 00:00:00 +0000 UTC"},
		{"timestamp", "1969-12-31 23:59:59.003", "cast(N'1969-12-31T23:59:59.003' as datetime2)", "time.Time 1969-12-31 23:59:59.003 +0000 UTC"},
		{"timestamptz", "2026-11-30 08:00:00+08", "cast(N'2026-11-30T00:00:00Z' as datetimeoffset)", "time.Time 2026-11-30 00:00:00 +0000 UTC"},
	} {
		kind, _ := rows.ParseType(c.kind)
		parser, _ := rows.NewParser(kind, rows.Notation{Decimal: '.'})
		var v rows.Value
		if err := parser.Parse([]byte(c.text), &v); err != nil {
			t.Fatal(err)
		}
		expect(t, c.text, dialect.Value(c.text, kind), c.constant)
		expect(t, c.text, fmt.Sprintf("%T %[1]v", bulkValue(&v, kind)), c.sent)
	}
	expect(t, "a datetime", dialect.Value("2026-11-30 10:00:00.003", fixedTypes["datetime"]), "N'2026-11-30T10:00:00.003'")
	expect(t, "too fine for one", dialect.Value("2026-11-30 10:00:00.0031", fixedTypes["datetime"]), "cast(N'2026-11-30T10:00:00.0031' as datetime2)")
	expect(t, "not a number", dialect.Value("1 or 1=1", rows.Type{Kind: rows.Decimal}), "N'1 or 1=1'")
	expect(t, "brackets", dialect.Table(`[my db].dbo.[a.b]]"c]`), `"my db"."dbo"."a.b]""c"`)

	id, _ := specialText([]byte{0xff, 0x19, 0x96, 0x6f, 0x86, 0x8b, 0x11, 0xd0, 0xb4, 0x2d, 0, 0xc0, 0x4f, 0xc9, 0x64, 0xff}, warehouse.Column{Native: "uniqueidentifier"})
	expect(t, "a UUID", id, "6f9619ff-8b86-d011-b42d-00c04fc964ff")
	clock, _ := specialText(time.Date(1, 1, 1, 10, 0, 0, 100, time.UTC), warehouse.Column{Native: "time"})
	expect(t, "a time", clock, "10:00:00.0000001")
}

func TestAnyQueryNests(t *testing.T) {
	for sql, want := range map[string]string{
		"select * from (with a as (select 1 as n) select n from a) q":                          "with a as (select 1 as n) select * from (select n from a) q",
		"with b as (select * from (with a as (select 1 n) select n from a) q) select * from b": "with a as (select 1 n) , b as (select * from (select n from a) q) select * from b",
		"select * from (select a from t order by a) q":                                         "select * from (select a from t order by a offset 0 rows) q",
		"select * from (select count(*), a, t.b, a + b, -1, max(c) m, n = 1, 'x' from t) q": "select * from (select count(*) as value_1, a, t.b, a + b as value_4, " +
			"-1 as value_5, max(c) m, n = 1, 'x' as value_8 from t) q",
		"select * from (select distinct 1.5 union select 2) q":                                        "select * from (select distinct 1.5 as value_1 union select 2) q",
		"select * from (select top (1) a, t.* from t with (nolock) order by a) q":                     "",
		"select (select ',' + a from t order by a for xml path('')), rank() over (order by a) from t": "",
		"with a as (select 1 as n) delete from t where n in (select max(n) from a)":                   "",
		"select ((1": "",
	} {
		if want == "" {
			want = sql
		}
		expect(t, sql, nest(sql), want)
	}
}

func FuzzNest(f *testing.F) {
	f.Add("select * from (with a as (select 1) select count(*), b from a order by 1) q")
	f.Fuzz(func(t *testing.T, sql string) {
		limitRows(sql, 1)
		if nested := nest(sql); nested != sql && !strings.Contains(sql, "(") {
			t.Errorf("%q became %q", sql, nested)
		}
	})
}

func TestLimit(t *testing.T) {
	for sql, want := range map[string]string{
		"select distinct a from t order by a":           "select distinct top (5) a from t order by a",
		"with c as (select 1 n) select count(*) from c": "with c as (select 1 n) select top (5) count(*) from c",
		"select a from t union select 1 order by 1":     "select a from t union select 1 order by 1 offset 0 rows fetch next 5 rows only",
		"select top 9 a from t":                         "select top (5) * from (select top 9 a from t) limited",
	} {
		expect(t, sql, dialect.Limit(sql, 5), want)
	}
}

func TestAReaderOnlyReads(t *testing.T) {
	for _, sql := range []string{"select 1 delete t", "select 1delete t", "select * into u from t", "with a as (select 1 n) update t set n = 1", "p_purge", "[p] select 1", "select 1; select 2"} {
		if onlyReads(sql) == nil {
			t.Errorf("a reader would run %s", sql)
		}
	}
	if err := onlyReads("(select [delete], 'drop', @update from t) -- exec"); err != nil {
		t.Error(err)
	}
}

func TestCalls(t *testing.T) {
	parameters := []parameter{{"@day", "date", false}, {"@Code", "int", true}, {"@region", "int", false}, {"@message", "nvarchar(99)", true}}
	batch, _ := callProcedure(`"p"`, parameters, []string{"N'x'"})
	expect(t, "a procedure", batch, `set xact_abort off; declare @weir_status int, @weir_1 int, @weir_3 nvarchar(99); `+
		`exec @weir_status = "p" @day = N'x', @Code = @weir_1 output, @message = @weir_3 output; `+
		`select coalesce(nullif(@weir_status, 0), @weir_1) as return_code, @weir_3 as "message"`)
	if _, err := callProcedure(`"p"`, parameters, []string{"1", "2", "3"}); err == nil {
		t.Error("an argument was dropped")
	}
	expect(t, "a function", callFunction("dbo.f", "FN", 2, []string{"null"}), "select dbo.f(null, default) as result")
}
