package digests

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Each value is hashed as one of these marks, and then what the mark says. That is a stored format: see sumFormat.
const (
	nullMark byte = iota
	// goneMark stands for a column that the table has lost.
	goneMark
	// A whole number, a date and a time are each a varint, as a rows.Value has them.
	wholeMark
	dateMark
	timeMark
	// A fraction is its scale and its digits, and a float its 64 bits.
	fractionMark
	floatMark
	// Text and bytes follow their length. So does any value that is none of the above.
	textMark
)

// field is one column of the rows that are hashed.
type field struct {
	// at is the column's place in a row, or -1 if the table has lost it.
	at int
	rows.Type
	// asText is set for a time that the database keeps, and compares, as it was written.
	asText bool
}

// fieldsOf finds some columns among those of a row, and sets the stamps apart. Both come in the order of their names,
// so that a hash depends on neither the order of the columns nor the table's other columns.
func fieldsOf(d warehouse.Dialect, columns []warehouse.Column, names []string) (data, stamps []field) {
	for _, name := range slices.Sorted(slices.Values(names)) {
		f := field{at: slices.IndexFunc(columns, func(c warehouse.Column) bool { return c.Name == name })}
		if f.at >= 0 {
			f.Type = columns[f.at].Type
			f.asText = keptAsText(d, columns[f.at])
		}
		if steps.IsStamp(name) {
			stamps = append(stamps, f)
		} else {
			data = append(data, f)
		}
	}
	return data, stamps
}

func keptAsText(d warehouse.Dialect, column warehouse.Column) bool {
	return d.TimesAreText && column.Type.Kind.Temporal()
}

// appendRow writes some fields in a form that depends only on their values: not on the session, the server's version,
// or the width of a type.
func appendRow(to []byte, fields []field, row []rows.Value) []byte {
	for i := range fields {
		if f := &fields[i]; f.at < 0 {
			to = append(to, goneMark)
		} else {
			to = appendValue(to, f, &row[f.at])
		}
	}
	return to
}

func appendValue(to []byte, f *field, v *rows.Value) []byte {
	switch {
	case v.Null:
		return append(to, nullMark)
	case v.Odd:
		return appendText(to, v.Text)
	case f.asText:
		var space [40]byte
		return appendText(to, v.AppendText(space[:0], f.Type))
	}
	switch f.Kind {
	case rows.Int, rows.Bool:
		return appendNumber(to, v.Int, 0)
	case rows.Decimal:
		return appendDecimal(to, v)
	case rows.Float:
		return appendFloat(to, v.Float())
	case rows.Date:
		return binary.AppendVarint(append(to, dateMark), v.Int)
	case rows.Timestamp, rows.TimestampTZ:
		return binary.AppendVarint(append(to, timeMark), v.Int)
	}
	return appendText(to, v.Text)
}

func appendText(to, text []byte) []byte {
	return append(binary.AppendUvarint(append(to, textMark), uint64(len(text))), text...)
}

// appendNumber leaves out the zeros that end a fraction, since they come from the column's scale.
func appendNumber(to []byte, digits int64, scale int) []byte {
	for scale > 0 && digits%10 == 0 {
		digits /= 10
		scale--
	}
	if scale == 0 {
		return binary.AppendVarint(append(to, wholeMark), digits)
	}
	return binary.AppendVarint(binary.AppendUvarint(append(to, fractionMark), uint64(scale)), digits)
}

func appendDecimal(to []byte, v *rows.Value) []byte {
	if v.Text == nil {
		return appendNumber(to, v.Int, int(v.Scale))
	}
	whole, fraction, _ := bytes.Cut(v.Text, []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	if digits, err := strconv.ParseInt(string(whole)+string(fraction), 10, 64); err == nil {
		return appendNumber(to, digits, len(fraction))
	}
	return appendText(to, slices.Concat(whole, []byte("."), fraction))
}

// appendFloat writes all zeros alike, and all NaNs, since a database need not keep them apart.
func appendFloat(to []byte, f float64) []byte {
	switch {
	case f == 0:
		f = 0
	case math.IsNaN(f):
		f = math.NaN()
	}
	return binary.LittleEndian.AppendUint64(append(to, floatMark), math.Float64bits(f))
}

// rowHasher hashes some columns of one row after another.
type rowHasher struct {
	data, stamps []field
	buffer       []byte
	// weight is that of lastStamps, which row after row has.
	lastStamps []byte
	weight     Sum
}

func newRowHasher(d warehouse.Dialect, columns []warehouse.Column, names []string) *rowHasher {
	h := &rowHasher{weight: weightOf(nil)}
	h.data, h.stamps = fieldsOf(d, columns, names)
	return h
}

// hash gives the sum of one row: the hash of its data, times that of its stamps. So a load can add up the hashes of its
// rows as they pass, and multiply once it knows their stamps.
func (h *rowHasher) hash(row []rows.Value) (one Sum) {
	h.buffer = appendRow(h.buffer[:0], h.stamps, row)
	if !bytes.Equal(h.buffer, h.lastStamps) {
		h.lastStamps = append(h.lastStamps[:0], h.buffer...)
		h.weight = weightOf(h.buffer)
	}
	h.buffer = appendRow(h.buffer[:0], h.data, row)
	one.Add(h.buffer)
	return one.times(h.weight)
}

// weightOf hashes a row's stamps. The result is odd, so that multiplying by it loses nothing.
func weightOf(stamps []byte) (weight Sum) {
	// No row's data begins with this byte, so no weight is also the hash of some data.
	weight.Add(append([]byte{math.MaxUint8}, stamps...))
	weight.Hashes[0] |= 1
	return weight
}
