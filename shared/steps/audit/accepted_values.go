package audit

import (
	"fmt"
	"strings"
)

// maxListed is the most accepted values that a message lists.
const maxListed = 10

// acceptedValues finds the rows whose value is neither NULL nor listed.
func acceptedValues(c *check) (rowTest, error) {
	columns, err := c.columns(c.Columns())
	if err != nil {
		return rowTest{}, err
	}
	col := columns[0]
	scale := c.scaleOf(col)
	var texts, constants, numbers []string
	for _, value := range c.AcceptedValues.Values {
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
	sieve := ""
	unlisted := c.audit.dialect.Unlisted
	if unlisted != nil && !col.Untyped && scale.Misfit == "" && len(constants) <= maxListed {
		sieve = unlisted(scale.Key, constants)
	}
	if len(texts) > maxListed {
		texts = append(texts[:maxListed], fmt.Sprintf("and %d more", len(texts)-maxListed))
	}
	return rowTest{
		bad:   fmt.Sprintf("%s is not null and not (%s)", col.sql, accepted),
		fault: fmt.Sprintf("%s other than %s", col.Name, strings.Join(texts, ", ")), about: columns, sieve: sieve,
	}, nil
}
