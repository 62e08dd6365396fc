package warehouse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// Dialect holds all that differs between the SQL of engines, by topic, so that no step has to ask which one it is on.
//
// An engine must supply every interface and function here that is not tagged optional. The suite in warehousetest
// checks that it does, and tries what each part and each trait means on a real database.
type Dialect struct {
	// Engine is one of the names in sqltext. A step passes it to that package, and never compares it.
	Engine string
	Naming
	Literals
	Comparison
	Ordering
	Grouping
	Scales
	Catalogue
	DDL
	Traits
	Shortcuts `dialect:"optional"`
	Merging   Merging   `dialect:"optional"`
	Layout    Layout    `dialect:"optional"`
	Reshaping Reshaping `dialect:"optional"`
}

// SameEngine tells whether the Native types of one dialect's columns mean the same in the other's.
func (d Dialect) SameEngine(other Dialect) bool { return d.Engine == other.Engine }

// Literals is how an engine writes constants.
type Literals struct {
	// Text writes text as a string constant.
	Text func(text string) string
	// Typed stands behind Value, for all but whole numbers.
	Typed func(text string, t rows.Type) string
}

// Value writes a constant of type t, given its text as Rows.Values or rows.Value.AppendText has it.
func (l Literals) Value(text string, t rows.Type) string {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && t.Kind == rows.Int {
		return text
	}
	return l.Typed(text, t)
}

// Catalogue has the queries by which an engine describes its tables. A table that is given as a string is SQL.
type Catalogue struct {
	// Tables is a query for each table and view: its schema, or an empty one for the default; its name; and 1 for a
	// view, or 2 for a virtual table or one that holds its data.
	Tables string `dialect:"required"`
	// Ancestors is a query for each table that inherits from another, however distantly: the schema and the name of
	// each of the two, as in Tables. An engine that has it reads a table without its heirs by FROM ONLY.
	Ancestors string `dialect:"optional"`
	// Identity is a query whose rows tell a running database from any other, by whatever URL it is reached.
	Identity string `dialect:"optional"`
	// InSchema gives a query for the schema and the name of each table and view whose schema has a name, in any letter
	// case. A schema that has none gives one row, with no table. An empty name means the tables that need no schema.
	InSchema func(schema string) string
	// Sequenced gives a query for the names of the columns that take numbers from a sequence which does not follow the
	// values that they are given. It is not for an engine whose Tx is a Sequencer.
	Sequenced func(table Table) string `dialect:"optional"`
	// StoredSQL is a query for the name and the text of each of the user's views and routines.
	StoredSQL string `dialect:"required"`
	// PrimaryKey gives a query for the names of the columns of a table's primary key, in order.
	PrimaryKey func(table Table) string
	// Children gives a query for the names of the other tables that have a foreign key to table.
	Children func(table string) string
	// Dependents gives a query for the names of the views and the like that would break if table were dropped.
	Dependents func(table string) string
	// Cascades gives a query for the names of the tables that a foreign key changes when rows of table are deleted.
	Cascades func(table Table) string
	// Links gives a query with a row for each column of those foreign keys, a key at a time. A row has the table that
	// has the key, as SQL; the key's name; the column, as SQL, or NULL if some of its rows may be hidden; and the name
	// of the column that it refers to. With Links, Cascades includes a key of table to itself. Without it, Weir takes
	// every cascade to reach some row.
	Links func(table Table) string `dialect:"optional"`
}

