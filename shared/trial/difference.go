package trial

import (
	"errors"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps"
)

// maxSample is how many added, changed and removed rows are shown, of each.
const maxSample = 5

// Difference is how a table would differ from what is published.
type Difference struct {
	Connection string `json:"connection"`
	Table      string `json:"table"`
	Created    bool   `json:"created,omitempty"`
	Dropped    bool   `json:"dropped,omitempty"`
	// Where, unless empty, is the condition for the rows that were compared.
	Where      string `json:"where,omitempty"`
	RowsBefore int64  `json:"rows_before"`
	RowsAfter  int64  `json:"rows_after"`
	// A row is Changed if it has the Key of a published one, and another value in a column that both have. Without a
	// key, it is one removed and one added.
	Added   int64    `json:"added"`
	Changed int64    `json:"changed"`
	Removed int64    `json:"removed"`
	Key     []string `json:"key,omitempty"`

	ColumnChanges []ColumnChange `json:"column_changes,omitempty"`
	Totals        []Total        `json:"totals,omitempty"`
	// Columns gives the order of the values in Sample.
	Columns []string         `json:"columns"`
	Sample  []jobs.RowChange `json:"sample,omitempty"`
}

// ColumnChange has a column's type before and after. One of them is empty if it is added or removed.
type ColumnChange struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

func compare(before, after *snapshot, key []string, hidden sight.Hidden) (d Difference, err error) {
	d = Difference{
		Created: !before.exists, Dropped: !after.exists, Where: after.where,
		RowsBefore: before.rows.Records, RowsAfter: after.rows.Records, Columns: steps.ColumnNames(after.columns),
	}
	var common []string
	for _, column := range before.columns {
		if after.place(column.Name) >= 0 {
			common = append(common, column.Name)
		} else {
			d.Columns = append(d.Columns, column.Name)
		}
	}
	if before.exists && after.exists {
		d.ColumnChanges = columnChanges(before, after, d.Columns)
	}
	// With no key that both have, the first column stands in if it tells the differing rows apart.
	d.Key = key
	if len(key) == 0 || slices.ContainsFunc(key, func(name string) bool { return min(before.place(name), after.place(name)) < 0 }) {
		d.Key = common[:min(len(common), 1)]
	}
	seed := maphash.MakeSeed()
	c := comparison{
		Difference: &d, hidden: hidden, before: newSide(before, common, d.Key, seed), after: newSide(after, common, d.Key, seed),
	}
	if err := c.run(); err != nil {
		return d, err
	}
	d.Totals, err = totals(before, after, d.Columns, func(name string) bool {
		return hidden.Has(name) || slices.Contains(d.Key, name)
	})
	return d, err
}

func columnChanges(before, after *snapshot, names []string) (changes []ColumnChange) {
	typeIn := func(s *snapshot, name string) string {
		at := s.place(name)
		switch {
		case at < 0:
			return ""
		case s.columns[at].Native == "":
			return "any type"
		}
		return strings.ToLower(s.columns[at].Native)
	}
	for _, name := range names {
		if change := (ColumnChange{name, typeIn(before, name), typeIn(after, name)}); change.Before != change.After {
			changes = append(changes, change)
		}
	}
	return changes
}

// side is a snapshot with the places of the columns that are compared, and of the key's.
type side struct {
	*snapshot
	compared, key []int
	seed          maphash.Seed
	// differs is set for each row, by its number, that the other side lacks. keys counts those rows by their keys.
	differs []bool
	keys    map[uint64]int
}

func newSide(s *snapshot, compared, key []string, seed maphash.Seed) *side {
	made := &side{snapshot: s, seed: seed, keys: map[uint64]int{}}
	for _, name := range compared {
		made.compared = append(made.compared, s.place(name))
	}
	for _, name := range key {
		made.key = append(made.key, s.place(name))
	}
	return made
}

// digest is the same for numbers that are equal, such as 5 and 5.00, since a column's type may have changed.
func (s *side) digest(row []*string, places []int) uint64 {
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	for _, at := range places {
		if row[at] == nil {
			maphash.WriteComparable(&hash, -1)
			continue
		}
		text := *row[at]
		if s.columns[at].Type.Kind == rows.Decimal && strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		maphash.WriteComparable(&hash, len(text))
		_, _ = hash.WriteString(text) // it never fails
	}
	return hash.Sum64()
}

// markSurplus marks as many rows of each digest as surplus has, where this side counts by sign.
func (s *side) markSurplus(surplus map[uint64]int32, sign int32) error {
	return s.each(func(row []*string) {
		digest := s.digest(row, s.compared)
		differs := surplus[digest]*sign > 0
		if differs {
			surplus[digest] -= sign
			s.keys[s.digest(row, s.key)]++
		}
		s.differs = append(s.differs, differs)
	})
}

// eachDiffering visits the marked rows, with the digests of their keys.
func (s *side) eachDiffering(visit func(row []*string, key uint64)) error {
	number := 0
	return s.each(func(row []*string) {
		if s.differs[number] {
			visit(row, s.digest(row, s.key))
		}
		number++
	})
}

func (s *side) hasRepeatedKey() bool {
	for _, count := range s.keys {
		if count > 1 {
			return true
		}
	}
	return false
}

// comparison cancels the rows that both sides have, and pairs the rest by their keys.
type comparison struct {
	*Difference
	hidden        sight.Hidden
	before, after *side
}

func (c comparison) run() error {
	surplus := map[uint64]int32{}
	err := errors.Join(
		c.before.each(func(row []*string) { surplus[c.before.digest(row, c.before.compared)]++ }),
		c.after.each(func(row []*string) { surplus[c.after.digest(row, c.after.compared)]-- }),
		c.before.markSurplus(surplus, 1),
		c.after.markSurplus(surplus, -1),
	)
	if err != nil {
		return err
	}
	if len(c.Key) == 0 || c.before.hasRepeatedKey() || c.after.hasRepeatedKey() {
		c.Key, c.before.keys, c.after.keys = nil, nil, nil
	}
	// sampled has the place in the sample of each changed row that is there, by its key.
	sampled := map[uint64]int{}
	return errors.Join(
		c.after.eachDiffering(func(row []*string, key uint64) {
			count := &c.Added
			if c.before.keys[key] > 0 {
				count = &c.Changed
			}
			*count++
			if *count <= maxSample {
				sampled[key] = len(c.Sample)
				c.Sample = append(c.Sample, jobs.RowChange{New: c.shown(c.after, row)})
			}
		}),
		c.before.eachDiffering(func(row []*string, key uint64) {
			if c.after.keys[key] == 0 {
				c.Removed++
				if c.Removed <= maxSample {
					c.Sample = append(c.Sample, jobs.RowChange{Old: c.shown(c.before, row)})
				}
			} else if at, found := sampled[key]; found {
				c.Sample[at].Old = c.shown(c.before, row)
			}
		}),
	)
}

func (c comparison) shown(s *side, row []*string) map[string]*string {
	values := map[string]*string{}
	for i, column := range s.columns {
		switch {
		case c.hidden.Has(column.Name):
			values[column.Name] = new(sight.Mask)
		case row[i] == nil:
			values[column.Name] = nil
		default:
			values[column.Name] = new(strings.Clone(*row[i]))
		}
	}
	return values
}
