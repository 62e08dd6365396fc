package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/weir-etl/weir/shared/rows"
)

// values are those of a page or a dictionary, decoded and without NULLs.
type values struct {
	data []byte
	// size is that of each value, unless there are offsets.
	size    int
	offsets []uint32
}

func (v *values) int(i int) int64 {
	if v.size == 4 {
		return int64(int32(binary.NativeEndian.Uint32(v.data[4*i:])))
	}
	return int64(binary.NativeEndian.Uint64(v.data[8*i:]))
}

func (v *values) bytes(i int) []byte {
	start, end := i*v.size, (i+1)*v.size
	if v.offsets != nil {
		start, end = int(v.offsets[i]), int(v.offsets[i+1])
	}
	return v.data[start:end:end]
}

// reading is the type of scalar.read.
type reading = func(from *values, i int, v *rows.Value, made *rows.Batch)

func readNull(_ *values, _ int, v *rows.Value, _ *rows.Batch) { *v = rows.Value{Null: true} }

func readInt(from *values, i int, v *rows.Value, _ *rows.Batch) { *v = rows.Value{Int: from.int(i)} }

func readBool(from *values, i int, v *rows.Value, _ *rows.Batch) {
	v.Int = int64(from.data[i/8] >> (i % 8) & 1)
}

func readUint32(from *values, i int, v *rows.Value, _ *rows.Batch) {
	*v = rows.Value{Int: int64(uint32(from.int(i)))}
}

// smallDigits is how many digits a decimal Value holds without Text.
const smallDigits = len(rows.Pow10) - 1

var (
	uint64Type    = rows.Type{Kind: rows.Decimal, Precision: 20}
	uint64Decoder = rows.NewDecoder(uint64Type)
)

func readUint64(from *values, i int, v *rows.Value, made *rows.Batch) {
	*v = rows.Value{Int: from.int(i)}
	if v.Int < 0 || v.Int >= rows.Pow10[smallDigits] {
		uint64Decoder.Decode(strconv.AppendUint(nil, uint64(v.Int), 10), v, made)
	}
}

func floatValue(f float64) rows.Value { return rows.Value{Int: int64(math.Float64bits(f))} }

func readFloat32(from *values, i int, v *rows.Value, _ *rows.Batch) {
	*v = floatValue(float64(math.Float32frombits(uint32(from.int(i)))))
}

func readFloat16(from *values, i int, v *rows.Value, _ *rows.Batch) {
	bits := binary.LittleEndian.Uint16(from.bytes(i))
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		f = math.Inf(1)
	case exponent == 0x1f:
		f = math.NaN()
	}
	*v = floatValue(math.Copysign(f, float64(int16(bits))))
}

// decimalReader reads digits that are stored as a whole number, or else as the bytes of one, the highest first.
func decimalReader(t rows.Type, whole bool) reading {
	limit, decoder := rows.Pow10[min(t.Precision, smallDigits)], rows.NewDecoder(t)
	return func(from *values, i int, v *rows.Value, made *rows.Batch) {
		digits, small := int64(0), true
		if whole {
			digits = from.int(i)
		} else {
			digits, small = from.highFirst(i)
		}
		if small && digits < limit && digits > -limit && t.Scale <= smallDigits {
			v.Int, v.Scale = digits, int32(t.Scale)
			return
		}
		number := big.NewInt(digits)
		if !small {
			// No precision allows a value this long, and writing one out would be slow.
			stored := from.bytes(i)
			stored = stored[:min(len(stored), rows.MaxPrecision)]
			number.SetBytes(stored)
			if stored[0] >= 0x80 {
				number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
			}
		}
		decoder.Decode(decimalText(number, t.Scale), v, made)
	}
}

// highFirst reads a value's bytes as a number in two's complement, if that fits.
func (v *values) highFirst(i int) (n int64, fits bool) {
	// The usual sizes take one load, which also takes in bytes of the next value.
	if start := i * v.size; v.offsets == nil && v.size <= 8 && start+8 <= len(v.data) {
		return int64(binary.BigEndian.Uint64(v.data[start:])) >> (64 - 8*v.size), true
	}
	stored := v.bytes(i)
	if len(stored) > 0 && stored[0] >= 0x80 {
		n = -1
	}
	for _, b := range stored {
		if n<<8>>8 != n {
			return 0, false
		}
		n = n<<8 | int64(b)
	}
	return n, true
}

