package histories

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// row is the shape of every table. Only a history table has until.
type row struct {
	day   string
	id, n int
	until string
}

const (
	// anyDay is the day of a row that a merge may find unchanged in a later cycle.
	anyDay = "any"
	// badValue fails every audit, even after an update has added its raise.
	badValue = -900
	raise    = 100
)

func (r row) bad() bool { return r.n < 0 }

func (r row) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %d=%d %s", r.day, r.id, r.n, r.until))
}

// tables is the model of a warehouse.
type tables map[string][]row

func where(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

func ofDay(rows []row, day string) []row {
	return where(rows, func(r row) bool { return r.day == day })
}

// sums adds rows up by id, and gives the results a day.
func sums(rows []row, day string) (all []row) {
	byID := map[int]int{}
	for _, r := range rows {
		byID[r.id] += r.n
	}
	for id, n := range byID {
		all = append(all, row{day: day, id: id, n: n})
	}
	return all
}

func upsert(table, batch []row) []row {
	return append(where(table, func(old row) bool {
		return !slices.ContainsFunc(batch, func(r row) bool { return r.id == old.id })
	}), batch...)
}

func sorted(rows []row) []row {
	return slices.SortedFunc(slices.Values(rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(a.day, b.day), a.id-b.id, a.n-b.n, cmp.Compare(a.until, b.until))
	})
}
