// Package rows holds Weir's column types, and turns text into typed values without losing anything.
package rows

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is a family of types.
type Kind uint8

// The kinds. Other is a database's own type, such as uuid, or one that the database does not report.
const (
	Other Kind = iota
	Text
	Int
	Decimal
	Float
	Bool
	Date
	Timestamp
	TimestampTZ
	Bytes
)

var kindNames = []string{
	"other", "text", "int", "decimal", "float", "bool", "date", "timestamp", "timestamptz", "bytes",
}

func (k Kind) String() string { return kindNames[k] }

// KindNamed is the reverse of String. A name that it does not know gives Other.
func KindNamed(name string) Kind { return Kind(max(0, slices.Index(kindNames, name))) }

// Numeric reports whether values of the kind can be summed.
func (k Kind) Numeric() bool { return k == Int || k == Decimal || k == Float }

// Temporal reports whether the kind takes a format.
func (k Kind) Temporal() bool { return k == Date || k == Timestamp || k == TimestampTZ }

// MaxPrecision is the most digits that a decimal may have.
const MaxPrecision = 1000

// Type is a column's type. Only a database's own columns have limits other than a decimal's.
type Type struct {
	Kind Kind
	// Precision and Scale are a decimal's digits in all and after the point. Precision 0 sets no limit on either.
	Precision, Scale int
	// Length is the most characters that text may have. 0 sets no limit.
	Length int
	// Bits is the width of an int or float. 0 means 64.
	Bits int
	// Tick is a timestamp's resolution in microseconds. 0 means 1.
	Tick int64
}

// String writes the type as weir.yaml does.
func (t Type) String() string {
	if t.Kind == Decimal && t.Precision > 0 {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}

// Holds reports whether every value of other is, unchanged, a value of t.
func (t Type) Holds(other Type) bool {
	if t.Kind == Decimal && other.Kind == Int {
		other = Type{Kind: Decimal, Precision: len(strconv.FormatUint(1<<(other.width()-1), 10))}
	}
	switch {
	case t.Kind != other.Kind || t.Kind == Other:
		return false
	case t.Kind == Decimal:
		return t.Precision == 0 || other.Precision > 0 && t.Scale >= other.Scale &&
			t.Precision-t.Scale >= other.Precision-other.Scale
	case t.Kind == Text:
		return t.Length == 0 || other.Length > 0 && t.Length >= other.Length
	case t.Kind == Float:
		// A wider float would show digits that the narrow one did not.
		return t.width() == other.width()
	}
	return t.width() >= other.width() && max(t.Tick, 1) <= max(other.Tick, 1)
}

// WithRoomFor gives the least decimal that holds two exact types, as decimal(12,4) does decimal(10,2) and decimal(10,4).
func (t Type) WithRoomFor(other Type) (both Type, found bool) {
	// Every database keeps this many digits exactly.
	const mostDigits = 38
	both = Type{Kind: Decimal, Scale: max(t.Scale, other.Scale)}
	for both.Precision = max(both.Scale, 1); both.Precision <= mostDigits; both.Precision++ {
		if both.Holds(t) && both.Holds(other) {
			return both, true
		}
	}
	return both, false
}

var decimalPattern = regexp.MustCompile(`^decimal\s*\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\)$`)

// otherNames maps what SQL calls a type to what Weir calls it.
var otherNames = map[string]string{
	"string": "text", "varchar": "text", "char": "text", "integer": "int", "bigint": "int", "smallint": "int",
	"numeric": "decimal(p,s)", "number": "decimal(p,s)", "money": "decimal(p,s)", "double": "float", "real": "float",
	"boolean": "bool", "datetime": "timestamp", "blob": "bytes", "bytea": "bytes",
}

// ParseType reads a type as weir.yaml writes it.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if match := decimalPattern.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision < 1 || precision > MaxPrecision || scale > precision {
			return Type{}, fmt.Errorf("%s needs 1 to %d digits in all, and no more than that after the point",
				text, MaxPrecision)
		}
		return Type{Kind: Decimal, Precision: precision, Scale: scale}, nil
	}
	base, _, _ := strings.Cut(name, "(")
	if base == "decimal" {
		if strings.Contains(name, "(") && !strings.Contains(name, ")") {
			return Type{},
				fmt.Errorf(`the type %q is cut short: inside {...} YAML splits at a comma, so quote the type, as in "decimal(12,2)"`, text)
		}
		return Type{}, fmt.Errorf("%q needs its digits in all and after the point, as in decimal(12,2)", text)
	}
	if kind := slices.Index(kindNames, name); kind > 0 {
		return Type{Kind: Kind(kind)}, nil
	}
	if known, ok := otherNames[base]; ok {
		return Type{}, fmt.Errorf("unknown type %q; did you mean %s?", text, known)
	}
	return Type{}, fmt.Errorf("unknown type %q; the types are text, int, decimal(p,s), float, bool, date, "+
		"timestamp, timestamptz and bytes", text)
}
