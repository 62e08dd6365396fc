package evidence

import (
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// SQLLines gives a check's SQL without the blank lines that dbt's templates leave.
func SQLLines(check jobs.CheckResult) (lines []string) {
	for line := range strings.Lines(check.SQL) {
		if line = strings.TrimRightFunc(line, unicode.IsSpace); line != "" {
			lines = append(lines, strings.ReplaceAll(line, "\t", "    "))
		}
	}
	return lines
}

// compiledSQL lists the SQL of all the checks that have some. It is one section, since there may be thousands.
func compiledSQL(checks []jobs.CheckResult, omitted int) (section Section, found bool) {
	section.Title = "SQL of dbt's tests"
	if omitted > 0 {
		section.Notes = []string{"There was no room for that of " + steps.Count(int64(omitted), "test") + "."}
	}
	table := Table{Header: plain("test"), Prose: true, Brief: briefSample}
	for _, check := range checks {
		if check.SQL == "" {
			continue
		}
		table.Rows = append(table.Rows, Row{Cells: plain(check.Name), Marked: troubled(check), Total: true})
		for _, line := range SQLLines(check) {
			table.Rows = append(table.Rows, Row{Cells: plain("  " + line), Continued: true})
		}
	}
	if len(table.Rows) > 0 {
		section.Tables = []Table{table}
	}
	return section, omitted > 0 || len(table.Rows) > 0
}
