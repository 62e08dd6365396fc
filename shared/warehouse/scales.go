package warehouse

import (
	"github.com/weir-etl/weir/shared/rows"
)

// Scales is how an engine compares a column, given as SQL, with the values that a user wrote.
type Scales interface {
	// NumberScale has constants for numbers that are written in full, with no exponent.
	NumberScale(expression string, of Column) Scale
	// TimeScale has constants for times such as 2026-11-30 14:05:00, which end in +00:00 if the column is a
	// timestamptz. It takes a date as its midnight.
	TimeScale(expression string, of Column) Scale
	// NumericTruths gives the constants for true and false, if a column keeps those as the numbers 1 and 0.
	NumericTruths(of Column) (yes, no string, ok bool)
}

// Scale compares one column with constants, exactly and alike on each engine.
type Scale struct {
	// Key is SQL that is equal, less or greater just as the column's values are.
	Key string
	// Constant writes a value as such a key.
	Constant func(text string) string
	// NaN, if set, is a condition that finds NaN, which lies within no range although the engine sorts it last.
	NaN string

	// The rest is for an engine whose columns may hold values of any type.

	// Misfit, if set, is a condition that finds the values for which Key means nothing.
	Misfit string
	// IfMisfit chooses between two conditions by Misfit. It is set on the NumberScale of an Untyped column.
	IfMisfit func(then, otherwise string) string
	// Unrounded, if set, is the value that Key takes longer to round. A key lies beyond a bound only if this does too.
	Unrounded string
	// Outside, if set, gives a quick condition that every misfit meets, and every value beyond two constants. Either of
	// those may be empty.
	Outside func(least, most string) string
}

// Beyond is the condition that the column lies beyond a constant. operator is < or >.
func (s Scale) Beyond(operator, constant string) string {
	beyond := s.Key + " " + operator + " " + constant
	if s.Unrounded == "" {
		return beyond
	}
	return s.Unrounded + " " + operator + " " + constant + " and " + beyond
}

// StandardNumberScale is Scales.NumberScale for an engine that reads a quoted number as its column's type.
func StandardNumberScale(l Literals, expression string, of Column) Scale {
	if of.Type.Kind == rows.Float {
		// In quotes a number takes the column's own precision, so that 0.1 equals a real's 0.1.
		return Scale{Key: expression, Constant: l.Text}
	}
	return Scale{Key: expression, Constant: func(number string) string { return number }}
}

// StandardTimeScale is Scales.TimeScale for an engine that has constants such as timestamp '2026-11-30 14:05:00'.
func StandardTimeScale(l Literals, expression string, of Column) Scale {
	return Scale{Key: expression, Constant: func(text string) string {
		if of.Type.Kind == rows.TimestampTZ {
			return l.Value(text, of.Type)
		}
		return "timestamp " + l.Text(text)
	}}
}
