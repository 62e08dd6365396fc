package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

var binaryFormat = encoder{
	name: "binary", header: "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", trailer: "\xff\xff",
	startRow: func(to []byte, width int) []byte { return binary.BigEndian.AppendUint16(to, uint16(width)) },
	values:   appendBinary,
	endRow:   func(to []byte) []byte { return to },
}

var textFormat = encoder{
	name:     "text",
	startRow: func(to []byte, _ int) []byte { return to },
	values:   appendText,
	endRow:   func(to []byte) []byte { return append(to[:len(to)-1], '\n') },
}

var textEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func appendText(to []byte, values []rows.Value, types []rows.Type) []byte {
	for i := range values {
		start := len(to)
		if values[i].Null {
			to = append(to, `\N`...)
		} else if to = values[i].AppendText(to, types[i]); bytes.ContainsAny(to[start:], "\\\t\n\r") {
			to = append(to[:start], textEscapes.Replace(string(to[start:]))...)
		}
		to = append(to, '\t')
	}
	return to
}

// The server counts time from the year 2000.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 60 * 60 * 1_000_000
)

func appendBinary(to []byte, values []rows.Value, types []rows.Type) []byte {
	for i := range values {
		v, t := &values[i], &types[i]
		if v.Null {
			to = append(to, 0xff, 0xff, 0xff, 0xff)
			continue
		}
		switch t.Kind {
		case rows.Int:
			switch t.Bits {
			case 16:
				to = append(to, 0, 0, 0, 2, byte(v.Int>>8), byte(v.Int))
			case 32:
				to = append32(to, uint32(v.Int))
			default:
				to = append64(to, v.Int)
			}
		case rows.Float:
			if t.Bits == 32 {
				to = append32(to, math.Float32bits(float32(v.Float())))
			} else {
				to = append64(to, v.Int)
			}
		case rows.Decimal:
			to = appendNumeric(to, v)
		case rows.Bool:
			to = append(to, 0, 0, 0, 1, byte(v.Int))
		case rows.Date:
			to = append32(to, uint32(v.Int-epochDays))
		case rows.Timestamp, rows.TimestampTZ:
			to = append64(to, v.Int-epochMicros)
		case jsonbKind:
			const version = 1
			to = append(append(binary.BigEndian.AppendUint32(to, uint32(1+len(v.Text))), version), v.Text...)
		case uuidKind:
			to = appendUUID(to, v.Text)
		default:
			to = append(binary.BigEndian.AppendUint32(to, uint32(len(v.Text))), v.Text...)
		}
	}
	return to
}

// The kinds of the commonest other types, which spare a table the text format.
const (
	jsonbKind = rows.Bytes + 1 + iota
	uuidKind
)

var otherKinds = map[string]rows.Kind{"json": rows.Text, "jsonb": jsonbKind, "uuid": uuidKind}

// appendUUID writes no bytes for what is not one, which the server refuses.
func appendUUID(to, text []byte) []byte {
	var space [32]byte
	digits := space[:0]
	for _, c := range text {
		if c != '-' && c != '{' && c != '}' {
			digits = append(digits, c)
		}
	}
	if decoded, err := hex.AppendDecode(append(to, 0, 0, 0, 16), digits); err == nil && len(digits) == len(space) {
		return decoded
	}
	return append(to, 0, 0, 0, 0)
}

func append32(to []byte, n uint32) []byte { return binary.BigEndian.AppendUint64(to, 4<<32|uint64(n)) }

func append64(to []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(append(to, 0, 0, 0, 8), uint64(n))
}

const negativeSign = 0x4000

// appendNumeric writes digits in groups of four, one of which ends at the decimal point.
func appendNumeric(to []byte, v *rows.Value) []byte {
	if v.Odd {
		for sign, text := range specialNumerics {
			if text == string(v.Text) {
				return append64(to, int64(sign)<<16)
			}
		}
	}
	var space [8]uint16
	// groups runs from the least significant, whose last few digits may be padding.
	groups, padding := space[:0], int(-v.Scale&3)
	negative := v.Int < 0
	if v.Text == nil {
		size := uint64(max(v.Int, -v.Int))
		if padding > 0 {
			first := uint64(rows.Pow10[4-padding])
			groups = append(groups, uint16(size%first)*uint16(rows.Pow10[padding]))
			size /= first
		}
		for ; size > 0; size /= 10000 {
			groups = append(groups, uint16(size%10000))
		}
	} else {
		negative = v.Text[0] == '-'
		groups = append(groups, 0)
		for i, place := len(v.Text)-1, padding; i >= 0; i-- {
			if digit := v.Text[i] - '0'; digit <= 9 {
				if place == 4 {
					groups = append(groups, 0)
					place = 0
				}
				groups[len(groups)-1] += uint16(digit) * uint16(rows.Pow10[place])
				place++
			}
		}
	}
	weight := len(groups) - 1 - (int(v.Scale)+padding)/4
	sign := uint64(0)
	if negative {
		sign = negativeSign
	}
	to = binary.BigEndian.AppendUint32(to, uint32(8+2*len(groups)))
	to = binary.BigEndian.AppendUint64(to, uint64(len(groups))<<48|uint64(uint16(weight))<<32|sign<<16|uint64(v.Scale))
	for i := len(groups) - 1; i >= 0; i-- {
		to = binary.BigEndian.AppendUint16(to, groups[i])
	}
	return to
}
