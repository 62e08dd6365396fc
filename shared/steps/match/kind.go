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
	for i, side := range m.Sides() {
		uses.Tables = append(uses.Tables, spec.TableUse{
			Connection: side.Connection, Table: side.Table, SQL: side.Query, Where: side.Where,
			Details: details, Columns: func() []spec.ColumnUse { return m.columnsRead(side, i == 0) },
		})
	}
	uses.Tables = append(uses.Tables, spec.TableUse{
		Connection: m.To.Connection, Table: m.To.Table, Writes: true, Details: details, Columns: m.columnsWritten,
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

func (m *Match) columnsWritten() (columns []spec.ColumnUse) {
	for _, side := range m.Sides() {
		prefix := side.Name + "_"
		if m.Merges() {
			prefix = ""
		}
		for _, name := range slices.Concat(side.ID, side.Fields) {
			rule := "from " + name + " of " + cmp.Or(side.Table, "a query")
			columns = append(columns, spec.ColumnUse{Name: prefix + name, Rule: rule, Copies: name})
		}
	}
	return columns
}
