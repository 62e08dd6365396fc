package sight

import (
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Samples limits the rows in an audit's findings, in place. It returns a sentence that says so if any were withheld.
func (s Sight) Samples(audit *spec.Step, findings *jobs.Findings) (withheld string) {
	hidden := s.HiddenFrom(audit)
	had, hadSQL := false, false
	for i := range findings.Checks {
		check := &findings.Checks[i]
		// A metric's rows repeat its figures.
		if check.Kind == "metric" {
			continue
		}
		hidden.leaveOut(&check.Columns, &check.Hidden, check.Rows...)
		if s.ResultsOnly {
			had = had || len(check.Rows) > 0
			check.Rows = []map[string]*string{}
			// dbt may have compiled values from the warehouse into it.
			hadSQL = hadSQL || check.SQL != ""
			check.SQL = ""
		}
	}
	for i := range findings.Held {
		change := &findings.Held[i]
		var rows []map[string]*string
		for _, row := range change.Sample {
			rows = append(rows, row.Old, row.New)
		}
		hidden.leaveOut(&change.Columns, &change.Hidden, rows...)
		if s.ResultsOnly {
			had = had || len(change.Sample) > 0
			change.Sample = nil
		}
	}
	switch {
	case hadSQL:
		return "the SQL of dbt's tests and any sample rows are left out, since they need " + Roles
	case had:
		return "the sample rows are left out, since they need " + Roles
	}
	return ""
}

// leaveOut moves the hidden ones among a sample's columns to its list of those, and takes their values from its rows.
func (h Hidden) leaveOut(columns, hidden *[]string, rows ...map[string]*string) {
	var gone []string
	for _, name := range *columns {
		if h.Has(name) {
			gone = append(gone, name)
		}
	}
	*hidden = append(*hidden, gone...)
	*columns = slices.DeleteFunc(*columns, h.Has)
	for _, row := range rows {
		maps.DeleteFunc(row, func(name string, _ *string) bool { return slices.Contains(gone, name) })
	}
}
