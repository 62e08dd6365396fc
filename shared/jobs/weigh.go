package jobs

import (
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// Objections are the reasons for which an audit does not pass by itself.
type Objections struct {
	// Faults fail the audit. Doubts have it wait for a person.
	Faults, Doubts []string
	// Final is set if another attempt would find the same fault.
	Final bool
}

// Weigh finds the objections in an audit's findings. The audit and the engine both go by it, so that rows are
// published exactly when the engine lets the audit pass.
func Weigh(audit *spec.Audit, findings Findings) Objections {
	var found Objections
	for _, check := range findings.Checks {
		switch {
		case check.Severity == spec.SeverityWarn:
		// A warning holds nothing back, even if its check could not run.
		case check.Status == CheckErred:
			found.Faults = append(found.Faults, check.Trouble())
		case check.Status == CheckFailed && check.Severity == spec.SeverityError:
			found.Faults = append(found.Faults, check.Trouble())
			found.Final = true
		case check.Status == CheckFailed:
			found.Doubts = append(found.Doubts, check.Trouble())
		}
	}
	hasRows := slices.ContainsFunc(findings.Tables, func(table AuditedTable) bool { return table.Rows > 0 })
	if len(findings.Tables) > 0 && !hasRows && !audit.AllowEmpty {
		found.Doubts = append(found.Doubts, "the audit found no rows at all (allow_empty: true would let that pass)")
	}
	return found
}

// Trouble says why a check did not pass.
func (c CheckResult) Trouble() string {
	if c.Status == CheckErred {
		return fmt.Sprintf("check %s could not run: %s", c.Name, c.Message)
	}
	return fmt.Sprintf("check %s failed: %s", c.Name, c.Message)
}
