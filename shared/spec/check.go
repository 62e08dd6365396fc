package spec

import (
	"fmt"
	"reflect"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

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
	Name string `json:"name,omitempty" form:"inorder"`
	// Severity is review, error or warn. Default: review.
	// On a form: If it fails: review waits for a person, error fails the step, and warn goes on.
	Severity Severity `json:"severity,omitempty" choices:"review|error|warn" form:"common"`
	// Category groups checks in the evidence.
	Category string `json:"category,omitempty"`
	// Message is shown when the check fails.
	Message string `json:"message,omitempty" form:"code"`
	// PassMessage is shown when the check passes.
	PassMessage string `json:"pass_message,omitempty" form:"code"`
	// Enabled, when false, shows the check as disabled and does not run it. Never nil once resolved.
	Enabled *bool `json:"enabled,omitempty"`
	// Table replaces the audit's table, and with it the audit's Where.
	Table string `json:"table,omitempty" form:"rare"`
	// Where replaces the audit's Where.
	Where string `json:"where,omitempty"`
	// Hide names more columns to leave out of the evidence.
	Hide []string `json:"hide,omitempty"`
	// Use names a check of the project, which supplies the test. Once resolved, the test has been copied in.
	Use string `json:"check,omitempty" yaml:"oneof" form:"names=checks"`
	// With gives the parameters of that check.
	With map[string]Scalar `json:"with,omitempty"`
	Test
}

// SharedCheck is a check that several audits can use. Each may replace its settings, but not its test.
type SharedCheck struct {
	// Params are the values that an audit gives with "with".
	Params map[string]Param `json:"params,omitempty" form:"common,noun=parameter"`
	// Severity is review, error or warn. Default: review.
	Severity Severity `json:"severity,omitempty" choices:"review|error|warn" form:"common"`
	// Category groups checks in the evidence.
	Category string `json:"category,omitempty"`
	// Message is shown when the check fails.
	Message string `json:"message,omitempty" form:"code"`
	// PassMessage is shown when the check passes.
	PassMessage string `json:"pass_message,omitempty" form:"code"`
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

// TestDefinition is what a user wrote under the key of one kind of check, such as not_null. Like a Definition, it is a
// pointer, and its JSON is stored. All of that JSON counts when the engine asks whether an audit has been weakened.
type TestDefinition interface {
	// Kind is the YAML key.
	Kind() string
	// Check reports what is wrong with the test, which was decoded from n. It must change nothing.
	Check(c Checker, n *decode.Node, in Audited)
	Traits() TestTraits
	// Uses gives all that the test reads beside the audited rows. An empty connection stands for the audit's.
	Uses() Uses
}

// Audited is what a test's check and audit say of the rows to be tested.
type Audited struct {
	// Connection is empty for a check of the project that no audit uses.
	Connection string
	// Engines are those that the connection may have.
	Engines []string
	// Hide names the columns whose values must stay out of the evidence.
	Hide []string
}

// TestTraits are what a test says of itself. With the zero value it reads the audited table, whose rows are then held
// for it and fingerprinted, and any change to its name counts as weakening its audit.
type TestTraits struct {
	// Columns are those of the audited table that the test is about.
	Columns []string
	// OwnSource is set if the test needs no table, since it brings its own queries or program.
	OwnSource bool
	// NameWords follow the kind, table and columns in the name of a check that is given none.
	NameWords []string
	// MayBeRenamed is set if the test cannot fail by what earlier cycles found under its check's name.
	MayBeRenamed bool
}

var tests = registry[TestDefinition]{}

// RegisterTest lets checks have a kind of test, of which empty is an empty definition. tag is as a field's would be.
// It is for package audit, and must be called before any definitions are read.
func RegisterTest(empty TestDefinition, tag reflect.StructTag) { tests.add(empty.Kind(), empty, tag) }

// Test is what a check asks of the rows.
type Test struct {
	// Definition is nil only if the check has problems, or a newer release stored it.
	Definition TestDefinition `json:"-"`
	// surplus is a second test that was written by mistake. It is kept so that its own problems are reported too.
	surplus *Test
}

// Kind is empty if the test has no definition.
func (t Test) Kind() string {
	if t.Definition == nil {
		return ""
	}
	return t.Definition.Kind()
}

// Traits gives those of the test's definition.
func (t Test) Traits() TestTraits {
	if t.Definition == nil {
		return TestTraits{}
	}
	return t.Definition.Traits()
}

// Uses gives the account of the test's definition. A test that has none may read any table.
func (t Test) Uses() Uses {
	if t.Definition == nil {
		return Uses{Tables: []TableUse{{Anywhere: true}}}
	}
	return t.Definition.Uses()
}

// Columns lists those of the audited table that the test is about.
func (t Test) Columns() []string { return t.Traits().Columns }

// ReadsTable is false for a test that brings its own queries or program.
func (t Test) ReadsTable() bool { return !t.Traits().OwnSource }

// Connections names those that the test itself uses. An empty name stands for the audit's.
func (t Test) Connections() (names []string) {
	for _, use := range t.Uses().Tables {
		names = append(names, use.Connection)
	}
	return names
}

// Members implements decode.Union.
func (*Test) Members() []decode.Member { return tests.members() }

// Set implements decode.Union.
func (t *Test) Set(definition any) {
	if t.Definition == nil {
		t.Definition = definition.(TestDefinition)
	} else {
		t.surplus = &Test{Definition: definition.(TestDefinition), surplus: t.surplus}
	}
}

// MarshalJSON puts the test last, under the key of its kind.
func (c Check) MarshalJSON() ([]byte, error) {
	type fields Check
	return marshalWith(fields(c), c.Kind(), c.Definition)
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (c *Check) UnmarshalJSON(data []byte) error {
	type fields Check
	return unmarshalWith(data, (*fields)(c), &c.Test)
}

// MarshalJSON puts the test last, under the key of its kind.
func (s SharedCheck) MarshalJSON() ([]byte, error) {
	type fields SharedCheck
	return marshalWith(fields(s), s.Kind(), s.Definition)
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (s *SharedCheck) UnmarshalJSON(data []byte) error {
	type fields SharedCheck
	return unmarshalWith(data, (*fields)(s), &s.Test)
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
