package digests

import (
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// sorter adds each row of one query to the sums of its slices.
type sorter struct {
	table table
	known map[string]bool
	// stampAt is the place of etl_load, or -1. tests follow the table's columns in the query.
	stampAt int
	tests   []string

	all []*tally
	// byStamp has the tallies of each stamp, and others those that are picked by a condition or have every row.
	byStamp map[string][]*tally
	others  []*tally
	// hashers has one for each list of columns, so that a row in several slices is hashed once.
	hashers map[string]*hasher
	// rows counts those that have been added.
	rows int64
}

// tally is the sum of one slice so far.
type tally struct {
	id     string
	hasher *hasher
	// testAt is the place of the slice's condition in the query, or 0 if it has none.
	testAt int
	sum    Sum
}

type hasher struct {
	writer *rowWriter
	// hashed is the sum of the one row whose number is row.
	row    int64
	hashed Sum
}

func newSorter(t table, known map[string]bool) *sorter {
	s := &sorter{table: t, known: known, stampAt: -1, byStamp: map[string][]*tally{}, hashers: map[string]*hasher{}}
	if stamp, found := t.stampColumn(); found {
		s.stampAt = slices.IndexFunc(t.described.Columns, func(c warehouse.Column) bool { return c.Name == stamp.Name })
	}
	return s
}

// take gives the sorter as many entries as one query has room for, and returns the rest.
func (s *sorter) take(entries []*entry) (rest []*entry) {
	for _, e := range entries {
		if e.Where != "" && len(s.tests) == maxConditions {
			rest = append(rest, e)
			continue
		}
		columns := fmt.Sprintf("%q", e.Columns)
		if s.hashers[columns] == nil {
			s.hashers[columns] = &hasher{writer: newRowWriter(s.table.described, e.Columns)}
		}
		one := &tally{id: e.id(), hasher: s.hashers[columns]}
		s.all = append(s.all, one)
		if e.Stamp != "" {
			s.byStamp[e.Stamp] = append(s.byStamp[e.Stamp], one)
			continue
		}
		s.others = append(s.others, one)
		if e.Where != "" {
			one.testAt = len(s.table.described.Columns) + len(s.tests)
			s.tests = append(s.tests, fmt.Sprintf("case when %s then 1 else 0 end as weir_%d", e.Where, one.testAt))
		}
	}
	return rest
}

func (s *sorter) add(values []*string) {
	s.rows++
	stamp := jobs.NoRun
	if s.stampAt >= 0 && values[s.stampAt] != nil && s.known[*values[s.stampAt]] {
		stamp = *values[s.stampAt]
	}
	for _, one := range s.byStamp[stamp] {
		s.addTo(one, values)
	}
	for _, one := range s.others {
		if one.testAt == 0 || *values[one.testAt] == "1" {
			s.addTo(one, values)
		}
	}
}

func (s *sorter) addTo(one *tally, values []*string) {
	h := one.hasher
	if h.row != s.rows {
		h.row = s.rows
		h.hashed = Sum{}
		h.hashed.Add(h.writer.write(values))
	}
	one.sum = one.sum.plus(h.hashed)
}
