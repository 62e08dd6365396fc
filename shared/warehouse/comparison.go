package warehouse

import (
	"fmt"
)

// Comparison is how an engine is made to compare values exactly. Expressions are SQL, of the type of the column given.
type Comparison interface {
	// Exactly wraps an expression so that it compares, groups and sorts by its exact value, whatever its collation.
	// What it returns is not for showing.
	Exactly(expression string, of Column) string
	// Strict is Exactly where the engine by default takes ab, AB and "ab " for one value. Elsewhere it changes nothing,
	// so that an audit goes by a collation that the user has chosen.
	Strict(expression string, of Column) string
	// NotDistinct stands behind Same, which puts it in brackets.
	NotDistinct(a, b string, of Column) string
	// Absent is the condition that a search finds nothing, for a value that is not NULL. It compares as Strict does.
	// With no index, each engine is quick at one form of this, and quadratic at the others.
	Absent(search Search) string
}

// Search looks for a value among those of a field.
type Search struct {
	// Value and Field are SQL. From is "from ... where ...", and gives the rows that have the field.
	Value, Field, From string
	// Child and Parent are the columns of the relationship. One is the value's, and the other the field's.
	Child, Parent Column
}

// NotExists is the standard form of Comparison.Absent. value and field are the search's, as they are to be compared.
func (s Search) NotExists(value, field string) string {
	return fmt.Sprintf("%s is not null and not exists (select 1 %s and %s = %s)", s.Value, s.From, field, value)
}

// Same is the condition that two expressions of a column's type are exactly equal, or both NULL. It is never unknown,
// so it can be negated. To join, use Equal.
func (d Dialect) Same(a, b string, of Column) string { return "(" + d.NotDistinct(a, b, of) + ")" }

// Equal is the condition that two expressions of a column's type are exactly equal and not NULL. It can use an index.
func (d Dialect) Equal(a, b string, of Column) string {
	if exact := d.Exactly(a, of); exact != a {
		return fmt.Sprintf("(%s = %s and %s = %s)", a, b, exact, d.Exactly(b, of))
	}
	return a + " = " + b
}

// Unless is the condition that another is false or unknown.
func Unless(condition string) string { return "case when " + condition + " then 1 else 0 end = 0" }

// Ordering is how an engine sorts and limits the rows of a query.
type Ordering interface {
	// Limit makes a query return at most n rows. The query may end in ORDER BY.
	Limit(query string, n int) string
	// Ascending gives the keys of an ORDER BY that sort by an expression, with NULL last.
	Ascending(expression string) string
	// SortKey gives what to pass to Ascending to sort by a table's column. It is empty if the column has no order.
	SortKey(expression string, of Column) string
	// ResultKey is SortKey for a column of "select * from (query)", whose position counts from 1.
	ResultKey(column Column, position int) string
}

// Grouping is how an engine groups rows by their exact values, and measures each group.
type Grouping interface {
	// GroupKey is what to group by, so that values are together just if they are equal. It compares as Strict does.
	GroupKey(expression string, of Column) string
	// Member selects a column's value in a query that is grouped by its GroupKey.
	Member(expression string, of Column) string
	// UnitedMember is Member for a query that is united with one of another table, whose collation may differ.
	UnitedMember(expression string, of Column) string
	// Aggregate rewrites a user's call of sum, total, avg, min or max on one column, where the engine would overflow,
	// cut or misjudge its result. function is that name in lower case. The query must then pass through Inexact.
	Aggregate(function, call string, of Column) string
}
