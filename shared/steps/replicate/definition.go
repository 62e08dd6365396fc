// Package replicate is the step that stands for the tables of a database. Each becomes a load.
//
// The tables are listed when a version is made, and stored in it (expand.go, listing.go). The step itself stays, ahead of
// its loads: each run, it reports how the database has come to differ from that list (run.go).
package replicate

import (
	"path"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/steps/parts"
)

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Replicate), Run: run}

// Replicate copies the tables of a database, with a load for each: a sync by its primary key, or else a replace.
type Replicate struct {
	// From is the database to copy, and which of its tables.
	From Schema `json:"from"`
	// To is where the copies go.
	To Copies `json:"to"`
	// Settings go by the name of a table, or by a pattern such as log_*. A name overrides a pattern.
	Settings map[string]TableSettings `json:"settings,omitempty" form:"noun=table"`
	// Tables are those that the version has a load for.
	Tables []Table `json:"tables,omitempty" yaml:"-"`
	// Excluded is what the version remembers of the matches of exclude.
	Excluded []loadspec.Excluded `json:"excluded,omitempty" yaml:"-"`
	// Within is set if the copies go to the source's own database.
	Within bool `json:"within,omitempty" yaml:"-"`
}

// Schema picks tables and columns of a database.
type Schema struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Tables are names or patterns, such as orders, "*" or sales.*. A view is copied only by its name. Default: "*".
	Tables []string `json:"tables,omitempty" form:"common"`
	// Exclude names the tables, such as tmp_*, and the columns, such as staff.password, that are never read.
	Exclude []string `json:"exclude,omitempty" form:"common"`
	// Gone names excluded columns and tables that the source has dropped or renamed, so that copying may go on.
	Gone []string `json:"gone,omitempty"`
	// Snapshot, when false, reads each table as it is when its turn comes, side by side with the others. Default: true.
	Snapshot *bool `json:"snapshot,omitempty"`
}

// Copies says where the tables are copied to. Each has the name of its source.
type Copies struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Schema is the one that takes the copies. It must exist. Default: the connection's own.
	Schema string `json:"schema,omitempty" form:"common"`
	// Prefix starts the name of each copy.
	Prefix string `json:"prefix,omitempty"`
}

// TableSettings are those of one table.
type TableSettings struct {
	// Description says what the table holds, for the catalogue.
	Description string `json:"description,omitempty"`
	// Mode is append, replace, upsert, sync or scd2. Default: sync if the table has a key, and otherwise replace.
	Mode spec.Mode `json:"mode,omitempty" choices:"append|replace|upsert|sync|scd2" form:"common"`
	loadspec.Merging
	// Incremental reads only the rows that are new or changed. It cannot see a delete.
	Incremental *marks.Watermark `json:"incremental,omitempty" form:"common"`
	// From says which of the table's rows to read, and how.
	From *Reading `json:"from,omitempty"`
	// To gives the copy another name, or a layout.
	To *Copy `json:"to,omitempty"`
	// Columns are the only ones loaded. Default: all that are not excluded.
	Columns loadspec.Columns `json:"columns,omitempty" yaml:"named"`
	// NewColumns says what becomes of a column that the copy lacks: add, ignore or fail. Default: add, unless Columns
	// lists some.
	NewColumns loadspec.NewColumns `json:"new_columns,omitempty" choices:"add|ignore|fail"`
	// Filter is an expression that a row must meet to be loaded.
	Filter string `json:"filter,omitempty" form:"code"`
	// Rules are expressions. A row for which one is false is rejected.
	Rules []string `json:"rules,omitempty" form:"code"`
	// Summary keeps a table of counts and sums in step with the rows.
	Summary *loadspec.Summary `json:"summary,omitempty"`
	// Totals names columns whose exact sums must agree from the source to the copy.
	Totals []string `json:"totals,omitempty"`
	// Keep drops older cycles after each run. Default: all stay.
	Keep *loadspec.Keep `json:"keep,omitempty"`
	// Hold, when false, publishes the rows at once, although an audit covers the table. Default: true.
	Hold *bool `json:"hold,omitempty"`
	// AllowEmpty, when true, lets a source with no rows empty a copy that is replaced. When false, it fails any source
	// with no rows.
	AllowEmpty *bool `json:"allow_empty,omitempty"`
	// MaxRejects is a count, or a percentage such as 0.5%. Default: 0.
	MaxRejects spec.Scalar `json:"max_rejects,omitempty"`
	parts.AsStep
}

