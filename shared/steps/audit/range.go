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
	edges := []string{"-9e999", "9e999"}
	for i, bound := range []struct {
		value          *spec.Scalar
		operator, word string
	}{{c.Range.Min, " < ", "below "}, {c.Range.Max, " > ", "above "}} {
		if bound.value == nil {
			continue
		}
		text, constant, err := c.constantFor(col, scale, string(*bound.value))
		if err != nil {
			return rowTest{}, err
		}
		beyond := scale.key + bound.operator + constant
		edges[i] = constant
		if scale.native && scale.key != col.sql {
			beyond = col.sql + bound.operator + constant + " and " + beyond
		}
		outside, faults = append(outside, beyond), append(faults, bound.word+text)
	}
	if kind := col.Type.Kind; c.audit.onPostgres() && (kind == rows.Float || kind == rows.Decimal) || c.audit.onOracle() && kind == rows.Float {
		// PostgreSQL sorts NaN above every number, so a min alone would let it pass.
		outside = append(outside, col.sql+" = 'NaN'")
	}
	test := rowTest{bad: strings.Join(outside, " or "), fault: col.Name + " " + strings.Join(faults, " or "), about: columns}
	if scale.misfit != "" {
		test.misfit = fmt.Sprintf("%s is not null and (%s)", col.sql, scale.misfit)
		test.refuse = func(ctx context.Context) error { return c.refuseMisfits(ctx, col, scale) }
	}
	if scale.native {
		// SQLite reads the column once for this, and puts misfits above infinity.
		test.sieve = fmt.Sprintf("%s not between %s and %s", col.sql, edges[0], edges[1])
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
	case kind == rows.Other && c.audit.onMySQL():
		// The server would convert either side as it saw fit.
		return scale{}, fmt.Errorf("range needs a column of numbers or dates, but %s is %s; use a rows check", col.Name, col.Native)
	case kind.Numeric(), kind == rows.Other && numeric:
		return c.numberScale(col), nil
	case kind.Temporal(), kind == rows.Other, kind == rows.Text && !numeric && c.onSQLite():
		// SQLite keeps dates as text.
		return c.timeScale(col), nil
	default:
		return scale{}, fmt.Errorf("range needs a column of numbers or dates, but %s is %s; give it a type when you load it", col.Name, kind)
	}
}
