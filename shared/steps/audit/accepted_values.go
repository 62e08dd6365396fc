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
	accepted := fmt.Sprintf("%s in (%s)", scale.key, strings.Join(constants, ", "))
	if len(constants) == 0 {
		accepted = "1 = 0"
	}
	if col.Untyped {
		asNumber := c.numberScale(col)
		accepted = fmt.Sprintf("iif(%s, %s, %s in (%s))", asNumber.misfit, accepted, asNumber.key, strings.Join(numbers, ", "))
	} else if scale.misfit != "" {
		accepted = fmt.Sprintf("not (%s) and %s", scale.misfit, accepted)
	}
	sieve := ""
	if c.onSQLite() && !col.Untyped && scale.misfit == "" && len(constants) <= maxListed {
		// SQLite would look each value up in a tree, which for a short list is slower.
		sieve = fmt.Sprintf("case %s when %s then 0 else 1 end", scale.key, strings.Join(constants, " then 0 when "))
	}
	if len(texts) > maxListed {
		texts = append(texts[:maxListed], fmt.Sprintf("and %d more", len(texts)-maxListed))
	}
	return rowTest{
		bad:   fmt.Sprintf("%s is not null and not (%s)", col.sql, accepted),
		fault: fmt.Sprintf("%s other than %s", col.Name, strings.Join(texts, ", ")), about: columns, sieve: sieve,
	}, nil
}
