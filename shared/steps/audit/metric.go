package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
)

// maxIndicators is the most numbers that one check may have, beside its total.
const maxIndicators = 2000

var errTooManyIndicators = fmt.Errorf("a check may have at most %d members and indicators; "+
	"measure by fewer or coarser columns", maxIndicators)

func (m *Metric) queries(c *check) ([]query, error) {
	if m.SQL == "" {
		return nil, nil
	}
	q, err := c.query("", m.SQL)
	return []query{q}, err
}

// run measures indicators, and judges each by its bounds and baselines.
func (m *Metric) run(ctx context.Context, c *check) (found outcome, err error) {
	limits, err := c.metricLimits()
	if err != nil {
		return found, err
	}
	read := c.measureTable
	if m.SQL != "" {
		read = c.measureQuery
	}
	indicators, err := read(ctx)
	if err != nil {
		return found, err
	}
	i := slices.IndexFunc(indicators, func(one jobs.Indicator) bool { return len(one.Member) == 0 })
	if i >= 0 && indicators[i].Value != nil {
		found.value = *indicators[i].Value
	}
	found.indicators, limits.redefined = c.withBaselines(indicators, m.By, limits.watched())
	var judged, faulty []jobs.Indicator
	for i := range found.indicators {
		// The bounds of a metric with dimensions are for its members, not for their total.
		if one := &found.indicators[i]; len(one.Member) == len(m.By) {
			limits.judge(one)
			if one.Fault != "" {
				faulty = append(faulty, *one)
			}
			judged = append(judged, *one)
		}
	}
	found.failed = len(faulty) > 0
	found.sampledFrom = int64(len(faulty))
	found.message = limits.summary(c, judged, faulty)
	found.uncompared = limits.uncompared(judged)
	if found.failed {
		found.sample = c.newSample(slices.Concat(m.By,
			[]string{"indicator", "value", "previous", "last_year", "fault"}))
		for _, one := range faulty {
			found.add(append(pointers(one.Member), &one.Name, one.Value, one.Previous, one.LastYear, &one.Fault))
		}
	}
	return found, nil
}

func (c *check) measureTable(ctx context.Context) (indicators []jobs.Indicator, err error) {
	by, err := c.dimensions(c.metric().By)
	if err != nil {
		return nil, err
	}
	for _, formula := range c.metric().Value {
		m, err := c.measure(formula.SQL)
		if err != nil {
			return nil, err
		}
		keep := func(member []string, value *string) {
			indicators = append(indicators,
				jobs.Indicator{Name: cmp.Or(formula.Name, c.Name), Member: member, Figure: jobs.Figure{Value: value}})
		}
		if len(by) > 0 {
			if err := m.each(ctx, by, maxIndicators/len(c.metric().Value), errTooManyIndicators, keep); err != nil {
				return nil, err
			}
		}
		if err := m.each(ctx, nil, 1, errTooManyIndicators, keep); err != nil {
			return nil, err
		}
	}
	return indicators, nil
}

func (c *check) measureQuery(ctx context.Context) (indicators []jobs.Indicator, err error) {
	keyed, err := c.keyed(ctx, c.queries[0], c.metric().By)
	if err != nil {
		return nil, err
	}
	for _, column := range slices.Concat(keyed.keys, keyed.measures) {
		if err := c.refuseHidden(column.Name); err != nil {
			return nil, err
		}
	}
	names := []string{c.Name}
	if len(keyed.measures) != 1 {
		names = distinctNames(keyed.measureNames())
	}
	if len(names) == 0 {
		return nil, errors.New("the query returns no column to measure, beside those in by")
	}
	seen := map[string]bool{}
	keep := func(key, values []*string) error {
		member, err := memberOf(key, keyed.keys)
		if err != nil {
			return err
		}
		if seen[keyOf(member...)] {
			return repeatedKey(member)
		}
		seen[keyOf(member...)] = true
		for i, name := range names {
			indicators = append(indicators,
				jobs.Indicator{Name: name, Member: member, Figure: jobs.Figure{Value: values[i]}})
		}
		if len(indicators) > maxIndicators {
			return errTooManyIndicators
		}
		return nil
	}
	if err = keyed.each(ctx, keep); err == nil && len(indicators)+len(keyed.keys) == 0 {
		err = keep(nil, make([]*string, len(names)))
	}
	return indicators, err
}

func pointers(texts []string) []*string {
	values := make([]*string, len(texts))
	for i := range texts {
		values[i] = &texts[i]
	}
	return values
}
