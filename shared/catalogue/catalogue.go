// Package catalogue lists the tables that a project's definitions name: their columns, what fills them, and what
// reads them. It connects to nothing.
package catalogue

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Table is a table or view. Its name may hold macros.
type Table struct {
	Connection string `json:"connection"`
	Name       string `json:"name"`
	// Layer is that of the first step that fills it and has one.
	Layer   string   `json:"layer,omitempty"`
	Columns []Column `json:"columns"`
	Writers []Use    `json:"writers"`
	Readers []Use    `json:"readers"`
}

// Column is one that the definitions mention. The table may have others.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type,omitempty"`
	Required bool   `json:"required,omitempty"`
	// Rules say how it gets its value; Checks, how it is audited.
	Rules  []Rule `json:"rules,omitempty"`
	Checks []Rule `json:"checks,omitempty"`
}

// Rule is something that a step does to a column.
type Rule struct {
	Group string `json:"group"`
	Step  string `json:"step"`
	Text  string `json:"text"`
}

// Use is a step's writing or reading of a table.
type Use struct {
	Group string    `json:"group"`
	Step  string    `json:"step"`
	Kind  spec.Kind `json:"kind"`
	// Details are the mode, filters and rules of a writer, or the checks of a reader.
	Details []string `json:"details,omitempty"`
	// Others are the tables that a writer reads, or that a reader writes.
	Others []Name `json:"others,omitempty"`
}

// Name tells one table from another.
type Name struct {
	Connection string `json:"connection"`
	Table      string `json:"table"`
}

// key takes names that differ only in case or quotes for the same.
func (n Name) key() Name { return Name{n.Connection, sqltext.Folded(n.Table)} }

// Is reports whether the table has a name.
func (t *Table) Is(name Name) bool { return Name{t.Connection, t.Name}.key() == name.key() }

// Build lists the tables in order of connection and name.
func Build(project *spec.Project) []*Table {
	tables := map[Name]*Table{}
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		for _, step := range project.Groups[group].Steps {
			s := &stepTables{project: project, tables: tables, group: group, step: step}
			s.addStep()
			s.finish()
		}
	}
	all := slices.AppendSeq([]*Table{}, maps.Values(tables))
	slices.SortFunc(all, func(a, b *Table) int {
		byName := cmp.Compare(sqltext.Folded(a.Name), sqltext.Folded(b.Name))
		return cmp.Or(cmp.Compare(a.Connection, b.Connection), byName)
	})
	return all
}

// Matches reports whether each word of a search is in the table's name, its columns, or its steps and their rules.
func (t *Table) Matches(search string) bool {
	texts := []string{t.Connection, t.Name, t.Layer}
	for _, column := range t.Columns {
		texts = append(texts, column.Name)
		for _, rule := range column.Rules {
			texts = append(texts, rule.Text)
		}
	}
	for _, use := range slices.Concat(t.Writers, t.Readers) {
		texts = append(append(texts, use.Group+"/"+use.Step), use.Details...)
	}
	all := strings.ToLower(strings.Join(texts, "\n"))
	isMissing := func(word string) bool { return !strings.Contains(all, word) }
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), isMissing)
}

func (t *Table) column(name string) *Column {
	i := slices.IndexFunc(t.Columns, func(c Column) bool {
		return strings.EqualFold(strings.Trim(c.Name, "\"`"), strings.Trim(name, "\"`"))
	})
	if i < 0 {
		i, t.Columns = len(t.Columns), append(t.Columns, Column{Name: name})
	}
	return &t.Columns[i]
}

// stepTables adds to the catalogue what one step does.
type stepTables struct {
	project *spec.Project
	tables  map[Name]*Table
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
}

func (s *stepTables) reads(connection, table string, details ...string) *Table {
	return s.touch(Name{connection, table}, false, 0, details)
}

// touch returns a table that is listed nowhere if there is no name.
func (s *stepTables) touch(name Name, writes bool, statement int, details []string) *Table {
	if name.Table = s.filled(name.Table); name.Table == "" {
		return &Table{}
	}
	table := s.tables[name.key()]
	if table == nil {
		table = &Table{
			Connection: name.Connection, Name: name.Table, Columns: []Column{}, Writers: []Use{}, Readers: []Use{},
		}
		s.tables[name.key()] = table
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

func (s *stepTables) rule(text string) Rule { return Rule{s.group, s.step.Name, text} }

func (s *stepTables) finish() {
	for _, t := range s.touches {
		use := Use{Group: s.group, Step: s.step.Name, Kind: s.step.Kind(), Details: t.details}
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
