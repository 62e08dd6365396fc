package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// SQL expands statements, or part of one, writing each value as a constant of its type. engine is a name that sqltext
// knows, and literal writes a string constant for it.
func (m Macros) SQL(template, engine string, literal func(text string) string) (string, error) {
	rules := sqltext.EngineNamed(engine)
	d := m.draft(template)
	var tokens []sqltext.Token
	if len(d.slots) > 0 {
		tokens = slices.Collect(sqltext.Tokens(d.text, engine))
	}
	return d.fill(func(s slot) (string, error) {
		for tokens[0].End() <= s.at {
			tokens = tokens[1:]
		}
		switch token := tokens[0]; {
		case token.Kind == sqltext.Comment:
			return "?", nil
		case token.Kind == sqltext.DollarString:
			return "", errors.New("is a value that Weir quotes for you, so it cannot stand inside dollar quotes; " +
				"pass it as an argument, or with set_config")
		case token.Kind != sqltext.Word:
			return "", fmt.Errorf("%w; to join it to other text, use %s", errQuoted, rules.Concatenation)
		case token.Text != standIn || strings.HasSuffix(d.text[:s.at], ".") ||
			strings.HasPrefix(d.text[token.End():], "."):
			return namePart(s.value.Text)
		}
		return constant(s.value, rules, literal)
	})
}

// namePart is for a value that is joined to a name, as in calls_{{params.region}}.
func namePart(text string) (string, error) {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !wordRune(r) }) {
		return "", fmt.Errorf(`is %q, but as part of a name in SQL it needs to be letters, digits and "_"`, text)
	}
	return text, nil
}

func constant(value Value, engine *sqltext.Engine, literal func(string) string) (string, error) {
	// Checked again because a number is written without quotes.
	value, err := NewValue(value.Type, value.Text)
	switch {
	case err != nil:
		return "", fmt.Errorf("has a bad value: %w", err)
	case value.Type == "text":
		return literal(value.Text), nil
	case value.Type == "date" || value.Type == "timestamp":
		return engine.TimeConstant(value.Type, literal(value.Text)), nil
	case value.Type == "bool" && value.Text == "true":
		return engine.True, nil
	case value.Type == "bool":
		return engine.False, nil
	case value.Type != "int" && !strings.ContainsAny(value.Text, ".eE"):
		// Without a point, dividing by it would be integer division.
		value.Text += ".0"
	}
	if strings.HasPrefix(value.Text, "-") {
		// After a minus sign, a bare one would start a comment.
		return "(" + value.Text + ")", nil
	}
	return value.Text, nil
}
