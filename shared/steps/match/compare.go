package match

import (
	"bytes"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/match/spill"
	"github.com/weir-etl/weir/shared/warehouse"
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
	reporter     reporter
}

// reporter turns what a join finds into rows of the results.
type reporter interface {
	// columns gives those of the results, around the ones that are kept of the two sides.
	columns(kept []warehouse.Column) []warehouse.Column
	// paired is given two whole records, and the number of the first rule by which they match.
	paired(rule int, source, list cells) error
	// alone is given a record that is on one side only.
	alone(finding Finding, record cells) error
}

func (m *match) compare(ctx context.Context) error {
	c := &comparison{match: m, source: m.sides[0], list: m.sides[1]}
	if m.Screens() {
		c.reporter = newScreener(c.source, c.list, m.Rules(), m.memory.name, &m.found)
	} else {
		c.reporter = &reconciler{source: c.source, list: c.list, reports: m.Reports, counts: &m.counts, found: &m.found}
	}
	if err := c.chooseColumns(ctx); err != nil {
		return err
	}
	list := func(yield func(key, value []byte) error) error {
		return c.list.each(ctx, "", func(r *record) error {
			c.counts.List++
			c.progress.listed(r)
			return c.offer(r, yield, OnlyList)
		})
	}
	source := func(yield func(key, value []byte) error) error {
		unscreened, some, err := c.progress.unscreened(ctx, c.source)
		if err != nil || !some {
			return err
		}
		return c.source.each(ctx, unscreened, func(r *record) error {
			c.count()
			return c.offer(r, yield, OnlySource)
		})
	}
	return spill.Join{Memory: m.joinMemory, Part: c.join}.Run(list, source)
}

func (m *match) count() {
	m.counts.Compared++
	if m.counts.Compared%(1<<16) == 0 && m.job.Progress != nil {
		m.job.Progress(jobs.Progress{Rows: m.counts.Compared})
	}
}

func (c *comparison) chooseColumns(ctx context.Context) error {
	var all []warehouse.Column
	for _, s := range c.sides {
		kept, err := s.keptColumns(ctx, c.dialect)
		if err != nil {
			return err
		}
		for _, column := range kept {
			column.Name = s.Name + "_" + column.Name
			all = append(all, column)
		}
	}
	c.columns = c.reporter.columns(all)
	return nil
}

// offer yields a record under each of its keys. One with none is alone, as the finding says.
func (c *comparison) offer(r *record, yield func(key, value []byte) error, finding Finding) error {
	if r.blank() {
		c.counts.Blank++
		return c.reporter.alone(finding, r.all)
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
			return c.reporter.alone(OnlySource, record)
		}
		if partners > 1 && c.counts.Matched > freePairs+pairsPerRecord*(c.counts.Compared+c.counts.List) {
			return c.tooCommon(key, partners)
		}
		return nil
	})
	for entry := range list.All() {
		if err == nil && !entry.Met {
			err = c.reporter.alone(OnlyList, entry.Value)
		}
	}
	return err
}

func (m *match) tooCommon(key cells, records int) error {
	_, values := key.next()
	return fmt.Errorf("too many records are alike for a match to tell anything: at least %s of %s have %.100q. "+
		"Add a field to on, or leave out such records with where", steps.Count(int64(records), "record"),
		m.sides[1].label, values.String())
}

// pair reports two records that share a key, unless an earlier rule has paired them too.
func (c *comparison) pair(key, source, list cells) error {
	number, _ := key.next()
	rule := int(number[0])
	if rule > 0 {
		_, sourceKeys := source.cut(c.source.kept)
		_, listKeys := list.cut(c.list.kept)
		for range rule {
			var ours, theirs []byte
			ours, sourceKeys = sourceKeys.next()
			theirs, listKeys = listKeys.next()
			if len(ours) > 0 && bytes.Equal(ours, theirs) {
				return nil
			}
		}
	}
	c.counts.Matched++
	return c.reporter.paired(rule, source, list)
}
