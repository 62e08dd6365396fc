package load_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// keyedRows maps a key of two columns to a value, all as CSV.
type keyedRows map[string]string

func (r keyedRows) change(random *rand.Rand) {
	codes, values := []string{"ab", "AB", "ab ", `""`}, []string{"x", "X", "x ", `""`, "", "中"}
	for range random.IntN(6) {
		key := fmt.Sprintf("%d,%s", random.IntN(3), codes[random.IntN(len(codes))])
		r[key] = values[random.IntN(len(values))]
		if random.IntN(3) == 0 {
			delete(r, key)
		}
	}
}

func (r keyedRows) file() string {
	file := "id,code,name\n"
	for _, key := range slices.Sorted(maps.Keys(r)) {
		file += key + "," + r[key] + "\n"
	}
	return file
}

// counts is what a merge of r into table should report.
func (r keyedRows) counts(table keyedRows, mode spec.Mode) string {
	var inserted, updated, unchanged, deleted int
	for key, value := range r {
		switch old, found := table[key]; {
		case !found:
			inserted++
		case old != value:
			updated++
		default:
			unchanged++
		}
	}
	if mode == spec.Sync {
		deleted = len(table) - updated - unchanged
	}
	return fmt.Sprint(inserted, updated, unchanged, deleted)
}

func (s *site) keyedRows() keyedRows {
	cell := func(value *string) string {
		if value == nil {
			return ""
		} else if *value == "" {
			return `""`
		}
		return *value
	}
	held := keyedRows{}
	for _, row := range s.query("select id, code, name from t") {
		held[*row[0]+","+cell(row[1])] = cell(row[2])
	}
	return held
}

func (s *site) snapshot() []string {
	return slices.Sorted(slices.Values(strings.Split(s.text("select * from t"), "; ")))
}

func TestMergesFollowTheSourceAndRollBack(t *testing.T) {
	onBoth(t, func(s *site) {
		random := rand.New(rand.NewPCG(7, 1))
		merge := func(mode spec.Mode) *loadspec.Load {
			l := keyed(mode, step("id int", "code text", "name text"), "id", "code")
			l.AllowEmpty, l.MaxDeletes = true, "100%"
			return l
		}
		cycle := func(depth int) string { return fmt.Sprintf("2026-10-%02d", depth) }
		s.merges(merge(spec.Sync), cycle(1), "id,code,name\n", "0 0 0 0")
		source, before := keyedRows{}, [][]string{}
		// An upsert's redo starts from what the table had before its cycle, or after that cycle's last sync.
		starts := map[int]keyedRows{}
		undo := func() {
			s.rollBack(merge(spec.Sync), cycle(len(before)+1))
			if got, want := s.snapshot(), before[len(before)-1]; !slices.Equal(got, want) {
				s.Fatalf("after a rollback the table has %q, want %q", got, want)
			}
			before = before[:len(before)-1]
		}
		for range 45 {
			move := random.IntN(5)
			if len(before) > 0 && move == 0 {
				undo()
				continue
			}
			// The other moves load a new cycle, but for one that redoes the last.
			if len(before) == 0 || move > 1 && len(before) < 25 {
				before = append(before, s.snapshot())
				starts[len(before)] = s.keyedRows()
			}
			source.change(random)
			mode := []spec.Mode{spec.Sync, spec.Upsert}[random.IntN(2)]
			s.merges(merge(mode), cycle(len(before)+1), source.file(), source.counts(s.keyedRows(), mode))
			if mode == spec.Sync {
				starts[len(before)] = maps.Clone(source)
			}
			want := maps.Clone(starts[len(before)])
			maps.Copy(want, source)
			if !maps.Equal(s.keyedRows(), want) {
				s.Fatalf("after %s the table has %q, want %q", mode, s.keyedRows(), want)
			}
		}
		for len(before) > 0 {
			undo()
		}
		s.expectTables("t")
	})
}
