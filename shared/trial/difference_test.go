package trial

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/warehouse"
)

// snapshotOf has the columns id and amount. An amount of 0 is NULL, and zeros are added after the others' point.
func snapshotOf(t *testing.T, amounts map[int]int, zeros string) *snapshot {
	t.Helper()
	s := &snapshot{exists: true, columns: []warehouse.Column{
		{Name: "id", Type: rows.Type{Kind: rows.Int}, Native: "int"},
		{Name: "amount", Type: rows.Type{Kind: rows.Decimal}, Native: "numeric"},
	}}
	t.Cleanup(s.close)
	for id, amount := range amounts {
		row := []*string{new(strconv.Itoa(id)), nil}
		if amount != 0 {
			row[1] = new(strconv.Itoa(amount) + zeros)
		}
		if err := s.add(row); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestADifferenceCountsWhatTwoMapsDifferBy(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, after := map[int]int{}, map[int]int{}
		for range random.IntN(30) {
			before[random.IntN(20)], after[random.IntN(20)] = 10*random.IntN(3), 10*random.IntN(3)
		}
		var added, changed, removed int64
		for id := range 20 {
			was, had := before[id]
			now, has := after[id]
			switch {
			case has && !had:
				added++
			case had && !has:
				removed++
			case was != now:
				changed++
			}
		}
		d, err := compare(snapshotOf(t, before, ""), snapshotOf(t, after, ".00"), []string{"id"}, sight.Hidden{})
		if err != nil {
			t.Fatal(err)
		}
		sampled := min(added, maxSample) + min(changed, maxSample) + min(removed, maxSample)
		got, want := fmt.Sprint(d.Added, d.Changed, d.Removed, len(d.Sample)), fmt.Sprint(added, changed, removed, sampled)
		if got != want {
			t.Errorf("from %v to %v: added, changed, removed and sampled are %s, want %s", before, after, got, want)
		}
		for _, row := range d.Sample {
			if row.Old != nil && row.New != nil && *row.Old["id"] != *row.New["id"] {
				t.Errorf("seed %d pairs the rows %s and %s", seed, *row.Old["id"], *row.New["id"])
			}
		}
	}
}

func TestRowsThatAKeyDoesNotTellApartAreRemovedAndAdded(t *testing.T) {
	before, after := snapshotOf(t, map[int]int{1: 5, 2: 5}, ""), snapshotOf(t, map[int]int{1: 5, 3: 5, 4: 5}, "")
	d, err := compare(before, after, []string{"amount"}, sight.Hidden{})
	if err != nil || d.Added != 2 || d.Changed != 0 || d.Removed != 1 || d.Key != nil {
		t.Errorf("got %+v, %v", d, err)
	}
}
