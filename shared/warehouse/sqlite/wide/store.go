package wide

import (
	"fmt"
	"strings"
)

// store prepares a value for a column.
func (r *rewriter) store(v, into *value) {
	switch {
	case v.null || strings.EqualFold(v.declared, into.declared):
	case into.wide:
		r.pad(v, into)
	case keepsNumbers(into):
		r.guard(v, into)
	}
}

// pad gives a value the scale of a wide column, as a load would, since an index tells 2.5 from 2.50.
func (r *rewriter) pad(v, into *value) {
	if r.inTrigger || !v.wide && declares(v, "text") {
		return
	}
	r.note(into.column)
	r.widen(v)
	if strings.Contains(into.declared, ",") {
		_, scale := limits(into.declared)
		r.wrapArms(v, "weir_wide(", fmt.Sprintf(", %d)", scale))
	}
}

// guard makes a statement fail on a number that would lose a digit for which the column's type has a place.
func (r *rewriter) guard(v, into *value) {
	long := longType.MatchString(into.declared)
	precision, scale := limits(into.declared)
	scaled := precision > 0 || declares(into, "int")
	switch {
	case r.inTrigger:
		// Its values cannot be looked at.
		if v.wide && r.cause != "" && (long || !scaled) {
			r.changed = true
		}
		return
	case long && (v.wide || !keepsNumbers(v)):
		r.note(into.column)
	case !v.wide:
		return
	}
	arguments := ", '" + strings.ReplaceAll(into.column+" "+into.declared, "'", "''") + "'"
	if scaled {
		arguments += fmt.Sprint(", ", scale)
	}
	r.wrapArms(v, "weir_fit(", arguments+")")
}

func (r *rewriter) wrapArms(v *value, before, after string) {
	if v.arms == nil {
		for _, mend := range v.aliased {
			mend()
		}
		v.aliased = nil
		r.wrap(v, before, after)
	}
	for _, arm := range v.arms {
		r.wrapArms(arm, before, after)
	}
}

// keepsNumbers tells whether a column is not a float, and SQLite still turns text in it into one of its own numbers.
func keepsNumbers(column *value) bool {
	return declares(column, "int") || column.declared != "" &&
		!declares(column, "char", "clob", "text", "blob", "any", "real", "floa", "doub") //nolint:misspell // As SQLite has it.
}
