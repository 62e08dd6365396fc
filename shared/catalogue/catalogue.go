// Package catalogue lists the tables that a project's definitions name: their columns and where those come from,
// what fills them, and what reads them. It connects to nothing.
package catalogue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Table is a table or view. Its name may hold macros.
type Table struct {
	Connection string `json:"connection"`
	Name       string `json:"name"`
	// Layer is that of the first step that fills it and has one.
	Layer        string   `json:"layer,omitempty"`
	Description  string   `json:"description,omitempty"`
	View         bool     `json:"view,omitempty"`
	Columns      []Column `json:"columns"`
	OtherColumns []Origin `json:"other_columns,omitempty" doc:"Where any column that is not listed comes from, under its own name."`
	Checks       []Rule   `json:"checks,omitempty" doc:"The checks that read the table, and name no column of it."`
	Writers      []Use    `json:"writers"`
	Readers      []Use    `json:"readers"`

	// fills are the ways in which it gets rows or values, and rows the origins of the rows themselves.
	fills []*fill
	rows  []Origin
	// places finds a column by its name in lower case.
	places map[string]int
	// declared are the columns of a CREATE TABLE.
	declared []string
	// shape is what a query that reads the table may count on.
	shape *shape
}

// Column is one that the definitions mention. The table may have others.
type Column struct {
	Name        string `json:"name"`
	Type        string `json:"type,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Description string `json:"description,omitempty"`
	// Rules say how it gets its value; Checks, how it is audited.
	Rules   []Rule   `json:"rules,omitempty"`
	Checks  []Rule   `json:"checks,omitempty"`
	Origins []Origin `json:"origins,omitempty" doc:"How the steps make it, and from what."`
	Lineage *Lineage `json:"lineage,omitempty" doc:"Only in the reply for one table."`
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
	SQL    string `json:"sql,omitempty" doc:"A writer's query or script, for those who may read the definitions."`
}

// Name tells one table from another.
type Name struct {
	Connection string `json:"connection"`
	Table      string `json:"table"`
}

// Catalogue is that of one project.
type Catalogue struct {
	project *spec.Project
	// tables go by their keys.
	tables map[spec.Table]*Table
}

// Build lists the tables in order of connection and name.
func Build(project *spec.Project) []*Table { return Of(project).Tables() }

// Of reads a project's definitions.
func Of(project *spec.Project) *Catalogue {
	c := &Catalogue{project: project, tables: map[spec.Table]*Table{}}
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		for _, step := range project.Groups[group].Steps {
			c.addStep(group, step).finish()
		}
	}
	c.findOrigins()
	return c
}

// Tables lists them in order of connection and name.
func (c *Catalogue) Tables() []*Table {
	all := slices.AppendSeq([]*Table{}, maps.Values(c.tables))
	slices.SortFunc(all, func(a, b *Table) int {
		byName := cmp.Compare(sqltext.Folded(a.Name), sqltext.Folded(b.Name))
		return cmp.Or(cmp.Compare(a.Connection, b.Connection), byName)
	})
	return all
}

// table adds the table if it is new.
func (c *Catalogue) table(name Name) *Table {
	key := c.key(name)
	if c.tables[key] == nil {
		c.tables[key] = &Table{
			Connection: name.Connection, Name: name.Table, Columns: []Column{}, Writers: []Use{}, Readers: []Use{},
		}
	}
	return c.tables[key]
}

// Matches reports whether each word of a search is in the table's name, its columns, or its steps and their rules.
func (t *Table) Matches(search string) bool {
	texts := []string{t.Connection, t.Name, t.Layer, t.Description}
	for _, column := range t.Columns {
		texts = append(texts, column.Name, column.Description)
		for _, origin := range column.Origins {
			for _, expression := range origin.Expressions {
				texts = append(texts, expression.Text)
			}
		}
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

// column adds the column if it is new.
func (t *Table) column(name string) *Column {
	key := columnKey(name)
	if _, found := t.places[key]; !found {
		if t.places == nil {
			t.places = map[string]int{}
		}
		t.places[key], t.Columns = len(t.Columns), append(t.Columns, Column{Name: name})
	}
	return &t.Columns[t.places[key]]
}
