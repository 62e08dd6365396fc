package audit

import (
	"encoding/json"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
)

// maxFindingsBytes lets evidence travel in one answer of the API on every runtime.
const maxFindingsBytes = 3 << 20

// fit shortens the samples until the findings are small enough. Counts and figures are never dropped.
func fit(findings *jobs.Findings) error {
	for keep := maxSampleRows; ; keep /= 2 {
		for i := range findings.Checks {
			check := &findings.Checks[i]
			check.Rows = check.Rows[:min(len(check.Rows), keep)]
		}
		for i := range findings.Held {
			held := &findings.Held[i]
			held.Sample = held.Sample[:min(len(held.Sample), keep)]
		}
		encoded, err := json.Marshal(findings)
		if err != nil || len(encoded) <= maxFindingsBytes {
			return err
		}
		if keep == 0 {
			return fmt.Errorf("the evidence would exceed %d MB even without samples; use fewer members and cells, "+
				"or split the audit", maxFindingsBytes>>20)
		}
	}
}
