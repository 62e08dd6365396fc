package sqlite

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

type comparison struct{}

func (comparison) Exactly(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Text || of.Type.Kind == rows.Other {
		return "(" + expression + ") collate binary"
	}
	return expression
}

func (comparison) Strict(expression string, _ warehouse.Column) string { return expression }

func (c comparison) NotDistinct(a, b string, of warehouse.Column) string {
	return c.Exactly(a, of) + " is " + c.Exactly(b, of)
}

func (comparison) Absent(s warehouse.Search) string {
	value, field := s.Value, s.Field
	if keptAsText(s.Child) || keptAsText(s.Parent) {
		value, field = decimalKey(value), decimalKey(field)
	}
	return fmt.Sprintf("%s is not null and %s not in (select %s %s and %s is not null)",
		s.Value, value, field, s.From, s.Field)
}

// unlisted avoids IN, for which SQLite would look each value up in a tree.
func unlisted(expression string, constants []string) string {
	return fmt.Sprintf("case %s when %s then 0 else 1 end", expression, strings.Join(constants, " then 0 when "))
}

type ordering struct{}

func (ordering) Limit(query string, n int) string { return query + " limit " + strconv.Itoa(n) }

func (ordering) Ascending(expression string) string { return expression + " nulls last" }

func (ordering) SortKey(expression string, _ warehouse.Column) string { return expression }

// ResultKey goes by position, since the names of a subquery's columns may repeat.
func (ordering) ResultKey(_ warehouse.Column, position int) string { return strconv.Itoa(position) }

type grouping struct{}

func (grouping) GroupKey(expression string, of warehouse.Column) string {
	if keptAsText(of) {
		return fmt.Sprintf("iif(%s is null, null, %s)", expression, decimalKey(expression))
	}
	return expression
}

func (grouping) Member(expression string, _ warehouse.Column) string { return expression }

func (grouping) UnitedMember(expression string, _ warehouse.Column) string { return expression }

func (grouping) Aggregate(function, call string, of warehouse.Column) string {
	switch {
	case (function == "min" || function == "max") && keptAsText(of):
		return "weir_" + call
	case function == "sum" && of.Type.Kind == rows.Decimal:
		// SQLite keeps whole decimals as integers, and would divide their sum as an integer.
		return "weir_decimal_" + call
	}
	return call
}

// keptAsText tells whether a column holds decimals that are too wide for SQLite's own numbers.
func keptAsText(column warehouse.Column) bool {
	return column.Type.Kind == rows.Decimal && strings.Contains(strings.ToLower(column.Native), "text")
}

// decimalKey gives text that sorts as a decimal of any width does: its sign, the length of its whole part,
// then its digits. A negative number's digits become letters that sort the other way.
func decimalKey(sql string) string {
	point := fmt.Sprintf("instr(%s || '.', '.')", sql)
	whole := fmt.Sprintf("ltrim(substr(%s, 1, %s - 1), '-0')", sql, point)
	size := fmt.Sprintf("printf('%%05d', length(%[1]s)) || %[1]s || rtrim(substr(%[2]s, %[3]s + 1), '0')",
		whole, sql, point)
	reversed := size
	for digit := range 10 {
		reversed = fmt.Sprintf("replace(%s, '%d', '%c')", reversed, digit, 'j'-digit)
	}
	return fmt.Sprintf("iif(%s glob '-*[1-9]*', 'N' || %s || '~', 'P' || %s)", sql, reversed, size)
}
