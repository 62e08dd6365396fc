package wide

import (
	"fmt"
	"slices"
	"strings"
)

// value is an expression.
type value struct {
	first, last *token
	// wide is set if the expression gives decimal text.
	wide bool
	// declared is the type of the column that the value comes from unchanged, if there is one.
	declared string
	// column is the name of the column, if the expression is no more than that.
	column string
	null   bool
	// indexed is set if the value is that of a column in an index.
	indexed  bool
	collated bool
	// parts are those of a row value, or the columns of a subquery.
	parts []*value
	// arms, if any, are the expressions that give one column of a query: one for each SELECT or row of VALUES.
	arms []*value
	// exact, if set, makes the expression wide from the inside, so that it never passes through a float.
	exact func()
	// aliased is called before a column of a query turns wide, to mend the uses of its alias.
	aliased []func()
}

// since makes the value that runs from a token to the last one parsed.
func (r *rewriter) since(first *token) *value { return &value{first: first, last: r.previous()} }

func (r *rewriter) wrap(v *value, before, after string) {
	v.first.before = before + v.first.before
	v.last.after += after
	r.changed = true
}

// widen makes a value wide.
func (r *rewriter) widen(v *value) {
	if v.wide || v.null {
		return
	}
	for _, mend := range v.aliased {
		mend()
	}
	switch {
	case v.arms != nil:
		for _, arm := range v.arms {
			r.widen(arm)
		}
		// The query may already sort by this column, or take its distinct values.
		defer r.collate(v)
	case v.exact != nil:
		v.exact()
	case declares(v, "real", "floa", "doub"): //nolint:misspell // SQLite looks for these four letters.
		r.wrap(v, "weir_wide_float(", ")")
	default:
		r.wrap(v, "weir_wide(", ")")
	}
	v.wide, v.declared, v.indexed = true, Type, false
}

func declares(v *value, parts ...string) bool {
	declared := strings.ToLower(v.declared)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
}

func anyWide(values []*value) bool {
	return slices.ContainsFunc(values, func(v *value) bool { return v.wide })
}

// collate makes a value compare as a number, if it is wide.
func (r *rewriter) collate(v *value) {
	if !v.wide || v.collated {
		return
	}
	v.collated = true
	if v.arms == nil {
		r.wrap(v, "(", ") collate "+Collation)
	}
	for _, arm := range v.arms {
		r.collate(arm)
	}
}

// confine keeps the collation within an expression. SQLite would pass it on to any text that is made with its help.
func (r *rewriter) confine(v *value) { r.wrap(v, "(", ") collate binary") }

// compare prepares a value and those that it is compared with, and tells whether they are wide.
func (r *rewriter) compare(left *value, others ...*value) (wide bool) {
	if len(left.parts) > 1 {
		return r.compareRows(left, others)
	}
	all := append([]*value{left}, others...)
	if !anyWide(all) || len(others) == 1 && others[0].null && others[0].arms == nil {
		return false
	}
	for _, v := range all {
		r.widen(v)
	}
	r.collate(left)
	return true
}

// compareRows prepares each part of a row value, with the same part of some others.
func (r *rewriter) compareRows(left *value, others []*value) (wide bool) {
	for i, part := range left.parts {
		var parts []*value
		for _, row := range others {
			if i < len(row.parts) {
				parts = append(parts, row.parts[i])
			}
		}
		wide = r.compare(part, parts...) || wide
	}
	// SQLite does not always take a collation from there.
	if wide && left.parts[0].arms != nil {
		r.fail(errRowQuery)
	}
	return wide
}

// equate is compare for =. It also returns further conditions, which change no result, but let SQLite search either
// side's table where it would otherwise try every pair of rows.
func (r *rewriter) equate(a, b *value) (wide bool, searches string) {
	if !a.wide && !b.wide {
		return r.compare(a, b), ""
	}
	first, second := a, b
	if !first.wide {
		first, second = b, a
	}
	if second.wide {
		searches = r.lookUp(second, first)
	} else if second.column != "" && declares(second, "int", "dec", "num", "real") {
		searches = fmt.Sprintf(" and %s = weir_narrow(%s)", r.current(second), r.current(first))
	}
	r.widen(second)
	searches += r.lookUp(first, second)
	// Each copy of random() would give another number.
	if strings.Contains(strings.ToLower(searches), "random") {
		searches = ""
	}
	return r.compare(a, b), searches
}

// lookUp gives the range in which a wide column's index has a number. An index goes by the text, and the spellings of
// one number differ by the zeros at their end.
func (r *rewriter) lookUp(column, sought *value) string {
	if !column.indexed {
		return ""
	}
	return fmt.Sprintf(" and %[1]s collate binary >= weir_shortest(%[2]s) and %[1]s collate binary < weir_past(%[2]s)",
		r.current(column), r.current(sought))
}

// current gives a value's SQL with the edits so far.
func (r *rewriter) current(v *value) string {
	alias := v.last.alias
	v.last.alias = ""
	defer func() { v.last.alias = alias }()
	return render(r.tokens[v.first.index : v.last.index+1])
}

func (r *rewriter) source(v *value) string { return written(r.tokens[v.first.index : v.last.index+1]) }

// choose describes a value that is always one of some others.
func (r *rewriter) choose(v *value, choices ...*value) {
	v.exact = func() {
		for _, choice := range choices {
			r.widen(choice)
		}
	}
	v.wide = anyWide(choices)
	if v.wide {
		v.exact()
	}
	choices = slices.DeleteFunc(slices.Clone(choices), func(choice *value) bool { return choice.null })
	if len(choices) > 0 && !slices.ContainsFunc(choices, func(c *value) bool { return c.declared != choices[0].declared }) {
		v.declared = choices[0].declared
	} else if v.wide {
		v.declared = Type
	}
}

// compute describes the result of arithmetic. call edits it into a call of an exact function.
func (r *rewriter) compute(v *value, call func(), operands ...*value) {
	v.exact = func() {
		for _, operand := range operands {
			r.widen(operand)
		}
		call()
		r.wrap(v, "weir_wide(", ")")
	}
	if anyWide(operands) {
		r.widen(v)
	}
}
