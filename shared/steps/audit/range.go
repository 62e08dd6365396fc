package audit

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
)

// inRange finds the rows whose value is below min or above max.
func inRange(c *check) (rowTest, error) {
	columns, err := c.columns(c.Columns())
	if err != nil {
		return rowTest{}, err
	}
	col := columns[0]
	scale, err := c.rangeScale(col)
	if err != nil {
		return rowTest{}, err
	}
	var outside, faults []string
	var edges [2]string
	for i, bound := range []struct {
		value          *spec.Scalar
		operator, word string
	}{{c.Range.Min, "<", "below "}, {c.Range.Max, ">", "above "}} {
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
	test := rowTest{bad: strings.Join(outside, " or "), fault: col.Name + " " + strings.Join(faults, " or "), about: columns}
	if scale.Misfit != "" {
		test.misfit = fmt.Sprintf("%s is not null and (%s)", col.sql, scale.Misfit)
		test.refuse = func(ctx context.Context) error { return c.refuseMisfits(ctx, col, scale) }
	}
	if scale.Outside != nil {
		test.sieve = scale.Outside(edges[0], edges[1])
	}
	return test, nil
}

// rangeScale compares by the column's type or, if that says nothing, by the bounds'.
func (c *check) rangeScale(col column) (scale, error) {
	bound, err := c.macros.Text(string(*cmp.Or(c.Range.Min, c.Range.Max)))
	numeric := numberPattern.MatchString(bound)
	switch kind := col.Type.Kind; {
	case err != nil:
		return scale{}, err
	case kind == rows.Other && c.audit.dialect.Coerces:
		// The database would convert either side as it saw fit.
		return scale{}, fmt.Errorf("range needs a column of numbers or dates, but %s is %s; use a rows check", col.Name, col.Native)
	case kind.Numeric(), kind == rows.Other && numeric:
		return c.numberScale(col), nil
	case kind.Temporal(), kind == rows.Other, kind == rows.Text && !numeric && c.audit.dialect.TimesAreText:
		return c.timeScale(col), nil
	default:
		return scale{}, fmt.Errorf("range needs a column of numbers or dates, but %s is %s; give it a type when you load it", col.Name, kind)
	}
}
