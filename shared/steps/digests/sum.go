package digests

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math/bits"
)

// Sum is the digest of a set of rows: their number, and the sum of their hashes. A sum ignores the order of the rows,
// and unlike XOR it does not cancel a repeated one. It can also be kept up to date from only the rows that change. It
// is as wide as it is because chosen rows can make sums collide far sooner than hashes.
type Sum struct {
	Rows   int64
	Hashes [sha512.Size / 8]uint64
}

// Add adds one row.
func (s *Sum) Add(row []byte) {
	hash := sha512.Sum512(row)
	var carry uint64
	for i := range s.Hashes {
		s.Hashes[i], carry = bits.Add64(s.Hashes[i], binary.LittleEndian.Uint64(hash[8*i:]), carry)
	}
	s.Rows++
}

// AddSum adds the rows of another sum.
func (s *Sum) AddSum(other Sum) { *s = s.plus(other) }

// times multiplies the hash of each row by that of a weight, and drops what overflows.
func (s Sum) times(weight Sum) Sum {
	product := Sum{Rows: s.Rows}
	for i, word := range s.Hashes {
		var carry uint64
		for j := i; j < len(product.Hashes); j++ {
			high, low := bits.Mul64(word, weight.Hashes[j-i])
			low, over := bits.Add64(low, carry, 0)
			high += over
			product.Hashes[j], over = bits.Add64(product.Hashes[j], low, 0)
			carry = high + over
		}
	}
	return product
}

func (s Sum) plus(other Sum) Sum {
	var carry uint64
	for i := range s.Hashes {
		s.Hashes[i], carry = bits.Add64(s.Hashes[i], other.Hashes[i], carry)
	}
	s.Rows += other.Rows
	return s
}

func (s Sum) minus(other Sum) Sum {
	var borrow uint64
	for i := range s.Hashes {
		s.Hashes[i], borrow = bits.Sub64(s.Hashes[i], other.Hashes[i], borrow)
	}
	s.Rows -= other.Rows
	return s
}

// sumFormat starts the text of a sum. It changes if rows are ever hashed in another way.
const sumFormat = "1:"

func (s Sum) String() string {
	packed, _ := binary.Append(nil, binary.LittleEndian, s) // a Sum has a fixed size
	return sumFormat + base64.RawURLEncoding.EncodeToString(packed)
}

// MarshalText implements encoding.TextMarshaler.
func (s Sum) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

var errSumFormat = errors.New("its digest is in a form that this Weir does not know; upgrade Weir")

// UnmarshalText implements encoding.TextUnmarshaler. It takes no text for the sum of no rows.
func (s *Sum) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*s = Sum{}
		return nil
	}
	if len(text) < len(sumFormat) || string(text[:len(sumFormat)]) != sumFormat {
		return errSumFormat
	}
	packed, err := base64.RawURLEncoding.AppendDecode(nil, text[len(sumFormat):])
	if err != nil || len(packed) != binary.Size(s) {
		return errSumFormat
	}
	_, err = binary.Decode(packed, binary.LittleEndian, s)
	return err
}
