package mysql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

type comparison struct{}

// Exactly puts a digest in place of the end of a long value. The server sorts by only the first 1,024 bytes, and
// cannot index more than 512 for a subquery.
func (comparison) Exactly(expression string, of warehouse.Column) string {
	const head = 320
	switch kind := of.Type.Kind; {
	case kind == rows.Text, kind == rows.Other && !strings.HasPrefix(of.Native, "time"):
		expression = "convert(convert(" + expression + " using utf8mb4) using binary)"
	case kind != rows.Bytes:
		return expression
	}
	if 0 < of.Type.Length && of.Type.Length <= head/4 {
		return expression
	}
	return fmt.Sprintf("concat(left(%s, %d), if(length(%[1]s) > %[2]d, unhex(sha2(%[1]s, 256)), _binary ''))",
		expression, head)
}

func (c comparison) Strict(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Text || of.Type.Kind == rows.Other {
		return c.Exactly(expression, of)
	}
	return expression
}

func (c comparison) NotDistinct(a, b string, of warehouse.Column) string {
	return c.Exactly(a, of) + " <=> " + c.Exactly(b, of)
}

func (c comparison) Absent(s warehouse.Search) string {
	// Either side may be the longer, so both take the form of a column with no limit.
	either := s.Child
	either.Type.Length = 0
	return fmt.Sprintf("%s is not null and (%s in (select %s %s and %s is not null)) is not true",
		s.Value, c.Strict(s.Value, either), c.Strict(s.Field, either), s.From, s.Field)
}

type ordering struct{}

func (ordering) Limit(query string, n int) string { return query + " limit " + strconv.Itoa(n) }

func (ordering) Ascending(expression string) string { return expression + " is null, " + expression }

func (ordering) SortKey(expression string, _ warehouse.Column) string { return expression }

// ResultKey goes by name, since Ascending could not put NULL last by a position.
func (ordering) ResultKey(column warehouse.Column, _ int) string { return names.Quote(column.Name) }

type grouping struct{}

func (grouping) GroupKey(expression string, of warehouse.Column) string {
	return comparison{}.Strict(expression, of)
}

func (grouping) Member(expression string, _ warehouse.Column) string { return expression }

// UnitedMember gives all text one collation, without which the server refuses a union.
func (grouping) UnitedMember(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Text {
		return "convert(" + expression + " using utf8mb4) collate utf8mb4_bin"
	}
	return expression
}

func (grouping) Aggregate(_, call string, _ warehouse.Column) string { return call }

type scales struct{}

func (scales) NumberScale(expression string, of warehouse.Column) warehouse.Scale {
	scale := warehouse.StandardNumberScale(dialect.Literals, expression, of)
	if of.Type.Kind == rows.Float && of.Type.Bits == 32 {
		// The server would read a quoted number as a double, which a FLOAT's 0.1 does not equal.
		scale.Constant = func(number string) string { return "cast('" + number + "' as float)" }
	}
	return scale
}

func (scales) TimeScale(expression string, of warehouse.Column) warehouse.Scale {
	return warehouse.StandardTimeScale(dialect.Literals, expression, of)
}

// NumericTruths knows the type that BOOLEAN stands for.
func (scales) NumericTruths(of warehouse.Column) (yes, no string, ok bool) {
	return "true", "false", of.Native == "tinyint(1)"
}
