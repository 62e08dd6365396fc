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

// MayBeRow tells whether a line of a footer has the shape of a row: a field for each column, several of them filled,
// and no label such as Total.
func MayBeRow(record Record) bool {
	return record.Fault == "" && CountValues(record) >= min(len(record.Fields), 2) && !IsTotal(record)
}
