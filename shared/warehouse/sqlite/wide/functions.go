package wide

import (
	"fmt"
	"slices"
	"strings"
)

// computing has the functions that have an exact form, which is weir_ and their name.
var computing = strings.Fields(`sum total avg abs round floor ceil ceiling trunc mod
	weir_sum weir_decimal_sum weir_total weir_avg weir_min weir_max weir_add weir_subtract weir_multiply`)

// call parses a call of a function. One that is not named here gives text, or takes its arguments as floats.
func (r *rewriter) call(in *scope, name *token) *value {
	function := strings.ToLower(name.name())
	switch function {
	case "cast":
		return r.cast(in, name)
	case "raise":
		r.skip()
		return r.since(name)
	}
	arguments, distinct := r.arguments(in)
	v := r.since(name)
	if len(arguments) == 0 {
		return v
	}
	first := arguments[0]
	compared := first.wide && distinct
	if compared {
		r.collate(first)
	}
	switch {
	case function == "min" || function == "max":
		compared = r.compare(first, arguments[1:]...)
		r.choose(v, arguments...)
		// Made wide from the inside, the arguments would be compared as text.
		v.exact = nil
	case function == "nullif":
		compared = r.compare(first, arguments[1:]...)
		r.choose(v, first)
		v.exact = nil
	case function == "coalesce" || function == "ifnull":
		r.choose(v, arguments...)
	case function == "iif" || function == "if":
		r.choose(v, results(arguments)...)
	case function == "lag" || function == "lead":
		r.choose(v, append([]*value{first}, arguments[min(2, len(arguments)):]...)...)
	case slices.Contains([]string{"first_value", "last_value", "nth_value", "likely", "unlikely", "likelihood"}, function):
		r.choose(v, first)
	case slices.Contains(computing, function):
		r.compute(v, func() { name.text = "weir_" + strings.TrimPrefix(function, "weir_") }, arguments...)
		if distinct || function == "mod" || function == "round" {
			v.exact = nil
		}
	}
	if compared {
		r.confine(v)
	}
	return v
}

// results picks from the arguments of iif those that are not conditions.
func results(arguments []*value) (picked []*value) {
	for i, argument := range arguments {
		if i%2 == 1 || i == len(arguments)-1 {
			picked = append(picked, argument)
		}
	}
	return picked
}

// arguments parses all of a call that follows the function's name.
func (r *rewriter) arguments(in *scope) (arguments []*value, distinct bool) {
	r.expect("(")
	distinct = r.take("distinct")
	r.take("all")
	if !r.take("*") && !r.sees(")", "order") {
		arguments = r.expressions(in)
	}
	r.orderBy(in, nil)
	r.expect(")")
	if r.take("filter", "(", "where") {
		r.expression(in)
		r.expect(")")
	}
	if r.sees("over") && r.peek(1).word == "(" {
		r.next()
		r.window(in)
	} else if r.sees("over") && isAlias(r.peek(1)) {
		r.next()
		r.next()
	}
	return arguments, distinct
}

func (r *rewriter) window(in *scope) {
	r.expect("(")
	base := ""
	if !r.sees("partition", "order", "range", "rows", "groups", ")") {
		base = r.next().name()
	}
	if r.take("partition", "by") {
		for _, key := range r.expressions(in) {
			r.collate(key)
		}
	}
	wide := r.orderBy(in, nil)
	if r.take("range") {
		for ; !r.sees(")", ""); r.skip() {
			if r.sees("preceding", "following") && r.previous().word != "unbounded" && (wide || base != "" && r.cause != "") {
				r.fail(errRange)
			}
		}
	}
	r.skipTo()
	r.expect(")")
}

// cast takes a decimal type to mean a decimal, where SQLite would make a float.
func (r *rewriter) cast(in *scope, first *token) *value {
	r.expect("(")
	inner := r.expression(in)
	r.expect("as")
	start := r.at
	r.skipTo()
	typeName := r.tokens[min(start, r.at):r.at]
	r.expect(")")
	v := r.since(first)
	if len(typeName) == 0 {
		return v
	}
	v.declared = written(typeName)
	if Is(v.declared) {
		r.note("the result of the cast")
	} else if !inner.wide || !declares(v, "dec", "num") {
		return v
	}
	r.widen(inner)
	if precision, scale := limits(v.declared); precision > 0 {
		r.wrap(inner, "weir_wide(weir_round(", fmt.Sprintf(", %d), %[1]d)", scale))
	}
	erase(typeName)
	typeName[0].text = "text"
	r.changed, v.wide, v.declared = true, true, Type
	return v
}
