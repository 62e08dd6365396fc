package propose_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/scripts/weir/propose"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

// proposal is the step that is written for a file, once it has run.
type proposal struct {
	*stepstest.Site
	infer.Inference
	step   string
	result jobs.Result
}

// loadAsProposed writes a file, and runs the YAML that is proposed for it.
func loadAsProposed(t *testing.T, from loadspec.Source, content string) proposal {
	t.Helper()
	p := proposal{Site: stepstest.Open(t, "sqlite")}
	formatstest.Must(t, os.WriteFile(filepath.Join(p.Folder, from.File), []byte(content), 0o600))
	var err error
	if p.Inference, err = infer.Files(t.Context(), disk.New(p.Folder), from); err != nil {
		t.Fatalf("%.300q: %v", content, err)
	}
	_, p.step, _ = strings.Cut(strings.ReplaceAll(propose.FileStep(p.Inference, "", false), "\n  ", "\n"), "\n")
	job := stepstest.Job(t, p.step, nil, nil)
	job.Reject = func(jobs.Reject) error { return nil }
	if p.result, err = load.Run(t.Context(), p.Site, job); err != nil {
		t.Fatalf("%.300q\n%s\n%v", content, p.step, err)
	}
	return p
}

func (p proposal) columnList() string {
	var names []string
	for _, column := range p.Columns {
		names = append(names, `"`+column.Name+`"`)
	}
	return strings.Join(names, ", ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	sheet := func(edit func(*excelize.File), rows ...[]any) string { return formatstest.Workbook(t, rows, edit) }
	for name, c := range map[string]struct {
		from          loadspec.Source
		content, rows string
		// step has parts of the YAML, notes included.
		step []string
	}{
		"floats":        {content: "id,amount\n1,190.5\n2,0.30000000000000004\n", rows: "1,190.5|2,0.30000000000000004", step: []string{"amount: float"}},
		"long decimals": {content: "id,amount\n1,0.123456789012345678901\n", rows: "1,0.123456789012345678901", step: []string{"decimal(38,21)"}},
		"tabs in a bank's fields": {
			content: "Statement\nAccount: 1\n\nday,shop,ref,amount\n2026-01-02\t,North,9001\t,10.25,\n2026-01-03\t,South,9002\t,11.25,\n2026-01-04\t,East,9003\t,12.25,\n",
			rows:    "2026-01-02,North,9001,10.25|2026-01-03,South,9002,11.25|2026-01-04,East,9003,12.25", step: []string{"header: 4"},
		},
		"total": {content: "id,name,amount\n1,A,10.25\n2,B,5.50\nTotal,,15.75\n", rows: "1,A,10.25|2,B,5.50", step: []string{"footer: 1\n", "total of amount"}},
		"total with no label, and a source": {
			content: "id,name,amount\n1,A,10.25\n2,B,5.50\n,,15.75\n\nSource: Office\n", rows: "1,A,10.25|2,B,5.50",
			step: []string{"footer: {lines: 2, totals: [amount]}"},
		},
		"total that is wrong":    {content: "name,n\nA,1\nB,5\nTotal,7\n", rows: "A,1|B,5", step: []string{"totals: []", "is not the sum"}},
		"total and an average":   {content: "name,n\nA,1\nB,5\nTotal,6\nMean,3\n", rows: "A,1|B,5", step: []string{"footer: 2"}},
		"ids that happen to sum": {content: "id,name\n1,A\n2,B\n3,\n", rows: "1,A|2,B|3,"},
		"a firm called Total":    {content: "name,n\nShell,1\nBP,5\nTotal Energies,7\n", rows: "Shell,1|BP,5|Total Energies,7"},
		"subtotal":               {content: "name,n\nA,1\nSubtotal,1\nB,5\n", rows: "A,1|Subtotal,1|B,5", step: []string{`"Subtotal" on line 3`}},
		"source":                 {content: "name,town\nx,a\ny,b\nSource: Statistics Office,\n", rows: "x,a|y,b", step: []string{"footer: 1"}},
		"last row with a gap":    {content: "name,town\nx,a\ny,b\nBob Smith,\n", rows: "x,a|y,b|Bob Smith,"},
		"padding but for a sum":  {content: "id,name,n\n1,A,1,\n2,B,3,\nSum,,4\n", rows: "1,A,1|2,B,3"},
		"stray delimiters":       {content: "a,b\n1,2,\n3,4,5\n6,7\n", rows: "1,2|6,7", step: []string{"max_rejects: 1", "on line 3"}},
		"units":                  {content: "id,name,weight\n,,kg\n1,A,10\n2,B,5\n", rows: "1,A,10|2,B,5", step: []string{"header: 1-2", "weight: int"}},
		"units or a row":         {content: "name,weight\nAl,heavy\nA,10\nB,5\n", rows: "Al,heavy|A,10|B,5", step: []string{`"heavy" on line 2`, "from.header to 1-2"}},
		"two rows of headings": {
			content: "Region,Sales,,Cost\n,2025,2026,2025,2026\nNorth,1,2,5,6\nSouth,3,4,7,8\n", rows: "North,1,2,5,6|South,3,4,7,8",
			step: []string{"header: 1-2", `cost_2026: {type: int, from: "Cost 2026"}`},
		},
		"an index with no heading": {content: ",name,n\nr1,Bob,NA\nr2,Cy,5\n", rows: "r1,Bob,|r2,Cy,5"},
		"amounts": {
			content: "id,amount\n1,20.00\n2,(12.50)\n3,$5.00\n4,１２．５０\n5,\" $1,200.00 \"\n", rows: "1,20.00|2,-12.50|3,5.00|4,12.50|5,1200.00",
			step: []string{`format: "$#"`},
		},
		"euros":              {content: "id;amount\n1;1.200,50 €\n2;3,00- €\n", rows: "1,1200.50|2,-3.00", step: []string{`format: "# €"`, `decimal: ","`}},
		"two currencies":     {content: "id,amount\n1,$5.00\n2,€6.00\n", rows: "1,$5.00|2,€6.00", step: []string{`because of "€6.00" on line 3`}},
		"percentages":        {content: "id,share\n1,20%\n2,12.5%\n", rows: "1,20%|2,12.5%", step: []string{`format "# %"`}},
		"footnotes":          {content: "id,note\n1,(1)\n2,(2)\n", rows: "1,(1)|2,(2)"},
		"stray quotes":       {content: "id\ttext\n1\t\"Open\n2\tSingle 12\"\n3\tPlain\n", rows: `1,"Open|2,Single 12"|3,Plain`, step: []string{"quote: none"}},
		"backslashes":        {content: "id,text\n1,\"say \\\"hi\\\"\"\n2,\"C:\\\\a\\b\"\n", rows: `1,say "hi"|2,C:\a\b`, step: []string{"quote: backslash"}},
		"dotted codes":       {content: "id,code\n1,1999.1.3\n2,2003.4.1\n", rows: "1,1999.1.3|2,2003.4.1", step: []string{"code: text", "may be codes"}},
		"counts of days":     {content: "id,day\n1,46035\n", rows: "1,46035", step: []string{"count of days"}},
		"spaced":             {content: "id, name\n1, Ann\n", rows: "1, Ann", step: []string{"a space after each"}},
		"rows after a total": {content: "name,n\nA,1\nB,5\nTotal,6\nC,1\n", rows: "A,1|B,5|Total,6|C,1", step: []string{`"Total" on line 4`}},
		"subtotals and a total": {
			content: "name,n\nA,10\nB,5\nSubtotal,15\nC,1\nD,2\nSubtotal,3\nTotal,18\n", rows: "A,10|B,5|Subtotal,15|C,1|D,2",
			step: []string{`"Subtotal" on line 4`},
		},
		"a code that is SUM":         {content: "code,name,n\nSGP,Singapore,5\nSUI,Swiss,8\nSUM,Soviet,290\n", rows: "SGP,Singapore,5|SUI,Swiss,8|SUM,Soviet,290"},
		"a sum with another label":   {content: "name,n\nA,10\nB,20\nAll,30\n", rows: "A,10|B,20|All,30", step: []string{"is the sum of the rows above"}},
		"a row that is not complete": {content: "day,text,n\n2026-01-02,Gas,1\nTBC,Rent,\n", rows: "2026-01-02,Gas,1|TBC,Rent,"},
		"a balance":                  {content: "day,text,n\n2026-01-02,Gas,1\nClosing balance,,9\n", rows: "2026-01-02,Gas,1", step: []string{"footer: 1\n"}},
		"a footer like a row":        {content: "name,town,n\nA,x,1\n\n# made by,us,\n", rows: "A,x,1", step: []string{`starts: "# made by"`}},
		"rows from the first line":   {content: "1,Ann,10\n2,Bob,5\n", rows: "1,Ann,10|2,Bob,5", step: []string{"header: false", "no header"}},
		"years for headings":         {content: "2025,2026\n1,2\n", rows: "1,2"},
		"notes in every column":      {content: "Report,,v2\n,by Ann,draft\nnote,,\nid,n,amount\n1,a,1\n2,b,2\n3,c,3\n", rows: "1,a,1|2,b,2|3,c,3"},
		"an account above its rows": {
			content: "Account,Sort code,Currency\n123,11-22-33,GBP\n\nDate,Text,Amount\n2026-01-02,a,1\n2026-01-03,b,2\n",
			rows:    "2026-01-02,a,1|2026-01-03,b,2", step: []string{"header: 4"},
		},
		"NaN": {
			from: loadspec.Source{File: "in.parquet"}, rows: "0.5|", step: []string{"nulls: [NaN]"},
			content: formatstest.Parquet(t, []struct{ Rate float64 }{{0.5}, {math.NaN()}}),
		},
		"a century in doubt": {content: "id,born\n1,6/17/67\n", rows: "1,6/17/67", step: []string{"the century"}},
		"dotted dates":       {content: "a,b\n1999.01.03,3.1.2026\n", rows: "1999-01-03,2026-01-03"},
		"mixed dates":        {content: "id,seen\n1,1/22/2020\n2,1/23/20\n3,2020-02-02\n", rows: "1,2020-01-22|2,2020-01-23|3,2020-02-02"},
		"a heading twice":    {content: "id,cur,fee,cur\n1,EUR,1,USD\n", rows: "1,EUR,1,USD", step: []string{"cur_2: text"}},
		"no rows":            {content: "id,name\n", step: []string{"allow_empty: true"}},
		"no header":          {from: loadspec.Source{Header: formats.NoHeader}, content: "1,Ann\n2,Bob\n", rows: "1,Ann|2,Bob"},
		"cp932":              {from: loadspec.Source{Encoding: "cp932"}, content: "id,name\n1,\x82\xa0\x87\x40\n", rows: "1,あ①"},
		"ancestors": {
			from:    loadspec.Source{File: "in.xml", Record: "fx"},
			content: `<rates><by>Bank</by><day on="2026-01-02"><fx cur="USD"/><fx cur="GBP"/></day><day on="2026-01-03"><fx cur="USD"/></day></rates>`,
			rows:    "Bank,2026-01-02,USD|Bank,2026-01-02,GBP|Bank,2026-01-03,USD", step: []string{"from: day/on"},
		},
		"repeated children": {
			from: loadspec.Source{File: "in.xml"}, content: `<all><a id="1"><tag>x</tag><tag>y</tag></a><a id="2"/></all>`,
			rows: "1|2", step: []string{"Left out", "tag"},
		},
		"scattered notes": {
			from: loadspec.Source{File: "in.xlsx"}, rows: "1,A,10|2,B,5|3,C,7", step: []string{"header: 4"},
			content: sheet(nil, []any{"Report", nil, "draft"}, []any{nil, "for the board"}, []any{"Prepared by", "Accounts"},
				[]any{"id", "name", "n"}, []any{1, "A", 10}, []any{2, "B", 5}, []any{3, "C", 7}),
		},
		"scattered notes above text": {
			from: loadspec.Source{File: "in.xlsx"}, rows: "a,b,c,d|e,f,g,h|i,j,k,l", step: []string{"header: 4"},
			content: sheet(nil, []any{nil, nil, nil, "draft"}, []any{"Report", nil, "May"}, []any{nil, "by", "Accounts"},
				[]any{"w", "x", "y", "z"}, []any{"a", "b", "c", "d"}, []any{"e", "f", "g", "h"}, []any{"i", "j", "k", "l"}),
		},
		"hours": {
			from: loadspec.Source{File: "in.xlsx"}, rows: "1500:00:00|01:30:00",
			content: sheet(func(book *excelize.File) {
				style, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("[h]:mm:ss")})
				formatstest.Must(t, err)
				formatstest.Must(t, book.SetCellStyle("Sheet1", "A2", "A3", style))
			}, []any{"worked"}, []any{62.5}, []any{0.0625}),
		},
		"merged headings and amounts, and a total": {
			from: loadspec.Source{File: "in.xlsx"}, rows: "North,1.50,2|South,,4", step: []string{"header: 1-2", "merged: once", "totals: [sales_q2]"},
			content: sheet(func(book *excelize.File) {
				for _, cells := range [][2]string{{"A1", "A2"}, {"B1", "C1"}, {"B3", "B4"}} {
					formatstest.Must(t, book.MergeCell("Sheet1", cells[0], cells[1]))
				}
			}, []any{"Region", "Sales"}, []any{nil, "Q1", "Q2"}, []any{"North", 1.5, 2}, []any{"South", nil, 4}, []any{"Total", 1.5, 6}),
		},
		"an empty first sheet": {
			from: loadspec.Source{File: "in.xlsx"}, rows: "7", step: []string{"sheet: Data"},
			content: sheet(func(book *excelize.File) {
				_, err := book.NewSheet("Data")
				formatstest.Must(t, err)
				formatstest.Must(t, book.SetSheetCol("Data", "A1", &[]any{"id", 7}))
			}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.from.File == "" {
				c.from.File = "in.csv"
			}
			p := loadAsProposed(t, c.from, c.content)
			p.Expect(t, "select "+p.columnList()+` from "in" order by rowid`, c.rows)
			for _, part := range c.step {
				if !strings.Contains(p.step, part) {
					t.Errorf("the step lacks %q:\n%s", part, p.step)
				}
			}
		})
	}
}
