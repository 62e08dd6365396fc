package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/weir-etl/weir/shared/rows"
)

// The first and last days that Weir's types hold, counted from 1970.
const (
	firstDay, lastDay = -719162, 2932896
	microsPerDay      = 24 * 60 * 60 * 1_000_000
)

// decode reads a value in the binary format. An Odd date or time keeps its Int, by which appendBinary writes it again.
func decode(raw []byte, kind rows.Kind, v *rows.Value, batch *rows.Batch) {
	if raw == nil {
		*v = rows.Value{Null: true}
		return
	}
	switch kind {
	case rows.Int, rows.Bool:
		*v = rows.Value{Int: integer(raw)}
	case rows.Float:
		*v = rows.Value{Int: integer(raw)}
		if len(raw) == 4 {
			v.Int = int64(math.Float64bits(float64(math.Float32frombits(uint32(v.Int)))))
		}
	case rows.Decimal:
		decodeNumeric(raw, v, batch)
	case rows.Date:
		days := integer(raw)
		*v = rows.Value{Int: days + epochDays}
		if v.Int < firstDay || v.Int > lastDay {
			v.Odd = true
			v.Text = oddTime(days, math.MaxInt32, time.Unix(v.Int*24*60*60, 0), "-01-02")
		}
	case rows.Timestamp, rows.TimestampTZ:
		micros := integer(raw)
		*v = rows.Value{Int: micros + epochMicros}
		if v.Int < firstDay*microsPerDay || v.Int >= (lastDay+1)*microsPerDay {
			layout := "-01-02 15:04:05.999999"
			if kind == rows.TimestampTZ {
				layout += "-07"
			}
			v.Odd = true
			v.Text = oddTime(micros, math.MaxInt64, time.Unix(micros/1e6+epochMicros/1e6, micros%1e6*1e3), layout)
		}
	default:
		*v = rows.Value{Text: batch.Keep(raw)}
	}
}

func integer(raw []byte) int64 {
	switch len(raw) {
	case 8:
		return int64(binary.BigEndian.Uint64(raw))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(raw)))
	case 2:
		return int64(int16(binary.BigEndian.Uint16(raw)))
	}
	return int64(raw[0])
}

// oddTime writes a time outside the years 1 to 9999 as the server does. layout is what follows the year.
func oddTime(stored, infinity int64, t time.Time, layout string) []byte {
	t = t.UTC()
	switch {
	case stored == infinity:
		return []byte("infinity")
	case stored == -infinity-1:
		return []byte("-infinity")
	case t.Year() < 1:
		return fmt.Appendf(nil, "%04d%s BC", 1-t.Year(), t.Format(layout))
	}
	return fmt.Appendf(nil, "%d%s", t.Year(), t.Format(layout))
}

// specialNumerics has the values that a numeric's sign field marks as no ordinary number.
var specialNumerics = map[uint16]string{0xc000: "NaN", 0xd000: "Infinity", 0xf000: "-Infinity"}

// decodeNumeric is the reverse of appendNumeric.
func decodeNumeric(raw []byte, v *rows.Value, batch *rows.Batch) {
	const smallDigits = len(rows.Pow10) - 1
	weight := int(integer(raw[2:4]))
	sign := binary.BigEndian.Uint16(raw[4:])
	scale := int(binary.BigEndian.Uint16(raw[6:]))
	if sign > negativeSign {
		*v = rows.Value{Text: []byte(specialNumerics[sign]), Odd: true}
		return
	}
	// group gives the four digits that count 10000 to the power of place.
	group := func(place int) int64 {
		if at := 8 + 2*(weight-place); at >= 8 && at < len(raw) {
			return int64(binary.BigEndian.Uint16(raw[at:]))
		}
		return 0
	}
	whole := 0
	first := group(weight)
	if weight >= 0 {
		for whole = 4 * weight; first > 0; first /= 10 {
			whole++
		}
	}
	*v = rows.Value{Scale: int32(scale)}
	if whole+scale <= smallDigits {
		for place := weight; place >= -scale/4; place-- {
			v.Int = v.Int*10000 + group(place)
		}
		if rest := scale % 4; rest > 0 {
			v.Int = v.Int*rows.Pow10[rest] + group(-scale/4-1)/rows.Pow10[4-rest]
		}
		if sign == negativeSign {
			v.Int = -v.Int
		}
		return
	}
	start := len(batch.Buffer)
	if sign == negativeSign {
		batch.Buffer = append(batch.Buffer, '-')
	}
	for power := max(whole, 1) - 1; power >= -scale; power-- {
		if power == -1 {
			batch.Buffer = append(batch.Buffer, '.')
		}
		batch.Buffer = append(batch.Buffer, byte('0'+group(power>>2)/rows.Pow10[power&3]%10))
	}
	v.Text, v.Odd = batch.Buffer[start:], whole+scale > rows.MaxPrecision
}
