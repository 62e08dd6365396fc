package match

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/match/spill"
)

// A join may give freePairs, and pairsPerRecord more for each record. Past that it is pairing all with all.
const (
	freePairs      = 1_000_000
	pairsPerRecord = 10
)

// comparison is the join of a source with a list.
type comparison struct {
	*match
	source, list *side
	ruleNames    []string
	// row and key are for passing use.
	row, key cells
}

func (m *match) compare(ctx context.Context) error {
	c := &comparison{match: m, source: m.sides[0], list: m.sides[1]}
	if err := c.chooseColumns(ctx); err != nil {
		return err
	}
	list := func(yield func(key, value []byte) error) error {
		return c.list.each(ctx, "", func(r *record) error {
			c.counts.List++
			c.progress.listed(r)
			return c.offer(r, yield, spec.OnlyList)
		})
	}
	source := func(yield func(key, value []byte) error) error {
		unscreened, some, err := c.progress.unscreened(ctx, c.source)
		if err != nil || !some {
			return err
		}
		return c.source.each(ctx, unscreened, func(r *record) error {
			c.count()
			return c.offer(r, yield, spec.OnlySource)
		})
	}
	return spill.Join{Memory: m.memory, Part: c.join}.Run(list, source)
}

func (m *match) count() {
	m.counts.Compared++
	if m.counts.Compared%(1<<16) == 0 && m.job.Progress != nil {
		m.job.Progress(jobs.Progress{Rows: m.counts.Compared})
	}
}

func (c *comparison) chooseColumns(ctx context.Context) error {
	if !c.Screens() {
		c.addTextColumns("finding")
	}
	for _, s := range c.sides {
		kept, err := s.keptColumns(ctx, c.dialect)
		if err != nil {
			return err
		}
		for _, column := range kept {
			column.Name = s.Name + "_" + column.Name
			c.columns = append(c.columns, column)
		}
	}
	if c.Screens() {
		c.addTextColumns("matched_on", matchedBy)
	} else if c.Reports(spec.Different) {
		c.addTextColumns("field", "value_in_"+c.source.Name, "value_in_"+c.list.Name)
	}
	for rule, name := range c.Rules() {
		var fields []string
		for _, f := range c.source.rules[rule] {
			fields = append(fields, c.source.read[f.at].Name)
		}
		c.ruleNames = append(c.ruleNames, cmp.Or(name, strings.Join(fields, ", ")))
	}
	return nil
}

// offer yields a record under each of its keys. One with none is alone, as the finding says.
func (c *comparison) offer(r *record, yield func(key, value []byte) error, finding spec.Finding) error {
	if r.blank() {
		c.counts.Blank++
		return c.alone(finding, r.all)
	}
	for _, key := range r.keys {
		if len(key) > 0 {
			if err := yield(key, r.all); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *comparison) join(list *spill.Table, source spill.Stream) error {
	err := source(func(key, record []byte) error {
		partners := 0
		for entry := range list.With(key) {
			entry.Met, partners = true, partners+1
			if err := c.pair(key, record, entry.Value); err != nil {
				return err
			}
		}
		if partners == 0 {
			return c.alone(spec.OnlySource, record)
		}
		if partners > 1 && c.counts.Matched > freePairs+pairsPerRecord*(c.counts.Compared+c.counts.List) {
			return c.tooCommon(key, partners)
		}
		return nil
	})
	for entry := range list.All() {
		if err == nil && !entry.Met {
			err = c.alone(spec.OnlyList, entry.Value)
		}
	}
	return err
}

func (m *match) tooCommon(key cells, records int) error {
	_, values := key.next()
	return fmt.Errorf("too many records are alike for a match to tell anything: at least %s of %s have %.100q. "+
		"Add a field to on, or leave out such records with where", steps.Count(int64(records), "record"), m.sides[1].label, values.String())
}

func (c *comparison) pair(key, source, list cells) error {
	sourceKept, sourceRest := source.cut(c.source.kept)
	listKept, listRest := list.cut(c.list.kept)
	number, _ := key.next()
	for rule := range c.ruleNames {
		var ours, theirs []byte
		ours, sourceRest = sourceRest.next()
		theirs, listRest = listRest.next()
		// A pair that several rules find is the first one's.
		if rule < int(number[0]) && len(ours) > 0 && bytes.Equal(ours, theirs) {
			return nil
		}
	}
	c.counts.Matched++
	if c.Screens() {
		sourceID, _ := sourceKept.cut(c.source.ids)
		listID, _ := listKept.cut(c.list.ids)
		c.key = append(append(c.key[:0], sourceID...), listID...)
		c.row = append(append(c.row[:0], sourceKept...), listKept...).withText(c.ruleNames[number[0]]).withText(c.name)
		return c.found.Add(c.key, c.row)
	}
	differs, err := c.differences(sourceKept, listKept, sourceRest, listRest)
	if differs {
		c.counts.Different++
	} else if c.Reports(spec.Matched) {
		return c.report(c.start(spec.Matched, sourceKept, listKept))
	}
	return err
}

// differences reports each compared field that differs.
func (c *comparison) differences(sourceKept, listKept, source, list cells) (differs bool, err error) {
	for _, f := range c.source.compared {
		var sourceValue, listValue, sourceNormal, listNormal cells
		sourceValue, source = source.cut(1)
		sourceNormal, source = source.cut(1)
		listValue, list = list.cut(1)
		listNormal, list = list.cut(1)
		if slices.Equal(sourceNormal, listNormal) {
			continue
		}
		differs, c.row = true, append(append(c.start(spec.Different, sourceKept, listKept).withText(c.source.read[f.at].Name), sourceValue...), listValue...)
		if err := c.found.Add(nil, c.row); err != nil {
			return true, err
		}
	}
	return differs, nil
}

// alone counts a record that is on one side only, and reports it if asked to.
func (c *comparison) alone(finding spec.Finding, record cells) error {
	if c.Screens() {
		return nil
	}
	count, s := &c.counts.OnlySource, c.source
	if finding == spec.OnlyList {
		count, s = &c.counts.OnlyList, c.list
	}
	*count++
	if !c.Reports(finding) {
		return nil
	}
	kept, _ := record.cut(s.kept)
	if s == c.list {
		return c.report(append(c.start(finding, nil, nil).withNulls(c.source.kept), kept...))
	}
	return c.report(c.start(finding, kept, nil).withNulls(c.list.kept))
}

func (c *comparison) start(finding spec.Finding, source, list cells) cells {
	return append(append(c.row[:0].withText(string(finding)), source...), list...)
}

// report adds a finding that is of no one field.
func (c *comparison) report(row cells) error {
	c.row = row.withNulls(len(c.columns) - 1 - c.source.kept - c.list.kept)
	return c.found.Add(nil, c.row)
}
