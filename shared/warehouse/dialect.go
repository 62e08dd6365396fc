package warehouse

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/rows"
)

// Dialect holds what differs between the SQL of engines.
type Dialect struct {
	// Engine is one of the names in sqltext.
	Engine string
	// Fold gives the name that the engine stores for an unquoted one.
	Fold func(name string) string
	// Literal writes text as a string constant.
	Literal func(text string) string
	// TypeName gives the column type that holds t without loss.
	TypeName func(t rows.Type) string
	// Cascades gives a query for the names of the tables that a foreign key changes when rows of table are deleted.
	Cascades func(table Table) string
	// Links, if set, gives a query with a row for each column of those keys, a key at a time: the table that has the key,
	// as SQL; the key's name; the column, as SQL, or NULL if some rows may be hidden; and the name of the one that it refers
	// to. With Links, Cascades includes a key of table to itself.
	Links func(table Table) string
	// Children gives a query for the names of the other tables that have a foreign key to table, which is SQL.
	Children func(table string) string
	// Dependents gives a query for the names of the views and the like that would break if table, which is SQL, were dropped.
	Dependents func(table string) string
	// Intercepts, if set, gives a query that has a row if a trigger or the like could drop a row on its way into table.
	Intercepts func(table Table) string
	// Tables is a query for each table and view: its schema, or '' for the default one; its name; and 1 for a view.
	Tables string
	// StoredSQL is a query for the name and the text of each of the user's views and routines.
	StoredSQL string
	// PrimaryKey gives a query for the names of the columns of a table's primary key, in order.
	PrimaryKey func(table Table) string
	// InsertFrom gives a statement that inserts every row of query as it is, or fails. All three are SQL.
	InsertFrom func(table, columns, query string) string
	// Digest, if set, gives an aggregate that changes with any value of some columns, which are SQL, in any row.
	Digest func(columns []string) string
	// Impatience, unless empty, is a statement after which a transaction fails rather than wait long for a lock.
	Impatience string
	// MaxName is the most bytes that the engine keeps of a name. 0 sets no limit.
	MaxName int
	// NoNUL is set if text cannot hold a NUL byte; NoNaN, if a float cannot hold NaN.
	NoNUL, NoNaN bool
	// EmptyIsNull is set if empty text is stored as NULL.
	EmptyIsNull bool
	// TakesOdd is set if Insert takes the Odd values that Extract gives on the same engine.
	TakesOdd bool
	// NoLimits is set if the engine does not hold a column to its declared length or digits.
	NoLimits bool
	// ParallelInserts is set if two connections fill one table faster than one does.
	ParallelInserts bool
	// DDLCommits is set if CREATE, ALTER, DROP and TRUNCATE commit the transaction that they run in.
	DDLCommits bool

	// The rest may be left out where the engine's SQL is like PostgreSQL's.

	Merging Merging
	Layout  Layout
	// QuoteMark encloses a name.
	QuoteMark string
	// Brackets is set if a user may write a table as [schema].[table].
	Brackets bool
	// OwnText gives the type of an OwnTable's text, which compares exactly. A length of 0 sets no limit.
	OwnText func(length int) string
	// LimitRows, TypedLiteral, Bytewise and IndexColumns stand behind Limit, Value, Exactly and KeyParts.
	LimitRows    func(query string, n int) string
	TypedLiteral func(text string, t rows.Type) string
	Bytewise     func(expression string, of Column) string
	IndexColumns func(key []Column) string
	// NoDay is the format of the condition that a date or timestamp is on no day of the calendar, as 0000-00-00 is.
	NoDay string
	// NotDistinct is the format of the condition behind Same.
	NotDistinct string
	// Identical stands behind Same where the condition depends on the type.
	Identical func(a, b string, of Column) string
	// NullsLast is the format of the sort keys behind Ascending.
	NullsLast string
	// FitRow widens the types of some columns of a new table, if together they would be more than a row may declare.
	FitRow func(columns []Column)
	// TableOptions follows the columns of each table that Weir creates.
	TableOptions string
	// ScratchPrefix starts the name of a scratch table.
	ScratchPrefix string
	// CreateScratch gives statements, none of which commits, that make a scratch table. key may be empty. All are SQL.
	CreateScratch func(table, definitions, key string) []string
}

// Quote writes a name exactly as given.
func (d Dialect) Quote(name string) string {
	mark := cmp.Or(d.QuoteMark, `"`)
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// Stored gives the name that the database has for one that a user wrote. A plain name, even a reserved word, is
// stored so that unquoted SQL finds it. Any other, or one in double quotes, is kept as it is.
func (d Dialect) Stored(name string) string {
	if inner, quoted := unquote(name); quoted || !plain(name) {
		return inner
	}
	return d.Fold(name)
}

// Column writes a user's name for a column as SQL.
func (d Dialect) Column(name string) string { return d.Quote(d.Stored(name)) }

// Table writes a user's name for a table, which may be schema.table, as SQL.
func (d Dialect) Table(name string) string {
	parts := d.split(name)
	for i, part := range parts {
		parts[i] = d.Column(part)
	}
	return strings.Join(parts, ".")
}

// Bare gives the name that the database has for a table, without its schema.
func (d Dialect) Bare(name string) string {
	parts := d.split(name)
	return d.Stored(parts[len(parts)-1])
}

var bracketed = regexp.MustCompile(`"[^"]*"|\[([^\]]|\]\])*\]`)

func (d Dialect) split(name string) []string {
	if !d.Brackets {
		return SplitName(name)
	}
	return SplitName(bracketed.ReplaceAllStringFunc(name, func(part string) string {
		if part[0] == '"' {
			return part
		}
		return d.Quote(strings.ReplaceAll(part[1:len(part)-1], "]]", "]"))
	}))
}

// Text writes text as a string constant.
func (d Dialect) Text(text string) string { return d.Literal(text) }

// SplitName cuts schema.table at the dots that are outside double quotes and backticks.
func SplitName(name string) []string {
	var parts []string
	start, mark := 0, byte(0)
	for i := range len(name) {
		switch {
		case name[i] == mark:
			mark = 0
		case mark != 0:
		case isQuoteMark(name[i]):
			mark = name[i]
		case name[i] == '.':
			parts = append(parts, name[start:i])
			start = i + 1
		}
	}
	return append(parts, name[start:])
}

func unquote(name string) (inner string, quoted bool) {
	if len(name) < 2 || !isQuoteMark(name[0]) || name[len(name)-1] != name[0] {
		return name, false
	}
	return strings.ReplaceAll(name[1:len(name)-1], name[:1]+name[:1], name[:1]), true
}

func isQuoteMark(c byte) bool { return c == '"' || c == '`' }

func plain(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r != '$' && !unicode.IsDigit(r)) {
			return false
		}
	}
	return true
}

// CheckName refuses a name that the engine would cut short.
func (d Dialect) CheckName(name string) error {
	if d.MaxName > 0 && len(d.Stored(name)) > d.MaxName {
		return fmt.Errorf("the name %q is longer than the %d bytes that the database keeps", name, d.MaxName)
	}
	return nil
}