// DDL is how an engine's tables are declared and filled.
type DDL struct {
	// TypeName gives the column type that holds t without loss.
	TypeName func(t rows.Type) string
	// OwnText gives the type of an OwnTable's text, if that of TypeName would not compare exactly or fit in a key.
	// A length of 0 sets no limit.
	OwnText func(length int) string `dialect:"optional"`
	// FitRow widens the types of some columns of a new table, if together they would be more than a row may declare.
	FitRow func(columns []Column) `dialect:"optional"`
	// IndexColumns stands behind keyParts, where an index cannot take the whole of a long value.
	IndexColumns func(key []Column) string `dialect:"optional"`
	// TableOptions follows the columns of each table that Weir creates.
	TableOptions string
	// ScratchPrefix starts the name of a scratch table.
	ScratchPrefix string
	// CreateScratch gives the statements, none of which may commit, that make a scratch table, if CREATE TEMPORARY
	// TABLE and CREATE INDEX will not do. All its arguments are SQL, and key may be empty.
	CreateScratch func(table, definitions, key string) []string `dialect:"optional"`
	// InsertFrom gives a statement that inserts every row of query as it is, or fails. All its arguments are SQL.
	InsertFrom func(table, columns, query string) string
	// ShortLockWait, unless empty, is a statement after which a transaction fails rather than wait long for a lock.
	ShortLockWait string
}

// Traits are the ways in which an engine departs from what standard SQL would lead a step to expect.
type Traits struct {
	// DDLCommits is set if CREATE, ALTER, DROP and TRUNCATE commit the transaction that they run in.
	DDLCommits bool
	// NoNUL is set if text cannot hold a NUL byte.
	NoNUL bool
	// NoNaN is set if a float cannot hold NaN.
	NoNaN bool
	// EmptyIsNull is set if empty text is stored as NULL.
	EmptyIsNull bool
	// NoLimits is set if the engine does not hold a column to its declared type, length or digits.
	NoLimits bool
	// TimesAreText is set if dates and times are kept, and compared, as whatever text they were written in.
	TimesAreText bool
	// NumberDigits, unless it is 0, is the most digits of a decimal that is kept as a number. A wider one is kept as
	// text, which other programs do not compare as a number.
	NumberDigits int
	// NoDay, if a date can be on no day of the calendar, as 0000-00-00 is, is the format of a condition that finds it.
	NoDay string
	// Coerces is set if the engine compares values of different types by converting one, even where that loses it.
	Coerces bool
	// AssignsInOrder is set if each value of an UPDATE sees the columns that were set before it, and not the old row.
	AssignsInOrder bool
	// BareColumns is set if a query may select a plain column beside an aggregate, and takes it from any one row.
	BareColumns bool
}

// Shortcuts make work quicker. The results are the same without them.
type Shortcuts struct {
	// ParallelInserts is set if two connections fill one table faster than one does.
	ParallelInserts bool
	// TakesOdd is set if Insert takes the Odd values that Extract gives on the same engine.
	TakesOdd bool
	// SlowOuterJoins is set if an outer join with no index tries every pair of rows.
	SlowOuterJoins bool
	// Intercepts gives a query that has a row if a trigger or the like could drop a row on its way into table.
	Intercepts func(table Table) string
	Verbatim   Verbatim
	// Digest gives an aggregate that changes with any value of some columns, which are SQL, in any row.
	Digest func(columns []string) string
	// Unlisted gives the condition that a value is none of a few constants, in a form that is quicker than NOT IN.
	// NULL meets it too.
	Unlisted func(expression string, constants []string) string
}

// Verbatim says when a table holds exactly the values that Insert sent it. An engine has both parts, or neither.
type Verbatim struct {
	// Types has the names of the types that do, in small letters and without their limits.
	Types []string
	// Rewrites gives a query that has a row if a trigger or the like could change the rows that go into table.
	Rewrites func(table Table) string
}

// Keeps tells whether each column has one of Types, and takes no value from the database.
func (v Verbatim) Keeps(columns []Column) bool {
	return v.Rewrites != nil && !slices.ContainsFunc(columns, func(c Column) bool {
		name, _, limited := strings.Cut(strings.ToLower(c.Native), "(")
		rounded := limited && c.Type.Kind == rows.Float
		return c.HasDefault || c.Generated || rounded || !slices.Contains(v.Types, name)
	})
}
