package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Match), Run: Run, RollBack: Run, Held: Held}

// Kind implements spec.Definition.
func (*Match) Kind() spec.Kind { return "match" }

// AsLoad gives the load that publishes the results.
func (m *Match) AsLoad() *loadspec.Load {
	to := loadspec.Target{Connection: m.To.Connection, Table: m.To.Table}
	if m.Merges() {
		return &loadspec.Load{To: to, Mode: spec.Replace, Hold: m.Hold}
	}
	return &loadspec.Load{To: to, Mode: spec.Append, AllowEmpty: true, Hold: m.Hold}
}

// Traits implements spec.Definition.
func (m *Match) Traits() spec.Traits {
	fill := m.AsLoad().Traits().Fills
	fill.Copied = false
	return spec.Traits{
		Transactional: true, Undoable: true, Repeatable: true, CountsRows: true, Fills: fill, AlertsOnHits: m.Notify,
		CanBeTried: true,
	}
}

// Uses implements spec.Definition.
func (m *Match) Uses() (uses spec.Uses) {
	var details []string
	for _, pair := range m.On {
		detail := "matches " + pair.From + " with " + pair.Against + " " + spec.Labelled("as", pair.Normalise)
		details = append(details, strings.TrimSpace(detail))
	}
	var from []spec.RowSource
	for i, side := range m.Sides() {
		from = append(from, side.rows())
		uses.Tables = append(uses.Tables, spec.TableUse{
			Connection: side.Connection, Table: side.Table, SQL: side.Query, Where: side.Where,
			Details: details, Columns: func() []spec.ColumnUse { return m.columnsRead(side, i == 0) },
		})
	}
	uses.Tables = append(uses.Tables, spec.TableUse{
		Connection: m.To.Connection, Table: m.To.Table, Writes: true, Details: details, Columns: m.columnsWritten,
		From: from, TakesAll: m.Merges() && len(m.From.Fields) == 0,
	})
	return uses
}

func (m *Match) columnsRead(side MatchSide, isSource bool) (columns []spec.ColumnUse) {
	for _, name := range slices.Concat(side.ID, side.Fields) {
		columns = append(columns, spec.ColumnUse{Name: name})
	}
	for _, pair := range slices.Concat(m.On, m.Compare) {
		name := pair.Against
		if isSource {
			name = pair.From
		}
		columns = append(columns, spec.ColumnUse{Name: name})
	}
	return columns
}

func (s MatchSide) rows() spec.RowSource {
	return spec.RowSource{Connection: s.Connection, Table: s.Table, Query: s.Query}
}

func (s MatchSide) input(column string) spec.ColumnInput {
	return spec.ColumnInput{RowSource: s.rows(), Column: column}
}

// columnsMerged are those of the first source, which the others have too.
func (m *Match) columnsMerged() (columns []spec.ColumnUse) {
	for _, name := range slices.Concat(m.From.ID, m.From.Fields) {
		column := spec.ColumnUse{Name: name, Rule: "from " + name + " of each source", Copies: name}
		for _, side := range m.Sides() {
			column.Inputs = append(column.Inputs, side.input(name))
		}
		columns = append(columns, column)
	}
	return append(columns, spec.ColumnUse{Name: mergedFrom, ByWeir: "the source whose record was kept"})
}

func (m *Match) columnsWritten() (columns []spec.ColumnUse) {
	if m.Merges() {
		return m.columnsMerged()
	}
	for _, side := range m.Sides() {
		for _, name := range slices.Concat(side.ID, side.Fields) {
			columns = append(columns, spec.ColumnUse{
				Name: side.Name + "_" + name, Rule: "from " + name + " of " + cmp.Or(side.Table, "a query"), Copies: name,
				Inputs: []spec.ColumnInput{side.input(name)},
			})
		}
	}
	if m.Screens() {
		return append(columns,
			spec.ColumnUse{Name: "matched_on", ByWeir: "the rule that made the hit"},
			spec.ColumnUse{Name: matchedBy, ByWeir: "the step that found the hit"},
		)
	}
	columns = slices.Insert(columns, 0, spec.ColumnUse{Name: "finding", ByWeir: "what the comparison found"})
	if !m.Reports(Different) {
		return columns
	}
	const differing = "the value of the field that differs"
	ours := spec.ColumnUse{Name: "value_in_" + m.From.Name, Expression: differing}
	theirs := spec.ColumnUse{Name: "value_in_" + m.Against.Name, Expression: differing}
	for _, pair := range m.Compare {
		ours.Inputs = append(ours.Inputs, m.From.input(pair.From))
		theirs.Inputs = append(theirs.Inputs, m.Against.input(pair.Against))
	}
	return append(columns, spec.ColumnUse{Name: "field", ByWeir: "the name of the field that differs"}, ours, theirs)
}
