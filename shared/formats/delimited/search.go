package delimited

import (
	"encoding/binary"
	"math/bits"
)

// Most fields are too short to repay a call of bytes.IndexByte, so they are searched eight bytes at a time.
const (
	wordSize = 8
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// pattern is a byte, repeated to fill a word.
type pattern uint64

func patternOf(c byte) pattern { return pattern(c) * lowBits }

// in looks for the pattern's byte in word. The lowest set bit of the result lies in the first byte that matches. The
// result is 0 if none does.
func (p pattern) in(word uint64) uint64 {
	word ^= uint64(p)
	return (word - lowBits) &^ word & highBits
}

// seek returns the place of the first a or b from at on, or else the end of data.
func seek(data []byte, at int, a, b pattern) int {
	for ; at+wordSize <= len(data); at += wordSize {
		word := binary.LittleEndian.Uint64(data[at : at+wordSize])
		if found := a.in(word) | b.in(word); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != byte(a) && data[at] != byte(b) {
		at++
	}
	return at
}
