package load_test

import (
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func TestEveryTypeArrivesUnchanged(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("n int", "t text", "d decimal(12,2)", "w decimal(30,5)", "f float", "b bool", "day date", "ts timestamp", "tz timestamptz", "x bytes")
		l.Columns[6].Format, l.From.Nulls, l.Totals = loadspec.OneOf("DD/MM/YYYY"), []spec.Scalar{"NA"}, []string{"w"}
		result := s.load(l, `n,t,d,w,f,b,day,ts,tz,x
-9223372036854775808, a ,-0.05,1234567890123456789012345.6789,0.1,Yes,06/05/0009,1969-12-31T23:59:59.5,2026-11-30 08:00,\x00ff
2,"",100,-0.00001,-1e21,0, ,NA,,\x
3,,,,,,,,,
`)
		yes, no := "true", "false"
		if s.mysql() {
			yes, no = "1", "0"
		}
		s.expect("select n, t, d, w, f, b, day, ts, x from t order by n",
			`-9223372036854775808| a |-0.05|1234567890123456789012345.67890|0.1|`+yes+`|0009-05-06|1969-12-31 23:59:59.5|\x00ff; `+
				`2||100.00|-0.00001|-1e+21|`+no+`|NULL|NULL|\x; 3|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL`)
		s.expect("select count(*) from t where tz = '2026-11-30 00:00:00+00:00'", "1")
		if got := result.Totals["w"]; got != "1234567890123456789012345.67889" {
			s.Errorf("the total is %s", got)
		}
	})
}

// fit is a value bound for a column of an existing table. With no stored form, it is rejected.
type fit struct{ native, declared, value, stored string }

func (s *site) checkFits(fits []fit) {
	for _, f := range fits {
		s.exec("drop table if exists t", "create table t (v "+f.native+")")
		l, content := replacing(step("v "+f.declared)), "k,v\n1,\""+strings.ReplaceAll(f.value, `"`, `""`)+"\"\n"
		if f.stored == "" {
			s.refuses(l, content, "in.csv:2: column v")
		} else {
			s.load(l, content)
			s.expect("select v from t", f.stored)
		}
	}
}

func TestValuesAreJudgedByTheTablesTypes(t *testing.T) {
	onBoth(t, func(s *site) {
		s.checkFits([]fit{
			{"decimal(6,2)", "decimal(12,3)", "12.345", ""}, {"decimal(6,2)", "decimal(12,3)", "12.340", "12.34"},
			{"decimal(6,2)", "", "10000", ""}, {"decimal(6,2)", "int", "7", "7.00"},
			{"varchar(4)", "text", "abcd ", ""}, {"varchar(4)", "", "中文中文", "中文中文"},
			{"integer", "text", "007", ""}, {"integer", "text", "7", "7"}, {"integer", "bool", "yes", "1"},
			{"integer", "decimal(4,1)", "1.5", ""}, {"text", "date", "30 Nov 2026", "2026-11-30"},
			{"date", "timestamp", "2026-11-30 10:00", ""}, {"double precision", "int", "9007199254740993", ""},
			{"integer not null", "", " ", ""},
		})
	})
}

func TestPostgresTypes(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.exec("create type mood as enum ('good', 'bad')", "create domain price as numeric(4,1)")
	s.checkFits([]fit{
		{"text", "", "a\x00b", ""}, {"smallint", "int", "32768", ""}, {"smallint", "", "-32768", "-32768"}, {"integer", "", "2147483648", ""},
		{"real", "float", "16777217", ""}, {"real", "", "0.1", "0.1"}, {"timestamp(0)", "", "2026-11-30 10:00:00.5", ""},
		{"numeric", "", "0.000012300", "0.000012300"}, {"numeric(2,-3)", "", "12000", "12000"}, {"numeric(2,-3)", "", "12500", ""},
		{"price", "", "1.25", ""}, {"price", "", "1.2", "1.2"}, {"mood", "", "good", "good"}, {"mood", "text", "ugly", ""},
		{"uuid", "", "x", ""}, {"json", "text", "{\"a\":\t\"\\n\"}", "{\"a\":\t\"\\n\"}"}, {"time(0)", "", "10:00:00.5", ""},
	})
}

func TestSQLiteAffinities(t *testing.T) {
	t.Parallel()
	onSQLite(t).checkFits([]fit{
		{"text", "", "a\x00b", "a\x00b"}, {"real", "", "NaN", ""}, {"string", "text", "007", ""}, {"string", "", "x7", "x7"},
		{"numeric", "", "0.1234567890123456", ""}, {"numeric", "", "1234567890123456789", "1234567890123456789"},
		{"decimal(20,2)", "", "12345678901234567.89", ""}, {"", "int", "007", "7"}, {"", "", "007", "007"},
		{"integer primary key", "", " ", ""},
	})
}
