package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sijms/go-ora/v2/converters"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

const (
	maxDigits = 38
	// maxText and maxRaw are the most bytes in a VARCHAR2 and a RAW, unless the database has extended sizes.
	maxText, maxRaw = 4000, 2000
	// lobLength marks text that is known to be long, so that a copy of it is a CLOB too.
	lobLength = 1 << 28
	// anyScale is what the server gives as the scale of a NUMBER that has none.
	anyScale = -127
	// utf8Charset is AL32UTF8.
	utf8Charset = 873
)

// typeName gives text a VARCHAR2, since SQL can neither compare nor group a CLOB. Longer text is rejected.
func typeName(t rows.Type) string {
	switch t.Kind {
	case rows.Int:
		return "number(19,0)"
	case rows.Decimal:
		if t.Precision == 0 {
			return "number"
		} else if t.Precision <= maxDigits {
			return fmt.Sprintf("number(%d,%d)", t.Precision, t.Scale)
		}
	case rows.Float:
		if t.Bits == 32 {
			return "binary_float"
		}
		return "binary_double"
	case rows.Bool:
		return "number(1,0)"
	case rows.Date:
		return "date"
	case rows.Timestamp:
		return "timestamp(6)"
	case rows.TimestampTZ:
		return "timestamp(6) with time zone"
	case rows.Bytes:
		return "blob"
	}
	switch {
	case t.Length > maxText:
		return "clob"
	case t.Length > 0:
		return fmt.Sprintf("varchar2(%d char)", t.Length)
	}
	return fmt.Sprintf("varchar2(%d byte)", maxText)
}

func ownText(length int) string {
	if length == 0 {
		return "clob"
	}
	return typeName(rows.Type{Kind: rows.Text, Length: length})
}

// declared is a type as the server describes it. Type has no sizes in it, and Length counts characters.
type declared struct {
	sqlconn.Field
	// bytes is the most that text may take. inChars is set if it was declared by its Length.
	bytes   int
	inChars bool
	// charset is the database's.
	charset int
}

// driverTypes translates the driver's names. It reads a LOB as a LONG.
var driverTypes = map[string]string{
	"nchar": "varchar2", "longvarchar": "clob", "ocicloblocator": "clob", "longraw": "blob", "ocibloblocator": "blob",
	"ibfloat": "binary_float", "ibdouble": "binary_double", "timestampdty": "timestamp",
	"timestamptz": "timestamp with time zone", "timestamptz_dty": "timestamp with time zone",
	"timestampeltz": "timestamp with local time zone", "timestampltz_dty": "timestamp with local time zone",
	"tnstype(252)": "boolean",
}

func resultColumn(field sqlconn.Field) warehouse.Column {
	if name, ok := driverTypes[field.Type]; ok {
		field.Type = name
	}
	// The driver keeps the scale in an unsigned byte, and does not give that of a timestamp.
	if field.Type != "number" {
		field.Scale = 6
	} else if field.Scale > 127 {
		field.Precision, field.Scale = 0, anyScale
	}
	return warehouse.Column{Type: declared{Field: field}.rowsType(), Native: field.Type}
}

func (t declared) rowsType() rows.Type {
	switch t.Type {
	case "number":
		switch {
		case t.Scale == anyScale || t.Precision == 0:
			return rows.Type{Kind: rows.Decimal}
		case t.Scale == 0 && t.Precision <= 19:
			return rows.Type{Kind: rows.Int}
		}
		return rows.Type{
			Kind: rows.Decimal, Precision: max(t.Precision, t.Scale, t.Precision-t.Scale), Scale: max(t.Scale, 0),
		}
	case "float":
		return rows.Type{Kind: rows.Decimal}
	case "binary_float":
		return rows.Type{Kind: rows.Float, Bits: 32}
	case "binary_double":
		return rows.Type{Kind: rows.Float}
	case "boolean":
		return rows.Type{Kind: rows.Bool}
	case "date":
		return rows.Type{Kind: rows.Timestamp, Tick: sqlconn.Tick(0)}
	case "timestamp":
		return rows.Type{Kind: rows.Timestamp, Tick: sqlconn.Tick(t.Scale)}
	case "timestamp with time zone", "timestamp with local time zone":
		return rows.Type{Kind: rows.TimestampTZ, Tick: sqlconn.Tick(t.Scale)}
	case "varchar2", "char", "nvarchar2", "nchar":
		return rows.Type{Kind: rows.Text, Length: t.Length}
	case "clob", "nclob", "long":
		return rows.Type{Kind: rows.Text, Length: lobLength}
	case "raw", "blob", "long raw":
		return rows.Type{Kind: rows.Bytes}
	}
	return rows.Type{}
}

