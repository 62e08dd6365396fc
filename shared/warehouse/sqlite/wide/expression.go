package wide

import (
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/weir-etl/weir/shared/sqltext"
)

// How tightly SQLite's operators bind.
const (
	disjunction = iota + 1
	conjunction
	negation
	equality
	order
	bitwise
	addition
	multiplication
	concatenation
	collation
	sign
)

var precedence = map[string]int{
	"or": disjunction, "and": conjunction,
	"=": equality, "==": equality, "<>": equality, "!=": equality, "is": equality, "in": equality, "between": equality,
	"like": equality, "glob": equality, "regexp": equality, "match": equality, "isnull": equality, "notnull": equality,
	"not": equality, "<": order, "<=": order, ">": order, ">=": order,
	"&": bitwise, "|": bitwise, "<<": bitwise, ">>": bitwise, "+": addition, "-": addition,
	"*": multiplication, "/": multiplication, "%": multiplication,
	"||": concatenation, "->": concatenation, "->>": concatenation, "collate": collation,
}

var arithmetic = map[string]string{
	"+": "weir_add", "-": "weir_subtract", "*": "weir_multiply", "/": "weir_divide", "%": "weir_mod",
}

func (r *rewriter) expression(in *scope) *value { return r.binding(in, disjunction) }

func (r *rewriter) expressions(in *scope) (values []*value) {
	r.list(func() { values = append(values, r.expression(in)) })
	return values
}

// binding parses an expression whose operators bind at least so tightly.
func (r *rewriter) binding(in *scope, least int) *value {
	left := r.operand(in)
	for precedence[r.peek(0).word] >= least {
		left = r.operation(in, left)
	}
	return left
}

func (r *rewriter) operation(in *scope, left *value) *value {
	r.take("not")
	operator := r.next()
	level := precedence[operator.word]
	switch {
	case operator.word == "null" || operator.word == "isnull" || operator.word == "notnull":
	case operator.word == "collate":
		r.next()
		return r.like(r.since(left.first), left)
	case level == equality || level == order:
		return r.comparison(in, left, operator.word)
	case arithmetic[operator.word] != "":
		right := r.binding(in, level+1)
		v := r.since(left.first)
		r.compute(v, func() {
			operator.text = ","
			r.wrap(v, arithmetic[operator.word]+"(", ")")
		}, left, right)
		if operator.word == "/" || operator.word == "%" {
			// Between SQLite's own numbers these keep their meaning: 7 / 2 is 3.
			v.exact = nil
		}
		return v
	default:
		r.binding(in, level+1)
	}
	return r.since(left.first)
}

func (r *rewriter) comparison(in *scope, left *value, operator string) *value {
	wide, also := false, ""
	switch operator {
	case "like", "glob", "regexp", "match":
		r.binding(in, order)
		if r.take("escape") {
			r.binding(in, order)
		}
	case "between":
		least := r.binding(in, negation)
		r.expect("and")
		wide = r.compare(left, least, r.binding(in, order))
	case "in":
		wide = r.compare(left, r.members(in, left)...)
	case "is":
		r.take("not")
		r.take("distinct", "from")
		if !r.take("true") && !r.take("false") {
			wide = r.compare(left, r.binding(in, order))
		}
	case "=", "==":
		wide, also = r.equate(left, r.binding(in, order))
	case "<>", "!=":
		wide = r.compare(left, r.binding(in, order))
	default:
		wide = r.compare(left, r.binding(in, order+1))
	}
	v := r.since(left.first)
	if wide {
		v.last.after += also
		r.confine(v)
	}
	return v
}

// members parses what follows IN.
func (r *rewriter) members(in *scope, left *value) (members []*value) {
	if !r.sees("(") {
		// A table stands for all its rows. Its columns cannot be edited, but need not be if they are as wide.
		columns := r.table(in).columns
		if len(columns) != 1 && (anyWide(columns) || anyWide(left.parts)) || left.wide && !anyWide(columns) {
			r.fail(errInTable)
		}
		if anyWide(columns) {
			return columns[:1]
		}
		return nil
	}
	r.expect("(")
	if r.seesQuery() {
		members = r.query(in)
		if len(members) > 1 {
			members = []*value{{parts: members}}
		}
	} else if !r.sees(")") {
		members = r.expressions(in)
	}
	r.expect(")")
	return members
}

func (r *rewriter) operand(in *scope) *value {
	first := r.next()
	switch word := first.word; {
	case word == "(":
		return r.brackets(in, first)
	case word == "not":
		r.binding(in, negation)
	case word == "~":
		r.binding(in, sign)
	case word == "+":
		inner := r.binding(in, sign)
		v := r.since(first)
		r.choose(v, inner)
		return v
	case word == "-":
		inner := r.binding(in, sign)
		v := r.since(first)
		r.compute(v, func() {
			first.text = "0, "
			r.wrap(v, "weir_subtract(", ")")
		}, inner)
		return v
	case word == "null":
		return &value{first: first, last: first, null: true}
	case word == "case":
		return r.cases(in, first)
	case word == "exists":
		r.operand(in)
	case first.kind == sqltext.Symbol:
		return r.constant(first)
	case r.sees("("):
		return r.call(in, first)
	case first.kind != sqltext.String || r.sees("."):
		return r.reference(in, first)
	}
	return r.since(first)
}

func (r *rewriter) brackets(in *scope, first *token) *value {
	var parts []*value
	subquery := r.seesQuery()
	if subquery {
		parts = r.query(in)
	} else {
		parts = r.expressions(in)
	}
	r.expect(")")
	v := r.since(first)
	if len(parts) != 1 {
		v.parts = parts
		return v
	}
	r.choose(v, parts[0])
	if !subquery {
		v.column, v.indexed, v.null, v.parts = parts[0].column, parts[0].indexed, parts[0].null, parts[0].parts
	}
	return v
}

// constant keeps every digit of a number, which SQLite would read as a float.
func (r *rewriter) constant(t *token) *value {
	v := r.since(t)
	if !strings.ContainsAny(t.word, "0123456789?:@$'") {
		r.at--
		r.unexpected()
	}
	var number, rounded apd.Decimal
	digits := strings.ReplaceAll(t.word, "_", "")
	float, err := strconv.ParseFloat(digits, 64)
	if _, _, unread := number.SetString(digits); err != nil || unread != nil {
		return v
	}
	v.exact = func() {
		t.text = number.Text('f')
		r.wrap(v, "'", "'")
	}
	_, err = rounded.SetFloat64(float)
	if _, fraction := strconv.ParseInt(digits, 10, 64); fraction != nil && err == nil && rounded.Cmp(&number) != 0 {
		r.widen(v)
	}
	return v
}

func (r *rewriter) cases(in *scope, first *token) *value {
	var base *value
	var tests, results []*value
	if !r.sees("when") {
		base = r.expression(in)
	}
	for r.take("when") {
		tests = append(tests, r.expression(in))
		r.expect("then")
		results = append(results, r.expression(in))
	}
	if r.take("else") {
		results = append(results, r.expression(in))
	}
	r.expect("end")
	v := r.since(first)
	r.choose(v, results...)
	if base != nil && r.compare(base, tests...) {
		r.confine(v)
	}
	return v
}
