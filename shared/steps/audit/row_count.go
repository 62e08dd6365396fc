package audit

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// RowCount bounds the number of rows. Its bounds are inclusive.
type RowCount struct {
	// Min is the fewest rows allowed.
	Min *spec.Scalar `json:"min,omitempty" form:"common"`
	// Max is the most rows allowed.
	Max *spec.Scalar `json:"max,omitempty" form:"common"`
}

// Kind implements spec.TestDefinition.
func (*RowCount) Kind() string { return "row_count" }

// Traits implements spec.TestDefinition.
func (*RowCount) Traits() spec.TestTraits { return spec.TestTraits{MayBeRenamed: true} }

// Uses implements spec.TestDefinition.
func (*RowCount) Uses() spec.Uses { return spec.Uses{} }

// Check implements spec.TestDefinition.
func (r *RowCount) Check(c spec.Checker, n *decode.Node, _ spec.Audited) {
	checkBounds(c, n, r.Min, r.Max, "a whole number, 0 or more", func(text string) bool {
		_, err := strconv.ParseUint(text, 10, 63)
		return err == nil
	})
}

// run bounds the number of the subject's rows.
func (r *RowCount) run(_ context.Context, c *check) (outcome, error) {
	count := c.subject.Rows
	least, err := c.countBound(r.Min, count)
	if err != nil {
		return outcome{}, fmt.Errorf("min: %w", err)
	}
	most, err := c.countBound(r.Max, count)
	if err != nil {
		return outcome{}, fmt.Errorf("max: %w", err)
	}
	found := outcome{value: strconv.FormatInt(count, 10), failed: count < least ||
		count > most, message: steps.Count(count, "row")}
	if count < least {
		found.message += ", fewer than the min of " + humanize.Comma(least)
	} else if count > most {
		found.message += ", more than the max of " + humanize.Comma(most)
	}
	return found, nil
}

func (c *check) countBound(bound *spec.Scalar, otherwise int64) (int64, error) {
	if bound == nil {
		return otherwise, nil
	}
	text, err := c.macros.Text(string(*bound))
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return number, nil
}
