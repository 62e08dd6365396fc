package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// compiler turns tokens straight into terms. Once it has found a mistake, every further token reads as the end of the
// expression.
type compiler struct {
	Scope
	tokens []token
	depth  int
	err    *Error
}

func newCompiler(text string, scope Scope) *compiler {
	c := &compiler{Scope: scope}
	if c.tokens, c.err = scan(text); c.err != nil {
		c.tokens = []token{{}}
	}
	return c
}

func (c *compiler) fail(at int, format string, args ...any) term {
	if c.err == nil {
		c.err, c.tokens = &Error{at, fmt.Sprintf(format, args...)}, []token{{}}
	}
	return constant(nullKind, null, at)
}

func (c *compiler) next() token {
	t := c.tokens[0]
	if t.class != end {
		c.tokens = c.tokens[1:]
	}
	return t
}

// take passes over one of some words or symbols, and returns it in lower case.
func (c *compiler) take(choices ...string) (token, bool) {
	t := c.tokens[0]
	t.text = strings.ToLower(t.text)
	if t.class != word && t.class != symbol || !slices.Contains(choices, t.text) {
		return t, false
	}
	c.next()
	return t, true
}

func (c *compiler) took(choices ...string) bool {
	_, found := c.take(choices...)
	return found
}

func (c *compiler) expect(text string) {
	if !c.took(text) {
		c.unexpected(c.tokens[0], fmt.Sprintf("%q", text))
	}
}

func (c *compiler) unexpected(t token, wanted string) term {
	if t.class == end {
		return c.fail(max(t.at-1, 0), "the expression ends where %s is needed", wanted)
	}
	return c.fail(t.at, "%s is needed here, not %q", wanted, t.text)
}

func (c *compiler) whole() term {
	t := c.expression()
	if c.tokens[0].class != end {
		return c.unexpected(c.tokens[0], "an operator")
	}
	return t
}

func (c *compiler) nested(read func() term) term {
	c.depth++
	if c.depth > maxDepth {
		return c.fail(c.tokens[0].at, "an expression may nest at most %d deep", maxDepth)
	}
	defer func() { c.depth-- }()
	return read()
}

func (c *compiler) expression() term {
	t := c.chain(c.conjunction, c.logic, "or", "||")
	if !c.took("?") {
		return t
	}
	then := c.nested(c.expression)
	c.expect(":")
	return c.choose([]term{t, then, c.nested(c.expression)})
}

// chain reads operands that some operators join, from the left.
func (c *compiler) chain(operand func() term, join func(token, term, term) term, operators ...string) term {
	t := operand()
	for {
		operator, found := c.take(operators...)
		if !found {
			return t
		}
		t = join(operator, t, operand())
	}
}

func (c *compiler) conjunction() term { return c.chain(c.negation, c.logic, "and", "&&") }

func (c *compiler) negation() term {
	if c.took("not", "!") {
		return c.not(c.nested(c.negation))
	}
	return c.comparison()
}

func (c *compiler) comparison() term {
	t := c.fallback()
	if operator, found := c.take("==", "=", "!=", "<>", "<", "<=", ">", ">="); found {
		return c.compare(operator, t, c.fallback())
	}
	isTest := c.took("is")
	negated := c.took("not")
	switch {
	case isTest:
		c.expect("null")
		t = isNull(t)
	case c.took("in"):
		t = c.among(t, c.list())
	case c.took("between"):
		low := c.compare(token{text: ">=", at: t.at}, t, c.fallback())
		c.expect("and")
		t = c.logic(token{text: "and"}, low, c.compare(token{text: "<=", at: t.at}, t, c.fallback()))
	default:
		if name, found := c.take("matches", "contains"); found {
			t = c.call(name, []term{t, c.fallback()})
		} else if negated {
			return c.unexpected(c.tokens[0], "in, between, matches or contains")
		}
	}
	if negated {
		return c.not(t)
	}
	return t
}

