package jobs

import "github.com/weir-etl/weir/shared/spec"

// Findings are what an audit saw.
type Findings struct {
	// Tables are the slices of data that were checked.
	Tables  []AuditedTable `json:"tables"`
	Checks  []CheckResult  `json:"checks"`
	Reports []Report       `json:"reports"`
	// PreviousCycle and LastYearCycle name the baselines. Each is empty if there was none.
	PreviousCycle string `json:"previous_cycle,omitempty"`
	LastYearCycle string `json:"last_year_cycle,omitempty"`
	// Held says what publishing the held rows would change. The checks saw the tables with those changes.
	Held []HeldChange `json:"held,omitempty"`
	// SQLOmitted counts the checks whose SQL there was no room for.
	SQLOmitted int `json:"sql_omitted,omitempty"`
	// Fingerprint is a digest of the audited rows. Only an audit that fails has none.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// AuditedTable is a table, or a slice of it, with its size.
type AuditedTable struct {
	Table string `json:"table"`
	Where string `json:"where,omitempty"`
	Rows  int64  `json:"rows"`
}

// CheckStatus is the outcome of one check.
type CheckStatus string

// The outcomes of a check.
const (
	CheckPassed   CheckStatus = "pass"
	CheckFailed   CheckStatus = "fail"
	CheckErred    CheckStatus = "error"
	CheckDisabled CheckStatus = "disabled"
	// CheckSkipped is for a test that dbt did not run. The check that ran dbt then does not pass.
	CheckSkipped CheckStatus = "skipped"
)

// Tried is false for a check that was disabled or skipped.
func (s CheckStatus) Tried() bool { return s != CheckDisabled && s != CheckSkipped }

// CheckResult is one check's part of the evidence.
type CheckResult struct {
	Name     string        `json:"name"`
	Kind     string        `json:"kind"`
	Severity spec.Severity `json:"severity"`
	Category string        `json:"category,omitempty"`
	Table    string        `json:"table,omitempty"`
	Where    string        `json:"where,omitempty"`
	Status   CheckStatus   `json:"status"`
	// Value is what the kind of check measures. A count is the true one, however few Rows there are.
	Value string `json:"value"`
	// Message says what was found, or why the check could not run.
	Message string `json:"message"`
	// Columns gives the order of the keys in Rows, with those that the check is about first.
	Columns []string `json:"columns,omitempty"`
	// Rows is a capped sample of the bad rows. A nil value is NULL.
	Rows []map[string]*string `json:"rows"`
	// SampledFrom is the number of rows of which Rows are the first.
	SampledFrom int64 `json:"sampled_from,omitempty"`
	// Hidden names the columns that were left out of Rows.
	Hidden []string `json:"hidden,omitempty"`

	// Measure is the expression of a metric, and By names its dimensions.
	Measure    string      `json:"measure,omitempty"`
	By         []string    `json:"by,omitempty"`
	Indicators []Indicator `json:"indicators,omitempty"`
	Codes      *CodeUsage  `json:"codes,omitempty"`
	// Formulas has a digest of each of a metric's formulas, by its name. Only numbers of one formula are compared.
	Formulas map[string]string `json:"formulas,omitempty"`
	// Uncompared says which limit on a metric's change had no baseline, and why.
	Uncompared string `json:"uncompared,omitempty"`

	// Manifest is the SHA-256 of the manifest.json that a dbt check's command wrote.
	Manifest string `json:"manifest,omitempty"`
	// SQL is one of dbt's tests, as dbt compiled it.
	SQL string `json:"sql,omitempty"`
	// Definition is a digest of such a test, if it failed. A later attempt tells by it whether the test has changed.
	Definition string `json:"definition,omitempty"`
}

// Figure is an exact number beside its baselines. What is missing is nil.
type Figure struct {
	Value    *string `json:"value"`
	Previous *string `json:"previous"`
	LastYear *string `json:"last_year"`
	// The changes are in percent, to two places. There is none from zero.
	ChangePrevious *string `json:"change_previous,omitempty"`
	ChangeLastYear *string `json:"change_last_year,omitempty"`
	// Outlier lists the baselines from which the value has moved too far.
	Outlier []spec.Baseline `json:"outlier,omitempty"`
}

// Indicator is one number of a check.
type Indicator struct {
	Name string `json:"name"`
	// Member has a label for each of the check's dimensions, or none if the number is for all the rows.
	Member []string `json:"member,omitempty"`
	Figure
	// Low and High are the least and the most that pass all the check's limits. Each is empty if nothing sets it.
	Low  string `json:"low,omitempty"`
	High string `json:"high,omitempty"`
	// Fault says why the number fails the check.
	Fault string `json:"fault,omitempty"`
}

// CodeUsage is how the rows use a code table. Its lists are capped, and its counts are true.
type CodeUsage struct {
	// Used has the unknown codes first, and then the most common.
	Used        []CodeCount `json:"used"`
	UsedCount   int64       `json:"used_count"`
	Unused      []string    `json:"unused"`
	UnusedCount int64       `json:"unused_count"`
}

// CodeCount is the number of rows with a code.
type CodeCount struct {
	Code string `json:"code"`
	Rows int64  `json:"rows"`
	// Share is in percent of the audited rows.
	Share   string `json:"share"`
	Unknown bool   `json:"unknown,omitempty"`
}

// Report is a cross table.
type Report struct {
	Name    string `json:"name"`
	Table   string `json:"table"`
	Where   string `json:"where,omitempty"`
	Measure string `json:"measure"`
	// Formula is a digest of Measure as it was written, before its macros were expanded.
	Formula string `json:"formula"`
	// Uncompared says why the same report in a baseline was set aside.
	Uncompared []string `json:"uncompared,omitempty"`
	// Rows and Columns name the dimensions.
	Rows    []string `json:"rows"`
	Columns string   `json:"columns,omitempty"`
	// Headings are the members of Columns, in order.
	Headings []string `json:"headings,omitempty"`
	// Limits are the changes beyond which a cell is an outlier.
	Limits spec.Outliers `json:"limits"`
	// Cells are in reading order, with each total after its parts.
	Cells []Cell `json:"cells"`
}

// Cell is one number of a report.
type Cell struct {
	// Rows has fewer labels in a subtotal, and none in the grand total.
	Rows []string `json:"rows"`
	// Column is nil in a total over all the columns.
	Column *string `json:"column"`
	Figure
}
