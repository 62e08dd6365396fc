package spec

// Load copies rows from a source into a table.
type Load struct {
	// From is where the rows come from.
	From Source `json:"from"`
	// To is where they go.
	To Target `json:"to"`
	// Columns are the only ones loaded. Default: every column of the source, typed as in the target, else as in a
	// source table, else as text.
	Columns Columns `json:"columns,omitempty"`
	// Filter is an expression that a row must meet to be loaded. The rest are counted as filtered.
	Filter string `json:"filter,omitempty"`
	// Rules are expressions. A row for which one is false is rejected.
	Rules []string `json:"rules,omitempty"`
	// Summary keeps a table of counts and sums in step with the loaded rows.
	Summary *Summary `json:"summary,omitempty"`
	// Mode is append, replace, upsert or sync. Default: append.
	Mode Mode `json:"mode,omitempty"`
	Merging
	// Incremental reads only the rows of a table or query that are new or changed. It needs Key, and implies upsert.
	Incremental *Watermark `json:"incremental,omitempty"`
	// Hold, when false, publishes the rows at once, although a later audit covers the table. Default: true.
	Hold *bool `json:"hold,omitempty"`
	// Keep drops older cycles and period tables after each load. Default: all stay.
	Keep *Keep `json:"keep,omitempty"`
	// MaxRejects is a count, or a percentage such as 0.5%. Default: 0.
	MaxRejects Scalar `json:"max_rejects,omitempty"`
	// Totals names columns whose exact sums must agree from source to target.
	Totals []string `json:"totals,omitempty"`
	// AllowEmpty lets a source with no rows load.
	AllowEmpty bool `json:"allow_empty,omitempty"`
}

// Mode says what becomes of the rows that a table already has.
type Mode string

// The load modes.
const (
	// Append replaces only what the same step loaded for the same cycle.
	Append Mode = "append"
	// Replace replaces every row, or those within Target.Where.
	Replace Mode = "replace"
	// Upsert inserts the rows whose key is new, and updates those that differ.
	Upsert Mode = "upsert"
	// Sync is Upsert, and deletes the rows that the source lacks.
	Sync Mode = "sync"
)

// Source is a file, a table or a query to read.
type Source struct {
	// File is a path from the project folder, or from Connection.
	File string `json:"file,omitempty"`
	// Table is a table or view of Connection.
	Table string `json:"table,omitempty"`
	// Query is a select on Connection.
	Query string `json:"query,omitempty"`
	// Where picks the rows of Table or Query to load.
	Where string `json:"where,omitempty"`
	// RowSecurity says that row-level security is expected to hide rows of Table or Query. Without it, a sync or
	// replace fails where a policy applies.
	RowSecurity bool `json:"row_security,omitempty"`
	// Connection names the database of Table or Query, or the location that holds File. Default for a
	// file: the project folder.
	Connection string `json:"connection,omitempty"`
	Arrival
	// Format is how the file is written. Default: from the file's extension.
	Format string `json:"format,omitempty"`
	// Encoding is the file's character set. Default: utf-8.
	Encoding string `json:"encoding,omitempty"`
	// Delimiter separates fields. Default: the one that the header uses.
	Delimiter string `json:"delimiter,omitempty"`
	// Decimal is the decimal mark, "." or ",".
	Decimal string `json:"decimal,omitempty"`
	// Header, when false, means that the file has none, and its fields are Columns in order. Default: true.
	Header *bool `json:"header,omitempty"`
	// Nulls lists cell values that mean NULL.
	Nulls []Scalar `json:"nulls,omitempty"`
	// Pick loads one of the files that a glob matches: the latest to change, or the only one.
	// Default: all of them.
	Pick string `json:"pick,omitempty"`
	// Member is the name, or a pattern, of the file to read in a zip archive. Default: its only file.
	Member string `json:"member,omitempty"`
	// Sheet is the name or number of a worksheet of an xlsx file. Default: the first that is not hidden.
	Sheet string `json:"sheet,omitempty"`
	// Merged says whether an amount that is merged over several rows of a sheet loads once, or is to repeat in each.
	Merged string `json:"merged,omitempty"`
	// Record is the XML element that is one row: its name, or its path such as calls/call. Default: the one that repeats.
	Record string `json:"record,omitempty"`
	// Fields gives the first and last place of each field in a line of fixed-width text, such as 1-8.
	Fields map[string]Scalar `json:"fields,omitempty"`
	// Unit is what the places of Fields count: characters or bytes.
	Unit string `json:"unit,omitempty"`
	// Control says where the sender states the totals that the file must have.
	Control *Control `json:"control,omitempty"`
}

// InDatabase reports whether the source is a table or a query.
func (s Source) InDatabase() bool { return s.Table != "" || s.Query != "" }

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

// Columns is a mapping in YAML, whose order is kept.
type Columns []Column

// Column is one loaded column. In YAML it may be just the type.
type Column struct {
	// Name is the column's key in YAML, and its name in the table.
	Name string `json:"name"`
	// Type is text, int, decimal(p,s), float, bool, date, timestamp, timestamptz or bytes.
	Type string `json:"type"`
	// From is the source's name for the column. Default: Name.
	From string `json:"from,omitempty"`
	// Format is how a date or time is written, such as DD/MM/YYYY.
	Format string `json:"format,omitempty"`
	// Required rejects rows in which the column is NULL.
	Required bool `json:"required,omitempty"`
	// Map replaces the cells that it lists. Others stay as they are. A replacement may be null.
	Map map[string]*Scalar `json:"map,omitempty"`
	// Expr computes the value. In it, the column's own name stands for its cell.
	Expr string `json:"expr,omitempty"`
	// Default takes the place of NULL.
	Default *Scalar `json:"default,omitempty"`
	// Lookup replaces the value with what a table has for it: -1 if it has nothing, and -2 for NULL.
	Lookup *Dictionary `json:"lookup,omitempty"`
}

// Dictionary is a table in which a column's values are looked up.
type Dictionary struct {
	// Connection names the database. Default: the one that the load writes to.
	Connection string `json:"connection,omitempty"`
	// Table is a table or view.
	Table string `json:"table"`
	// Key is the table's column that is matched.
	Key string `json:"key"`
	// Value is the table's column that is loaded.
	Value string `json:"value"`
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
	Table string `json:"table"`
}
