package rows

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// smallDigits is how many decimal digits always fit in an int64.
const smallDigits = 18

// Pow10 holds the powers of ten that fit in an int64.
var Pow10 = [smallDigits + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

var (
	errNumber   = errors.New("is not a number")
	errWhole    = errors.New("is not a whole number")
	errExponent = errors.New("has an exponent, so a spreadsheet may have dropped its last digits; " +
		"an int is written in full")
	errComma = errors.New(`has a comma: set from.decimal to "," if that is the decimal mark, or to "." if commas group thousands`)
	errPoint = errors.New(`reads two ways: set from.decimal to "." if that is the decimal mark, or to "," if points group thousands`)
	errRange = errors.New("is out of range for a float")
	errFloat = errors.New("has more digits than a float keeps, and would be rounded; use a decimal")
)

// scanPlain reads the commonest numbers without allocating. Whatever it declines is left to readNumber.
func (p *Parser) scanPlain(text []byte) (digits int64, scale int, ok bool) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > smallDigits {
		return 0, 0, false
	}
	mark := p.mark()
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == mark && scale == 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		digits = -digits
	}
	return digits, scale, scale != 3 || !p.doubtsPoints()
}

func (p *Parser) mark() byte {
	if p.notation.Decimal == 0 {
		return '.'
	}
	return p.notation.Decimal
}

func (p *Parser) doubtsPoints() bool {
	return p.notation.Decimal == 0 && (p.notation.MayGroupWithPoints || p.Type.Kind == Int)
}

// number is a written number, with its exponent applied and no zeros before its whole part.
type number struct {
	negative, hadExponent bool
	whole, decimals       string
}

func (n number) String() string {
	text := n.whole
	if text == "" {
		text = "0"
	}
	if n.decimals != "" {
		text += "." + n.decimals
	}
	if n.negative {
		return "-" + text
	}
	return text
}

