package spec

import (
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
)

// Audit runs checks, and holds its followers at a gate unless they pass.
type Audit struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is checked, unless a check names its own.
	Table string `json:"table,omitempty"`
	// Where confines the checks of Table to some of its rows.
	Where string `json:"where,omitempty"`
	// Review, when "always", waits for a person even if every check passes.
	Review string `json:"review,omitempty"`
	// AllowEmpty lets an audit that finds no rows pass.
	AllowEmpty bool `json:"allow_empty,omitempty"`
	// Approvers may decide at the gate, each as user:NAME or group:NAME. Default: every auditor.
	Approvers []string `json:"approvers,omitempty"`
	// Approvals is how many different people must approve. Default: 1.
	Approvals int `json:"approvals,omitempty"`
	// Remind repeats the gate's alert at this interval while it waits.
	Remind Duration `json:"remind,omitempty"`
	// Expires fails the gate if it is not decided within this time.
	Expires Duration `json:"expires,omitempty"`
	// Checks are the tests of the data.
	Checks []Check `json:"checks,omitempty"`
	// Reports are cross tables for the auditor, beside those of earlier cycles.
	Reports []Report `json:"reports,omitempty"`
	// Hide names sensitive columns, which every check leaves out of the evidence.
	Hide []string `json:"hide,omitempty"`
	// OfLoad is set if the audit stands for the checks of the step that it needs, and reads only the rows which that wrote.
	OfLoad bool `json:"of_load,omitempty" yaml:"-"`
}

// ReviewAlways is the one value of Audit.Review.
const ReviewAlways = "always"

// Severity says what a failed check does to its audit.
type Severity string

// The severities.
const (
	SeverityWarn   Severity = "warn"
	SeverityReview Severity = "review"
	SeverityError  Severity = "error"
)

// Check is one test of data.
type Check struct {
	// Name is unique in its audit. Default: from the kind and columns.
	Name string `json:"name,omitempty"`
	// Severity is review, error or warn. Default: review.
	Severity Severity `json:"severity,omitempty"`
	// Category groups checks in the evidence.
	Category string `json:"category,omitempty"`
	// Message is shown when the check fails.
	Message string `json:"message,omitempty"`
	// PassMessage is shown when the check passes.
	PassMessage string `json:"pass_message,omitempty"`
	// Enabled, when false, shows the check as disabled and does not run it. Never nil once resolved.
	Enabled *bool `json:"enabled,omitempty"`
	// Table replaces the audit's table, and with it the audit's Where.
	Table string `json:"table,omitempty"`
	// Where replaces the audit's Where.
	Where string `json:"where,omitempty"`
	// Hide names more columns to leave out of the evidence.
	Hide []string `json:"hide,omitempty"`
	// Use names a check of the project, which supplies the test. Once resolved, the test has been copied in.
	Use string `json:"check,omitempty"`
	// With gives the parameters of that check.
	With map[string]Scalar `json:"with,omitempty"`
	Test
}

// SharedCheck is a check that several audits can use. Each may replace its settings, but not its test.
type SharedCheck struct {
	// Params are the values that an audit gives with "with".
	Params map[string]Param `json:"params,omitempty"`
	// Severity is review, error or warn. Default: review.
	Severity Severity `json:"severity,omitempty"`
	// Category groups checks in the evidence.
	Category string `json:"category,omitempty"`
	// Message is shown when the check fails.
	Message string `json:"message,omitempty"`
	// PassMessage is shown when the check passes.
	PassMessage string `json:"pass_message,omitempty"`
	// Enabled, when false, shows the check as disabled and does not run it.
	Enabled *bool `json:"enabled,omitempty"`
	// Table replaces the audit's table, and with it the audit's where.
	Table string `json:"table,omitempty"`
	// Where replaces the audit's where.
	Where string `json:"where,omitempty"`
	// Hide names columns to leave out of the evidence.
	Hide []string `json:"hide,omitempty"`
	Test
}

// Test is what a check asks of the rows. Exactly one field is set.
type Test struct {
	// NotNull lists columns that each need a value.
	NotNull []string `json:"not_null,omitempty"`
	// Unique lists columns that together form a key.
	Unique []string `json:"unique,omitempty"`
	// AcceptedValues lists the values that a column may hold.
	AcceptedValues *AcceptedValues `json:"accepted_values,omitempty"`
	// Relationships needs each value of a column to be in another table.
	Relationships *Relationships `json:"relationships,omitempty"`
	// Range bounds the values of a column.
	Range *Range `json:"range,omitempty"`
	// RowCount bounds the number of rows.
	RowCount *RowCount `json:"row_count,omitempty"`
	// Rows is a query that returns the bad rows.
	Rows string `json:"rows,omitempty"`
	// Metric measures a number, and compares it with bounds and with earlier cycles.
	Metric *Metric `json:"metric,omitempty"`
	// Reconcile compares the numbers of two queries.
	Reconcile *Reconcile `json:"reconcile,omitempty"`
	// Codes needs each value of a column to be in a code table, and shows how the codes are used.
	Codes *Relationships `json:"codes,omitempty"`
	// Call asks a function or stored procedure: return code 0 passes and 1 fails.
	Call *Call `json:"call,omitempty"`
	// Shell runs a command: exit code 0 passes and 1 fails.
	Shell *Shell `json:"shell,omitempty"`
}

