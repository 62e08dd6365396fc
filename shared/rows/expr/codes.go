package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/rows"
)

const (
	unifiedKeyLength = 30
	// isbnStem is the digits of an ISBN-13 before its check digit.
	isbnStem = 12
)

var bookland = []byte("978")

// coded builds a function whose two arguments are codes, each of which may be text or an int.
func coded(operate operation) builder {
	return func(c *compiler, args []term) term {
		return c.apply(rows.Text, []term{c.asCode(args[0]), c.asCode(args[1])}, operate)
	}
}

// unifiedKey puts the id first, so that a reject shows the part that does not fit.
func (c *compiler) unifiedKey(args []term) term {
	region := c.apply(rows.Text, []term{c.asCode(args[0])}, func(a arguments) (rows.Value, error) {
		digits := a[0].Text
		if len(digits) < 1 || len(digits) > 2 || !allDigits(digits) {
			return null, errors.New("is not a region of two digits, as a unified key needs")
		}
		return textValue(append([]byte("0")[:2-len(digits)], digits...))
	})
	return c.apply(rows.Text, []term{c.asCode(args[1]), region}, func(a arguments) (rows.Value, error) {
		const room = unifiedKeyLength - len("00__")
		id := a[0].Text
		spare := room - utf8.RuneCount(id)
		if len(id) == 0 || spare < 0 {
			return null, fmt.Errorf("does not fit a unified key, whose id has 1 to %d characters", room)
		}
		return textValue(slices.Concat(a[1].Text, []byte("_"), id, []byte("_"), bytes.Repeat([]byte("9"), spare)))
	})
}

func allDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '0' || b > '9' })
}

// compact drops the hyphens and spaces of an ISBN, and its label.
func compact(text []byte) []byte {
	text = bytes.ToUpper(rows.Trim(text))
	for _, label := range []string{"ISBN-13:", "ISBN-10:", "ISBN:", "ISBN"} {
		text = bytes.TrimPrefix(text, []byte(label))
	}
	return bytes.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Pd, r) {
			return -1
		}
		return r
	}, text)
}

func withCheck13(stem []byte) []byte {
	sum := 0
	for i, digit := range stem {
		sum += int(digit-'0') * (1 + 2*(i%2))
	}
	return append(slices.Clip(stem), byte('0'+(10-sum%10)%10))
}

func withCheck10(stem []byte) []byte {
	sum := 0
	for i, digit := range stem {
		sum += int(digit-'0') * (i + 1)
	}
	return append(slices.Clip(stem), "0123456789X"[sum%11])
}

func inBookland(digits []byte) bool {
	return bytes.HasPrefix(digits, bookland) || bytes.HasPrefix(digits, []byte("979"))
}

// readISBN checks an ISBN of either length, and gives its 13 digits.
func readISBN(text []byte) ([]byte, error) {
	errCheck := errors.New("is not an ISBN: its check digit is wrong")
	switch digits := compact(text); {
	case len(digits) == 10 && allDigits(digits[:9]):
		if !bytes.Equal(withCheck10(digits[:9]), digits) {
			return nil, errCheck
		}
		return withCheck13(slices.Concat(bookland, digits[:9])), nil
	case len(digits) == 13 && allDigits(digits) && inBookland(digits):
		if !bytes.Equal(withCheck13(digits[:isbnStem]), digits) {
			return nil, errCheck
		}
		return digits, nil
	}
	return nil, errors.New("is not an ISBN, which has 10 digits, or 13 that start with 978 or 979")
}

func isISBN(a arguments) (rows.Value, error) {
	_, err := readISBN(a[0].Text)
	return truth(err == nil), nil
}

func isbn13(a arguments) (rows.Value, error) {
	digits, err := readISBN(a[0].Text)
	return rows.Value{Text: digits}, err
}

func isbn10(a arguments) (rows.Value, error) {
	digits, err := readISBN(a[0].Text)
	if err != nil {
		return null, err
	}
	if !bytes.HasPrefix(digits, bookland) {
		return null, errors.New("starts with 979, so it has no form of 10 digits")
	}
	return textValue(withCheck10(digits[len(bookland):isbnStem]))
}

// readPrefix takes a publisher's prefix with or without its 978.
func readPrefix(text []byte) ([]byte, error) {
	prefix := compact(text)
	if !inBookland(prefix) {
		prefix = slices.Concat(bookland, prefix)
	}
	if !allDigits(prefix) || len(prefix) < len(bookland)+2 || len(prefix) >= isbnStem {
		return nil, fmt.Errorf("cannot go with %q, which is not a publisher's prefix such as 978-7-111", text)
	}
	return prefix, nil
}

func isbnFromShort(a arguments) (rows.Value, error) {
	prefix, err := readPrefix(a[1].Text)
	if err != nil {
		return null, err
	}
	written := rows.Trim(a[0].Text)
	number := bytes.TrimLeft(written, "0")
	room := isbnStem - len(prefix)
	if len(written) == 0 || !allDigits(number) || len(number) > room {
		return null, fmt.Errorf("is not a short number of up to %d digits, which is what the prefix leaves", room)
	}
	return textValue(withCheck13(slices.Concat(prefix, bytes.Repeat([]byte("0"), room-len(number)), number)))
}

func isbnToShort(a arguments) (rows.Value, error) {
	prefix, err := readPrefix(a[1].Text)
	if err != nil {
		return null, err
	}
	digits, err := readISBN(a[0].Text)
	if err != nil {
		return null, err
	}
	if !bytes.HasPrefix(digits, prefix) {
		return null, fmt.Errorf("does not have the publisher's prefix %s", a[1].Text)
	}
	return textValue(digits[len(prefix):isbnStem])
}
