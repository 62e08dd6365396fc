// Package selects tells how each column of a query's result is made, and from which columns of which tables. It reads
// only what that takes: the select lists and the tables after FROM. What it cannot tell, it gives as a doubt.
package selects

import (
	"fmt"
	"slices"
	"strings"
)

// Kind says how a value is made. Where several apply, the greatest stands.
type Kind uint8

// The kinds.
const (
	// Copy is another column's value, unchanged.
	Copy Kind = iota
	Computed
	Window
	Aggregate
)

// Input is a table's column. With no Column, it stands for the table's rows, as in count(*).
type Input struct{ Table, Column string }

// Expression is SQL that does more than copy a column, with the name that the query gives to its value.
type Expression struct{ Name, SQL string }

// Value is how one column is made.
type Value struct {
	Kind Kind
	// Expressions start with the last to be applied. Those of subqueries and of a union's further parts follow.
	Expressions []Expression
	Inputs      []Input
	// Doubts say why there may be more to it.
	Doubts []string
}

func doubt(format string, args ...any) Value {
	return Value{Doubts: []string{fmt.Sprintf(format, args...)}}
}

// Merged is a value that is made from all of some others.
func Merged(values ...Value) (all Value) {
	for _, value := range values {
		all.Kind = max(all.Kind, value.Kind)
		all.Expressions = append(all.Expressions, value.Expressions...)
		all.Inputs = append(all.Inputs, value.Inputs...)
		all.Doubts = append(all.Doubts, value.Doubts...)
	}
	all.Expressions, all.Inputs, all.Doubts = distinct(all.Expressions), distinct(all.Inputs), distinct(all.Doubts)
	return all
}

func (v Value) size() int { return len(v.Expressions) + len(v.Inputs) + len(v.Doubts) }

func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

// Column is one of a result's.
type Column struct {
	Name string
	Value
	// ofTable is set if only a * has brought the column from that table, so that the table's order gives its place.
	ofTable string
}

// Rest stands for columns whose names are not known. They are those of Table, or else Doubt says why Weir cannot tell.
type Rest struct{ Table, Doubt string }

// Result describes the rows of a query or a table.
type Result struct {
	// Columns are the known ones. If there is no Rest, they are all, and in order.
	Columns []Column
	Rest    []Rest
	// Tables are those that the rows come from.
	Tables []string
}

// OfTable describes a table with some known columns, which are all that it has if complete is set.
func OfTable(table string, columns []string, complete bool) Result {
	result := Result{Tables: []string{table}}
	for _, name := range columns {
		result.Columns = append(result.Columns, Column{name, Value{Inputs: []Input{{table, name}}}, table})
	}
	if !complete {
		result.Rest = []Rest{{Table: table}}
	}
	return result
}

func (r Result) named(name string) (found []Value) {
	for _, column := range r.Columns {
		if strings.EqualFold(column.Name, name) {
			found = append(found, column.Value)
		}
	}
	return found
}

// Has tells whether a column is among the known ones.
func (r Result) Has(name string) bool { return len(r.named(name)) > 0 }

// Value tells how a column is made, on the word of the caller that the result has it.
func (r Result) Value(name string) Value {
	switch found := r.named(name); {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		return doubt("more than one column is named %s", name)
	case len(r.Rest) == 0:
		return doubt("no column is known by the name %s", name)
	}
	var tables []string
	for _, rest := range r.Rest {
		if rest.Doubt != "" {
			return doubt("%s", rest.Doubt)
		}
		tables = append(tables, rest.Table)
	}
	if tables = distinct(tables); len(tables) > 1 {
		return doubt("%s may be a column of %s", name, strings.Join(tables, " or "))
	}
	return Value{Inputs: []Input{{tables[0], name}}}
}

// The limits of what Read takes on. Work is counted in tokens and columns looked at.
const (
	maxDepth = 100
	maxWork  = 5_000_000
)

// Read describes the result of a query, whose macros need not be expanded. It asks table about each table that the
// query names. If it cannot read the query, the result has only a Rest that says why.
func Read(query, engine string, table func(name string) Result) Result {
	r := &reader{text: query, engine: engine, table: table}
	result := r.query(r.parse(), nil)
	if r.fault != "" {
		return Result{Rest: []Rest{{Doubt: r.fault}}}
	}
	return result
}

type reader struct {
	text, engine string
	table        func(name string) Result
	work         int
	// crossing is the first that a union has.
	crossing error
	// fault is the first reason for which the whole query cannot be read.
	fault string
}

func (r *reader) fail(format string, args ...any) {
	if r.fault == "" {
		r.fault = fmt.Sprintf(format, args...)
	}
}

// spend counts some work, and tells whether to go on.
func (r *reader) spend(work int) bool {
	if r.work += work + 1; r.work > maxWork {
		r.fail("the query is too large to follow")
	}
	return r.fault == ""
}

// merged is Merged, within the limit of work.
func (r *reader) merged(values ...Value) Value {
	for _, value := range values {
		if !r.spend(value.size()) {
			return Value{}
		}
	}
	return Merged(values...)
}
