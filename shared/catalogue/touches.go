package catalogue

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/spec"
)

// stepTables adds to the catalogue what one step does.
type stepTables struct {
	*Catalogue
	group   string
	step    *spec.Step
	touches []*touch
	// checkParams are those of the shared check that is being looked at.
	checkParams map[string]spec.Scalar
}

var paramMacro = regexp.MustCompile(`\{\{\s*params\.([\w.-]+)\s*\}\}`)

// filled puts into a name the parameters that the definitions fix. Those of a run, and the cycle, stay as macros.
func (s *stepTables) filled(name string) string {
	scopes := []map[string]spec.Scalar{s.checkParams, s.step.With}
	for _, scope := range slices.Backward(s.step.Scopes) {
		values := map[string]spec.Scalar{}
		for param, argument := range scope {
			values[param] = argument.Value
		}
		scopes = append(scopes, values)
	}
	for _, values := range scopes {
		name = paramMacro.ReplaceAllStringFunc(name, func(macro string) string {
			return cmp.Or(string(values[paramMacro.FindStringSubmatch(macro)[1]]), macro)
		})
	}
	return name
}

type touch struct {
	*Table
	writes  bool
	details []string
	// statements are those of a script in which this happens. All else counts as statement 0.
	statements []int
	sql        string
}

func (s *stepTables) reads(connection, table string, details ...string) *Table {
	return s.touch(Name{connection, table}, false, 0, details)
}

// touch returns a table that is listed nowhere if there is no name.
func (s *stepTables) touch(name Name, writes bool, statement int, details []string) *Table {
	if name.Table = s.filled(name.Table); name.Table == "" {
		return &Table{}
	}
	table := s.table(name)
	if writes && len(table.Writers) == 0 {
		// A table goes by the name under which it is first filled.
		table.Connection, table.Name = name.Connection, name.Table
	}
	i := slices.IndexFunc(s.touches, func(t *touch) bool { return t.Table == table && t.writes == writes })
	if i < 0 {
		i, s.touches = len(s.touches), append(s.touches, &touch{Table: table, writes: writes})
	}
	t := s.touches[i]
	if !slices.Contains(t.statements, statement) {
		t.statements = append(t.statements, statement)
	}
	for _, detail := range details {
		if detail != "" && !slices.Contains(t.details, detail) {
			t.details = append(t.details, detail)
		}
	}
	return table
}

// addFill notes a way in which the step changes a table that it has touched, and the SQL with which it does.
func (s *stepTables) addFill(table *Table, use spec.TableUse, sql string) {
	table.fills = append(table.fills, &fill{stepTables: s, use: use})
	for _, t := range s.touches {
		if t.Table == table && t.writes {
			t.sql = cmp.Or(t.sql, sql)
		}
	}
}

func (s *stepTables) rule(text string) Rule { return Rule{s.group, s.step.Name, text} }

func (s *stepTables) finish() {
	for _, t := range s.touches {
		use := Use{Group: s.group, Step: s.step.Name, Kind: s.step.Kind(), Details: t.details, SQL: t.sql}
		for _, other := range s.touches {
			together := slices.ContainsFunc(other.statements, func(n int) bool {
				return slices.Contains(t.statements, n)
			})
			if other.writes != t.writes && other.Table != t.Table && together {
				use.Others = append(use.Others, Name{other.Connection, other.Name})
			}
		}
		if t.writes {
			if s.step.HeldBy != nil {
				use.Details = append(use.Details, "its rows are "+evidence.HeldUntil(s.step.HeldBy))
			}
			t.Writers, t.Layer = append(t.Writers, use), cmp.Or(t.Layer, s.step.Layer)
		} else {
			t.Readers = append(t.Readers, use)
		}
	}
}
