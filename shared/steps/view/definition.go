package view

import (
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
)

// View makes a view of a SELECT, or brings it up to date. A model with mode: view stands for one.
type View struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is the view's name.
	Table string `json:"table"`
	// Run holds the SELECT. Once resolved, it holds File's text.
	Run string `json:"run,omitempty" yaml:"oneof"`
	// File holds the SELECT, in place of Run.
	File string `json:"file,omitempty" yaml:"oneof" form:"script"`
	// Description says what the view shows, for the catalogue.
	Description string `json:"description,omitempty"`
	// Columns are those that a model's settings describe.
	Columns []Column `json:"columns,omitempty" yaml:"-"`
}

// Column describes one of a view's.
type Column struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Kind registers the step.
var Kind = steps.Kind{Definition: new(View), Run: Run, RollBack: RollBack}

// Kind implements spec.Definition.
func (*View) Kind() spec.Kind { return "view" }

// Resolve implements spec.Resolver.
func (v *View) Resolve(c spec.Checker, n *decode.Node) { c.Inline(n, &v.Run, &v.File) }

// Check implements spec.Definition.
func (v *View) Check(c spec.Checker, n *decode.Node) {
	engines := c.Database(n.Get("connection"), v.Connection)
	c.Name(n, "table", v.Table)
	c.TableConventions(n.Get("table"), v.Table)
	query := c.ScriptNode(n, v.Run, v.File)
	c.Query(query, v.Run, engines)
	if sqltext.UsesCycle(v.Run) && !sqltext.Dated(v.Table) {
		query.Fault("a view serves every cycle, so its SELECT cannot use a macro of one; make it a table")
	}
}

// Traits implements spec.Definition.
func (*View) Traits() spec.Traits {
	return spec.Traits{Transactional: true, Undoable: true, Repeatable: true, CanBeTried: true}
}

// Uses implements spec.Definition.
func (v *View) Uses() spec.Uses {
	described := func() (columns []spec.ColumnUse) {
		for _, column := range v.Columns {
			columns = append(columns, spec.ColumnUse{Name: column.Name, Description: column.Description})
		}
		return columns
	}
	return spec.Uses{Tables: []spec.TableUse{
		{Connection: v.Connection, SQL: v.Run},
		{
			Connection: v.Connection, Table: v.Table, Writes: true, View: true, Details: []string{"a view"},
			Description: v.Description, Columns: described,
		},
	}}
}