func (c *compiler) fallback() term {
	return c.chain(c.sum, func(_ token, a, b term) term { return c.coalesce([]term{a, b}) }, "??")
}

func (c *compiler) sum() term     { return c.chain(c.product, c.arithmetic, "+", "-") }
func (c *compiler) product() term { return c.chain(c.signed, c.arithmetic, "*", "/", "%") }

func (c *compiler) signed() term {
	minus, found := c.take("-")
	if !found {
		return c.primary()
	}
	operand := c.nested(c.signed)
	t := c.arithmetic(minus, constant(rows.Int, rows.Value{}, minus.at), operand)
	t.literal = operand.literal
	return t
}

func (c *compiler) list() []term {
	if c.took("[") {
		return c.terms("]")
	}
	c.expect("(")
	return c.terms(")")
}

func (c *compiler) terms(closer string) (list []term) {
	if c.took(closer) {
		return nil
	}
	for more := true; more; more = c.took(",") {
		list = append(list, c.nested(c.expression))
	}
	c.expect(closer)
	return list
}

func (c *compiler) primary() term {
	if c.took("(") {
		t := c.nested(c.expression)
		c.expect(")")
		return t
	}
	if t, found := c.take("null", "nil"); found {
		return constant(nullKind, null, t.at)
	}
	if t, found := c.take("true", "false"); found {
		return constant(rows.Bool, truth(t.text == "true"), t.at)
	}
	switch t := c.next(); {
	case t.class == numeral && strings.ContainsAny(t.text, ".eE"):
		return c.parsed(rows.Decimal, t.text, t.at)
	case t.class == numeral && len(t.text) > smallDigits:
		return c.parsed(rows.Decimal, t.text, t.at)
	case t.class == numeral:
		return c.parsed(rows.Int, t.text, t.at)
	case t.class == quotedText || t.class == macro:
		return c.expand(t)
	case t.class == word && c.took("("):
		return c.call(t, c.terms(")"))
	case t.class == word || t.class == quotedName:
		slot, kind, err := c.Column(t.text)
		if err != nil {
			return c.fail(t.at, "%v", err)
		}
		return slotTerm(slot, kind, t.at)
	default:
		return c.unexpected(t, "a value")
	}
}

func slotTerm(slot int, kind rows.Kind, at int) term {
	return term{kind: kind, at: at, eval: func(row []rows.Value) (rows.Value, error) { return row[slot], nil }}
}

func (c *compiler) parsed(kind rows.Kind, text string, at int) term {
	var v rows.Value
	if err := c.plainParser(kind).Parse([]byte(text), &v); err != nil {
		return c.fail(at, "%q %v", text, err)
	}
	return constant(kind, v, at)
}

func (c *compiler) plainParser(kind rows.Kind) *rows.Parser {
	parser, _ := rows.NewParser(rows.Type{Kind: kind}, rows.Notation{Decimal: '.', Zone: c.zone()})
	return parser
}

var valueMacro = regexp.MustCompile(`\{\{\s*(params|tags)\.([^\s{}]*)\s*\}\}`)

// expand gives quoted text or a macro. A parameter is no literal, so it can never be a pattern or a format.
func (c *compiler) expand(t token) term {
	text, err := c.Macros.Text(t.text)
	value := valueMacro.FindStringSubmatch(t.text)
	switch {
	case err != nil:
		return c.fail(t.at, "%v", err)
	case value == nil:
		plain := c.parsed(rows.Text, text, t.at)
		plain.macro = t.class == macro
		return plain
	case t.class == quotedText:
		return c.fail(t.at, "%s is a value already: remove the quotes, and join it to other text with +", value[0])
	}
	kind := rows.Text
	for candidate := rows.Text; candidate < rows.Bytes && value[1] == "params"; candidate++ {
		if candidate.String() == c.Macros.Params[value[2]].Type {
			kind = candidate
		}
	}
	given := c.parsed(kind, text, t.at)
	given.literal = false
	return given
}
