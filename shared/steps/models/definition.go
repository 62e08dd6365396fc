// Package models is the step that stands for a folder of SELECTs. Each becomes a load from its query, or a view, so the
// package has no run of its own.
package models

import (
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/steps/parts"
)

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Models)}

// Models makes a step of each file, which holds one SELECT. They run in the order of the tables that they read.
type Models struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Files is a path or a pattern, such as models/**/*.sql, or a list of them. A model and its table are named after
	// the file.
	Files []string `json:"files"`
	// Settings go by the name of a model, or by a pattern such as stg_*. A name overrides a pattern.
	Settings map[string]Settings `json:"settings,omitempty" form:"noun=model"`
}

// Settings are those of one model.
type Settings struct {
	// Description says what the table holds, for the catalogue.
	Description string `json:"description,omitempty" form:"common"`
	// Mode is append, replace, upsert, sync, scd2 or view. Default: append if the SELECT uses a macro of the cycle, and
	// otherwise replace.
	Mode spec.Mode `json:"mode,omitempty" choices:"append|replace|upsert|sync|scd2|view" form:"common"`
	loadspec.Merging
	// To gives the table another name, or a layout.
	To *Target `json:"to,omitempty"`
	// Columns gives some of the SELECT's columns a type or a description. The others are loaded too.
	Columns []Column `json:"columns,omitempty" yaml:"named"`
	// Totals names columns whose exact sums must agree from the SELECT to the table.
	Totals []string `json:"totals,omitempty"`
	// Keep drops older cycles after each run. Default: all stay.
	Keep *loadspec.Keep `json:"keep,omitempty"`
	// Hold, when false, publishes the rows at once, although an audit covers the table. Default: true.
	Hold *bool `json:"hold,omitempty"`
	// AllowEmpty, when false, fails a SELECT that gives no rows. Default: true.
	AllowEmpty *bool `json:"allow_empty,omitempty"`
	// MaxRejects is a count, or a percentage such as 0.5%. Default: 0.
	MaxRejects spec.Scalar `json:"max_rejects,omitempty"`
	AsLoad
	parts.AsStep
}

// AsLoad are the settings that make a model a plain load: it then has only the columns that it lists, if it lists any,
// and its table does not follow them.
type AsLoad struct {
	// Filter is an expression that a row must meet to be loaded.
	Filter string `json:"filter,omitempty"`
	// Rules are expressions. A row for which one is false is rejected.
	Rules []string `json:"rules,omitempty"`
	// Summary keeps a table of counts and sums in step with the rows.
	Summary *loadspec.Summary `json:"summary,omitempty"`
	// Incremental reads only the rows that are new or changed.
	Incremental *marks.Watermark `json:"incremental,omitempty"`
}

// Target is a model's table. In YAML it may be just the name.
type Target struct {
	// Table may have a schema. Default: the model's name.
	Table string `json:"table,omitempty" yaml:"short"`
	// Where confines replace, upsert, sync and scd2 to a slice of the table.
	Where string `json:"where,omitempty"`
	loadspec.Layout
}

// Column is what the settings say of one column. In YAML it may be just the type.
type Column struct {
	// Name is the column's key in YAML.
	Name string `json:"name" yaml:"name"`
	// Type is as in a load. Default: the SELECT's.
	Type string `json:"type,omitempty" yaml:"short"`
	// Required rejects rows in which the column is NULL.
	Required bool `json:"required,omitempty"`
	// Description says what the column holds, for the catalogue.
	Description string `json:"description,omitempty" form:"common"`
}

// Kind implements spec.Definition.
func (*Models) Kind() spec.Kind { return "models" }

// Traits implements spec.Definition. Those that count are of the steps which take this one's place.
func (*Models) Traits() spec.Traits { return spec.Traits{} }

// Uses implements spec.Definition.
func (m *Models) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{{Connection: m.Connection}}}
}

// Check implements spec.Definition.
func (m *Models) Check(c spec.Checker, n *decode.Node) {
	c.Database(n.Get("connection"), m.Connection)
	if len(m.Files) == 0 {
		n.Get("files").Fault("files needs a path or a pattern, such as models/**/*.sql")
	}
}