func decimalText(digits *big.Int, scale int) (text []byte) {
	if digits.Sign() < 0 {
		text = append(text, '-')
	}
	written := digits.Abs(digits).Append(nil, 10)
	written = append(bytes.Repeat([]byte("0"), max(0, scale+1-len(written))), written...)
	text = append(text, written[:len(written)-scale]...)
	if scale > 0 {
		text = append(append(text, '.'), written[len(written)-scale:]...)
	}
	return text
}

const (
	secondsPerDay = 24 * 60 * 60
	// firstSecond and lastSecond bound the years 1 to 9999, which Weir's types hold.
	firstSecond, lastSecond = -62135596800, 253402300799
)

func readDate(from *values, i int, v *rows.Value, made *rows.Batch) {
	*v = rows.Value{Int: from.int(i)}
	if seconds := v.Int * secondsPerDay; seconds < firstSecond || seconds > lastSecond {
		*v = rows.Value{Odd: true, Text: made.Keep([]byte(time.Unix(seconds, 0).UTC().Format(time.DateOnly)))}
	}
}

func timestampReader(unit time.Duration, kind rows.Kind) reading {
	perSecond := int64(time.Second / unit)
	return func(from *values, i int, v *rows.Value, made *rows.Batch) {
		n := from.int(i)
		*v = timeValue(time.Unix(n/perSecond, n%perSecond*int64(unit)), kind, made)
	}
}

// int96Reader reads the nanoseconds of a day, and then its Julian day number.
func int96Reader(kind rows.Kind) reading {
	const julian1970 = 2440588
	return func(from *values, i int, v *rows.Value, made *rows.Batch) {
		stored := from.bytes(i)
		days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julian1970
		*v = timeValue(time.Unix(days*secondsPerDay, int64(binary.LittleEndian.Uint64(stored))), kind, made)
	}
}

// timeValue leaves a time that a Value would round, or cannot hold, as its text.
func timeValue(t time.Time, kind rows.Kind, made *rows.Batch) rows.Value {
	if t.Nanosecond()%1000 == 0 && t.Unix() >= firstSecond && t.Unix() <= lastSecond {
		return rows.Value{Int: t.UnixMicro()}
	}
	start := len(made.Buffer)
	made.Buffer = t.UTC().AppendFormat(made.Buffer, "2006-01-02 15:04:05.999999999")
	if kind == rows.TimestampTZ {
		made.Buffer = append(made.Buffer, "+00:00"...)
	}
	return rows.Value{Odd: true, Text: made.Buffer[start:]}
}

func timeOfDayReader(unit time.Duration) reading {
	perSecond := int64(time.Second / unit)
	return func(from *values, i int, v *rows.Value, made *rows.Batch) {
		n, start := from.int(i), len(made.Buffer)
		// The hours are written apart, so that the end of a day is 24:00:00.
		made.Buffer = fmt.Appendf(made.Buffer, "%02d", n/perSecond/3600)
		made.Buffer = time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC().AppendFormat(made.Buffer, ":04:05.999999999")
		*v = rows.Value{Text: made.Buffer[start:]}
	}
}

func readUUID(from *values, i int, v *rows.Value, made *rows.Batch) {
	id, start := from.bytes(i), len(made.Buffer)
	for group, digits := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10], id[10:]} {
		if group > 0 {
			made.Buffer = append(made.Buffer, '-')
		}
		made.Buffer = hex.AppendEncode(made.Buffer, digits)
	}
	*v = rows.Value{Text: made.Buffer[start:]}
}

// readInterval writes months, days and milliseconds as ISO 8601 does.
func readInterval(from *values, i int, v *rows.Value, made *rows.Batch) {
	stored, start := from.bytes(i), len(made.Buffer)
	part := func(at int) uint32 { return binary.LittleEndian.Uint32(stored[4*at:]) }
	made.Buffer = fmt.Appendf(made.Buffer, "P%dM%dDT%d.%03dS", part(0), part(1), part(2)/1000, part(2)%1000)
	*v = rows.Value{Text: made.Buffer[start:]}
}
