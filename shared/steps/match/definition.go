package match

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
)

// Match compares a source with a list, or merges several sources.
type Match struct {
	// From holds the records to screen, compare or merge.
	From MatchSide `json:"from"`
	// Against is the list to compare them with.
	Against *MatchSide `json:"against,omitempty" yaml:"oneof" form:"common"`
	// Merge lists further sources with the same fields. Of records that match, the first source's is kept.
	Merge []MatchSide `json:"merge,omitempty" yaml:"oneof" form:"noun=source"`
	// On lists the fields that must agree.
	On []Pair `json:"on" yaml:"single" form:"noun=pair"`
	// Report makes the step a comparison, which writes each cycle's findings: matched, only_source, only_list or
	// different. Default: each hit is written once.
	Report []Finding `json:"report,omitempty"`
	// Compare lists the fields in which matched records may be different.
	Compare []Pair `json:"compare,omitempty" yaml:"single" form:"noun=pair"`
	// Incremental screens only the loads whose rows are new or have changed, and all rows when the list changes.
	Incremental bool `json:"incremental,omitempty"`
	// Notify raises an alert when there is something new to see.
	Notify bool `json:"notify,omitempty"`
	// To is the table for the results.
	To MatchTarget `json:"to"`
	// Hold, when false, publishes the results at once, although a later audit covers their table. Default: true.
	// On a form: With No, readers see the results at once, before any audit of their table has passed.
	Hold *bool `json:"hold,omitempty"`
}

// MatchSide is a set of records.
type MatchSide struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is a table or view.
	Table string `json:"table,omitempty" yaml:"oneof"`
	// Query is a select, in place of Table.
	Query string `json:"query,omitempty" yaml:"oneof"`
	// Where is SQL that picks the rows.
	Where string `json:"where,omitempty"`
	// ID lists the columns that tell one record from another.
	ID []string `json:"id,omitempty" form:"common,columns"`
	// Fields lists further columns to copy to the results. Default in a merge: all.
	Fields []string `json:"fields,omitempty" form:"common,columns"`
	// Name starts the names of this side's columns in the results. Default: source or list. In a merge it is the
	// value of merged_from. Default there: the connection and table.
	Name string `json:"name,omitempty"`
}

// MatchTarget is the table of a match's results.
type MatchTarget struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is created if it is missing.
	Table string `json:"table"`
}

// Pair is a field of each side. In YAML it may be just the name that both have.
type Pair struct {
	// From is the source's column.
	From string `json:"from" yaml:"short" form:"columns=from"`
	// Against is the list's column. Default: the same name.
	Against string `json:"against,omitempty" form:"common,columns=against"`
	// Normalise is an expression of the text value, which is compared in its place: upper(trim(value)).
	// On a form: Such as upper(trim(value)).
	Normalise string `json:"normalise,omitempty" form:"common"`
	// Rule names a set of pairs that must all agree. Any one rule makes a hit. Default: all pairs are one rule.
	Rule string `json:"rule,omitempty"`
}

// Finding is what a comparison can report of a record.
type Finding string

// The findings.
const (
	Matched    Finding = "matched"
	OnlySource Finding = "only_source"
	OnlyList   Finding = "only_list"
	Different  Finding = "different"
)

var allFindings = []Finding{Matched, OnlySource, OnlyList, Different}

// Sides lists the source, and then the list or the further sources.
func (m *Match) Sides() []MatchSide {
	if m.Against != nil {
		return []MatchSide{m.From, *m.Against}
	}
	return append([]MatchSide{m.From}, m.Merge...)
}

// Merges reports whether the step makes one set of its sources.
func (m *Match) Merges() bool { return m.Against == nil }

// Screens reports whether the step writes each hit once.
func (m *Match) Screens() bool { return !m.Merges() && len(m.Report) == 0 }

// Rules lists the names of the rules, in the order of their first pairs.
func (m *Match) Rules() (names []string) {
	for _, pair := range m.On {
		if !slices.Contains(names, pair.Rule) {
			names = append(names, pair.Rule)
		}
	}
	return names
}

// Reports tells whether a comparison writes a finding.
func (m *Match) Reports(finding Finding) bool { return slices.Contains(m.Report, finding) }

// Compile gives a program from one text value to another, or nil if the pair has no Normalise.
func (p Pair) Compile(macros calendar.Macros) (expr.Program, error) {
	if p.Normalise == "" {
		return nil, nil
	}
	const opening = "text("
	program, err := expr.Compile(opening+p.Normalise+")", rows.Text, expr.Scope{
		Macros: macros,
		Column: func(name string) (int, rows.Kind, error) {
			if name != "value" {
				return 0, 0, fmt.Errorf("normalise is applied to both sides, so it calls the field value, not %s", name)
			}
			return 0, rows.Text, nil
		},
		Field: func(string) (int, error) { return 0, errors.New("field is for a file; write value") },
	})
	if mistake, ok := errors.AsType[*expr.Error](err); ok {
		mistake.Offset = max(mistake.Offset-len(opening), 0)
	}
	return program, err
}
