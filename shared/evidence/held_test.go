package evidence_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

func lines(table evidence.Table) (all []string) {
	for _, row := range append([]evidence.Row{{Cells: table.Header}}, table.Rows...) {
		var cells []string
		for _, cell := range row.Cells {
			cells = append(cells, cell.Text)
		}
		all = append(all, strings.Join(cells, "|"))
	}
	return all
}

func TestAMergesSampleHasOldBesideNew(t *testing.T) {
	row := func(id, city string, note *string) map[string]*string {
		return map[string]*string{"id": &id, "city": &city, "note": note}
	}
	var found gates.Evidence
	found.Held = []jobs.HeldChange{{
		Step: "land", Target: "dw:people", Inserted: 30, Updated: 3, Deleted: 1,
		Columns: []string{"id", "city", "note"}, Hidden: []string{"phone"},
		Sample: []jobs.RowChange{
			{Old: row("1", "Wuhu", nil), New: row("1", "Wuhu", new("NULL"))},
			{Old: row("2", "Hefei", new("a")), New: row("2", "Hefei", new("b"))},
			{Old: row("3", "Hefei", new("a")), New: row("3", "Hefei", new("a"))},
			{Old: row("4", "Bengbu", new("gone"))},
			{New: row("5", "Huainan", nil)},
		},
	}, {Step: "other", Target: "dw:cities"}, {Step: "mend", Target: "dw:people"}}
	table := evidence.Lay(found, nil, time.UTC).Details[0].Tables[0]
	want := []string{
		"change|id|old note||new note|city",
		"update|1|NULL|→|NULL|Wuhu",
		"update|2|a|→|b|Hefei",
		"update|3|a||a|Hefei",
		"delete|4|gone|||Bengbu",
		"insert|5|||NULL|Huainan",
	}
	got := lines(table)
	if !slices.Equal(got, want) ||
		table.Caption != "34 changes to dw:people, of which the evidence keeps 5; hidden: "+
			"phone; new values are from before mend" {
		t.Errorf("got %s\n%s", table.Caption, strings.Join(got, "\n"))
	}
}

func TestHeldRowsAreToldByWhatBecameOfThem(t *testing.T) {
	at, by := time.Date(2026, 12, 1, 2, 30, 0, 0, time.UTC), []string{"review"}
	published := jobs.Hold{By: by, Published: at, TableChange: jobs.TableChange{Inserted: 1200, Deleted: 4}}
	for _, c := range []struct {
		hold        jobs.Hold
		current     bool
		title, line string
	}{
		{jobs.Hold{By: by}, true, "Held rows", "1,200|0|3|held until review passes"},
		{published, true, "Published rows", "1,200|0|4|published by review at 2026-12-01 02:30:00 UTC"},
		{jobs.Hold{By: by, Discarded: at}, true, "Discarded rows", "1,200|0|3|discarded at 2026-12-01 02:30:00 UTC"},
		// These are a later attempt's rows.
		{published, false, "Rows that were held", "1,200|0|3|held at the time"},
	} {
		found := gates.Evidence{Current: c.current}
		found.Held = []jobs.HeldChange{{Step: "land", Target: "dw:calls", Inserted: 1200, Deleted: 3}}
		section := evidence.Lay(found, []queries.StepStatus{
			{Name: "land", Result: jobs.Result{Held: &c.hold}},
		}, time.UTC).Summary[0]
		if line := lines(section.Tables[0])[1]; section.Title != c.title || line != "land|dw:calls|"+c.line {
			t.Errorf("got %s: %s, want %s: %s", section.Title, line, c.title, c.line)
		}
	}
}