func (t declared) native() string {
	switch t.Type {
	case "number":
		if t.Scale != anyScale && t.Precision > 0 {
			return fmt.Sprintf("number(%d,%d)", t.Precision, t.Scale)
		}
	case "float":
		return fmt.Sprintf("float(%d)", t.Precision)
	case "varchar2", "char":
		if t.inChars {
			return fmt.Sprintf("%s(%d char)", t.Type, t.Length)
		}
		return fmt.Sprintf("%s(%d byte)", t.Type, t.bytes)
	case "nvarchar2", "nchar":
		return fmt.Sprintf("%s(%d)", t.Type, t.Length)
	case "raw":
		return fmt.Sprintf("raw(%d)", t.bytes)
	case "interval year to month":
		return fmt.Sprintf("interval year(%d) to month", t.Precision)
	case "interval day to second":
		return fmt.Sprintf("interval day(%d) to second(%d)", t.Precision, t.Scale)
	}
	if rest, ok := strings.CutPrefix(t.Type, "timestamp"); ok {
		return fmt.Sprintf("timestamp(%d)%s", t.Scale, rest)
	}
	return t.Type
}

// check makes a Column.Check. It covers what the server or the driver would round or replace without a word, and what
// is worth rejecting row by row.
func (t declared) check() func([]byte) error {
	switch t.Type {
	case "number":
		switch {
		case t.Scale == anyScale || t.Precision == 0:
			return significantUpTo(maxDigits)
		case t.Scale < 0:
			zeros := bytes.Repeat([]byte("0"), -t.Scale)
			return warehouse.Require(func(text []byte) bool {
				return string(text) == "0" ||
					bytes.HasSuffix(text, zeros)
			}, "would be rounded by the type "+t.native())
		case t.Scale == 0 && t.Precision < 19:
			return warehouse.Require(func(text []byte) bool { return len(bytes.TrimLeft(text, "-")) <= t.Precision },
				fmt.Sprintf("has more than the column's %d digits", t.Precision))
		}
	case "float":
		// Its precision is in bits.
		return significantUpTo((t.Precision*30103 + 99999) / 100000)
	case "interval day to second":
		return warehouse.DecimalsUpTo(t.Scale)
	case "raw":
		return warehouse.Require(func(text []byte) bool { return len(text)/2-1 <= t.bytes },
			fmt.Sprintf("is longer than the column's %d bytes", t.bytes))
	case "nvarchar2", "nchar":
		return warehouse.Require(func(text []byte) bool {
			return len(text) <= t.Length || len(utf16.Encode(bytes.Runes(text))) <= t.Length
		},
			fmt.Sprintf("is longer than the column's %d UTF-16 units", t.Length))
	case "varchar2", "char", "clob", "long":
		return t.checkText()
	}
	return nil
}

func significantUpTo(limit int) func([]byte) error {
	return warehouse.Require(func(text []byte) bool {
		return len(bytes.Trim(bytes.Replace(text, []byte("."), nil, 1), "-0")) <= limit
	}, fmt.Sprintf("has more than %d significant digits, and would be rounded", limit))
}

var errCharset = errors.New("has a character that the database's character set lacks; make the column NVARCHAR2")

func (t declared) checkText() func([]byte) error {
	// The driver builds a character set's tables each time that it is asked for them.
	converter := sync.OnceValue(func() converters.IStringConverter { return converters.NewStringConverter(t.charset) })
	return func(text []byte) error {
		if t.charset != utf8Charset && bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
			encoded := converter().Encode(string(text))
			if converter().Decode(encoded) != string(text) {
				return errCharset
			}
			text = encoded
		}
		if t.bytes > 0 && len(text) > t.bytes {
			return fmt.Errorf("is longer than the column's %d bytes; longer text needs a CLOB", t.bytes)
		}
		return nil
	}
}
