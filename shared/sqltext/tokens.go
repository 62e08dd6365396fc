// Package sqltext reads just enough of SQL to tell code from strings and comments, and one statement from the next.
package sqltext

import (
	"iter"
	"strings"
)

// The engines whose SQL differs, named as their dialects name them.
const (
	Postgres  = "postgres"
	SQLite    = "sqlite"
	MySQL     = "mysql"
	SQLServer = "sqlserver"
	Oracle    = "oracle"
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
	return func(yield func(Token) bool) {
		for offset := 0; offset < len(text); {
			token := tokenAt(text, offset, engine)
			if !yield(token) {
				return
			}
			offset = token.End()
		}
	}
}

// lexers has the function that measures the first token of a text, for each engine that does not read as PostgreSQL does.
var lexers = map[string]func(text string) (kind Kind, size int){
	SQLite:    func(text string) (Kind, int) { return next(text, true) },
	MySQL:     nextMySQL,
	SQLServer: nextSQLServer,
	Oracle:    nextOracle,
}

func tokenAt(text string, offset int, engine string) Token {
	token, size := Token{Offset: offset, Text: text[offset:]}, 0
	if lexer, ok := lexers[engine]; ok {
		token.Kind, size = lexer(token.Text)
	} else {
		token.Kind, size = next(token.Text, false)
	}
	if token.Unclosed = size == unclosed; !token.Unclosed {
		token.Text = token.Text[:size]
	}
	return token
}

// unclosed is the size of a token that has no end.
const unclosed = -1

func next(text string, sqlite bool) (kind Kind, size int) {
	switch first := text[0]; {
	case isSpace(first):
		return Space, span(text, isSpace)
	case strings.HasPrefix(text, "--"):
		return Comment, span(text, func(c byte) bool { return c != '\n' && (sqlite || c != '\r') })
	case strings.HasPrefix(text, "/*"):
		return Comment, blockComment(text, !sqlite)
	case first == '\'':
		return String, quoted(text)
	case first == '"', sqlite && first == '`':
		return QuotedName, quoted(text)
	case sqlite && first == '[':
		return QuotedName, through(text, 1, "]")
	case !sqlite && (strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'")):
		return String, escapeString(text)
	case !sqlite && first == '$':
		tag := span(text[1:], func(c byte) bool { return isWord(c) && c != '$' })
		if strings.HasPrefix(text[1+tag:], "$") && !isDigit(text[1]) {
			return DollarString, through(text, tag+2, text[:tag+2])
		}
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

// escapeString measures E'...'. PostgreSQL joins a string on a later line to it, and reads escapes in that one too.
func escapeString(text string) int {
	for i := 2; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\'':
			gap := span(text[i+1:], isSpace)
			if !strings.HasPrefix(text[i+1+gap:], "'") || gap > 0 && !strings.ContainsAny(text[i+1:i+1+gap], "\r\n") {
				return i + 1
			}
			i += gap + 1
		}
	}
	return unclosed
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
