package report

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

func TestANarrowTerminalLosesNoFigureOrMessage(t *testing.T) {
	check := jobs.CheckResult{
		Name: "long", Status: jobs.CheckFailed, Message: strings.Repeat("word ", 30) + "end", Columns: []string{"id"},
	}
	for i := range 100 {
		check.Rows = append(check.Rows, map[string]*string{"id": new("row" + strconv.Itoa(i))})
	}
	report := jobs.Report{Name: "wide", Rows: []string{"region"}, Columns: "status"}
	wanted := []string{check.Message, "row4", "lines not shown: 95"}
	for i := range 12 {
		heading, value := "status"+strconv.Itoa(i), strconv.Itoa(700+i)
		report.Headings, wanted = append(report.Headings, heading), append(wanted, value)
		report.Cells = append(report.Cells, jobs.Cell{
			Rows: []string{"North"}, Column: &heading, Figure: jobs.Figure{Value: &value, Previous: new("1")},
		})
	}
	var found gates.Evidence
	found.Checks, found.Reports, found.PreviousCycle = []jobs.CheckResult{check}, []jobs.Report{report}, "2026-11-29"
	var printed strings.Builder
	Evidence(&screen.Screen{Writer: &printed, Width: 80}, evidence.Lay(found, nil, time.UTC), false)
	for _, want := range wanted {
		if !strings.Contains(printed.String(), want) {
			t.Fatalf("%q is not in\n%s", want, &printed)
		}
	}
}
