package export_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// oddTexts are pieces that mean something in some format.
var oddTexts = []string{
	"", " ", "a", "007", "中文", "😀", "é", `"`, "'", ",", ";", "|", "\t", "\n", "\r", "\r\n", `\`, `\N`, "NULL", "null", "<a>", "&amp;", "]]>",
	"=1+1", "-", "_x000D_", "_x", "\ufeff", "\u00a0", "\u2028", "1e5", "TRUE", "TRAILER rows=1", "#N/A",
}

const roundTripWidth = 100

var roundTripTypes = []string{"int", "text", "text", "decimal(12,2)", "decimal(30,10)", "float", "bool", "date", "timestamp", "timestamptz", "bytes"}

func randomValue(random *rand.Rand, kind, format string) string {
	instant := time.UnixMicro(random.Int64N(1<<53) - 1<<52).UTC().Truncate([]time.Duration{1, time.Millisecond, time.Second}[random.IntN(3)])
	switch kind {
	case "int":
		return fmt.Sprint(int64(random.Uint64()) >> random.IntN(64))
	case "decimal(12,2)":
		return fmt.Sprintf("%d.%02d", random.IntN(1e6)-5e5, random.IntN(100))
	case "decimal(30,10)":
		return fmt.Sprintf("%d.%010d", random.Int64()>>random.IntN(64), random.Int64N(1e10))
	case "float":
		return fmt.Sprint([]float64{0.1, -2.5e-9, 1e22, 1.0 / 3, random.NormFloat64()}[random.IntN(5)])
	case "bool":
		return fmt.Sprint(random.IntN(2) == 0)
	case "date":
		return instant.Format(time.DateOnly)
	case "timestamp":
		return instant.Format("2006-01-02 15:04:05.999999")
	case "timestamptz":
		return instant.Format("2006-01-02 15:04:05.999999+00:00")
	case "bytes":
		return fmt.Sprintf(`\x%08x`, random.Uint32())
	}
	var text string
	for range 1 + random.IntN(3) {
		text += oddTexts[random.IntN(len(oddTexts))]
	}
	if format == "fixed" {
		// It has no line breaks, and cannot tell spaces at the end from padding.
		text = strings.NewReplacer("\r", "", "\n", "").Replace(text) + "."
	}
	return text
}

// fill makes a table of random rows, in which any value may be NULL.
func fill(t *testing.T, site *stepstest.Site, table, format string, random *rand.Rand) {
	dialect := site.DB.Dialect()
	names := map[string]string{"int": "bigint", "float": "double precision", "bytes": "bytea"}
	if dialect.Engine == "sqlite" {
		names["bytes"], names["decimal(30,10)"] = "blob", "text"
	}
	var definitions, tuples []string
	for i, kind := range roundTripTypes {
		if name, ok := names[kind]; ok {
			kind = name
		}
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, kind))
	}
	for row := range 120 {
		values := []string{fmt.Sprint(row)}
		for _, kind := range roundTripTypes {
			value := dialect.Text(randomValue(random, kind, format))
			switch {
			case random.IntN(5) == 0:
				value = "null"
			case kind == "bool":
				value = strings.Trim(value, "E'")
			case kind == "bytes" && dialect.Engine != "postgres":
				value = "x'" + strings.TrimLeft(value, `'\x`)
			case kind == "timestamptz" && dialect.Engine == "mysql":
				value = "'2024" + value[5:]
			}
			values = append(values, value)
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	site.Exec(t, "create table "+table+" (n bigint, "+strings.Join(definitions, ", ")+")", "insert into "+table+" values "+strings.Join(tuples, ", "))
}

