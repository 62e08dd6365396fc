package audit

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// longFraction is the number of places from which trailing zeros come from a division and not from a column's type.
const longFraction = 16

// figureText checks that a measured value is a number, and writes it with no exponent. Its error does not quote the
// value, which may be of a hidden column.
func figureText(value *string, name string) (*string, error) {
	if value == nil {
		return nil, nil
	}
	if alreadyPlain(*value) {
		return value, nil
	}
	plain, err := plainNumber(*value)
	if err != nil || len(plain) > maxValueBytes {
		return nil, fmt.Errorf("%s is not a number", name)
	}
	if kept := places(*value); kept < longFraction && !strings.ContainsAny(*value, "eE") {
		plain = number(plain).FloatString(kept)
	}
	return &plain, nil
}

// alreadyPlain tells whether a number is already written as figureText would write it, which spares parsing most.
func alreadyPlain(text string) bool {
	digits := func(part string) bool { return part != "" && strings.Trim(part, "0123456789") == "" }
	whole, fraction, pointed := strings.Cut(text, ".")
	return digits(whole) && (whole[0] != '0' || whole == "0") && len(text) <= maxValueBytes &&
		(!pointed || digits(fraction) && len(fraction) < longFraction)
}

// number reads what figureText wrote.
func number(text string) *big.Rat {
	parsed, ok := new(big.Rat).SetString(text)
	if !ok {
		return new(big.Rat)
	}
	return parsed
}

// places counts the digits after the point.
func places(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction)
}

func percentChange(value, base *string) *string {
	if value == nil || base == nil {
		return nil
	}
	change := exactPercent(*value, *base)
	if change == nil {
		return nil
	}
	// Rounding first keeps a tiny fall from being written as -0.00.
	return new(number(change.FloatString(2)).FloatString(2))
}

// exactPercent gives the change from base to value as a percentage. It is nil for a change from zero.
func exactPercent(value, base string) *big.Rat {
	from := number(base)
	change := new(big.Rat).Sub(number(value), from)
	if change.Sign() == 0 {
		return change
	} else if from.Sign() == 0 {
		return nil
	}
	return change.Quo(change, from.Abs(from)).Mul(change, big.NewRat(100, 1))
}

// history holds the values of an earlier cycle, by a key of their labels.
type history map[string]*string

func keyOf(labels ...string) string { return fmt.Sprintf("%q", labels) }

func compared(value *string, key string, previous, lastYear history) jobs.Figure {
	return jobs.Figure{
		Value: value, Previous: previous[key], LastYear: lastYear[key],
		ChangePrevious: percentChange(value, previous[key]), ChangeLastYear: percentChange(value, lastYear[key]),
	}
}

func (r reading) tolerance(given spec.Scalar) (spec.Tolerance, error) {
	text, err := r.macros.Text(string(given))
	if err != nil {
		return spec.Tolerance{}, err
	}
	return spec.ParseTolerance(text)
}

const nullLabel = "(null)"

// likeNull matches text that could be taken for NULL's label, or for such text once it is in quotes.
var likeNull = regexp.MustCompile(`^"*\(null\)"*$`)

// label writes a member of a dimension, so that different members have different labels and equal ones the same.
func label(value *string, numeric bool) string {
	switch {
	case value == nil:
		return nullLabel
	case numeric && strings.Contains(*value, "."):
		if plain, err := plainNumber(*value); err == nil {
			return plain
		}
	case likeNull.MatchString(*value):
		return `"` + *value + `"`
	}
	if valid := strings.ToValidUTF8(*value, ""); valid != *value {
		return strconv.Quote(*value)
	}
	return *value
}

// compareLabels puts numbers first, by size, then text, then NULL.
func compareLabels(a, b string) int {
	rank := func(text string) (int, float64) {
		if size, err := strconv.ParseFloat(text, 64); err == nil && numberPattern.MatchString(text) {
			return 0, size
		} else if text == nullLabel {
			return 2, 0
		}
		return 1, 0
	}
	if a == b {
		return 0
	}
	rankA, sizeA := rank(a)
	rankB, sizeB := rank(b)
	return cmp.Or(rankA-rankB, cmp.Compare(sizeA, sizeB), strings.Compare(a, b))
}

// compareMembers orders the labels of two figures, and puts a total after its parts.
func compareMembers(a, b []string) int {
	shared := min(len(a), len(b))
	return cmp.Or(slices.CompareFunc(a[:shared], b[:shared], compareLabels), len(b)-len(a))
}
