package xlsx

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// What Excel can hold.
const (
	mostRows     = 1 << 20
	mostColumns  = 1 << 14
	cellLength   = 32767
	numberDigits = 15
)

// encoder writes the sheet that newWorkbook holds. Text is always a string cell, and so is a number
// or a time that Excel would round.
type encoder struct {
	// header is nil for none.
	header []string
}

func newEncoder(options formats.WriteOptions) formats.Encoder {
	return encoder{header: options.HeaderRow(true)}
}

func (e encoder) Head() ([]byte, error) {
	head := []byte(xmlDeclaration + `<worksheet xmlns="` + mainNamespace +
		`"><sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>`)
	if e.header == nil {
		return head, nil
	}
	return e.AppendRow(head, 0, formats.TextCells(e.header))
}

func (e encoder) AppendRow(to []byte, number int64, cells []formats.Cell) ([]byte, error) {
	// A header and a trailer always have room.
	if number > mostRows-2 {
		return to, fmt.Errorf("a sheet holds at most %d rows of data; set to.split.rows", mostRows-2)
	}
	if len(cells) > mostColumns {
		return to, fmt.Errorf("a sheet holds at most %d columns", mostColumns)
	}
	if e.header != nil {
		number++
	}
	to = append(strconv.AppendInt(append(to, `<row r="`...), number, 10), `">`...)
	for i, cell := range cells {
		if cell.Null {
			continue
		}
		if len(cell.Text) > cellLength && len(utf16.Encode([]rune(cell.Text))) > cellLength {
			return to, &formats.CellError{
				Column: i, Cause: fmt.Sprintf("is longer than the %d characters that a cell holds", cellLength),
			}
		}
		to = append(strconv.AppendInt(appendLetters(append(to, `<c r="`...), i), number, 10), '"')
		to = appendCell(to, cell)
	}
	return append(to, "</row>"...), nil
}

func (encoder) Tail(trailer string) (tail []byte) {
	if trailer != "" {
		tail = append(appendCell([]byte("<row><c"), formats.Cell{Text: trailer}), "</row>"...)
	}
	return append(tail, "</sheetData></worksheet>"...)
}

func appendLetters(to []byte, column int) []byte {
	if column >= 26 {
		to = appendLetters(to, column/26-1)
	}
	return append(to, byte('A'+column%26))
}

// appendCell completes a c element whose tag is still open.
func appendCell(to []byte, cell formats.Cell) []byte {
	switch cell.Kind {
	case rows.Bool:
		if cell.Text == "true" {
			return append(to, ` t="b"><v>1</v></c>`...)
		}
		return append(to, ` t="b"><v>0</v></c>`...)
	case rows.Int, rows.Decimal, rows.Float:
		mantissa, _, _ := strings.Cut(cell.Text, "e")
		whole, decimals, _ := strings.Cut(strings.TrimPrefix(mantissa, "-"), ".")
		if len(strings.TrimLeft(whole+decimals, "0")) > numberDigits || len(decimals) > numberDigits {
			break
		}
		if cell.Kind == rows.Float {
			return appendNumber(to, generalStyle, cell.Text)
		}
		return appendNumber(to, wholeStyle+len(decimals), cell.Text)
	case rows.Date:
		if serial, ok := serialOf(time.DateOnly, cell.Text); ok {
			return appendNumber(to, dateStyle, serial)
		}
	case rows.Timestamp:
		if serial, ok := serialOf(time.DateTime, cell.Text); ok {
			return appendNumber(to, timestampStyle, serial)
		}
	default:
	}
	return append(appendEscaped(append(to, ` t="inlineStr"><is><t xml:space="preserve">`...), cell.Text),
		"</t></is></c>"...)
}

func appendNumber(to []byte, style int, number string) []byte {
	to = strconv.AppendInt(append(to, ` s="`...), int64(style), 10)
	return append(append(append(to, `"><v>`...), number...), "</v></c>"...)
}

// serialOf gives Excel's number for a date or time. It declines times finer than a millisecond, and days before March
// 1900, on which spreadsheets disagree.
func serialOf(layout, text string) (string, bool) {
	const dayMillis, serialOf1970, firstSerial = 86_400_000, 25569, 61
	t, err := time.Parse(layout, text)
	serial := float64(t.UnixMilli()+serialOf1970*dayMillis) / dayMillis
	return strconv.FormatFloat(serial, 'f', -1, 64), err == nil && t.Nanosecond()%1e6 == 0 && serial >= firstSerial
}

// appendEscaped writes what XML cannot hold as _xHHHH_, and so also guards text that looks like that.
func appendEscaped(to []byte, text string) []byte {
	for i, r := range text {
		switch {
		case r == '&' || r == '<' || r == '>' || r == '"':
			to = fmt.Appendf(to, "&#%d;", r)
		case r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff ||
			r == '_' && len(text) > i+5 && text[i+1] == 'x' && isHex(text[i+2:i+6]):
			to = fmt.Appendf(to, "_x%04X_", r)
		default:
			to = append(to, string(r)...)
		}
	}
	return to
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }
