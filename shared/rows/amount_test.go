package rows_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/rows"
)

func readAmount(format, text string) string {
	number := rows.Type{Kind: rows.Decimal}
	parser, err := rows.NewParser(number, rows.Notation{Decimal: '.', Format: format})
	var v rows.Value
	if err != nil || parser.Parse([]byte(text), &v) != nil {
		return "refused"
	}
	return string(v.AppendText(nil, number))
}

func TestAmounts(t *testing.T) {
	for _, c := range [][3]string{
		{"$#", "$1,200.50", "1200.50"}, {"$#", "5", "5"}, {"$#", "($12.50)", "-12.50"}, {"$#", "$ (12.50)", "-12.50"},
		{"$#", "-$5", "-5"}, {"$#", "$-5", "-5"}, {"$#", " $-   ", "0"}, {"$#,##0.00", "$5", "5"}, {"(#)", "12.50-", "-12.50"},
		{"#", "－１２．５", "-12.5"}, {"¥#", "￥１，２００", "1200"}, {"# EUR", "5 EUR", "5"}, {"#%", "12.5%", "12.5"}, {"Rs. #", "Rs. 5", "5"},
		{"$#", "€5", "refused"}, {"$#", "$$5", "refused"}, {"$#", "$", "refused"}, {"#", "-", "refused"}, {"#", "(-5)", "refused"},
		{"#", "-5-", "refused"}, {"#", "(5", "refused"}, {"#", "1-2", "refused"}, {"DD", "5", "refused"}, {"$# EUR", "5", "refused"},
	} {
		if got := readAmount(c[0], c[1]); got != c[2] {
			t.Errorf("%q by the format %q is %s; want %s", c[1], c[0], got, c[2])
		}
	}
}

// FuzzAmount holds that a format changes no number that is read without one.
func FuzzAmount(f *testing.F) {
	f.Add("$#", "($1,200.50)")
	f.Fuzz(func(t *testing.T, format, text string) {
		readAmount(format, text)
		readAmount(rows.AmountFormat([]byte(text)), text)
		if plain := readAmount("", text); plain != "refused" && readAmount("$#", text) != plain {
			t.Errorf("%q is %s, and by a format %s", text, plain, readAmount("$#", text))
		}
	})
}
