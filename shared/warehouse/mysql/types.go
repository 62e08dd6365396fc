package mysql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// The most digits of a DECIMAL, in all and after the point.
const maxDigits, maxScale = 65, 30

// maxVarchar is the longest text that an index can hold whole.
const maxVarchar = 768

// declared is a type as the server writes it, such as decimal(12,2) unsigned.
type declared struct {
	base        string
	size, scale int
	unsigned    bool
	// labels are those of an ENUM or SET, or else its comment.
	labels []string
}

var unescapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")

func parseType(native string) (t declared) {
	numbers := []*int{&t.size, &t.scale}
	for token := range sqltext.Tokens(native, sqltext.MySQL) {
		switch n, err := strconv.Atoi(token.Text); {
		case t.base == "":
			t.base = strings.ToLower(token.Text)
		case token.Kind == sqltext.String && token.Text[0] == '\'' && !token.Unclosed:
			t.labels = append(t.labels, unescapes.Replace(token.Text[1:len(token.Text)-1]))
		case err == nil && len(numbers) > 0:
			*numbers[0], numbers = n, numbers[1:]
		case strings.EqualFold(token.Text, "unsigned"):
			t.unsigned = true
		}
	}
	return t
}

var intBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// widerBits gives the width of the signed int that holds an unsigned one.
var widerBits = map[int]int{8: 16, 16: 32, 24: 32, 32: 64}

// unsigned64 holds any BIGINT UNSIGNED.
var unsigned64 = rows.Type{Kind: rows.Decimal, Precision: 20}

func (t declared) rowsType() rows.Type {
	if bits, ok := intBits[t.base]; ok {
		if t.unsigned && bits == 64 {
			return unsigned64
		} else if t.unsigned {
			bits = widerBits[bits]
		}
		return rows.Type{Kind: rows.Int, Bits: bits % 64}
	}
	switch t.base {
	case "bit":
		// A result does not say how many bits it has.
		if t.size == 0 || t.size == 64 {
			return unsigned64
		}
		return rows.Type{Kind: rows.Int}
	case "year":
		return rows.Type{Kind: rows.Int, Bits: 16}
	case "decimal":
		return rows.Type{Kind: rows.Decimal, Precision: t.size, Scale: t.scale}
	case "float":
		return rows.Type{Kind: rows.Float, Bits: 32}
	case "double":
		return rows.Type{Kind: rows.Float}
	case "date":
		return rows.Type{Kind: rows.Date}
	case "datetime":
		if t.hasLabel([]byte(instantMark)) {
			return rows.Type{Kind: rows.TimestampTZ}
		}
		return rows.Type{Kind: rows.Timestamp, Tick: sqlconn.Tick(t.size)}
	case "timestamp":
		return rows.Type{Kind: rows.TimestampTZ, Tick: sqlconn.Tick(t.size)}
	case "char", "varchar":
		return rows.Type{Kind: rows.Text, Length: t.size}
	case "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		return rows.Type{Kind: rows.Text}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
		"geometrycollection", "geomcollection":
		return rows.Type{Kind: rows.Bytes}
	}
	return rows.Type{}
}

func typeName(t rows.Type) string {
	switch t.Kind {
	case rows.Int:
		return "bigint"
	case rows.Decimal:
		if t.Precision == 0 {
			return fmt.Sprintf("decimal(%d,%d)", maxDigits, maxScale)
		}
		// PostgreSQL allows a scale that is negative, or above the precision.
		scale := max(t.Scale, 0)
		if precision := max(t.Precision-t.Scale, 0) + scale; precision <= maxDigits && scale <= maxScale {
			return fmt.Sprintf("decimal(%d,%d)", precision, scale)
		}
	case rows.Float:
		return "double"
	case rows.Bool:
		return "tinyint(1)"
	case rows.Date:
		return "date"
	case rows.Timestamp:
		return "datetime(6)"
	case rows.TimestampTZ:
		return instantType
	case rows.Bytes:
		return "longblob"
	default:
		if 0 < t.Length && t.Length <= maxVarchar {
			return fmt.Sprintf("varchar(%d)", t.Length)
		}
	}
	return "longtext"
}

// fitRow keeps within the 65,535 bytes of a row, where a VARCHAR counts in full and a LONGTEXT hardly at all.
func fitRow(columns []warehouse.Column) {
	const bytesPerCharacter = 4
	room := 40_000
	for i, column := range columns {
		if t := parseType(column.Native); t.base != "varchar" {
			continue
		} else if t.size*bytesPerCharacter <= room {
			room -= t.size * bytesPerCharacter
		} else {
			columns[i].Native, columns[i].Type.Length = "longtext", 0
		}
	}
}
