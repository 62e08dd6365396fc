package audit

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Range bounds the values of a column. It ignores NULL.
type Range struct {
	// Column is checked.
	// On a form: The column to check.
	Column string `json:"column" form:"columns"`
	// Min is the least value allowed.
	Min *spec.Scalar `json:"min,omitempty" form:"common"`
	// Max is the greatest value allowed.
	Max *spec.Scalar `json:"max,omitempty" form:"common"`
}

// Kind implements spec.TestDefinition.
func (*Range) Kind() string { return "range" }

// Traits implements spec.TestDefinition.
func (r *Range) Traits() spec.TestTraits {
	return spec.TestTraits{Columns: []string{r.Column}, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (*Range) Uses() spec.Uses { return spec.Uses{} }

// Check implements spec.TestDefinition.
func (r *Range) Check(c spec.Checker, n *decode.Node, _ spec.Audited) {
	c.Name(n, "column", r.Column)
	checkBounds(c, n, r.Min, r.Max, "a number, a date or a timestamp", func(text string) bool {
		_, numberErr := calendar.NewValue("float", text)
		_, timeErr := calendar.NewValue("timestamp", text)
		return numberErr == nil || timeErr == nil
	})
}

// condition finds the rows whose value is below min or above max.
func (r *Range) condition(c *check) (rowTest, error) {
	columns, err := c.columns(c.Columns())
	if err != nil {
		return rowTest{}, err
	}
	col := columns[0]
	scale, err := r.scale(c, col)
	if err != nil {
		return rowTest{}, err
	}
	var outside, faults []string
	var edges [2]string
	for i, bound := range []struct {
		value          *spec.Scalar
		operator, word string
	}{{r.Min, "<", "below "}, {r.Max, ">", "above "}} {
		if bound.value == nil {
			continue
		}
		text, constant, err := c.constantFor(col, scale, string(*bound.value))
		if err != nil {
			return rowTest{}, err
		}
		edges[i] = constant
		outside = append(outside, scale.Beyond(bound.operator, constant))
		faults = append(faults, bound.word+text)
	}
	if scale.NaN != "" {
		outside = append(outside, scale.NaN)
	}
	test := rowTest{
		bad: strings.Join(outside, " or "), fault: col.Name + " " + strings.Join(faults, " or "), about: columns,
	}
	if scale.Misfit != "" {
		test.misfit = fmt.Sprintf("%s is not null and (%s)", col.sql, scale.Misfit)
		test.refuse = func(ctx context.Context) error { return c.refuseMisfits(ctx, col, scale) }
	}
	if scale.Outside != nil {
		test.prefilter = scale.Outside(edges[0], edges[1])
	}
	return test, nil
}

// scale compares by the column's type or, if that says nothing, by the bounds'.
func (r *Range) scale(c *check, col column) (scale, error) {
	bound, err := c.macros.Text(string(*cmp.Or(r.Min, r.Max)))
	numeric := numberPattern.MatchString(bound)
	switch kind := col.Type.Kind; {
	case err != nil:
		return scale{}, err
	case kind == rows.Other && c.audit.dialect.Coerces:
		// The database would convert either side as it saw fit.
		return scale{}, fmt.Errorf("range needs a column of numbers or dates, but %s is %s; use a rows check",
			col.Name, col.Native)
	case kind.Numeric(), kind == rows.Other && numeric:
		return c.numberScale(col), nil
	case kind.Temporal(), kind == rows.Other, kind == rows.Text && !numeric && c.audit.dialect.TimesAreText:
		return c.timeScale(col), nil
	default:
		return scale{}, fmt.Errorf("range needs a column of numbers or dates, but %s is %s; "+
			"give it a type when you load it", col.Name, kind)
	}
}
