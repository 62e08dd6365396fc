package sight

import "github.com/weir-etl/weir/shared/jobs"

// Samples limits the rows in an audit's findings, in place. It returns a sentence that says so if any were withheld.
func (s Sight) Samples(findings *jobs.Findings) (withheld string) {
	if !s.ResultsOnly {
		return ""
	}
	had := false
	for i := range findings.Checks {
		// A metric's rows repeat its figures.
		if check := &findings.Checks[i]; check.Kind != "metric" {
			had = had || len(check.Rows) > 0
			check.Rows = []map[string]*string{}
		}
	}
	for i := range findings.Held {
		had = had || len(findings.Held[i].Sample) > 0
		findings.Held[i].Sample = nil
	}
	if !had {
		return ""
	}
	return "the sample rows are left out, since they need " + Roles
}
