package sqltext

import (
	"fmt"
	"slices"
	"strings"
)

// nextSQLServer reads SQL as SQL Server does with QUOTED_IDENTIFIER on.
func nextSQLServer(text string) (kind Kind, size int) {
	switch first := text[0]; {
	case first == '[':
		return QuotedName, closedBy(text, "]")
	case first|0x20 == 'n' && strings.HasPrefix(text[1:], "'"):
		return String, prefixed(1, quoted(text[1:]))
	case isSQLServerWord(first):
		return Word, span(text, isSQLServerWord)
	case strings.HasPrefix(text, "/*"):
		return Comment, blockComment(text, true)
	}
	return nextStandard(text)
}

func isSQLServerWord(c byte) bool { return isWord(c) || c == '@' || c == '#' }

// followSQLServer notes the first words by which a batch begins or ends a transaction.
func followSQLServer(s *scan, text string) (fault string) {
	switch {
	case s.control != "":
	case slices.ContainsFunc([]string{"proc", "procedure", "function", "trigger"}, s.defines):
		// The body of a routine does not run when it is defined.
	case text == "commit", text == "rollback":
		s.control = text
	case s.previous == "begin" && slices.Contains([]string{"tran", "transaction", "distributed"}, text):
		s.control = "begin transaction"
	}
	return ""
}

// timeOnSQLServer casts, since the server has no typed constants, and its own timestamp is a row's version.
func timeOnSQLServer(typeName, quoted string) string {
	return fmt.Sprintf("cast(%s as %s)", quoted, strings.Replace(typeName, "timestamp", "datetime2", 1))
}
