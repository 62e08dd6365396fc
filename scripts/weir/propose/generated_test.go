package propose_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// kindsOfValue has, for each kind of column, values that people's files mix in one.
var kindsOfValue = [][]string{
	{"1", "25", "-3", "0", "1200"}, {"1.5", "-0.25", "1200", "3.125"}, {"1,5", "1.200,25", "7"}, {"1,200", "3", "1,234,567.5"},
	{"0551", "1234", "+8655"}, {"$5.00", "(12.50)", "20.00", "１２", "$-"}, {"5 kg", "7 kg"}, {"12%", "3"},
	{"0.30000000000000004", "1e-20", "190.5"}, {"12345678901234567890123", "1.123456789012345678901"},
	{"2026-01-02", "2026/1/3", "30 Nov 2026"}, {"01/02/2026", "13/02/2026", "13/02/26"}, {"1/22/2020 17:00", "1/23/20 17:00", "2020-02-02T23:43:02"},
	{"2026-01-02T10:00:00Z", "2026-01-02 10:00+08:00", "2026-01-02"}, {"1999.1.3", "2003.04.01"}, {"true", "FALSE"}, {"Yes", "no"},
	{"Ann", "O'Hara", `5" nail`, "a,b;c", "two\nlines", "中文", "=1+1", " padded ", "<b>&", `back\`},
}

var headings = []string{
	"id", "ID", "Name", "Amount (EUR)", "order", "2nd try", "a.b", "名称", "%", "rowid", "etl_time", "null", "{{cycle}}", "x: y #", "Total",
}

// table is a header and rows of text, in which an empty cell is missing.
type table [][]string

func generate(random *rand.Rand) table {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	t := make(table, 2+random.IntN(14))
	// A first column that is plainly a key keeps every row from being blank, or like a title.
	for row := range t {
		t[row] = []string{fmt.Sprint(100 + row)}
	}
	t[0][0] = "key"
	for _, at := range random.Perm(len(headings))[:1+random.IntN(5)] {
		t[0] = append(t[0], headings[at])
		values := kindsOfValue[random.IntN(len(kindsOfValue))]
		values = values[:1+random.IntN(len(values))]
		for row := 1; row < len(t); row++ {
			value := pick(values)
			if random.IntN(12) == 0 {
				value = pick([]string{"", "", "NA", "-", "pending"})
			}
			t[row] = append(t[row], value)
		}
	}
	return t
}

// framed adds what people put above and below a table.
func (t table) framed(random *rand.Rand) table {
	above := []table{nil, nil, {{"Monthly report"}}, {{"Report", "", "draft"}, {}, {"Made by Accounts"}, {}}}
	sum := make([]string, len(t[0]))
	sum[0] = "Total"
	below := []table{nil, nil, {sum}, {{}, {"Source: Statistics Office"}}}
	return append(append(above[random.IntN(len(above))], t...), below[random.IntN(len(below))]...)
}

// writers each save a table in one format, without Weir's own writers.
var writers = map[string]func(*testing.T, *rand.Rand, table, *loadspec.Source) string{
	"in.csv": func(t *testing.T, random *rand.Rand, rows table, _ *loadspec.Source) string {
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = []rune(",;\t|")[random.IntN(4)], random.IntN(2) == 0
		formatstest.Must(t, w.WriteAll(rows.framed(random)))
		return text.String()
	},
	"in.xlsx": func(t *testing.T, random *rand.Rand, rows table, _ *loadspec.Source) string {
		var cells [][]any
		for _, row := range rows.framed(random) {
			cells = append(cells, make([]any, len(row)))
			for i, text := range row {
				if number, err := strconv.ParseFloat(text, 64); err == nil && text[0] != '0' {
					cells[len(cells)-1][i] = number
				} else if text != "" {
					cells[len(cells)-1][i] = text
				}
			}
		}
		return formatstest.Workbook(t, cells, nil)
	},
	"in.txt": func(_ *testing.T, _ *rand.Rand, rows table, from *loadspec.Source) (text string) {
		from.Unit, from.Fields = "characters", map[string]spec.Scalar{}
		for i, name := range rows[0] {
			from.Fields[name] = spec.Scalar(fmt.Sprintf("%d-%d", 30*i+1, 30*i+30))
		}
		for _, row := range rows {
			for _, cell := range row {
				text += fmt.Sprintf("%-30s", strings.ReplaceAll(cell, "\n", " "))
			}
			text += "\n"
		}
		return text
	},
	"in.jsonl": func(t *testing.T, _ *rand.Rand, rows table, _ *loadspec.Source) string {
		var text strings.Builder
		for _, row := range rows[1:] {
			object := map[string]string{}
			for i, cell := range row {
				if cell != "" {
					object[strings.Replace(rows[0][i], "ID", "other id", 1)] = cell
				}
			}
			formatstest.Must(t, json.NewEncoder(&text).Encode(object))
		}
		return text.String()
	},
	"in.xml": func(t *testing.T, _ *rand.Rand, rows table, from *loadspec.Source) string {
		from.Record = "row"
		var text strings.Builder
		for at, row := range rows[1:] {
			fmt.Fprintf(&text, `<page number="%d"><row>`, at)
			for i, cell := range row {
				fmt.Fprintf(&text, "<f%d>", i)
				formatstest.Must(t, xml.EscapeText(&text, []byte(cell)))
				fmt.Fprintf(&text, "</f%d>", i)
			}
			text.WriteString("</row></page>\n")
		}
		return "<all>" + text.String() + "</all>"
	},
	"in.dbf": func(_ *testing.T, _ *rand.Rand, rows table, _ *loadspec.Source) string {
		var columns []formatstest.Column
		for _, name := range rows[0] {
			columns = append(columns, formatstest.Column{Name: name[:min(len(name), 10)], Kind: 'C', Size: 30})
		}
		var records []string
		for _, row := range rows[1:] {
			record := " "
			for _, cell := range row {
				record += cell + strings.Repeat(" ", 30-len(cell))
			}
			records = append(records, record)
		}
		return formatstest.DBF(3, 0, columns, records...)
	},
	"in.parquet": func(t *testing.T, _ *rand.Rand, rows table, _ *loadspec.Source) string {
		group := parquet.Group{}
		for _, name := range rows[0] {
			group[name] = parquet.String()
		}
		var file strings.Builder
		w := parquet.NewWriter(&file, parquet.NewSchema("row", group))
		for _, row := range rows[1:] {
			object := map[string]any{}
			for i, cell := range row {
				object[rows[0][i]] = cell
			}
			formatstest.Must(t, w.Write(object))
		}
		formatstest.Must(t, w.Close())
		return file.String()
	},
}

// TestWhatIsProposedLoadsItsOwnFile takes more seeds from SEEDS.
func TestWhatIsProposedLoadsItsOwnFile(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("SEEDS"))
	for name, write := range writers {
		for seed := range max(seeds, 12) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(seed), uint64(len(name))))
				rows, from := generate(random), loadspec.Source{File: name}
				content := write(t, random, rows, &from)
				p := loadAsProposed(t, from, content)
				if loaded := p.result.Rows.Loaded; loaded != int64(len(rows)-1) || p.Rows != loaded {
					t.Errorf("loaded %d of %d rows, and proposed %d\n%q\n%s", loaded, len(rows)-1, p.Rows, rows, p.step)
				}
				for _, column := range p.NotNull {
					p.Expect(t, `select count(*) from "in" where "`+column+`" is null`, "0")
				}
			})
		}
	}
}
