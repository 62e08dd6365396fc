package sqlserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// exactCollation tells all characters apart, though not trailing spaces.
const exactCollation = "Latin1_General_100_BIN2"

type comparison struct{}

// Exactly adds a last character, since the server pads the shorter of two values before it compares them.
func (comparison) Exactly(expression string, of warehouse.Column) string {
	switch base := baseType(of); {
	case base == "char", base == "nchar":
		// The padding is no part of the value.
		expression = "rtrim(" + expression + ")"
		fallthrough
	case of.Type.Kind == rows.Text, base == "xml":
		return "(cast(" + expression + " as nvarchar(max)) collate " + exactCollation + " + nchar(0))"
	case of.Type.Kind == rows.Bytes:
		return "(cast(" + expression + " as varbinary(max)) + 0x01)"
	}
	return expression
}

func (c comparison) Strict(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Text {
		return c.Exactly(expression, of)
	}
	return expression
}

func (c comparison) NotDistinct(a, b string, of warehouse.Column) string {
	return fmt.Sprintf("exists (select %s intersect select %s)", c.Exactly(a, of), c.Exactly(b, of))
}

func (c comparison) Absent(s warehouse.Search) string {
	// If either side is padded, the padding of neither counts.
	either := s.Child
	if strings.HasPrefix(strings.TrimPrefix(s.Parent.Native, "n"), "char") {
		either = s.Parent
	}
	return s.NotExists(c.Strict(s.Value, either), c.Strict(s.Field, either))
}

type ordering struct{}

func (ordering) Limit(query string, n int) string { return limitRows(query, n) }

func (ordering) Ascending(expression string) string {
	return fmt.Sprintf("case when %[1]s is null then 1 else 0 end, %[1]s", expression)
}

var unsortable = []string{"text", "ntext", "image", "xml", "geography", "geometry", "json"}

func (ordering) SortKey(expression string, of warehouse.Column) string {
	if native, _, _ := strings.Cut(of.Native, " "); slices.Contains(unsortable, native) {
		return ""
	}
	return expression
}

// ResultKey goes by name, since Ascending could not put NULL last by a position.
func (o ordering) ResultKey(column warehouse.Column, _ int) string {
	return o.SortKey(names.Quote(column.Name), column)
}

type grouping struct{}

func (grouping) GroupKey(expression string, of warehouse.Column) string {
	return comparison{}.Strict(expression, of)
}

// Member needs an aggregate for text, since the query is grouped by another expression than the column itself.
func (grouping) Member(expression string, of warehouse.Column) string {
	if of.Type.Kind == rows.Text {
		return "min(cast(" + expression + " as nvarchar(max)) collate database_default)"
	}
	return expression
}

func (g grouping) UnitedMember(expression string, of warehouse.Column) string {
	return g.Member(expression, of)
}

// Aggregate turns ints into decimals, since their sum would overflow, and their average be cut to a whole number.
func (grouping) Aggregate(function, call string, of warehouse.Column) string {
	if function != "min" && function != "max" && of.Type.Kind == rows.Int {
		return strings.TrimSuffix(call, ")") + " * cast(1 as decimal(1,0)))"
	}
	return call
}

type scales struct{}

func (scales) NumberScale(expression string, of warehouse.Column) warehouse.Scale {
	return warehouse.StandardNumberScale(dialect.Literals, expression, of)
}

func (scales) TimeScale(expression string, of warehouse.Column) warehouse.Scale {
	t := of.Type
	if t.Kind != rows.TimestampTZ {
		t = rows.Type{Kind: rows.Timestamp, Tick: t.Tick}
	}
	return warehouse.Scale{Key: expression, Constant: func(text string) string { return typedLiteral(text, t) }}
}

// NumericTruths knows BIT, for which the server has no true and false.
func (scales) NumericTruths(of warehouse.Column) (yes, no string, ok bool) {
	return "1", "0", of.Type.Kind == rows.Bool
}
