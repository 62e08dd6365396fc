package rows

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"unsafe"
)

// batchBytes is the memory at which a batch of a database's rows is full.
const batchBytes = 256 << 10

// Add adds a row whose values are yet to be set.
func (b *Batch) Add() []Value {
	start := len(b.Values)
	b.Values = slices.Grow(b.Values, b.Width)[:start+b.Width]
	return b.Values[start:]
}

// Full tells whether a batch is large enough to be passed on.
func (b *Batch) Full() bool {
	return len(b.Buffer)+len(b.Values)*int(unsafe.Sizeof(Value{})) >= batchBytes
}

// Keep copies text into the batch.
func (b *Batch) Keep(text []byte) []byte {
	start := len(b.Buffer)
	b.Buffer = append(b.Buffer, text...)
	return b.Buffer[start:len(b.Buffer):len(b.Buffer)]
}

// Decoder reads the text that a database gives for a value of one type.
type Decoder struct{ parser *Parser }

// NewDecoder makes the decoder for a type. It takes a timestamptz without an offset to be in UTC.
func NewDecoder(t Type) Decoder {
	parser, _ := NewParser(t, Notation{}) // it has no format to be wrong
	return Decoder{parser}
}

// Decode sets v, which is Odd if the type does not hold the text. What v points to is in the batch.
func (d Decoder) Decode(text []byte, v *Value, batch *Batch) {
	var err error
	switch t := &d.parser.Type; {
	case t.Kind <= Text:
		err = d.parser.Parse(batch.Keep(text), v)
	case t.Kind == Float:
		var f float64
		f, err = strconv.ParseFloat(string(text), t.width())
		*v = Value{Int: int64(math.Float64bits(f))}
	case t.Kind == Bytes && bytes.HasPrefix(text, []byte(`\x`)):
		start := len(batch.Buffer)
		batch.Buffer, err = hex.AppendDecode(batch.Buffer, text[2:])
		*v = Value{Text: batch.Buffer[start:]}
	default:
		err = d.parser.Parse(text, v)
	}
	if err != nil || v.Null {
		*v = Value{Text: batch.Keep(text), Odd: true}
	}
}
