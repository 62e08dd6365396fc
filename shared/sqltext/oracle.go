package sqltext

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

var closingMarks = map[string]string{"[": "]", "{": "}", "(": ")", "<": ">"}

// nextOracle reads SQL as Oracle does.
func nextOracle(text string) (kind Kind, size int) {
	national := 0
	if text[0]|0x20 == 'n' {
		national = 1
	}
	switch rest := text[national:]; {
	case len(rest) > 2 && rest[0]|0x20 == 'q' && rest[1] == '\'':
		_, width := utf8.DecodeRuneInString(rest[2:])
		mark := rest[2 : 2+width]
		return String, through(text, national+2+width, cmp.Or(closingMarks[mark], mark)+"'")
	case strings.HasPrefix(rest, "'"):
		return String, prefixed(national, quoted(rest))
	case isWord(text[0]):
		return Word, span(text, func(c byte) bool { return isWord(c) || c == '#' })
	}
	return nextStandard(text)
}

// OracleUnits are the kinds of stored PL/SQL that CREATE can make.
var OracleUnits = []string{"procedure", "function", "package", "trigger", "type"}

// anonymous tells whether the statement so far is a block of PL/SQL that runs at once. It may start with a <<label>>.
func (s *scan) anonymous() bool {
	return s.Verb() == "begin" || s.Verb() == "declare" || strings.HasPrefix(s.Text, "<<")
}

// followOracle follows PL/SQL, which keeps its semicolons, and ends only at a "/" line or with the script.
func followOracle(s *scan, text string) (fault string) {
	s.inBody = s.inBody || s.anonymous() || slices.ContainsFunc(OracleUnits, s.creates)
	switch runs := s.anonymous() || s.Text == ""; {
	case s.previous == "rollback" && text == "to" && s.control == "rollback":
		s.control = ""
	case s.control != "":
	case runs && (text == "commit" || text == "rollback") && s.previous != "." && s.previous != "on":
		s.control = text
	case text == "transaction" && s.previous == "set" && s.Verb() == "set":
		s.control = "set transaction"
	}
	return ""
}

var oracleDefinitions = []string{
	"create", "alter", "drop", "rename", "truncate", "grant", "revoke", "analyze", "comment", "audit", "noaudit",
	"flashback", "purge",
	"associate", "disassociate",
}

// commitsOnOracle reports whether the server commits before it runs the statement. CREATE PRIVATE TEMPORARY TABLE does
// not.
func commitsOnOracle(s Statement) bool {
	return slices.Contains(oracleDefinitions, s.Verb()) &&
		!slices.ContainsFunc([]string{"session", "system", "private"}, s.defines)
}