func rowsOf(t *testing.T, site *stepstest.Site, table string) (lines []string) {
	err := site.DB.Read(t.Context(), func(reader warehouse.Reader) error {
		all, err := warehouse.All(t.Context(), reader, "select * from "+table+" order by n")
		for _, row := range all {
			line := ""
			for _, value := range row[:1+len(roundTripTypes)] {
				line += fmt.Sprintf("%t%q ", value != nil, warehouse.Text(value))
			}
			lines = append(lines, line)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestExportThenLoadGivesTheSameRows(t *testing.T) {
	t.Parallel()
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		for seed, c := range []struct{ format, ending, to, from string }{
			{"csv", "csv", "formulas: keep", ""},
			{"csv", "csv.gz", `formulas: keep, delimiter: ";", encoding: gb18030, newline: crlf, null_text: NA`, `encoding: gb18030, decimal: ".", nulls: [NA]`},
			{"tsv", "tsv.zip", "formulas: keep, encoding: utf-16le", ""},
			{"fixed", "txt", "", "format: fixed"},
			{"fixed", "txt.gz", "unit: bytes, encoding: gb18030", "format: fixed, unit: bytes, encoding: gb18030"},
			{"xlsx", "xlsx", "", ""},
			{"xml", "xml", "", ""},
			{"jsonl", "jsonl.gz", "", ""},
			{"parquet", "parquet", "", ""},
		} {
			table := fmt.Sprint("t", seed)
			fill(t, site, table, c.format, rand.New(rand.NewPCG(uint64(seed), 0)))
			written, read, fields := "", "n: int", "n: 1-3"
			for i, kind := range roundTripTypes {
				written += fmt.Sprintf(", c%d: {width: %d}", i, roundTripWidth)
				read += fmt.Sprintf(", c%d: %q", i, kind)
				fields += fmt.Sprintf(", c%d: %d-%d", i, 4+i*roundTripWidth, 3+(i+1)*roundTripWidth)
			}
			written = ", columns: {n: {width: 3}" + written + "}"
			if c.format == "fixed" {
				c.from += ", fields: {" + fields + "}"
			} else {
				written = ""
			}
			trailer := c.format != "parquet"
			sent := succeeds(t, site, job(t, fmt.Sprintf(`{from: {connection: dw, table: %s}, totals: [c0, c3]%s, `+
				`to: {file: "%[1]s_{{part}}.%[3]s", format: %s, split: {rows: 50}, trailer: %[6]t, manifest: %[1]s.json, %[5]s}}`,
				table, written, c.ending, c.format, c.to, trailer), "30", 1))
			loading := stepstest.Job(t, fmt.Sprintf(`load: {to: {connection: dw, table: %s_back}, columns: {%s}, totals: [c0, c3], `+
				`from: {file: "%[1]s_*.%[3]s", control: {trailer: %[5]t, file: %[1]s.json}, %[4]s}}`, table, read, c.ending, c.from, trailer), nil, nil)
			loading.ID.Name = table
			received, err := load.Run(t.Context(), site, loading)
			if err != nil || len(sent.Totals) != 2 || received.Totals["c0"] != sent.Totals["c0"] || received.Totals["c3"] != sent.Totals["c3"] {
				t.Errorf("%s: %v; sent %v, and received %v", c.ending, err, sent.Totals, received.Totals)
				continue
			}
			want, got := rowsOf(t, site, table), rowsOf(t, site, table+"_back")
			for i := range want {
				if len(got) != len(want) || got[i] != want[i] {
					t.Errorf("%s: %d rows came back, of which row %d is\n     %s\nwant %s", c.ending, len(got), i, got[min(i, len(got)-1)], want[i])
					break
				}
			}
		}
	})
}

func TestRowOfOnlyNulls(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	for ending, distinct := range map[string]bool{"csv": false, "xlsx": false, "xml": true, "jsonl": true} {
		sent := succeeds(t, site, job(t, `{from: {connection: dw, query: "select null as a, null as b union all select 'x', 'y' union all select null, null"}, `+
			`to: {file: a.`+ending+`, trailer: true}}`, "30", 1))
		loading := stepstest.Job(t, "load: {from: {file: a."+ending+"}, to: {connection: dw, table: "+ending+"}}", nil, nil)
		loading.ID.Name = ending
		result, err := load.Run(t.Context(), site, loading)
		if err != nil || (result.Rows.Loaded == 3) != distinct || (len(sent.Warnings) == 0) != distinct {
			t.Errorf("%s: %+v, %v; the export warned %q", ending, result.Rows, err, sent.Warnings)
		}
	}
}
