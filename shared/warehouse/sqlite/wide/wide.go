// Package wide rewrites SQLite's SQL so that wide decimals behave as numbers.
//
// A decimal of more than 15 digits is stored as text, in a column whose type is decimal_text, and SQLite would put
// 190.5 above 1500.25. A collation in the table's definition would not mend that: it is lost in any expression, and
// other programs could not sort the table without it. So the file stays plain, and each statement is changed instead.
//
// The rewriter works out which expressions are wide. Whatever meets one is turned into the same kind of text, wherever
// they are compared or sorted they get Collation, and their arithmetic goes to exact functions. The rest of the
// statement stays as it was written. Package sqlite defines the collation and the functions, whose names start with weir_.
package wide

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// Type starts the declared type of a wide column. Alone, it is the type of one with no limits.
	Type = "decimal_text"
	// Collation orders decimal text by its value.
	Collation = "weir_decimal"
)

// Is tells whether a declared type is that of a wide column.
func Is(declared string) bool { return strings.HasPrefix(strings.ToLower(declared), Type) }

// Relation is a table, a view or a function that gives rows.
type Relation struct {
	// Schema is empty for a relation that is built in.
	Schema  string
	Columns []Column
	// View is the CREATE statement of a view.
	View string
}

// Column is a column of a Relation.
type Column struct {
	Name, Declared string
	// Hidden is set if * leaves the column out, and Generated if an INSERT does.
	Hidden, Generated bool
	Indexed           bool
}

// Catalogue finds a relation. An empty schema means the first that has it.
type Catalogue func(schema, name string) (Relation, error)

// Statement is a rewritten statement.
type Statement struct {
	// SQL is empty if the statement is right as it stands.
	SQL string
	// Cause names a wide column that the statement uses.
	Cause string
	// Types has the type of each column of the result that is wide, by its position.
	Types map[int]string
	// Creates is set for a CREATE TABLE AS with wide columns, which SQLite would declare as plain text.
	Creates *Creation
}

// Creation has the parts of a CREATE TABLE AS, as SQL.
type Creation struct {
	// Head is all that comes before AS. Table has its schema.
	Head, Table, Query string
}

// Rewrite takes one statement that SQLite has accepted. It fails if it cannot make the statement right.
func Rewrite(sql string, catalogue Catalogue) (Statement, error) {
	r := newRewriter(sql, catalogue)
	result, creates := r.statement(nil)
	r.take(";")
	if creates != nil || result != nil || r.changed {
		r.expect("")
	}
	if r.err != nil {
		return Statement{}, r.refusal()
	}
	if r.cause == "" {
		return Statement{}, nil
	}
	rewritten := Statement{Cause: r.cause, Types: map[int]string{}}
	for i, column := range result {
		if column.wide {
			rewritten.Types[i] = column.declared
		}
	}
	if r.changed {
		rewritten.SQL = render(r.tokens)
	}
	if len(rewritten.Types) > 0 {
		rewritten.Creates = creates
	}
	return rewritten, nil
}

// What cannot be rewritten.
var (
	errInTable   = errors.New("IN is followed by a table, where it needs a SELECT")
	errRange     = errors.New("a window's RANGE is measured in it")
	errRowQuery  = errors.New("a subquery of several columns stands on the left of a comparison")
	errUsing     = errors.New("USING or NATURAL joins it with a narrower column, where it needs ON")
	errRecursive = errors.New("a recursive query starts with a narrower number, " +
		"where it needs one such as cast(0 as decimal_text)")
)

// refusal explains r.err. It is nil for SQL that is beyond the rewriter but has nothing to do with wide columns.
func (r *rewriter) refusal() error {
	r.noteMentioned(r.tokens, map[string]bool{})
	if r.cause == "" {
		return nil
	}
	return Refusal(r.cause, r.err)
}

// noteMentioned looks for a wide column in whatever table or view a token could name.
func (r *rewriter) noteMentioned(tokens []*token, seen map[string]bool) {
	for _, t := range tokens {
		if r.cause != "" || !t.isName() || seen[t.word] {
			continue
		}
		seen[t.word] = true
		// A name that cannot be looked up is not one that the statement reads.
		relation, _ := r.catalogue("", t.name())
		for _, column := range relation.Columns {
			if Is(column.Declared) {
				r.note(column.Name)
			}
		}
		r.noteMentioned(tokenize(relation.View), seen)
	}
}

// Refusal is the error for SQL that would take a wide column for text.
func Refusal(column string, why error) error {
	return fmt.Errorf("SQLite keeps %[1]s as text, since it may have more than 15 digits, and Weir cannot make it "+
		"a number here: %[2]w; write cast(%[1]s as real), if 15 digits will do", column, why)
}
