package arrivals

import "testing"

func TestDatedNames(t *testing.T) {
	for name, dated := range map[string]bool{
		"calls_20261130.csv": true, "2026-11-30.csv": true, "11-30-2026.csv": true, "calls 30.11.2026.csv": true,
		"30NOV2026.csv": true, "November 30 2026.csv": true, "calls_3-1-2026.csv": true, "30112026.csv": true,
		"calls.csv": false, "calls_2026.csv": false, "batch_000123.csv": false, "market_2026.csv": false,
	} {
		if datedName.MatchString(name) != dated {
			t.Errorf("%s: dated should be %v", name, dated)
		}
	}
}
