// Package sqltext reads just enough of SQL to tell code from strings and comments, and one statement from the next.
// It needs no connection. engines.go describes each kind of database, and a parameter called engine is one's name.
package sqltext

import (
	"iter"
	"strings"
)

// Kind is a class of token.
type Kind uint8

// The kinds of token.
const (
	Space Kind = iota
	Comment
	// Word is a keyword, a plain name or a run of digits.
	Word
	String
	DollarString
	QuotedName
	// Symbol is any other single byte.
	Symbol
)

// Token is a piece of SQL.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
	// Unclosed is set if the text ends inside the token's quotes or block comment.
	Unclosed bool
}

// End is the offset after the token.
func (t Token) End() int { return t.Offset + len(t.Text) }

// Tokens cuts all of text into tokens, as the engine would.
func Tokens(text, engine string) iter.Seq[Token] {
	rules := EngineNamed(engine)
	return func(yield func(Token) bool) {
		for offset := 0; offset < len(text); {
			token := rules.tokenAt(text, offset)
			if !yield(token) {
				return
			}
			offset = token.End()
		}
	}
}

func (e *Engine) tokenAt(text string, offset int) Token {
	kind, size := e.lex(text[offset:])
	if size == unclosed {
		return Token{Kind: kind, Text: text[offset:], Offset: offset, Unclosed: true}
	}
	return Token{Kind: kind, Text: text[offset : offset+size], Offset: offset}
}

// unclosed is the size of a token that has no end.
const unclosed = -1

// nextStandard measures the tokens that every engine has. Each engine's lexer tries its own kinds first.
func nextStandard(text string) (kind Kind, size int) {
	switch first := text[0]; {
	case isSpace(first):
		return Space, span(text, isSpace)
	case strings.HasPrefix(text, "--"):
		return Comment, span(text, func(c byte) bool { return c != '\n' })
	case strings.HasPrefix(text, "/*"):
		return Comment, blockComment(text, false)
	case first == '\'':
		return String, quoted(text)
	case first == '"':
		return QuotedName, quoted(text)
	case isWord(first) && first != '$':
		return Word, span(text, isWord)
	}
	return Symbol, 1
}

func span(text string, within func(byte) bool) int {
	size := 0
	for size < len(text) && within(text[size]) {
		size++
	}
	return size
}

// through measures text up to the end of the first closer at or after from.
func through(text string, from int, closer string) int {
	index := strings.Index(text[from:], closer)
	if index < 0 {
		return unclosed
	}
	return from + index + len(closer)
}

// quoted measures a token in which its own quote is written twice.
func quoted(text string) int { return closedBy(text, text[:1]) }

func closedBy(text, mark string) int {
	for from := 1; ; {
		size := through(text, from, mark)
		if size == unclosed || size == len(text) || text[size] != mark[0] {
			return size
		}
		from = size + 1
	}
}

func blockComment(text string, nests bool) int {
	depth := 1
	for i := 2; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/":
			depth--
			if depth == 0 {
				return i + 2
			}
			i++
		case pair == "/*" && nests:
			depth++
			i++
		}
	}
	return unclosed
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isWord(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// prefixed adds the size of a token's prefix to that of its rest.
func prefixed(prefix, rest int) int {
	if rest == unclosed {
		return unclosed
	}
	return prefix + rest
}
