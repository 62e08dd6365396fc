package dbf

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/formats"
)

type column struct {
	name       string
	kind       byte
	start, end int
	// nullBit and shortBit are places in the hidden flags, or -1.
	nullBit, shortBit int
}

// sizes are those of the types that have only one.
var sizes = map[byte]int{'D': 8, 'L': 1, 'I': 4, 'Y': 8, 'T': 8}

func (r *reader) check(c column) error {
	if strings.IndexByte("CVQNFDLIYTBMGPW", c.kind) < 0 {
		return fmt.Errorf("the column %s has the type %q, which Weir cannot read", c.name, c.kind)
	}
	size := c.end - c.start
	if want := sizes[c.kind]; size == 0 || want != 0 && size != want || c.kind == 'B' && r.visual() && size != 8 {
		return errNotDBF
	}
	return nil
}

// inMemo tells whether a column holds the numbers of blocks in the memo file. Only in Visual FoxPro is B a double.
func (r *reader) inMemo(c column) bool {
	return c.kind == 'M' || c.kind == 'G' || c.kind == 'P' || c.kind == 'W' || c.kind == 'B' && !r.visual()
}

func (r *reader) flagged(bit int) bool {
	flags := r.record[r.flags.start:r.flags.end]
	return bit >= 0 && bit/8 < len(flags) && flags[bit/8]>>(bit%8)&1 == 1
}

// field writes a value of the current record as text.
func (r *reader) field(c column) (field formats.Field, err error) {
	data := r.record[c.start:c.end]
	start := len(r.text)
	if r.flagged(c.nullBit) {
		return field, nil
	}
	if r.flagged(c.shortBit) {
		data = data[:min(int(data[len(data)-1]), len(data)-1)]
	}
	if r.inMemo(c) {
		if data, err = r.memos.read(data); err != nil || data == nil {
			return field, err
		}
	}
	switch {
	case c.kind == 'C':
		r.text = r.decode(r.text, bytes.TrimRight(data, " \x00"))
	case c.kind == 'V' || c.kind == 'M':
		r.text = r.decode(r.text, data)
		field.Quoted = true
	case c.kind == 'Q' || r.inMemo(c):
		r.text = hex.AppendEncode(append(r.text, `\x`...), data)
	case c.kind == 'L':
		r.text = appendLogical(r.text, data[0])
	case c.kind == 'D':
		r.text = appendDate(r.text, data)
		field.Form = formats.Time
	case c.kind == 'T':
		r.text = appendTime(r.text, data)
		field.Form = formats.Time
	default:
		r.text = appendNumber(r.text, c.kind, data)
		field.Form = formats.Number
	}
	field.Text = r.text[start:]
	return field, nil
}

func appendLogical(to []byte, c byte) []byte {
	switch c {
	case 'T', 't', 'Y', 'y':
		return append(to, "true"...)
	case 'F', 'f', 'N', 'n':
		return append(to, "false"...)
	case '?', ' ', 0:
		return to
	}
	return append(to, c)
}

func appendDate(to, data []byte) []byte {
	if len(bytes.Trim(data, " 0\x00")) == 0 {
		return to
	}
	to = append(append(to, data[:4]...), '-')
	to = append(append(to, data[4:6]...), '-')
	return append(to, data[6:]...)
}

// appendTime reads a Julian day, and the milliseconds since its midnight.
func appendTime(to, data []byte) []byte {
	const julian1970, millisPerDay = 2440588, 24 * 60 * 60 * 1000
	day := int64(binary.LittleEndian.Uint32(data))
	millis := int64(binary.LittleEndian.Uint32(data[4:]))
	if day == 0 || len(bytes.Trim(data, " ")) == 0 {
		return to
	}
	return time.UnixMilli((day-julian1970)*millisPerDay+millis).UTC().AppendFormat(to, "2006-01-02 15:04:05.999")
}

func appendNumber(to []byte, kind byte, data []byte) []byte {
	switch kind {
	case 'I':
		return strconv.AppendInt(to, int64(int32(binary.LittleEndian.Uint32(data))), 10)
	case 'Y':
		return append(to, big.NewRat(int64(binary.LittleEndian.Uint64(data)), 1e4).FloatString(4)...)
	case 'B':
		return strconv.AppendFloat(to, math.Float64frombits(binary.LittleEndian.Uint64(data)), 'f', -1, 64)
	}
	// An empty number may keep its point.
	data = bytes.Trim(data, " \x00")
	if string(data) == "." {
		return to
	}
	return append(to, data...)
}
