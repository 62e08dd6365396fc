package audit

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
)

// maxFindingsBytes lets evidence travel in one answer of the API on every runtime.
const maxFindingsBytes = 3 << 20

// fit makes the findings small enough. It drops the SQL of the checks that found nothing, then shortens the samples,
// and then drops the other SQL. Counts and figures are never dropped.
func fit(findings *jobs.Findings) error {
	cuts := []func(){
		func() { shortenSamples(findings, maxSampleRows) },
		func() { dropSQL(findings, jobs.CheckPassed, jobs.CheckSkipped) },
	}
	for keep := maxSampleRows; keep > 0; keep /= 2 {
		cuts = append(cuts, func() { shortenSamples(findings, keep/2) })
	}
	cuts = append(cuts, func() { dropSQL(findings, jobs.CheckFailed, jobs.CheckErred) })
	for _, cut := range cuts {
		cut()
		encoded, err := json.Marshal(findings)
		if err != nil || len(encoded) <= maxFindingsBytes {
			return err
		}
	}
	return fmt.Errorf("the evidence would exceed %d MB even without samples; use fewer checks, members and cells, "+
		"or split the audit", maxFindingsBytes>>20)
}

func shortenSamples(findings *jobs.Findings, keep int) {
	for i := range findings.Checks {
		check := &findings.Checks[i]
		check.Rows = check.Rows[:min(len(check.Rows), keep)]
	}
	for i := range findings.Held {
		held := &findings.Held[i]
		held.Sample = held.Sample[:min(len(held.Sample), keep)]
	}
}

func dropSQL(findings *jobs.Findings, statuses ...jobs.CheckStatus) {
	for i := range findings.Checks {
		if check := &findings.Checks[i]; check.SQL != "" && slices.Contains(statuses, check.Status) {
			check.SQL = ""
			findings.SQLOmitted++
		}
	}
}
