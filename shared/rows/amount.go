package rows

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/width"
)

// The format of a number, such as $# or # EUR, names the unit that may stand beside it. With any such format a number
// may also be written as accounts have it: (12.50) and 12.50- are negative, $- is zero, and digits may be full-width.

var amountFormat = regexp.MustCompile(`^[( ]*([^#()]*?)[( ]*#[#0,.]*[-) ]*([^#()]*?)[) ]*$`)

// unitOf compiles the format of a number.
func unitOf(format string) (unit string, err error) {
	match := amountFormat.FindStringSubmatch(width.Fold.String(format))
	if match != nil {
		unit = match[1] + match[2]
	}
	if match == nil || match[1] != "" && match[2] != "" || strings.ContainsAny(unit, "0123456789") {
		return "", fmt.Errorf(`the format of a number is # and the unit beside it, as in "$#" or "# EUR", not %q`, format)
	}
	return unit, nil
}

var amountParts = regexp.MustCompile(`^[-+−(\pZ]*([^\d()]*?)[-+−(\pZ]*\.?\d(?:[\d.,'’\pZ]*\d)?[-)\pZ]*([^\d()]*?)[-)\pZ]*$`)

// AmountFormat gives the format in which text would be a number, or "" if there is none.
func AmountFormat(text []byte) string {
	match := amountParts.FindSubmatch(width.Fold.Bytes(text))
	switch {
	case match == nil || len(match[1]) > 0 && len(match[2]) > 0:
		return ""
	case len(match[2]) > 0:
		return "# " + string(match[2])
	}
	return string(match[1]) + "#"
}

var currencyFormat = regexp.MustCompile(`^(?:[A-Z]{0,2}\p{Sc})?#(?: [A-Z]{0,2}\p{Sc})?$`)

// IsCurrency tells whether the format of a number has the sign of a currency for its unit, or no unit.
func IsCurrency(format string) bool { return currencyFormat.MatchString(format) }

// bareAmount takes the unit off a number, and writes its sign in front. It returns nil if no number is left.
func bareAmount(text []byte, unit string) []byte {
	if !visibleASCII(text) {
		text = width.Fold.Bytes(text)
	}
	negative, hasUnit := false, false
	for before := -1; len(text) != before; {
		before, text = len(text), bytes.TrimSpace(text)
		if rest, ok := cutEither(text, unit); ok && !hasUnit {
			text, hasUnit = rest, true
		} else if hasUnit && !negative && string(text) == "-" {
			return []byte("0")
		} else if rest, ok := cutSign(text); ok && !negative {
			text, negative = rest, true
		}
	}
	switch {
	case len(text) == 0:
		return nil
	case negative:
		return append([]byte("-"), text...)
	}
	return text
}

func visibleASCII(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r > '~' })
}

// cutSign takes off what makes a number negative.
func cutSign(text []byte) (rest []byte, found bool) {
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		return text[1 : len(text)-1], true
	}
	if rest, found = cutEither(text, "-"); found {
		return rest, true
	}
	return cutEither(text, "−")
}

// cutEither takes a word off the start or the end of text.
func cutEither(text []byte, word string) (rest []byte, found bool) {
	if word == "" {
		return text, false
	}
	if rest, found = bytes.CutPrefix(text, []byte(word)); found {
		return rest, true
	}
	return bytes.CutSuffix(text, []byte(word))
}

func (p *Parser) parseAmount(text []byte, v *Value) error {
	bare := bareAmount(text, p.unit)
	if bare == nil {
		return p.mismatch
	}
	err := p.parseNumber(bare, v)
	if err == errNumber { //nolint:errorlint // it is never wrapped, and this runs for every cell
		return p.mismatch
	}
	return err
}
