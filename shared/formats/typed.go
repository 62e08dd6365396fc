package formats

import (
	"cmp"
	"math"
	"strconv"

	"github.com/weir-etl/weir/shared/rows"
)

// Chooser is a Reader whose file keeps each column apart, in a type of its own. Unless Choose is called before the
// first Next, it gives every field, as text.
type Chooser interface {
	Choose(Choice)
}

// Choice is what a load takes from a file.
type Choice struct {
	// Into has the type that each wanted field is read as, by the field's place. Any other field is left NULL.
	Into map[int]rows.Type
	// Values allows a field to have a Value and no Text, if its type in Into holds that value.
	Values bool
}

// AppendValue writes a value that is neither NULL nor Odd, in the form that a column of another kind can read.
func AppendValue(to []byte, v *rows.Value, from rows.Type, into rows.Kind) ([]byte, Form) {
	switch {
	case from.Kind == rows.Bool && into.Numeric():
		to = strconv.AppendInt(to, v.Int, 10)
	case from.Kind == rows.Float && math.Abs(v.Float()) < 1e21 && math.Abs(v.Float()) >= 1:
		to = strconv.AppendFloat(to, v.Float(), 'f', -1, cmp.Or(from.Bits, 64))
	default:
		to = v.AppendText(to, from)
	}
	switch {
	case from.Kind.Temporal():
		return to, Time
	case from.Kind.Numeric() && !into.Temporal():
		return to, Number
	}
	return to, Written
}
