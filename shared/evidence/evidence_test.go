package evidence_test

import (
	"archive/zip"
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// awkward is text that a page or a spreadsheet would like to interpret.
var awkward = []string{"=1+1", "+1", "@SUM(A1)", `<script>alert("x")</script>`, `"><img src=x>`, "0551", "_x0041_", "bell\a", "two\nlines", "中文", "12345678901234567890.12"}

func laidOut() evidence.Document {
	fell := jobs.Figure{Value: new("-1234567.50"), Previous: new("100"), ChangePrevious: new("-8.00"), Outlier: []spec.Baseline{spec.Previous}}
	found := gates.Evidence{Status: state.Waiting, Current: true, Executions: 2, ApprovalsNeeded: 2}
	found.Run, found.Step, found.Attempt, found.PreviousCycle, found.Reasons = "daily/2026-11-30", "review", 2, "2026-11-29", awkward
	found.Approvals = []ledger.Decision{{Actor: ledger.Actor{Name: "cfo"}, Verdict: ledger.Anomaly, Note: awkward[3]}}
	found.Reports = []jobs.Report{{Name: "History", Rows: []string{"city", "county"}, Columns: "status", Headings: []string{"on", ""}, Cells: []jobs.Cell{
		{Rows: []string{"A", "Total"}, Column: new("on"), Figure: fell},
		{Rows: []string{"A", "Total"}, Figure: jobs.Figure{Value: new("0.0000333333333333"), Previous: new("0")}},
		{Rows: []string{"A"}, Column: new(""), Figure: jobs.Figure{Previous: new("7")}},
		{Rows: []string{}, Figure: jobs.Figure{Value: new("1000"), Previous: new("800"), ChangePrevious: new("25.00")}},
	}}}
	for i, text := range awkward {
		found.Checks = append(found.Checks, jobs.CheckResult{
			Name: strings.Repeat([]string{"x", "𠀀"}[i%2], 40), Status: jobs.CheckFailed, Message: text,
			Columns: []string{text}, Rows: []map[string]*string{{text: &text}, {text: nil}},
		})
	}
	return evidence.Lay(found, nil, time.UTC)
}

func TestACrossTable(t *testing.T) {
	document := laidOut()
	got := lines(document.Details[0].Tables[0])
	want := []string{
		`city|county|cycle|on||""||Total|`,
		`A|"Total"|2026-11-30|-1,234,567.50||-||0.00003333…|`,
		`||2026-11-29|100|-8.00% !|-||0|from 0`,
		`A|Total|2026-11-30|-||-||-|`,
		`||2026-11-29|-||7|vanished|-|`,
		`Total||2026-11-30|-||-||1,000|`,
		`||2026-11-29|-||-||800|+25.00%`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if outcome := document.Outcome; !strings.Contains(outcome[0].Text, "cfo (unverified)") || !strings.Contains(outcome[0].Text, "as a data anomaly") ||
		!strings.Contains(outcome[1].Text, "1 of 2 approvals") {
		t.Errorf("got %+v", outcome)
	}
}

func TestDataStaysTextInAPage(t *testing.T) {
	var page bytes.Buffer
	if err := laidOut().WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	root, _ := html.Parse(&page)
	var texts []string
	own := strings.Fields("html head meta title style body h1 h2 p ul li div dl dt dd section table thead tbody tr th td")
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && !slices.Contains(own, node.Data) {
			t.Errorf("the page has a %s", node.Data)
		} else if node.Type == html.TextNode && node.Parent.Data == "td" {
			texts = append(texts, node.Data)
		}
	}
	for _, text := range awkward {
		if !slices.Contains(texts, text) {
			t.Errorf("no cell holds %q", text)
		}
	}
}

func TestDataStaysTextInAWorkbook(t *testing.T) {
	var content bytes.Buffer
	if err := laidOut().WriteXLSX(&content); err != nil {
		t.Fatal(err)
	}
	archive, _ := zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
	for _, file := range archive.File {
		part, _ := file.Open()
		if text, _ := io.ReadAll(part); bytes.Contains(text, []byte("<f>")) || bytes.Contains(text, []byte("<f ")) {
			t.Errorf("%s has a formula", file.Name)
		}
	}
	book, err := excelize.OpenReader(&content)
	if err != nil {
		t.Fatal(err)
	}
	sheets := book.GetSheetList()
	if len(sheets) != 2+len(awkward) || sheets[1] != "History (2)" {
		t.Fatalf("the sheets are %q", sheets)
	}
	if rows, _ := book.GetRows(sheets[1]); !slices.Contains(slices.Concat(rows...), "0.0000333333333333") {
		t.Errorf("a number was shortened: %q", rows)
	}
	for _, sheet := range sheets[2:] {
		value, _ := book.GetCellValue(sheet, "A5")
		if kind, _ := book.GetCellType(sheet, "A5"); !slices.Contains(awkward, value) || kind != excelize.CellTypeSharedString {
			t.Errorf("%s holds %q, of type %v", sheet, value, kind)
		}
	}
}

func TestAMetricByMembers(t *testing.T) {
	var found gates.Evidence
	found.Checks = []jobs.CheckResult{{
		Name: "m", Status: jobs.CheckFailed, Value: "3377", Measure: "sum(n)", Table: "t", Where: "n > 0", By: []string{"region"},
		Indicators: []jobs.Indicator{{Member: []string{"a"}, Fault: "fell"}, {Member: []string{"b"}}, {}},
	}}
	document := evidence.Lay(found, nil, time.UTC)
	if value, note := document.Summary[0].Tables[0].Rows[0].Cells[3].Text, document.Details[0].Notes[0]; value != "1 of 2 failed" || note != "sum(n) in t where n > 0" {
		t.Errorf("got %q and %q", value, note)
	}
}
