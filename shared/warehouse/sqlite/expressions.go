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
	return fmt.Sprintf("%[1]s is not null and %[1]s not in (select %[2]s %[3]s and %[2]s is not null)",
		s.Value, s.Field, s.From)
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

func (grouping) GroupKey(expression string, _ warehouse.Column) string { return expression }

func (grouping) Member(expression string, _ warehouse.Column) string { return expression }

func (grouping) UnitedMember(expression string, _ warehouse.Column) string { return expression }

func (grouping) Aggregate(function, call string, of warehouse.Column) string {
	if function == "sum" && of.Type.Kind == rows.Decimal {
		// SQLite keeps whole decimals as integers, and would divide their sum as an integer.
		return "weir_decimal_" + call
	}
	return call
}
