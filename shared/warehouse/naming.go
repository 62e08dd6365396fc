package warehouse

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Naming is how an engine reads and writes the names of tables and columns.
type Naming struct {
	// Fold gives the name that the engine stores for an unquoted one.
	Fold func(name string) string
	// QuoteMark encloses a name. If it is empty, a double quote does.
	QuoteMark string
	// Brackets is set if a user may write a table as [schema].[table].
	Brackets bool
	// MaxName is the most bytes that the engine keeps of a name. 0 sets no limit.
	MaxName int
}

// Quote writes a name exactly as given.
func (n Naming) Quote(name string) string {
	mark := cmp.Or(n.QuoteMark, `"`)
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// Stored gives the name that the database has for one that a user wrote. A plain name, even a reserved word, is
// stored so that unquoted SQL finds it. Any other, or one in double quotes, is kept as it is.
func (n Naming) Stored(name string) string {
	if inner, quoted := unquote(name); quoted || !plain(name) {
		return inner
	}
	return n.Fold(name)
}

// Column writes a user's name for a column as SQL.
func (n Naming) Column(name string) string { return n.Quote(n.Stored(name)) }

// Table writes a user's name for a table, which may be schema.table, as SQL.
func (n Naming) Table(name string) string {
	parts := n.split(name)
	for i, part := range parts {
		parts[i] = n.Column(part)
	}
	return strings.Join(parts, ".")
}

// Bare gives the name that the database has for a table, without its schema.
func (n Naming) Bare(name string) string {
	parts := n.split(name)
	return n.Stored(parts[len(parts)-1])
}

var bracketed = regexp.MustCompile(`"[^"]*"|\[([^\]]|\]\])*\]`)

func (n Naming) split(name string) []string {
	if !n.Brackets {
		return SplitName(name)
	}
	return SplitName(bracketed.ReplaceAllStringFunc(name, func(part string) string {
		if part[0] == '"' {
			return part
		}
		return n.Quote(strings.ReplaceAll(part[1:len(part)-1], "]]", "]"))
	}))
}

// SplitName cuts schema.table at the dots that are outside double quotes and backticks.
func SplitName(name string) []string {
	var parts []string
	start, mark := 0, byte(0)
	for i := range len(name) {
		switch {
		case name[i] == mark:
			mark = 0
		case mark != 0:
		case isQuoteMark(name[i]):
			mark = name[i]
		case name[i] == '.':
			parts = append(parts, name[start:i])
			start = i + 1
		}
	}
	return append(parts, name[start:])
}

func unquote(name string) (inner string, quoted bool) {
	if len(name) < 2 || !isQuoteMark(name[0]) || name[len(name)-1] != name[0] {
		return name, false
	}
	return strings.ReplaceAll(name[1:len(name)-1], name[:1]+name[:1], name[:1]), true
}

func isQuoteMark(c byte) bool { return c == '"' || c == '`' }

func plain(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r != '$' && !unicode.IsDigit(r)) {
			return false
		}
	}
	return true
}

// CheckName refuses a name that the engine would cut short.
func (n Naming) CheckName(name string) error {
	if n.MaxName > 0 && len(n.Stored(name)) > n.MaxName {
		return fmt.Errorf("the name %q is longer than the %d bytes that the database keeps", name, n.MaxName)
	}
	return nil
}

// Written is the reverse of Stored. It gives a name that the database has, in the form that a user would write.
func (n Naming) Written(stored string) string {
	if n.Stored(stored) == stored && len(SplitName(stored)) == 1 {
		return stored
	}
	return Naming{}.Quote(stored)
}

// Beside gives the SQL for a stored name in the schema of table, which is SQL.
func (n Naming) Beside(table, name string) string {
	parts := SplitName(table)
	parts[len(parts)-1] = n.Quote(name)
	return strings.Join(parts, ".")
}
