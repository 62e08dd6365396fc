package expr

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type class uint8

const (
	end class = iota
	word
	quotedName
	quotedText
	numeral
	macro
	symbol
)

type token struct {
	class class
	text  string
	at    int
}

var patterns = []struct {
	class   class
	pattern *regexp.Regexp
}{
	{numeral, regexp.MustCompile(`^(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?`)},
	{word, regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*`)},
	{quotedName, regexp.MustCompile("^`[^`]+`")},
	{quotedText, regexp.MustCompile(`(?s)^("([^"\\]|\\.|"")*"|'([^'\\]|\\.|'')*')`)},
	{macro, regexp.MustCompile(`^\{\{[^{}]*\}\}`)},
	{symbol, regexp.MustCompile(`^(==|!=|<>|<=|>=|&&|\|\||\?\?|[-+*/%<>=!?:,()\[\]])`)},
}

// scan cuts an expression into tokens, the last of which always marks its end.
func scan(text string) (tokens []token, err *Error) {
	if len(text) > maxLength {
		return []token{{}}, &Error{Message: fmt.Sprintf("an expression may have at most %d KB", maxLength>>10)}
	}
	for rest := text; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		next, size := nextToken(rest)
		next.at = len(text) - len(rest)
		tokens = append(tokens, next)
		if size > 0 {
			rest = rest[size:]
			continue
		}
		switch r, _ := utf8.DecodeRuneInString(rest); {
		case rest == "":
			return tokens, nil
		case strings.ContainsRune("\"'`", r):
			return tokens, &Error{next.at, "this quote is never closed"}
		default:
			return tokens, &Error{
				next.at, fmt.Sprintf("%q cannot stand here; text goes in plain quotes, "+
					"and an unusual column name in `backquotes`", r),
			}
		}
	}
}

func nextToken(text string) (t token, size int) {
	for _, p := range patterns {
		found := p.pattern.FindString(text)
		if found == "" {
			continue
		}
		t = (token{class: p.class, text: found})
		switch p.class {
		case quotedName:
			t.text = found[1 : len(found)-1]
		case quotedText:
			// Any other backslash stays, so that a regular expression needs none doubled.
			quote := found[:1]
			t.text = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t",
				quote+quote, quote).Replace(found[1 : len(found)-1])
		}
		return t, len(found)
	}
	return token{}, 0
}
