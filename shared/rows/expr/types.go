package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/weir-etl/weir/shared/rows"
)

// converts reports whether a term may stand for another kind without being asked to. A decimal becomes a float only
// if it is written in the expression.
func converts(t term, to rows.Kind) bool {
	switch t.kind {
	case to, nullKind:
		return true
	case rows.Int:
		return to.Numeric()
	case rows.Decimal:
		return to == rows.Float && t.literal
	case rows.Text:
		return t.literal && to.Temporal() || t.macro && to.Numeric()
	}
	return t.kind.Temporal() && to.Temporal() && t.kind < to
}

func conversionHint(from, to rows.Kind) string {
	if castable(from, to) && to != rows.Bool {
		return fmt.Sprintf("; convert it with %s(...)", to)
	}
	return ""
}

func (c *compiler) convert(t term, to rows.Kind) term {
	switch {
	case !converts(t, to):
		return c.fail(t.at, "this is %s, where %s is needed%s", t.kind, to, conversionHint(t.kind, to))
	case t.kind == to || t.kind == nullKind:
		t.kind = to
		return t
	case t.literal:
		return c.parsed(to, string(Show(nil, t.value(), t.kind)), t.at)
	}
	return c.cast(t, to)
}

// unify converts terms to the one kind that they can all be.
func (c *compiler) unify(terms []term) ([]term, rows.Kind) {
	kind := nullKind
	for _, t := range terms {
		if converts(t, kind) && t.kind != rows.Text || kind != nullKind && converts(t, kind) {
			continue
		}
		if kind == nullKind || allConvert(terms, t.kind) {
			kind = t.kind
		}
	}
	unified := make([]term, len(terms))
	for i, t := range terms {
		unified[i] = c.convert(t, kind)
	}
	return unified, kind
}

func allConvert(terms []term, to rows.Kind) bool {
	for _, t := range terms {
		if !converts(t, to) {
			return false
		}
	}
	return true
}

func castable(from, to rows.Kind) bool {
	return from <= rows.Text || to == rows.Text || from == to || from.Numeric() && to.Numeric() ||
		from.Temporal() && to.Temporal() ||
		from == rows.Bool && to == rows.Int || from == rows.Int && (to == rows.Bool || to == rows.Date)
}

// cast compiles int(x) and the other conversions. Apart from date(x) and float(x), none drops any part of a value.
func (c *compiler) cast(t term, to rows.Kind) term {
	from, args := t.kind, []term{t}
	switch {
	case !castable(from, to):
		return c.fail(t.at, "%s cannot be converted to %s", from, to)
	case from == to || from == nullKind || from == rows.Bool && to == rows.Int:
		return term{kind: to, at: t.at, eval: t.eval}
	case from.Numeric() && to == rows.Float:
		return c.apply(to, args, toFloat)
	case from == rows.Int && to == rows.Decimal:
		return c.apply(to, args, func(a arguments) (rows.Value, error) { return intAsDecimal(a[0]), nil })
	case from == rows.Decimal && to == rows.Int:
		return c.apply(to, args, toInt)
	case from == rows.Decimal:
		args[0] = c.apply(from, []term{t}, finite)
	case from.Temporal() && to.Temporal():
		clock, target := c.clock(from), c.clock(to)
		return c.apply(to, args, func(a arguments) (rows.Value, error) { return target.value(clock.wall(a[0])) })
	}
	parser := c.plainParser(to)
	if from == rows.Text && !t.literal {
		parser, _ = rows.NewParser(rows.Type{Kind: to}, c.Notation)
	}
	return c.apply(to, args, func(a arguments) (v rows.Value, err error) {
		text := a[0].Text
		if from == rows.Float && to != rows.Text {
			text = strconv.AppendFloat(nil, a[0].Float(), 'f', -1, 64)
		} else if from != rows.Text {
			text = Show(nil, a[0], from)
		}
		err = parser.Parse(text, &v)
		return v, err
	})
}

func toFloat(a arguments) (rows.Value, error) {
	f, _ := toRat(a[0]).Float64()
	return floatValue(f)
}

func floatValue(f float64) (rows.Value, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return null, errors.New("gives a result that is out of range for a float")
	}
	return rows.Value{Int: int64(math.Float64bits(f))}, nil
}
