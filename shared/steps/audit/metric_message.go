package audit

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

const (
	// maxNamed is the most faults that a message spells out.
	maxNamed = 3
	// maxPercentPlaces ends the search for a digit that tells a change from its limit.
	maxPercentPlaces = 40
)

func (l limits) summary(c *check, judged, faulty []jobs.Indicator) string {
	var parts []string
	for _, one := range faulty[:min(len(faulty), maxNamed)] {
		subject := one.Member
		if one.Name != c.Name {
			subject = append([]string{one.Name}, subject...)
		}
		parts = append(parts, cmp.Or(strings.Join(subject, " / "), "the value")+" "+one.Fault)
	}
	if len(faulty) > maxNamed {
		parts = append(parts, fmt.Sprintf("and %d more", len(faulty)-maxNamed))
	}
	if len(faulty) > 0 {
		return strings.Join(parts, "; ")
	}
	message := steps.Count(int64(len(judged)), "value")
	single := len(judged) == 1 && len(judged[0].Member) == 0
	if single {
		message = "no value"
		if judged[0].Value != nil {
			message = steps.Grouped(*judged[0].Value)
		}
	}
	if l.bounded() {
		parts = append(parts, "within bounds")
	}
	for _, ch := range l.changes {
		switch missing := ch.missing(judged); {
		case missing == len(judged):
		case single && judged[0].Value != nil:
			parts = append(parts, ch.movement(judged[0].Figure))
		case ch.within == nil:
		case missing > 0:
			parts = append(parts,
				fmt.Sprintf("within %s of %s, except %d whose baseline is missing", ch.within, ch.cycle, missing))
		default:
			parts = append(parts, fmt.Sprintf("within %s of %s", ch.within, ch.cycle))
		}
		if gap := l.gap(ch, judged); gap != "" {
			parts = append(parts, gap)
		}
	}
	return message + ", " + cmp.Or(strings.Join(parts, ", "), "recorded")
}

// missing counts the indicators that have no baseline.
func (ch change) missing(judged []jobs.Indicator) int {
	return len(slices.DeleteFunc(slices.Clone(judged), func(one jobs.Indicator) bool {
		return ch.base(one.Figure) != nil
	}))
}

// gap says why a comparison was not made, if that needs saying.
func (l limits) gap(ch change, judged []jobs.Indicator) string {
	if what := l.redefined[ch.vs]; what != "" {
		return fmt.Sprintf("not compared with %s: %s has changed", ch.cycle, what)
	} else if ch.within == nil || ch.missing(judged) < len(judged) {
		return ""
	}
	name := map[spec.Baseline]string{spec.Previous: "the previous cycle", spec.LastYear: "last year"}[ch.vs]
	return "not compared with " + name + ": the baseline is missing"
}

// uncompared says, for each comparison that has a limit and could not be made, why it could not.
func (l limits) uncompared(judged []jobs.Indicator) string {
	var gaps []string
	for _, ch := range l.changes {
		if gap := l.gap(ch, judged); gap != "" && ch.within != nil {
			gaps = append(gaps, gap)
		}
	}
	return strings.Join(gaps, ", and ")
}

// movement describes the change of a figure that has a value and a baseline.
func (ch change) movement(figure jobs.Figure) string {
	base := *ch.base(figure)
	direction := number(*figure.Value).Cmp(number(base))
	moved := []string{"down", "unchanged", "up"}[direction+1]
	if percent := exactPercent(*figure.Value, base); percent != nil && direction != 0 {
		moved += " " + ch.rounded(percent.Abs(percent)) + "%"
	}
	moved += fmt.Sprintf(" from %s in %s", steps.Grouped(base), ch.cycle)
	if ch.within != nil {
		moved += fmt.Sprintf(" (limit %s)", ch.within)
	}
	return moved
}

// rounded writes a percentage to two places, or to as many as keep it above zero and on its own side of the limit.
func (ch change) rounded(percent *big.Rat) (text string) {
	hundred := big.NewRat(100, 1)
	allowed := func(rise *big.Rat) bool {
		return ch.within == nil || !strings.HasSuffix(ch.within.String(), "%") ||
			ch.within.Allows(new(big.Rat).Add(hundred, rise), hundred)
	}
	for places := 2; places <= maxPercentPlaces; places++ {
		text = percent.FloatString(places)
		if number(text).Sign() != 0 && allowed(number(text)) == allowed(percent) {
			break
		}
	}
	return text
}
