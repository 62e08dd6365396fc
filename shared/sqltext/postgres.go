package sqltext

import (
	"strings"
)

// nextPostgres reads SQL as PostgreSQL does with standard_conforming_strings on.
func nextPostgres(text string) (kind Kind, size int) {
	switch {
	case strings.HasPrefix(text, "--"):
		return Comment, span(text, func(c byte) bool { return c != '\n' && c != '\r' })
	case strings.HasPrefix(text, "/*"):
		return Comment, blockComment(text, true)
	case strings.HasPrefix(text, "E'"), strings.HasPrefix(text, "e'"):
		return String, escapeString(text)
	case text[0] == '$':
		tag := span(text[1:], func(c byte) bool { return isWord(c) && c != '$' })
		if strings.HasPrefix(text[1+tag:], "$") && !isDigit(text[1]) {
			return DollarString, through(text, tag+2, text[:tag+2])
		}
	}
	return nextStandard(text)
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

// followPostgres finds the BEGIN ATOMIC ... END of a routine.
func followPostgres(s *scan, text string) (fault string) {
	switch {
	case text == "stdin" && s.previous == "from" && s.Verb() == "copy":
		// The server would wait for ever.
		return "a script cannot supply rows to COPY FROM STDIN; use a load step"
	case text == "atomic" && s.previous == "begin" && (s.creates("function") || s.creates("procedure")):
		s.inBody = true
	case text == "end" && (s.previous == ";" || s.previous == "atomic"):
		// The END of a CASE never follows a semicolon.
		s.inBody = false
	}
	return ""
}
