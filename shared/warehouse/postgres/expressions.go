package postgres

import (
	"strconv"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

type comparison struct{}

// Exactly goes by the text of a type such as json, which has no equality, or citext, which has a loose one.
func (comparison) Exactly(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Text || of.Type.Kind == rows.Other {
		return "(" + expression + `)::text collate "C"`
	}
	return expression
}

func (comparison) Strict(expression string, _ warehouse.Column) string { return expression }

func (c comparison) NotDistinct(a, b string, of warehouse.Column) string {
	return c.Exactly(a, of) + " is not distinct from " + c.Exactly(b, of)
}

func (comparison) Absent(s warehouse.Search) string { return s.NotExists(s.Value, s.Field) }

type ordering struct{}

func (ordering) Limit(query string, n int) string { return query + " limit " + strconv.Itoa(n) }

func (ordering) Ascending(expression string) string { return expression + " nulls last" }

// SortKey goes by the text of PostgreSQL's own types, some of which, such as json, have no order.
func (ordering) SortKey(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Other {
		return "cast(" + expression + " as text)"
	}
	return expression
}

// ResultKey goes by position, since the names of a subquery's columns may repeat.
func (ordering) ResultKey(column warehouse.Column, position int) string {
	if column.Type.Kind == rows.Other {
		return ""
	}
	return strconv.Itoa(position)
}

type grouping struct{}

func (grouping) GroupKey(expression string, _ warehouse.Column) string { return expression }

func (grouping) Member(expression string, _ warehouse.Column) string { return expression }

func (grouping) UnitedMember(expression string, _ warehouse.Column) string { return expression }

func (grouping) Aggregate(_, call string, _ warehouse.Column) string { return call }

type scales struct{}

func (scales) NumberScale(expression string, of warehouse.Column) warehouse.Scale {
	scale := warehouse.StandardNumberScale(dialect.Literals, expression, of)
	if of.Type.Kind == rows.Float || of.Type.Kind == rows.Decimal {
		scale.NaN = expression + " = 'NaN'"
	}
	return scale
}

func (scales) TimeScale(expression string, of warehouse.Column) warehouse.Scale {
	return warehouse.StandardTimeScale(dialect.Literals, expression, of)
}

func (scales) NumericTruths(warehouse.Column) (yes, no string, ok bool) { return "", "", false }
