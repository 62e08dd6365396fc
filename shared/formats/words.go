package formats

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/rows"
)

// IsFigure tells whether a field looks like a number, a date or a time.
func IsFigure(field Field) bool {
	return bytes.ContainsAny(field.Text, "0123456789") && len(bytes.Trim(field.Text, "0123456789+-.,/:\t ")) == 0
}

// IsWord tells whether text has no digit, or a letter before its first. So kg, % and m2 are words, and $5 is not.
func IsWord(text []byte) bool {
	digit := bytes.IndexFunc(text, unicode.IsDigit)
	return digit < 0 || bytes.ContainsFunc(text[:digit], unicode.IsLetter)
}

// IsYear tells whether text is a year of this century or the last, which may be a heading although it is a figure.
var IsYear = regexp.MustCompile(`^\s*(19|20)\d\d\s*$`).Match

// nullWords are what people and programs often write for a missing value.
var nullWords = []string{"null", "na", "n/a", "#n/a", `\n`, "none", "nan", "nil", "-", "--", "?"}

// IsNullWord tells whether text looks as if it stands for a missing value.
func IsNullWord(text []byte) bool {
	text = rows.Trim(text)
	return len(text) <= len("null") && slices.Contains(nullWords, strings.ToLower(string(text)))
}

var totalLabel = regexp.MustCompile(`(?i)^[^\pL\pN]*((grand |sub[- ]?)?(totals?|sum)|summe|gesamt\pL*|insgesamt|` +
	`totaal|totale|totaux|totalt|suma|summa|razem|celkem|toplam|yhteensä|итого|всего|[合总總小][计計]|합계|총계)([^\pL\pN]|$)`)

// IsTotal tells whether a record is labelled as a total: the first of its words is one such as Total or Sum.
func IsTotal(record Record) bool {
	at := slices.IndexFunc(record.Fields, func(field Field) bool {
		return bytes.ContainsFunc(field.Text, unicode.IsLetter)
	})
	return at >= 0 && totalLabel.Match(record.Fields[at].Text)
}

var totalWords = []string{"total", "totals", "subtotal", "sub-total", "sub total", "grand total", "sum"}

// IsTotalLabel tells whether text is just a word such as Subtotal. It is quick enough to ask of every cell.
func IsTotalLabel(text []byte) bool {
	text = bytes.TrimSuffix(text, []byte(":"))
	return slices.ContainsFunc(totalWords, func(word string) bool {
		return len(word) == len(text) && strings.EqualFold(word, string(text))
	})
}

// otherLabel starts a line that gives some figure of the rows other than their sum, or a remark such as Source: us.
var otherLabel = regexp.MustCompile(
	`(?i)^\s*((average|avg|mean|median|count|min(imum)?|max(imum)?|vat|tax|((opening|closing) )?balance)\s*$|\pL[\pL ]*:(\s|$))`)

// FirstValue gives the place of a record's first field that is not blank, or -1.
func FirstValue(record Record) int {
	return slices.IndexFunc(record.Fields, func(field Field) bool { return len(bytes.TrimSpace(field.Text)) > 0 })
}

// MayBeRow tells whether a line below the rows could be one of them, even a bad one. It could not if it is labelled, has
// a single word or phrase, or starts with a word in a column that isTyped says holds none.
func MayBeRow(record Record, isTyped func(at int) bool) bool {
	at := FirstValue(record)
	if at < 0 || IsTotal(record) || otherLabel.Match(record.Fields[at].Text) {
		return false
	}
	switch first := record.Fields[at]; {
	case CountValues(record) == 1:
		return IsFigure(first)
	case IsWord(first.Text):
		return record.Fault == "" && !isTyped(at)
	}
	return true
}
