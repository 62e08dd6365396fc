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

// limits are a metric's bounds. An empty one is not set.
type limits struct {
	least, most string
	changes     []change
	// redefined says what of the metric has changed since each baseline.
	redefined map[spec.Baseline]string
}

// change is a comparison with one baseline. If within is nil, the change is recorded and never fails the check.
type change struct {
	vs     spec.Baseline
	within *spec.Tolerance
	// cycle names the baseline, if there is one.
	cycle string
}

func (c *check) metricLimits() (l limits, err error) {
	for into, bound := range map[*string]*spec.Scalar{&l.least: c.metric().Min, &l.most: c.metric().Max} {
		if bound == nil {
			continue
		}
		if *into, err = c.macros.Text(string(*bound)); err == nil {
			*into, err = plainNumber(*into)
		}
		if err != nil {
			return l, err
		}
	}
	changes := c.metric().Change
	if len(changes) == 0 {
		changes = []Change{{Vs: spec.Previous}}
	}
	for _, given := range changes {
		one := change{vs: given.Vs}
		if given.Within != "" {
			within, err := c.tolerance(given.Within)
			if err != nil {
				return l, fmt.Errorf("within: %w", err)
			}
			one.within = &within
		}
		if baseline := c.audit.baselines()[one.vs]; baseline != nil {
			one.cycle = baseline.Cycle
		}
		l.changes = append(l.changes, one)
	}
	return l, nil
}

// watched lists the baselines whose members must not vanish: those with a limit, or else the previous cycle.
func (l limits) watched() (baselines []spec.Baseline) {
	for _, ch := range l.changes {
		if ch.within != nil {
			baselines = append(baselines, ch.vs)
		}
	}
	if baselines == nil {
		return []spec.Baseline{spec.Previous}
	}
	return baselines
}

func (l limits) bounded() bool { return l.least != "" || l.most != "" }

func (ch change) base(figure jobs.Figure) *string {
	if ch.vs == spec.LastYear {
		return figure.LastYear
	}
	return figure.Previous
}

// band gives the range in which a figure passes.
func (l limits) band(figure jobs.Figure) (low, high string) {
	low, high = l.least, l.most
	exact := func(value *big.Rat) string {
		digits, _ := value.FloatPrec() // sums and products of decimals are decimals
		return value.FloatString(digits)
	}
	for _, ch := range l.changes {
		if ch.within == nil || ch.base(figure) == nil {
			continue
		}
		base := number(*ch.base(figure))
		if least := new(big.Rat).Sub(base, ch.within.Margin(base)); low == "" || least.Cmp(number(low)) > 0 {
			low = exact(least)
		}
		if most := new(big.Rat).Add(base, ch.within.Margin(base)); high == "" || most.Cmp(number(high)) < 0 {
			high = exact(most)
		}
	}
	return low, high
}

func (l limits) judge(one *jobs.Indicator) {
	one.Low, one.High = l.band(one.Figure)
	if one.Value == nil {
		l.judgeAbsent(one)
		return
	}
	var faults []string
	value := number(*one.Value)
	if l.least != "" && value.Cmp(number(l.least)) < 0 {
		faults = append(faults, "below the min of "+steps.Grouped(l.least))
	}
	if l.most != "" && value.Cmp(number(l.most)) > 0 {
		faults = append(faults, "above the max of "+steps.Grouped(l.most))
	}
	for _, ch := range l.changes {
		if base := ch.base(one.Figure); ch.within != nil && base != nil && !ch.within.Allows(value, number(*base)) {
			faults = append(faults, ch.movement(one.Figure))
			one.Outlier = append(one.Outlier, ch.vs)
		}
	}
	if len(faults) > 0 {
		one.Fault = "is " + steps.Grouped(*one.Value) + ", " + strings.Join(faults, " and ")
	}
}

func (l limits) judgeAbsent(one *jobs.Indicator) {
	for _, ch := range l.changes {
		base := ch.base(one.Figure)
		if base != nil && (ch.within != nil || l.bounded() && slices.Contains(l.watched(), ch.vs)) {
			one.Fault = cmp.Or(one.Fault, fmt.Sprintf("has vanished, after %s in %s", steps.Grouped(*base), ch.cycle))
			one.Outlier = append(one.Outlier, ch.vs)
		}
	}
	if l.bounded() {
		one.Fault = cmp.Or(one.Fault, "has no value")
	}
}
