package engine_test

import (
	"fmt"
	"testing"

	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
)

func TestTheGrid(t *testing.T) {
	w := newWorld(t, t.TempDir())
	w.applyFile(`{name: p, timezone: America/New_York, groups: {g: {overlap: allow, steps: [{name: a, shell: x}]}, calm: {steps: [{name: a, shell: x}]},
		often: {cycle: minute, steps: [{name: a, shell: x}]}}}`)
	w.work = failing("2026-11-26")
	w.backfill(backfills.BackfillRequest{From: "2026-11-26", To: "2026-11-30"})
	for _, cycle := range []string{"2026-11-30T01:00", "2026-11-30T07:13"} {
		_, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "often", Cycle: cycle})
		w.must(err)
	}
	w.drain()
	operate := func(choice ledger.Choice, cycle string) {
		_, err := w.Operations.Operate(t.Context(), operating, choice, jobs.RunID{Group: "g", Cycle: cycle}.Step(""), operations.OperationRequest{Note: "why"})
		w.must(err)
	}
	operate(ledger.ChoiceDelete, "2026-11-29")
	operate(ledger.ChoiceRerun, "2026-11-28")
	look := func(filter queries.GridFilter, want string) queries.Grid {
		t.Helper()
		filter.Groups, filter.Cycles = 10, 3
		grid, err := w.Queries.Grid(t.Context(), filter)
		w.must(err)
		got := ""
		for _, section := range grid.Sections {
			got += fmt.Sprint(section.Cycles)
			for _, row := range section.Rows {
				got += fmt.Sprint(" ", row.Group, " ", row.Runs, row.Failed, row.Unfinished)
			}
		}
		if got != want {
			t.Errorf("with %+v, the grid is\n%s\nwant\n%s", filter, got, want)
		}
		return grid
	}
	look(queries.GridFilter{Text: "OFT"}, "[2026-11-30T01:00 2026-11-30T07:13] often map[2026-11-30T01:00:succeeded 2026-11-30T07:13:succeeded] [] []")
	days := look(queries.GridFilter{Frequency: "day"},
		"[2026-11-28 2026-11-29 2026-11-30] g map[2026-11-28:pending 2026-11-29:deleted 2026-11-30:succeeded] [2026-11-26] [2026-11-28] calm map[] [] []")
	earlier := "[2026-11-25 2026-11-26 2026-11-27] g map[2026-11-26:failed 2026-11-27:succeeded] [2026-11-26] [2026-11-28]"
	look(queries.GridFilter{With: "failed", Until: days.Sections[0].Earlier}, earlier)
	look(queries.GridFilter{With: "unfinished", Until: "2026-11-27"}, earlier)
	operate(ledger.ChoiceStop, "2026-11-26")
	look(queries.GridFilter{With: "failed"}, "")
}
