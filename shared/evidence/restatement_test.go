package evidence_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/evidence"
)

func TestARestatementIsInThePageAndTheWorkbook(t *testing.T) {
	var found gates.Evidence
	found.Restatement = &gates.Restatement{
		Sealed:   ledger.Decision{Choice: ledger.ChoiceSeal, On: "monthly/2026-11", Actor: ledger.Actor{Name: "desk", Verified: true}},
		Reopened: ledger.Decision{Choice: ledger.ChoiceReopen, On: "monthly/2026-11", Actor: ledger.Actor{Name: "cfo"}, Note: "a late file"},
		Figures: []figures.Restated{
			{Step: "review", What: "Check a", Before: "pass", After: "pass"},
			{Step: "land", What: "Total of charge", Before: "1000.5", After: "2000.75", Changed: true, Difference: "1000.25"},
			{Step: "review", What: "Report b: West", After: "5", Changed: true},
		},
	}
	document := evidence.Lay(found, nil, time.UTC)
	want := []string{
		"step|figure|before|after|change",
		"land|Total of charge|1,000.5|2,000.75|+1,000.25",
		"review|Report b: West|none|5|new",
		"review|Check a|passed|passed|same",
	}
	if got := lines(document.Summary[0].Tables[0]); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	var page, workbook bytes.Buffer
	if err := errors.Join(document.WriteHTML(&page), document.WriteXLSX(&workbook)); err != nil {
		t.Fatal(err)
	}
	book, err := excelize.OpenReader(&workbook)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := book.GetRows("Summary")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{page.String(), strings.Join(slices.Concat(rows...), "\n")} {
		for _, words := range []string{"was sealed by desk", "was reopened by cfo (unverified)", "a late file", "2 of 3 figures changed", "1000.25"} {
			if !strings.Contains(text, words) {
				t.Errorf("%q is not in\n%s", words, text)
			}
		}
	}
}