var (
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’\x{a0}\x{202f}\x{2009}]\d{3})+)$`)
	oneGroup      = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

func allDigits(text string) bool { return !strings.ContainsFunc(text, notDigit) }
func notDigit(r rune) bool       { return r < '0' || r > '9' }

func (p *Parser) readNumber(written []byte) (number, error) {
	var n number
	text := string(written)
	for _, sign := range []string{"-", "−", "+"} {
		if rest, ok := strings.CutPrefix(text, sign); ok {
			text, n.negative = rest, sign != "+"
			break
		}
	}
	exponent := 0
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		var err error
		exponent, err = strconv.Atoi(text[at+1:])
		if err != nil || exponent < -MaxPrecision || exponent > MaxPrecision {
			return n, errNumber
		}
		text, n.hadExponent = text[:at], true
	}
	undeclaredComma := p.notation.Decimal == 0 && strings.Contains(text, ",") &&
		strings.Trim(text, "0123456789,. \u00a0\u202f") == ""
	if !n.hadExponent && (undeclaredComma || p.doubtsPoints()) && oneGroup.MatchString(text) {
		if undeclaredComma {
			return n, errComma
		}
		return n, errPoint
	}
	n.whole, n.decimals, _ = strings.Cut(text, string(p.mark()))
	if !allDigits(n.whole) && groupedDigits.MatchString(n.whole) {
		n.whole = strings.Join(strings.FieldsFunc(n.whole, notDigit), "")
	}
	if !allDigits(n.whole) || !allDigits(n.decimals) || len(n.whole)+len(n.decimals) == 0 {
		if undeclaredComma {
			return n, errComma
		}
		return n, errNumber
	}
	if exponent != 0 {
		digits, point := n.whole+n.decimals, len(n.whole)+exponent
		digits = strings.Repeat("0", max(-point, 0)) + digits + strings.Repeat("0", max(point-len(digits), 0))
		n.whole, n.decimals = digits[:max(point, 0)], digits[max(point, 0):]
	}
	n.whole = strings.TrimLeft(n.whole, "0")
	return n, nil
}

func (p *Parser) parseInt(text []byte, v *Value) error {
	digits, scale, ok := p.scanPlain(text)
	if !ok || scale > 0 {
		n, err := p.readNumber(text)
		switch {
		case err != nil:
			return err
		case n.hadExponent:
			return errExponent
		case strings.Trim(n.decimals, "0") != "":
			return errWhole
		}
		n.decimals = ""
		if digits, err = strconv.ParseInt(n.String(), 10, 64); err != nil {
			return p.intRange()
		}
	}
	if rest := digits >> (p.Type.width() - 1); rest != 0 && rest != -1 {
		return p.intRange()
	}
	v.Int = digits
	return nil
}

func (p *Parser) intRange() error {
	return fmt.Errorf("does not fit in an int of %d bits", p.Type.width())
}

func (p *Parser) parseDecimal(text []byte, v *Value) error {
	t := p.Type
	digits, scale, ok := p.scanPlain(text)
	if room := t.Precision - t.Scale + scale; ok && (t.Precision == 0 ||
		scale <= t.Scale && room >= 0 && (room > smallDigits || max(digits, -digits) < Pow10[room])) {
		v.Int, v.Scale = digits, int32(scale)
		return nil
	}
	n, err := p.readNumber(text)
	if err != nil {
		return err
	}
	if err := n.fit(t); err != nil {
		return err
	}
	v.Scale = int32(len(n.decimals))
	if len(n.whole)+len(n.decimals) > smallDigits {
		n.negative = n.negative && strings.Trim(n.whole+n.decimals, "0") != ""
		v.Text = []byte(n.String())
		return nil
	}
	v.Int, _ = strconv.ParseInt("0"+n.whole+n.decimals, 10, 64)
	if n.negative {
		v.Int = -v.Int
	}
	return nil
}

// fit brings a number to a type's scale, and fails rather than drop any digit but a zero. PostgreSQL allows a scale
// below zero or above the precision.
func (n *number) fit(t Type) error {
	if t.Precision == 0 {
		if len(n.whole)+len(n.decimals) > MaxPrecision {
			return fmt.Errorf("has more than %d digits", MaxPrecision)
		}
		return nil
	}
	all := n.whole + n.decimals
	lastPlace := len(strings.TrimRight(all, "0")) - len(n.whole)
	firstPlace := len(strings.TrimLeft(all, "0")) - len(n.decimals)
	if strings.Trim(all, "0") != "" {
		if lastPlace > t.Scale {
			return fmt.Errorf("has more digits after the point than %s keeps, and would be rounded", t)
		}
		if firstPlace > t.Precision-t.Scale {
			return fmt.Errorf("is too large for %s", t)
		}
	}
	n.decimals = n.decimals[:min(len(n.decimals), max(t.Scale, 0))]
	return nil
}

func (p *Parser) parseFloat(text []byte, v *Value) error {
	bits := p.Type.width()
	if digits, scale, ok := p.scanPlain(text); ok && bits == 64 && digits != 0 && max(digits, -digits) < 1e15 {
		// Both operands are exact, so the quotient is the nearest float.
		v.Int = int64(math.Float64bits(float64(digits) / float64(Pow10[scale])))
		return nil
	}
	n, err := p.readNumber(text)
	if err != nil {
		if f, special := strconv.ParseFloat(string(text), 64); special == nil && (math.IsInf(f, 0) || math.IsNaN(f)) {
			v.Int = int64(math.Float64bits(f))
			return nil
		}
		return err
	}
	significant := strings.Trim(n.whole+n.decimals, "0")
	f, err := strconv.ParseFloat(n.String(), bits)
	if err != nil || f == 0 && significant != "" {
		return errRange
	}
	if f != 0 && !printsAs(f, len(significant)-1, bits, significant) && !printsAs(f, -1, bits, significant) {
		return errFloat
	}
	v.Int = int64(math.Float64bits(f))
	return nil
}

// printsAs tells whether f gives back the digits that it was read from.
func printsAs(f float64, precision, bits int, significant string) bool {
	var buffer [32]byte
	mantissa, _, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], math.Abs(f), 'e', precision, bits), []byte("e"))
	return mantissa[0] == significant[0] && string(mantissa[min(2, len(mantissa)):]) == significant[1:]
}

func (t Type) width() int {
	if t.Bits == 0 {
		return 64
	}
	return t.Bits
}
