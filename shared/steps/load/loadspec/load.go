// Package loadspec is the definition of a load: its settings, their checks, and what they tell of the step. It is apart
// from package load so that the packages which do a load's work can import it.
package loadspec

import (
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/marks"
)

// Load copies the rows of a file, a table or a query into a table.
type Load struct {
	// From is where the rows come from.
	From Source `json:"from" form:"source"`
	// To is where they go.
	To Target `json:"to"`
	// Description says what the table holds, for the catalogue.
	Description string `json:"description,omitempty"`
	// Columns are the only ones loaded. Default: every column of the source, typed as in the target, else as in a
	// source table, else as text.
	// On a form: Only these are loaded. With none listed, every column of the source is.
	Columns Columns `json:"columns,omitempty" yaml:"named" form:"common,columns=to"`
	// NewColumns says what becomes of a source's column that Columns does not list or, without Columns, that the table
	// lacks: add, ignore or fail. With add, a table that Weir made gains the column, and any wider type. Default: a
	// warning with Columns, and otherwise fail.
	// On a form: What becomes of a column that is not listed or, with none listed, that the table lacks.
	NewColumns NewColumns `json:"new_columns,omitempty" choices:"add|ignore|fail"`
	// Filter is an expression that a row must meet to be loaded. The rest are counted as filtered.
	Filter string `json:"filter,omitempty" form:"common,code"`
	// Rules are expressions. A row for which one is false is rejected.
	Rules []string `json:"rules,omitempty" form:"common,code"`
	// Summary keeps a table of counts and sums in step with the loaded rows.
	Summary *Summary `json:"summary,omitempty"`
	// Mode is append, replace, upsert, sync or scd2. Default: append.
	// On a form: What becomes of the rows that the table has already.
	Mode spec.Mode `json:"mode,omitempty" choices:"append|replace|upsert|sync|scd2" form:"common"`
	Merging
	// Incremental reads only the rows of a table or query that are new or changed. It needs Key, and implies upsert.
	Incremental *marks.Watermark `json:"incremental,omitempty"`
	// Hold, when false, publishes the rows at once, although a later audit covers the table. Default: true.
	// On a form: With No, readers see the rows at once, before any audit of the table has passed.
	Hold *bool `json:"hold,omitempty"`
	// Keep drops older cycles and period tables after each load. Default: all stay.
	Keep *Keep `json:"keep,omitempty"`
	// MaxRejects is a count, or a percentage such as 0.5%. Default: 0.
	MaxRejects spec.Scalar `json:"max_rejects,omitempty"`
	// Totals names columns whose exact sums must agree from source to target.
	Totals []string `json:"totals,omitempty" form:"columns=to"`
	// AllowEmpty lets a source with no rows load.
	AllowEmpty bool `json:"allow_empty,omitempty"`
	// Model is set if the load stands for a model. Every column of its query is then loaded, Columns only says more of
	// some, and the table follows changes in them.
	Model bool `json:"model,omitempty" yaml:"-"`
	// Replica is set if the load stands for one table of a replicate step.
	Replica *Replica `json:"replica,omitempty" yaml:"-"`
}

// NewColumns is what a load does about a column that it has no place for.
type NewColumns string

// The values of Load.NewColumns.
const (
	AddNew    NewColumns = "add"
	IgnoreNew NewColumns = "ignore"
	FailOnNew NewColumns = "fail"
)

// Source is a file, a table or a query to read.
type Source struct {
	// File is a path from the project folder, or from Connection.
	// On a form: Such as in/orders_{{date}}.csv. A * matches many.
	File string `json:"file,omitempty" form:"common"`
	// Table is a table or view of Connection.
	// On a form: A table or view, in place of a file.
	Table string `json:"table,omitempty"`
	// Query is a select on Connection.
	// On a form: A select statement, in place of a file or table.
	Query string `json:"query,omitempty" form:"common"`
	// QueryFile is a file of the project that holds the select, in place of Query.
	QueryFile string `json:"query_file,omitempty"`
	// Where picks the rows of Table or Query to load.
	Where string `json:"where,omitempty"`
	// RowSecurity says that row-level security is expected to hide rows of Table or Query. Without it, a sync or
	// replace fails where a policy applies.
	RowSecurity bool `json:"row_security,omitempty"`
	// Connection names the database of Table or Query, or the location that holds File. Default for a
	// file: the project folder.
	// On a form: The database, or the place that holds the file. For a file in the project's folder, leave it.
	Connection string `json:"connection,omitempty"`
	steps.Arrival
	// Format is CHOICES. Default: from the file's extension.
	Format string `json:"format,omitempty"`
	// Encoding is the file's character set. Default: utf-8.
	Encoding string `json:"encoding,omitempty"`
	// Delimiter separates fields. Default: the one that the header uses.
	Delimiter string `json:"delimiter,omitempty"`
	// Decimal is the decimal mark, "." or ",".
	Decimal string `json:"decimal,omitempty" choices:".|,"`
	// Quote is how a field in double quotes holds a quote: written twice, or after a backslash. With none, quotes are
	// plain text. Default: double.
	Quote string `json:"quote,omitempty" choices:"double|backslash|none"`
	// Header is the header's line, such as 5, or its lines, such as 3-4. With false the file has none, and its fields
	// are Columns in order. Default: true, for the line that has the columns' names.
	Header formats.Header `json:"header,omitempty" suggest:"true|false"`
	// Footer is the number of lines at the end that are not rows, such as a total.
	Footer *Footer `json:"footer,omitempty"`
	// Unended lets a file's last line lack a line end, although the feed's other files have one.
	// On a form: Without this, such a file fails as cut short.
	Unended bool `json:"unended,omitempty"`
	// Nulls lists cell values that mean NULL.
	// On a form: Values that stand for an empty cell, such as NA.
	Nulls []spec.Scalar `json:"nulls,omitempty" yaml:"nulltext"`
	// Pick loads one of the files that a glob matches: the latest to change, or the only one.
	// Default: all of them.
	Pick string `json:"pick,omitempty" choices:"latest|one"`
	// Member is the name, or a pattern, of the file to read in a zip archive. Default: its only file.
	Member string `json:"member,omitempty"`
	// Sheet is the name or number of a worksheet of an xlsx file. Default: the first that is not hidden.
	Sheet string `json:"sheet,omitempty"`
	// Merged says whether an amount that is merged over several rows of a sheet loads once, or is to repeat in each.
	Merged string `json:"merged,omitempty" choices:"once|repeat"`
	// Record is the XML element that is one row: its name, or its path such as calls/call. Default: the one that
	// repeats.
	Record string `json:"record,omitempty"`
	// Fields gives the first and last place of each field in a line of fixed-width text, such as 1-8.
	Fields map[string]spec.Scalar `json:"fields,omitempty"`
	// Unit is what the places of Fields count: characters or bytes.
	Unit string `json:"unit,omitempty" choices:"characters|bytes"`
	// Control says where the sender states the totals that the file must have.
	Control *Control `json:"control,omitempty"`
}

