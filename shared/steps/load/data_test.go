package load_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/tests/services"
)

func TestTelcoChurn(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("customerID text", "MonthlyCharges decimal(8,2)", "TotalCharges decimal(10,2)", "Churn bool")
		l.From.File, l.Totals = filepath.Join(services.Data(s), "Telco-Customer-Churn.csv"), []string{"MonthlyCharges"}
		if total := s.run(s.job(l, monday)).Totals["MonthlyCharges"]; total != "456116.60" {
			s.Errorf("MonthlyCharges totals %s", total)
		}
		s.expect("select count(*), count(*) - count(TotalCharges), cast(sum(round(MonthlyCharges * 100)) as bigint) from t", "7043|11|45611660")
	})
}

func TestCSVSpectrum(t *testing.T) {
	onBoth(t, func(s *site) {
		names, _ := filepath.Glob(filepath.Join(services.Data(s), "csv-spectrum", "*.csv"))
		if len(names) == 0 {
			s.Fatal("csv-spectrum holds no files")
		}
		for _, name := range names {
			var want []map[string]string
			data, err := os.ReadFile(strings.TrimSuffix(name, ".csv") + ".json")
			if err == nil {
				err = json.Unmarshal(data, &want)
			}
			if err != nil {
				s.Fatal(err)
			}
			s.exec("drop table if exists t")
			l := step()
			l.From.File = name
			s.run(s.job(l, monday))
			keys := slices.Sorted(maps.Keys(want[0]))
			var lines []string
			for _, row := range want {
				var cells []string
				for _, key := range keys {
					cells = append(cells, row[key])
				}
				lines = append(lines, strings.Join(cells, "|"))
			}
			s.expect(`select "`+strings.Join(keys, `", "`)+`" from t`, strings.Join(lines, "; "))
		}
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	for name, c := range map[string]struct {
		from    loadspec.Source
		content string
	}{
		"mark and CRLF":      {content: "\ufeffid,name,net amount\r\n1,中,1234.5\r\n2,b,2\r\n"},
		"CR":                 {content: "id,name,net_amount\r1,中,1234.5\r2,b,2"},
		"headings":           {content: " Net Amount ,NAME,Id,more\n1234.5,中,1,x\n2,b,2,x\n"},
		"blank rows":         {content: "\nid,name,net_amount\n\n1,中,1234.5\n,,\n  \n2,b,2\n\n\x1a"},
		"title":              {content: "Sales, by day\n\nid\tname\tnet_amount\n1\t中\t1234.5\n2\tb\t2\n"},
		"trailing delimiter": {content: "id|name|net_amount\n1|中|1234.5|\n2|b|2|\n"},
		"trailing headings":  {content: "id,name,net_amount,,\n1,中,1234.5,,\n2,b,2\n"},
		"typed quotes":       {content: "id, \"name\", net_amount\n1, \"中\" , \"1,234.50\"\n2,b, 2\n"},
		"sep line":           {loadspec.Source{Decimal: ","}, "sep=;\nid;name;net_amount\n1;中;1.234,5\n2;b;2\n"},
		"GBK":                {loadspec.Source{Encoding: "gbk"}, "id,name,net_amount\n1,\xd6\xd0,1234.5\n2,b,2\n"},
		"no header":          {loadspec.Source{Header: formats.NoHeader, Delimiter: "¦"}, "1¦中¦1234.5\n2¦b¦2\n"},
	} {
		s.Log(name)
		l := replacing(step("id int", "name text", "net_amount decimal(8,2)"))
		l.From = c.from
		l.From.File = "in.csv"
		s.load(l, c.content)
		s.expect("select id, name, net_amount from t", "1|中|1234.50; 2|b|2.00")
	}
}

func TestAmbiguousFilesNameTheKeyThatSettlesThem(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	l := step("a decimal(8,3)", "b date")
	s.refuses(l, "a;b\n1.234;2026-11-30\n", "in.csv:2", "from.decimal")
	s.refuses(l, "a,b\n\"1,234\",2026-11-30\n", "in.csv:2", "from.decimal")
	s.refuses(l, "a,b\n1,01/02/2026\n", "in.csv:2", "format")
	s.refuses(l, "a,b\nN/A,2026-11-30\n", "in.csv:2", "from.nulls")
	s.refuses(l, "a:b\n1:2026-11-30\n", "in.csv:1", "from.delimiter")
	s.refuses(l, "1,2026-11-30\n", "in.csv:1", "from.header")
	s.refuses(step(), "a,b;c\n1,2;3\n", "in.csv:1", "from.delimiter")
	s.refuses(step(), "a,b\n1,caf\xe9\n", "in.csv:2", "from.encoding")
	s.refuses(step(), "a,b,c\n1,x,\n2,Smith, John,\n", "in.csv:3", "needs quotes")
	s.refuses(step(), "a,b,c\n1,1,234.50,\n2,5.00,\n", "in.csv:2", "needs quotes")
	s.refuses(step(), "a,b\n1,2\na,b\n3,4\n", "in.csv:3", "repeats the header")
	s.refuses(step(), "PK\x03\x04", "in.csv", "cut short")
	s.expectTables("")
}
