package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// nextMySQL reads SQL as MySQL does by default, without ANSI_QUOTES or NO_BACKSLASH_ESCAPES.
func nextMySQL(text string) (kind Kind, size int) {
	switch first := text[0]; {
	case isSpace(first):
		return Space, span(text, isSpace)
	case first == '#', strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ' || text[2] == 0x7f):
		return Comment, span(text, func(c byte) bool { return c != '\n' })
	case strings.HasPrefix(text, "/*!"), strings.HasPrefix(text, "/*M!"):
		// Some servers run what such a comment holds, so it is kept whole, and no macro may stand in it.
		return String, blockComment(text, false)
	case strings.HasPrefix(text, "/*"):
		return Comment, blockComment(text, false)
	case first == '\'', first == '"':
		return String, backslashed(text)
	case first == '`':
		return QuotedName, quoted(text)
	case isWord(first):
		return Word, span(text, isWord)
	}
	return Symbol, 1
}

// backslashed measures a string in which its quote is written twice, or after a backslash.
func backslashed(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0]:
			i++
		case text[i] == text[0]:
			return i + 1
		}
	}
	return unclosed
}

var delimiterLine = regexp.MustCompile(`(?i)^delimiter[ \t]+(\S+)`)

// mysqlScript follows the DELIMITER lines of a script written for the mysql client.
type mysqlScript struct {
	// delimiter is empty while semicolons end statements.
	delimiter string
}

// cut revises the token that starts rest. A DELIMITER line becomes a comment, and the delimiter a token that ends.
func (m *mysqlScript) cut(token Token, rest string, inStatement bool) (revised Token, ends bool) {
	if !inStatement {
		if line := delimiterLine.FindStringSubmatch(rest); line != nil {
			m.delimiter = line[1]
			if m.delimiter == ";" {
				m.delimiter = ""
			}
			return Token{Kind: Comment, Text: line[0], Offset: token.Offset}, false
		}
	}
	if m.delimiter == "" || token.Kind != Word && token.Kind != Symbol {
		return token, false
	}
	switch at := strings.Index(rest[:min(len(rest), len(token.Text)+len(m.delimiter)-1)], m.delimiter); {
	case at == 0:
		return Token{Kind: Symbol, Text: m.delimiter, Offset: token.Offset}, true
	case at > 0:
		token.Text = token.Text[:at]
	}
	return token, false
}

// followMySQL finds the body of a stored program, and a clause that limits a sorted query.
func followMySQL(s *scan, text string) (fault string) {
	s.limited = s.limited || s.Ordered && slices.Contains([]string{"limit", "fetch", "for", "lock"}, text)
	s.inBody = s.blocks.add(s.Verb(), s.previous, text)
	return ""
}

// mysqlBody follows the nested BEGIN ... END blocks of a stored program.
type mysqlBody struct {
	// subject is what a CREATE makes.
	subject string
	depth   int
	// justClosed is set after an END, which the next word may show to be that of an IF or a loop.
	justClosed bool
}

var (
	storedPrograms = []string{"procedure", "function", "trigger", "event"}
	innerEnds      = []string{"if", "case", "loop", "while", "for"}
)

// add takes a token outside all parentheses, and tells whether a block is then open.
func (b *mysqlBody) add(verb, previous, text string) bool {
	wasClosed := b.justClosed
	b.justClosed = false
	switch {
	case verb != "create":
	case b.subject == "":
		if text == "table" || text == "view" || slices.Contains(storedPrograms, text) {
			b.subject = text
		}
	case !slices.Contains(storedPrograms, b.subject):
	case text == "begin" && previous != ".", wasClosed && slices.Contains(innerEnds, text):
		b.depth++
	case text == "end" && b.depth > 0 && (previous == ";" || previous == "begin"):
		b.depth, b.justClosed = b.depth-1, true
	}
	return b.depth > 0
}

var committingVerbs = []string{
	"create", "alter", "drop", "rename", "truncate", "grant", "revoke", "lock", "unlock",
	"analyze", "optimize", "repair", "check", "cache", "flush", "reset", "install", "uninstall",
}

// commitsOnMySQL reports whether the server commits before it runs the statement.
func commitsOnMySQL(s Statement) bool {
	at := slices.Index(s.words, "temporary")
	if at > 0 && slices.Contains([]string{"create", "replace", "drop"}, s.words[at-1]) {
		return false
	}
	return slices.Contains(committingVerbs, s.Verb()) ||
		s.Verb() == "set" && (slices.Contains(s.words, "autocommit") || slices.Index(s.words, "password") == 1)
}
