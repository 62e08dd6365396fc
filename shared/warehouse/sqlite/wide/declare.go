package wide

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// longType matches a type such as decimal(38,17), which promises more digits than SQLite keeps in it.
var longType = regexp.MustCompile(`(?i)\b(dec|decimal|numeric|number)\s*\(\s*(1[6-9]|[2-9]\d|\d{3})`)

// DeclaresLong tells whether a table's definition has such a type.
func DeclaresLong(definition string) bool { return longType.MatchString(definition) }

// limits reads the numbers in a type's brackets. One that is left out is 0.
func limits(declared string) (precision, scale int) {
	_, both, _ := strings.Cut(strings.TrimSuffix(declared, ")"), "(")
	first, second, _ := strings.Cut(both, ",")
	precision, _ = strconv.Atoi(strings.TrimSpace(first))
	scale, _ = strconv.Atoi(strings.TrimSpace(second))
	return precision, scale
}

// Redeclare gives a CREATE TABLE in which one column has another type. All else stays as it was written.
func Redeclare(definition, column, declared string) (string, error) {
	r := newRewriter(definition, nil)
	r.skipTo("(")
	r.expect("(")
	for r.err == nil && !strings.EqualFold(r.next().name(), column) {
		r.skipTo(",")
		r.expect(",")
	}
	start := r.at
	r.skipTo(",", "constraint", "primary", "not", "null", "unique", "check", "default", "collate", "references",
		"generated", "as")
	if r.err != nil || r.at == start {
		return "", cmp.Or(r.err, fmt.Errorf("%s has no type", column))
	}
	return written(r.tokens[:start]) + " " + declared + r.peek(0).space + written(r.tokens[r.at:]), nil
}
