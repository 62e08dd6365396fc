package figures_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/jobs"
)

func totalling(total string) []figures.Reading {
	if total == "" {
		return nil
	}
	return figures.OfResult(jobs.Result{Totals: map[string]string{"charge": total}})
}

func TestADifferenceIsExact(t *testing.T) {
	for _, want := range []figures.Restated{
		{Before: "0.1", After: "0.30", Changed: true, Difference: "0.20"},
		{Before: "99999999999999999999.01", After: "-1", Changed: true, Difference: "-100000000000000000000.01"},
		{Before: "010", After: "11", Changed: true, Difference: "1"},
		{Before: "5", After: "5.00"},
		{Before: "", After: "5", Changed: true},
		{Before: "5", After: "", Changed: true},
		{Before: "NaN", After: "1e3", Changed: true},
	} {
		want.Step, want.What = "land", "Total of charge"
		if got := figures.Restate("land", totalling(want.Before), totalling(want.After)); len(got) != 1 || got[0] != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
