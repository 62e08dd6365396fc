package sqlite

import (
	"cmp"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

type scales struct{}

// roundedReal takes a REAL for a decimal of 15 digits, so that the 0.30000000000000004 of a sum is 0.3.
const roundedReal = "iif(typeof(%[1]s) = 'real' and %[1]s <> round(%[1]s), cast(printf('%%.15g', " +
	"%[1]s) as real), %[1]s)"

func (scales) NumberScale(expression string, of warehouse.Column) warehouse.Scale {
	if wide.Is(of.Native) {
		return warehouse.Scale{
			Key:      expression,
			Constant: literal,
			Misfit:   fmt.Sprintf("%[1]s glob '*[^0-9.-]*' or %[1]s not glob '*[0-9]*'", expression),
		}
	}
	misfit := fmt.Sprintf("typeof(%s) in ('text', 'blob')", expression)
	scale := warehouse.Scale{
		Key:      expression,
		Constant: func(number string) string { return number },
		Misfit:   misfit,
		IfMisfit: func(then, otherwise string) string {
			return fmt.Sprintf("iif(%s, %s, %s)", misfit, then, otherwise)
		},
		// SQLite reads the column only once for BETWEEN, and sorts misfits above infinity.
		Outside: func(least, most string) string {
			return fmt.Sprintf("%s not between %s and %s", expression, cmp.Or(least, "-9e999"), cmp.Or(most, "9e999"))
		},
	}
	if of.Type.Kind != rows.Float && of.Type.Kind != rows.Int {
		scale.Key = fmt.Sprintf(roundedReal, expression)
		scale.Unrounded = expression
	}
	return scale
}

// TimeScale goes by seconds, since the text of a time may have a T or an offset.
func (scales) TimeScale(expression string, _ warehouse.Column) warehouse.Scale {
	seconds := func(sql string) string { return "unixepoch(" + sql + ", 'subsec')" }
	return warehouse.Scale{
		Key:      seconds(expression),
		Constant: func(text string) string { return seconds(literal(text)) },
		Misfit:   fmt.Sprintf("%s not glob '[0-9][0-9][0-9][0-9]-*' or %s is null", expression, seconds(expression)),
	}
}

// NumericTruths knows the booleans of MySQL and Oracle, since SQLite keeps whatever type a copied table declares.
func (scales) NumericTruths(of warehouse.Column) (yes, no string, ok bool) {
	if of.Native == "tinyint(1)" {
		return "true", "false", true
	}
	return "1", "0", of.Native == "number(1,0)"
}