// AcceptedValues ignores NULL.
type AcceptedValues struct {
	// Column is checked.
	Column string `json:"column"`
	// Values are the ones allowed.
	Values []Scalar `json:"values"`
}

// Relationships ignores NULL.
type Relationships struct {
	// Column is checked.
	Column string `json:"column"`
	// To is the table that must hold each value.
	To string `json:"to"`
	// Field is the column of To that holds them.
	Field string `json:"field"`
}

// Range ignores NULL.
type Range struct {
	// Column is checked.
	Column string `json:"column"`
	// Min is the least value allowed.
	Min *Scalar `json:"min,omitempty"`
	// Max is the greatest value allowed.
	Max *Scalar `json:"max,omitempty"`
}

// RowCount has inclusive bounds.
type RowCount struct {
	// Min is the fewest rows allowed.
	Min *Scalar `json:"min,omitempty"`
	// Max is the most rows allowed.
	Max *Scalar `json:"max,omitempty"`
}

// Kind names a test by its YAML key.
func (t Test) Kind() string {
	kind, _ := t.describe()
	return kind
}

// Columns lists the columns that a test is about.
func (t Test) Columns() []string {
	_, columns := t.describe()
	return columns
}

func (t Test) describe() (kind string, columns []string) {
	switch {
	case t.NotNull != nil:
		return "not_null", t.NotNull
	case t.Unique != nil:
		return "unique", t.Unique
	case t.AcceptedValues != nil:
		return "accepted_values", []string{t.AcceptedValues.Column}
	case t.Relationships != nil:
		return "relationships", []string{t.Relationships.Column}
	case t.Range != nil:
		return "range", []string{t.Range.Column}
	case t.RowCount != nil:
		return "row_count", nil
	case t.Rows != "":
		return "rows", nil
	case t.Metric != nil:
		return "metric", nil
	case t.Reconcile != nil:
		return "reconcile", nil
	case t.Codes != nil:
		return "codes", []string{t.Codes.Column}
	case t.Call != nil:
		return "call", nil
	case t.Shell != nil:
		return "shell", nil
	}
	return "", nil
}

// ReadsTable is false for a test that brings its own query or program.
func (t Test) ReadsTable() bool {
	return t.Columns() != nil || t.RowCount != nil || t.Metric != nil && t.Metric.SQL == ""
}

// Connections names the audit's own connection, and then each other one that its enabled checks use.
func (a *Audit) Connections() []string {
	names := []string{a.Connection}
	for _, check := range a.Checks {
		for _, name := range check.Connections() {
			if (check.Enabled == nil || *check.Enabled) && name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Connections names those that the test itself names. An empty name stands for the audit's.
func (t Test) Connections() []string {
	if t.Call != nil {
		return []string{t.Call.Connection}
	}
	if t.Reconcile != nil {
		return []string{t.Reconcile.Left.Connection, t.Reconcile.Right.Connection}
	}
	return nil
}

// CheckMacros adds a check's own macros and parameters to its step's.
func (p *Project) CheckMacros(c Check, ofStep calendar.Macros) (calendar.Macros, error) {
	macros := c.macros(ofStep)
	bound := map[string]calendar.Value{}
	for name, param := range p.Checks[c.Use].Params {
		value, err := argument(macros, param, c.With[name])
		if err != nil {
			return macros, fmt.Errorf("the parameter %s: %w", name, err)
		}
		bound[name] = value
	}
	addMissing(&bound, ofStep.Params)
	macros.Params = bound
	return macros, nil
}

func (c Check) macros(ofStep calendar.Macros) calendar.Macros {
	ofStep.Check = &calendar.Check{Name: c.Name, Kind: c.Kind(), Severity: string(c.Severity), Category: c.Category}
	return ofStep
}

// Hidden names the columns that the audit or any of its enabled checks hides.
func (a *Audit) Hidden() []string {
	hidden := slices.Clone(a.Hide)
	for _, check := range a.Checks {
		if *check.Enabled {
			hidden = append(hidden, check.Hide...)
		}
	}
	return hidden
}

// Hidden names the columns that any audit hides in the database of a connection, so that one gate is no way round another.
func (p *Project) Hidden(connection string) (hidden []string) {
	for _, group := range p.Groups {
		for _, step := range group.Steps {
			if step.Audit != nil && p.Connections[step.Audit.Connection] == p.Connections[connection] {
				hidden = append(hidden, step.Audit.Hidden()...)
			}
		}
	}
	return hidden
}
