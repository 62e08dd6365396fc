package audit

import (
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// AcceptedValues lists the values that a column may hold. It ignores NULL.
type AcceptedValues struct {
	// Column is checked.
	// On a form: The column to check.
	Column string `json:"column" form:"columns"`
	// Values are the ones allowed.
	Values []spec.Scalar `json:"values"`
}

// Kind implements spec.TestDefinition.
func (*AcceptedValues) Kind() string { return "accepted_values" }

// Traits implements spec.TestDefinition.
func (a *AcceptedValues) Traits() spec.TestTraits {
	return spec.TestTraits{Columns: []string{a.Column}, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (*AcceptedValues) Uses() spec.Uses { return spec.Uses{} }

// Check implements spec.TestDefinition.
func (a *AcceptedValues) Check(c spec.Checker, n *decode.Node, _ spec.Audited) {
	c.Name(n, "column", a.Column)
	if len(a.Values) == 0 {
		n.Get("values").Fault("accepted_values needs at least one value")
	}
	for i, value := range a.Values {
		c.Text(n.Get("values").Item(i), string(value))
	}
}

// maxListed is the most accepted values that a message lists.
const maxListed = 10

// condition finds the rows whose value is neither NULL nor listed.
func (a *AcceptedValues) condition(c *check) (rowTest, error) {
	columns, err := c.columns(c.Columns())
	if err != nil {
		return rowTest{}, err
	}
	col := columns[0]
	scale := c.scaleOf(col)
	var texts, constants, numbers []string
	for _, value := range a.Values {
		text, constant, err := c.constantFor(col, scale, string(value))
		if err != nil {
			return rowTest{}, err
		}
		// A NULL in the list would let every value pass.
		texts = append(texts, text)
		if text != "" || !c.audit.dialect.EmptyIsNull {
			constants = append(constants, constant)
		}
		if number, err := plainNumber(text); err == nil {
			numbers = append(numbers, number)
		} else if truth, err := boolConstant(text); err == nil {
			numbers = append(numbers, truth)
		}
	}
	accepted := fmt.Sprintf("%s in (%s)", scale.Key, strings.Join(constants, ", "))
	if len(constants) == 0 {
		accepted = "1 = 0"
	}
	if col.Untyped {
		asNumber := c.numberScale(col)
		accepted = asNumber.IfMisfit(accepted, fmt.Sprintf("%s in (%s)", asNumber.Key, strings.Join(numbers, ", ")))
	} else if scale.Misfit != "" {
		accepted = fmt.Sprintf("not (%s) and %s", scale.Misfit, accepted)
	}
	prefilter := ""
	unlisted := c.audit.dialect.Unlisted
	if unlisted != nil && !col.Untyped && scale.Misfit == "" && len(constants) <= maxListed {
		prefilter = unlisted(scale.Key, constants)
	}
	if len(texts) > maxListed {
		texts = append(texts[:maxListed], fmt.Sprintf("and %d more", len(texts)-maxListed))
	}
	return rowTest{
		bad:   fmt.Sprintf("%s is not null and not (%s)", col.sql, accepted),
		fault: fmt.Sprintf("%s other than %s", col.Name, strings.Join(texts, ", ")), about: columns,
		prefilter: prefilter,
	}, nil
}
