package fixed

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/weir-etl/weir/shared/formats"
)

// encoder writes fixed-width text. It pads with spaces: numbers on the left, the rest on the right.
type encoder struct {
	widths []int
	// header is nil for none.
	header  []string
	newline string
	// bytes, if set, counts widths in bytes of this encoding, and not in characters.
	bytes *encoding.Encoder
}

func newEncoder(options formats.WriteOptions) formats.Encoder {
	e := encoder{widths: options.Widths, header: options.HeaderRow(false), newline: options.Newline}
	if options.Unit == "bytes" {
		e.bytes = options.Charset.NewEncoder()
	}
	return e
}

func (e encoder) Head() ([]byte, error) {
	if e.header == nil {
		return nil, nil
	}
	return e.AppendRow(nil, 0, formats.TextCells(e.header))
}

func (e encoder) AppendRow(to []byte, _ int64, cells []formats.Cell) ([]byte, error) {
	for i, cell := range cells {
		size := utf8.RuneCountInString(cell.Text)
		unit := "characters"
		if e.bytes != nil {
			encoded, _ := e.bytes.String(cell.Text) // text that has no such bytes is refused when the row is encoded
			size, unit = len(encoded), "bytes"
		}
		switch {
		case size > e.widths[i]:
			return to, &formats.CellError{
				Column: i, Cause: fmt.Sprintf("has %d %s, and the column's width is %d", size, unit, e.widths[i]),
			}
		case strings.ContainsAny(cell.Text, "\r\n"):
			return to, &formats.CellError{Column: i, Cause: "holds a line break, which fixed-width text cannot"}
		}
		padding := strings.Repeat(" ", e.widths[i]-size)
		if cell.Kind.Numeric() {
			to = append(append(to, padding...), cell.Text...)
		} else {
			to = append(append(to, cell.Text...), padding...)
		}
	}
	return append(to, e.newline...), nil
}

func (e encoder) Tail(trailer string) []byte {
	if trailer == "" {
		return nil
	}
	return []byte(trailer + e.newline)
}