// Reading has those keys of a load's from that apply to one table.
type Reading struct {
	// Where picks the rows to copy.
	Where string `json:"where,omitempty"`
	// Nulls lists values that mean NULL, such as 0000-00-00.
	Nulls []spec.Scalar `json:"nulls,omitempty" yaml:"nulltext"`
	// RowSecurity says that row-level security is expected to hide rows.
	RowSecurity bool `json:"row_security,omitempty"`
}

// Copy is the table that takes a source's rows. In YAML it may be just the name.
type Copy struct {
	// Table may have a schema. Default: the source's name.
	Table string `json:"table,omitempty" yaml:"short"`
	// Where confines the load to a slice of the table.
	Where string `json:"where,omitempty"`
	loadspec.Layout
}

// Table is what a version remembers of one that it copies.
type Table struct {
	// Name is as in spec.SourceTable, and Step is its load's without the replicate step's own.
	Name string `json:"name"`
	Step string `json:"step"`
	// Key is its primary key, unless a part of that is excluded.
	Key  []string `json:"key,omitempty"`
	View bool     `json:"view,omitempty"`
	// Ancestors are the tables that it has inherited from, and HasHeirs is set if any inherits from it.
	Ancestors []string `json:"ancestors,omitempty"`
	HasHeirs  bool     `json:"has_heirs,omitempty"`
	// New is set if it appeared after the step had listed the others.
	New bool `json:"new,omitempty"`
}

// Kind implements spec.Definition.
func (*Replicate) Kind() spec.Kind { return "replicate" }

// Traits implements spec.Definition. They are those of the step that goes ahead of the loads.
func (*Replicate) Traits() spec.Traits {
	return spec.Traits{ReadOnly: true, CanBeTried: true, ListsTables: true}
}

// Uses implements spec.Definition.
func (r *Replicate) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{{Connection: r.From.Connection}}}
}

// Resolve implements spec.Resolver.
func (r *Replicate) Resolve(_ spec.Checker, n *decode.Node) {
	if !n.Get("from").Has("tables") {
		r.From.Tables = []string{"*"}
	}
}

// Check implements spec.Definition.
func (r *Replicate) Check(c spec.Checker, n *decode.Node) {
	if !n.Has("from") || !n.Has("to") {
		return
	}
	from, to := n.Get("from"), n.Get("to")
	c.Database(from.Get("connection"), r.From.Connection)
	c.Database(to.Get("connection"), r.To.Connection)
	if c.SameDatabase(r.From.Connection, r.To.Connection) && r.To.Schema == "" && r.To.Prefix == "" {
		to.Fault("each table would be copied onto itself; give to another connection, a schema or a prefix")
	}
	if len(r.From.Tables) == 0 {
		from.Get("tables").Fault(`tables is empty; write "*" for all of them`)
	}
	for key, entries := range map[string][]string{"tables": r.From.Tables, "exclude": r.From.Exclude, "gone": r.From.Gone} {
		for i, entry := range entries {
			checkEntry(from.Get(key).Item(i), entry)
		}
	}
	spec.RefuseMacros(to.Get("schema"), "schema", r.To.Schema)
	spec.RefuseMacros(to.Get("prefix"), "prefix", r.To.Prefix)
}

func checkEntry(n *decode.Node, entry string) {
	spec.RefuseMacros(n, "the name of a table or column", entry)
	if _, err := path.Match(entry, ""); err != nil && !strings.Contains(entry, `"`) || strings.TrimSpace(entry) == "" {
		n.Fault("%q is not a name or a pattern; use *, ? and [...], or put the name in double quotes", entry)
	}
}
