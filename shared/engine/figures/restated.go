package figures

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
)

// Pair is the same reading in two attempts. One side is zero if that attempt lacks it.
type Pair struct {
	What          string
	Before, After Reading
}

// Pairs matches two attempts' readings, in the later one's order. Those that it lacks come last.
func Pairs(before, after []Reading) (pairs []Pair) {
	was, is := byKey(before), byKey(after)
	seen := map[string]bool{}
	for _, one := range slices.Concat(after, before) {
		if !seen[one.Key] {
			pairs = append(pairs, Pair{one.What, was[one.Key], is[one.Key]})
			seen[one.Key] = true
		}
	}
	return pairs
}

func byKey(readings []Reading) map[string]Reading {
	keyed := make(map[string]Reading, len(readings))
	for _, reading := range readings {
		keyed[reading.Key] = reading
	}
	return keyed
}

// Restated is one figure as it was sealed, and as it became. Evidence and certificates hold it, so it is a stored
// format.
type Restated struct {
	Step string `json:"step"`
	What string `json:"what"`
	// Before and After are exact numbers, or the statuses of a check. Each is empty if there was no such figure.
	Before string `json:"before"`
	After  string `json:"after"`
	// Changed is false if the two are equal, even when they are written differently.
	Changed bool `json:"changed"`
	// Difference is After less Before, if both are numbers and they differ.
	Difference string `json:"difference,omitempty"`
}

// Restate sets every figure of two attempts of a step side by side, whether or not it has changed.
func Restate(step string, before, after []Reading) (all []Restated) {
	for _, pair := range Pairs(before, after) {
		what := pair.What
		if cmp.Or(pair.Before.Outcome, pair.After.Outcome) != "" {
			all = append(all, restated(step, what, string(pair.Before.Outcome), string(pair.After.Outcome)))
			what += ", value"
		}
		if cmp.Or(pair.Before.Number, pair.After.Number) != "" {
			all = append(all, restated(step, what, pair.Before.Number, pair.After.Number))
		}
	}
	return all
}

func restated(step, what, before, after string) Restated {
	figure := Restated{Step: step, What: what, Before: before, After: after, Changed: before != after}
	if !figure.Changed || !IsNumber(before) || !IsNumber(after) {
		return figure
	}
	was, _ := new(big.Rat).SetString(before) // both are numbers
	is, _ := new(big.Rat).SetString(after)
	figure.Changed = was.Cmp(is) != 0
	if figure.Changed {
		figure.Difference = is.Sub(is, was).FloatString(max(places(before), places(after)))
	}
	return figure
}

// IsNumber tells whether a figure is a plain decimal.
func IsNumber(value string) bool {
	digits := strings.Replace(strings.TrimPrefix(value, "-"), ".", "", 1)
	return digits != "" && strings.Trim(digits, "0123456789") == ""
}

func places(number string) int {
	_, fraction, _ := strings.Cut(number, ".")
	return len(fraction)
}
