package rows

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// Notation is how a source writes its values.
type Notation struct {
	// Decimal is the decimal mark, '.' or ','. With 0 it is '.', and a number that reads two ways is refused.
	Decimal byte
	// MayGroupWithPoints, with no Decimal, also refuses 1.234, for a source in which it may well mean 1234.
	MayGroupWithPoints bool
	// Format is how dates and times are written. Default: year first, as in ISO 8601, or with the month's name. For a
	// number it names a unit, as in $#.
	Format string
	// Zone is that of a timestamptz written without an offset. Default: UTC.
	Zone *time.Location
}

// Parser reads text as one type. It refuses what the type cannot hold exactly, and is safe for concurrent use.
type Parser struct {
	Type     Type
	notation Notation
	// layout is the format of a date or time, and unit that of a number.
	layout layout
	unit   string
	// each has a parser for each format, if there are several.
	each []*Parser
	// mismatch is the error for text that is not written in the format.
	mismatch error
}

// NewParser makes the parser for a type. It fails only if the notation has a bad format.
func NewParser(t Type, notation Notation) (*Parser, error) {
	p := &Parser{Type: t, notation: notation}
	if notation.Zone == nil {
		p.notation.Zone = time.UTC
	}
	if notation.Format == "" {
		return p, nil
	}
	var err error
	p.mismatch = fmt.Errorf("does not match the format %s", notation.Format)
	switch {
	case t.Kind.Numeric():
		p.unit, err = unitOf(notation.Format)
	case t.Kind.Temporal():
		p.layout, err = compileFormat(notation.Format)
	default:
		err = fmt.Errorf("format is for dates, times and numbers, not %s", t)
	}
	return p, err
}

// TakesAnyText tells whether Parse would only point a value at its text.
func (p *Parser) TakesAnyText() bool { return p.Type.Kind <= Text && p.Type.Length == 0 }

// Parse sets v, which may then point into text. In any type but text, a value that is empty or all spaces is NULL. An
// error completes a sentence that starts with the value.
func (p *Parser) Parse(text []byte, v *Value) error {
	if p.Type.Kind <= Text {
		*v = Value{Text: text}
		if limit := p.Type.Length; limit > 0 && len(text) > limit && utf8.RuneCount(text) > limit {
			return fmt.Errorf("is longer than the column's %d characters", limit)
		}
		return nil
	}
	if len(text) == 0 || !visible(text[0]) || !visible(text[len(text)-1]) {
		text = Trim(text)
	}
	*v = (Value{Null: len(text) == 0})
	if v.Null {
		return nil
	}
	if p.each != nil {
		return p.parseAny(text, v)
	}
	switch p.Type.Kind {
	case Int, Decimal, Float:
		if p.mismatch != nil {
			return p.parseAmount(text, v)
		}
		return p.parseNumber(text, v)
	case Bool:
		return parseBool(text, v)
	case Bytes:
		return parseBytes(text, v)
	}
	return p.parseTime(text, v)
}

func (p *Parser) parseNumber(text []byte, v *Value) error {
	switch p.Type.Kind {
	case Int:
		return p.parseInt(text, v)
	case Decimal:
		return p.parseDecimal(text, v)
	}
	return p.parseFloat(text, v)
}

// Trim drops the spaces around text.
func Trim(text []byte) []byte {
	if n := len(text); n > 0 && visible(text[0]) && visible(text[n-1]) {
		return text
	}
	return bytes.TrimSpace(text)
}

func visible(c byte) bool { return c >= '!' && c <= '~' }

var (
	errBool  = errors.New("is not true or false, yes or no, or 1 or 0")
	errBytes = errors.New(`is not bytes, which are written as \x and pairs of hexadecimal digits`)
)

func parseBool(text []byte, v *Value) error {
	var lower [len("false")]byte
	if len(text) > len(lower) {
		return errBool
	}
	for i, c := range text {
		lower[i] = c
		if isLetter(c) {
			lower[i] |= 0x20
		}
	}
	switch string(lower[:len(text)]) {
	case "true", "t", "yes", "y", "on", "1":
		v.Int = 1
	case "false", "f", "no", "n", "off", "0":
	default:
		return errBool
	}
	return nil
}

func parseBytes(text []byte, v *Value) (err error) {
	if !bytes.HasPrefix(text, []byte(`\x`)) && !bytes.HasPrefix(text, []byte("0x")) {
		return errBytes
	}
	if v.Text, err = hex.AppendDecode(nil, text[2:]); err != nil {
		return errBytes
	}
	return nil
}
