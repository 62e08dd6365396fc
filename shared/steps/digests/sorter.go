package digests

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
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
	// rows counts those that have been added, and stamp is that of the last.
	rows  int64
	stamp []byte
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
	*rowHasher
	names []string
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
			s.hashers[columns] = &hasher{names: e.Columns}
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

// addAll reads the query to its end.
func (s *sorter) addAll(batches warehouse.Batches) error {
	// The values have the types of the result, under the table's names.
	columns := slices.Clone(batches.Columns())
	for i, column := range s.table.described.Columns {
		columns[i].Name = column.Name
	}
	for _, h := range s.hashers {
		h.rowHasher = newRowHasher(s.table.dialect, columns[:len(s.table.described.Columns)], h.names)
	}
	for {
		batch, err := batches.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i := range batch.Len() {
			s.add(batch.Row(i), columns)
		}
		batch.Release()
	}
}

func (s *sorter) add(row []rows.Value, columns []warehouse.Column) {
	s.rows++
	for _, one := range s.ofStamp(row, columns) {
		s.addTo(one, row)
	}
	for _, one := range s.others {
		// SQLite gives an expression no type, and so its value comes as text.
		if test := &row[one.testAt]; one.testAt == 0 || test.Int == 1 || string(test.Text) == "1" {
			s.addTo(one, row)
		}
	}
}

// ofStamp gives the tallies of a row's load, or those of no run.
func (s *sorter) ofStamp(row []rows.Value, columns []warehouse.Column) []*tally {
	if s.stampAt >= 0 && !row[s.stampAt].Null {
		s.stamp = row[s.stampAt].AppendText(s.stamp[:0], columns[s.stampAt].Type)
		if s.known[string(s.stamp)] {
			return s.byStamp[string(s.stamp)]
		}
	}
	return s.byStamp[jobs.NoRun]
}

func (s *sorter) addTo(one *tally, row []rows.Value) {
	h := one.hasher
	if h.row != s.rows {
		h.row = s.rows
		h.hashed = h.hash(row)
	}
	one.sum.AddSum(h.hashed)
}
