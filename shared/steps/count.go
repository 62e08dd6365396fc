package steps

import (
	"strings"

	"github.com/dustin/go-humanize"
)

// Count writes a number with its noun, as in "1 row" and "7,043 rows".
func Count(number int64, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return humanize.Comma(number) + " " + noun
}

// Grouped puts commas between the thousands of a plain decimal number of any width.
func Grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > 0 && whole[at-1] != '-'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// Shorten cuts text for a message.
func Shorten(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