// InDatabase reports whether the source is a table or a query.
func (s Source) InDatabase() bool { return s.Table != "" || s.Query != "" || s.QueryFile != "" }

// ByPlace reports whether the source is a file whose fields have no names, and are the load's columns in order.
func (s Source) ByPlace() bool {
	return !s.InDatabase() && s.Header == formats.NoHeader && len(s.Fields) == 0
}

// Target is a table to write.
type Target struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is created if it is missing.
	Table string `json:"table"`
	// Where confines replace, upsert and sync to a slice of the table.
	Where string `json:"where,omitempty"`
	Layout
}

// Listed gives the columns that are the only ones loaded. It is empty if all of the source's are.
func (load *Load) Listed() Columns {
	if load.Model {
		return nil
	}
	return load.Columns
}

// Columns is a mapping in YAML, whose order is kept.
type Columns []Column

// Column is one loaded column. In YAML it may be just the type.
type Column struct {
	// Name is the column's key in YAML, and its name in the table.
	Name string `json:"name" yaml:"name"`
	// Type is text, int, decimal(p,s), float, bool, date, timestamp, timestamptz or bytes.
	// On a form: Such as text, int, decimal(12,2) or date.
	Type string `json:"type" yaml:"short" suggest:"text|int|decimal(12,2)|float|bool|date|timestamp|timestamptz|bytes"`
	// From is the source's name for the column, or a list of the names that it may have. Default: Name.
	// On a form: The source's name, if it differs. Add each other name that it may have.
	From Alternatives `json:"from,omitempty" form:"common,bare,columns=from"`
	// Format is how a date or time is written, such as DD/MM/YYYY, or a list of the ways. A value that two of them read
	// differently is rejected.
	Format Alternatives `json:"format,omitempty" form:"bare"`
	// Optional lets the source lack the column, which is then NULL, or its default.
	Optional bool `json:"optional,omitempty"`
	// Required rejects rows in which the column is NULL.
	// On a form: Rejects rows without it.
	Required bool `json:"required,omitempty" form:"common"`
	// Map replaces the cells that it lists. Others stay as they are. A replacement may be null.
	Map map[string]*spec.Scalar `json:"map,omitempty"`
	// Expr computes the value. In it, the column's own name stands for its cell.
	// On a form: Such as upper(trim(region)).
	Expr string `json:"expr,omitempty" form:"common"`
	// Default takes the place of NULL.
	Default *spec.Scalar `json:"default,omitempty"`
	// Lookup replaces the value with what a table has for it: -1 if it has nothing, and -2 for NULL.
	Lookup *Dictionary `json:"lookup,omitempty"`
	// Description says what the column holds, for the catalogue.
	Description string `json:"description,omitempty"`
}

// Dictionary is a table in which a column's values are looked up.
type Dictionary struct {
	// Connection names the database. Default: the one that the load writes to.
	Connection string `json:"connection,omitempty"`
	// Table is a table or view.
	Table string `json:"table"`
	// Key is the table's column that is matched.
	Key string `json:"key" form:"columns"`
	// Value is the table's column that is loaded.
	Value string `json:"value" form:"columns"`
	// Where picks the table's rows.
	Where string `json:"where,omitempty"`
}

// Summary is a table with one row for each group of loaded rows.
type Summary struct {
	// By names the columns to group by, which may include etl_cycle.
	By []string `json:"by"`
	// Values gives each further column of the summary as count(*), or as the count, sum, min or max of a column.
	Values map[string]string `json:"values"`
	// To is the summary's table.
	To SummaryTarget `json:"to"`
}

// SummaryTarget is a summary's table. In YAML it may be just the name.
type SummaryTarget struct {
	// Connection can only be the one that the load writes to.
	Connection string `json:"connection,omitempty"`
	// Table is created if it is missing.
	Table string `json:"table" yaml:"short"`
}

// Choices implements decode.Chooser.
func (Source) Choices() map[string][]string { return map[string][]string{"format": catalog.Names()} }
