package rows

import (
	"fmt"
	"math/big"
	"strings"
)

// Sum adds ints and decimals exactly. Its zero value is 0.
type Sum struct {
	// small[s] gathers the values that have s digits after the point, until it nears overflow.
	small [smallDigits + 1]int64
	large big.Rat
}

// Add adds an int or a decimal. NULL adds nothing.
func (s *Sum) Add(v *Value) {
	const limit = 1 << 61
	switch {
	case v.Null:
	case v.Text != nil:
		_ = s.AddText(string(v.Text)) // Parser wrote it, so it is a number.
	case v.Int > limit || v.Int < -limit:
		s.large.Add(&s.large, big.NewRat(v.Int, Pow10[v.Scale]))
	default:
		gathered := &s.small[v.Scale]
		*gathered += v.Int
		if *gathered > limit || *gathered < -limit {
			s.settle()
		}
	}
}

// AddText adds a number written plainly.
func (s *Sum) AddText(text string) error {
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		return fmt.Errorf("%q is not a number", text)
	}
	s.large.Add(&s.large, n)
	return nil
}

// AddSum adds another sum.
func (s *Sum) AddSum(other *Sum) {
	other.settle()
	s.large.Add(&s.large, &other.large)
}

// Negate changes the sign.
func (s *Sum) Negate() {
	s.settle()
	s.large.Neg(&s.large)
}

func (s *Sum) settle() {
	for scale, gathered := range s.small {
		if gathered != 0 {
			s.large.Add(&s.large, big.NewRat(gathered, Pow10[scale]))
			s.small[scale] = 0
		}
	}
}

// Text writes the sum in full, with at least scale digits after the point.
func (s *Sum) Text(scale int) string {
	s.settle()
	needed, _ := s.large.FloatPrec()
	return s.large.FloatString(max(needed, scale))
}

// TextLike writes the sum with at least as many digits after the point as a plain number has, to compare the two.
func (s *Sum) TextLike(number string) string {
	_, decimals, _ := strings.Cut(number, ".")
	return s.Text(len(decimals))
}

// MarshalText writes the sum in full.
func (s *Sum) MarshalText() ([]byte, error) { return []byte(s.Text(0)), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Sum) UnmarshalText(text []byte) error {
	*s = Sum{}
	return s.AddText(string(text))
}
