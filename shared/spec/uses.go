package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Uses is a definition's one account of all that its step touches, with macros unexpanded. Holding, waiting, redoing,
// limits on connections, the catalogue, and whether the step can run on AWS all follow from it.
type Uses struct {
	Tables []TableUse
	Files  []FileUse
	// Variables and Channels may hold ${env:NAME}, which only some of the places where a step runs can resolve.
	Variables []Variable
	Channels  []Channel
	// Arguments are the texts given to a program whose work Weir cannot read. A macro such as {{previous}} in one shows
	// that the step reads another cycle's rows.
	Arguments []string
}

// Variable is one that a step gives to a program.
type Variable struct{ Name, Value string }

// TableUse is a table that a step names, or SQL that it runs. One that has neither only uses the connection.
type TableUse struct {
	Connection, Table string
	// SQL is a query or an expression, and Where a condition. The step reads the tables that they name.
	SQL, Where string
	// Writes is set if the step changes Table, and does not read it.
	Writes bool
	// Script is set if SQL is statements, which may change tables and call routines.
	Script bool
	// AnyTable stands for every table of the connection, and Anywhere for every table of every database. They are for
	// work that Weir cannot read.
	AnyTable, Anywhere bool

	// Listing, Details and Columns are for the catalogue. Empty details are left out, and Columns may be nil.
	Listing Listing
	Details []string
	Columns func() []ColumnUse
	// Description is the user's own words for Table.
	Description string
	// View is set if the step makes Table a view of the SQL that it reads.
	View bool
	// From is set if the step fills Table with rows, and says where it takes them. The rows have Columns and no others,
	// unless TakesAll is set: they then have every column of the first source, under its own name.
	From     []RowSource
	TakesAll bool

	// audited is set for what an audit vouches for, and check for what one of its checks uses.
	audited bool
	check   *Check
}

// isUnknown is true if Weir cannot tell which tables the use is of.
func (u TableUse) isUnknown() bool { return u.AnyTable || u.Anywhere }

// Listing says how much of a use the catalogue shows.
type Listing uint8

// The listings. OnlyTableListed leaves out the tables that Where names.
const (
	Listed Listing = iota
	OnlyTableListed
	Unlisted
)

// ColumnUse is a column that a definition mentions.
type ColumnUse struct {
	Name, Type string
	Required   bool
	// Rule says in words how the step gives the column its value.
	Rule string
	// Description is the user's own words for it.
	Description string
	// Copies names the column whose values it gets under a name that Weir has made up.
	Copies string
	// Inputs are what its value is made from, and Expression is how, unless it is a plain copy. Aggregate is set if that
	// makes one value of many rows.
	Inputs     []ColumnInput
	Expression string
	Aggregate  bool
	// ByWeir says what the column holds, if Weir itself gives it its value.
	ByWeir string
}

// RowSource is a table, a query, or the files that a pattern names.
type RowSource struct {
	Connection, Table, Query, File string
	// Own is set for the rows that the step itself writes to Table.
	Own bool
}

// ColumnInput is a column or field of a source. With no Column, it stands for the rows, as in count(*).
type ColumnInput struct {
	RowSource
	Column string
}

// Labelled makes a detail such as "mode append". It is empty if the value is.
func Labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + strings.TrimSpace(value)
}

// FileVerb says what a step does with some files.
type FileVerb uint8

// The verbs.
const (
	// WritesFile makes the one file that Pattern names. No two steps of a group may write the same.
	WritesFile FileVerb = iota
	// LoadsFiles reads the files' rows into a table.
	LoadsFiles
	// CopiesFiles reads the files as they are, and ListsFiles only their names.
	CopiesFiles
	ListsFiles
	// DeliversFiles puts copies in the connection, and has no Pattern.
	DeliversFiles
)

// FileUse names files in a connection or, if that is empty, in the project folder.
type FileUse struct {
	Verb                FileVerb
	Connection, Pattern string
	// Ready and Control name the marker and the control file that go with each.
	Ready, Control string
	// OnlyLatest is set if the step takes only the newest of the files that match.
	OnlyLatest bool
	// Removes is set if the step then takes the files away.
	Removes bool
	// IfLocal, if set, is the step's own words for why it cannot run where there is no project folder.
	IfLocal string
}

// readsUnknown gives the first use by which the step may read tables that it does not name.
func (u Uses) readsUnknown() (use TableUse, found bool) {
	for _, use := range u.Tables {
		if use.isUnknown() && !use.Writes {
			return use, true
		}
	}
	return TableUse{}, false
}

// Uses gives the account of the action's definition. A step that changes data, but names no file and no table that it
// changes, may read and change any table.
func (a Action) Uses() (uses Uses) {
	if definition := a.definition(); definition != nil {
		uses = definition.Uses()
	}
	changes := func(use TableUse) bool { return use.Writes || use.Script }
	if len(uses.Files) == 0 && !slices.ContainsFunc(uses.Tables, changes) && a.ChangesData() {
		uses.Tables = slices.Concat(uses.Tables, []TableUse{{Anywhere: true}, {Anywhere: true, Writes: true}})
	}
	return uses
}

// Use is one table that a step names, or one piece of its SQL, with the macros expanded. With neither, it stands for
// any table of the connection; with no connection either, for any table at all.
type Use struct {
	Connection, Table, SQL string
	// Writes is set if the step changes Table, and Script if SQL is statements that may change tables.
	Writes, Script bool
	// Audited is set if the step is an audit, and this is what it vouches for rather than refers to.
	Audited bool
	// View is as in TableUse.
	View bool
}

// Uses gives the tables that a step reads and writes in one run. A text whose macros do not expand is left as it is
// written, for the step itself to report.
func (p *Project) Uses(step *Step, ofStep calendar.Macros) (all []Use) {
	for _, use := range step.Uses().Tables {
		if use.isUnknown() {
			all = append(all, Use{Connection: use.Connection, Writes: use.Writes})
			continue
		}
		macros := ofStep
		if use.check != nil {
			macros, _ = p.CheckMacros(*use.check, ofStep) // a fault leaves the macros of the step
		}
		expandSQL := func(text string) string {
			sql, err := macros.SQL(text, p.EngineOf(use.Connection), func(string) string { return "''" })
			if err != nil {
				return text
			}
			return sql
		}
		if use.Table != "" {
			table, err := macros.Text(use.Table)
			if err != nil {
				table = use.Table
			}
			all = append(all, Use{
				Connection: use.Connection, Table: table, Writes: use.Writes, Audited: use.audited, View: use.View,
			})
		}
		if use.SQL != "" {
			sql := expandSQL(use.SQL)
			all = append(all, Use{Connection: use.Connection, SQL: sql, Script: use.Script, Audited: use.audited})
		}
		if use.Where != "" {
			all = append(all, Use{Connection: use.Connection, SQL: expandSQL(use.Where)})
		}
	}
	return all
}

// EngineOf names the engine of a connection. It takes one that only a run can tell for PostgreSQL, whose SQL is nearest
// to the standard.
func (p *Project) EngineOf(connection string) string {
	engine, _ := Engine(p.Connections[connection])
	return cmp.Or(engine, sqltext.Postgres)
}
