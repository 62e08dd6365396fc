package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

type comparison struct{}

// Exactly has nothing to add, since Weir's sessions compare text by its bytes.
func (comparison) Exactly(expression string, _ warehouse.Column) string { return expression }

func (comparison) Strict(expression string, _ warehouse.Column) string { return expression }

// NotDistinct uses DECODE, which takes two NULLs for equal, but cannot take a LOB.
func (comparison) NotDistinct(a, b string, of warehouse.Column) string {
	if strings.HasSuffix(cmp.Or(of.Native, typeName(of.Type)), "lob") {
		return fmt.Sprintf("case when %[1]s is null and %[2]s is null then 0 else nvl(dbms_lob.compare(%[1]s, "+
			"%[2]s), 1) end = 0", a, b)
	}
	return fmt.Sprintf("decode(%s, %s, 1, 0) = 1", a, b)
}

func (comparison) Absent(s warehouse.Search) string { return s.NotExists(s.Value, s.Field) }

type ordering struct{}

func (ordering) Limit(query string, n int) string {
	return fmt.Sprintf("%s fetch first %d rows only", query, n)
}

func (ordering) Ascending(expression string) string { return expression + " nulls last" }

var unsortable = []string{"clob", "nclob", "blob", "long"}

func (ordering) SortKey(expression string, of warehouse.Column) string {
	native, _, _ := strings.Cut(of.Native, " ")
	if of.Type.Kind == rows.Other || slices.Contains(unsortable, native) {
		return ""
	}
	return expression
}

func (o ordering) ResultKey(column warehouse.Column, _ int) string {
	return o.SortKey(names.Quote(column.Name), column)
}

type grouping struct{}

func (grouping) GroupKey(expression string, _ warehouse.Column) string { return expression }

func (grouping) Member(expression string, _ warehouse.Column) string { return expression }

func (grouping) UnitedMember(expression string, _ warehouse.Column) string { return expression }

func (grouping) Aggregate(_, call string, _ warehouse.Column) string { return call }

type scales struct{}

func (scales) NumberScale(expression string, of warehouse.Column) warehouse.Scale {
	scale := warehouse.StandardNumberScale(dialect.Literals, expression, of)
	if of.Type.Kind == rows.Float {
		scale.NaN = expression + " = 'NaN'"
	}
	return scale
}

func (scales) TimeScale(expression string, of warehouse.Column) warehouse.Scale {
	return warehouse.StandardTimeScale(dialect.Literals, expression, of)
}

// NumericTruths knows the type that Weir makes of a bool.
func (scales) NumericTruths(of warehouse.Column) (yes, no string, ok bool) {
	return "1", "0", of.Native == "number(1,0)"
}
