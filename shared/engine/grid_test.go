package engine_test

import (
	"fmt"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

func TestTheGrid(t *testing.T) {
	w := newWorld(t, t.TempDir())
	w.applyFile(`{name: p, timezone: America/New_York, groups: {g: {overlap: allow, steps: [{name: a, shell: x}]}, calm: {steps: [{name: a, shell: x}]},
		often: {cycle: minute, steps: [{name: a, shell: x}]}}}`)
	w.work = failing("2026-11-26")
	w.backfill(engine.BackfillRequest{From: "2026-11-26", To: "2026-11-30"})
	for _, cycle := range []string{"2026-11-30T01:00", "2026-11-30T07:13"} {
		_, err := w.Engine.Start(t.Context(), operator, engine.StartRequest{Group: "often", Cycle: cycle})
		w.must(err)
	}
	w.drain()
	operate := func(choice engine.Choice, cycle string) {
		_, err := w.Operate(t.Context(), operating, choice, jobs.RunID{Group: "g", Cycle: cycle}.Step(""), engine.OperationRequest{Note: "why"})
		w.must(err)
	}
	operate(engine.ChoiceDelete, "2026-11-29")
	operate(engine.ChoiceRerun, "2026-11-28")
	look := func(filter engine.GridFilter, want string) engine.Grid {
		t.Helper()
		filter.Groups, filter.Cycles = 10, 3
		grid, err := w.Grid(t.Context(), filter)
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
	look(engine.GridFilter{Text: "OFT"}, "[2026-11-30T01:00 2026-11-30T07:13] often map[2026-11-30T01:00:succeeded 2026-11-30T07:13:succeeded] [] []")
	days := look(engine.GridFilter{Frequency: "day"},
		"[2026-11-28 2026-11-29 2026-11-30] g map[2026-11-28:pending 2026-11-30:succeeded] [2026-11-26] [2026-11-28] calm map[] [] []")
	earlier := "[2026-11-25 2026-11-26 2026-11-27] g map[2026-11-26:failed 2026-11-27:succeeded] [2026-11-26] [2026-11-28]"
	look(engine.GridFilter{With: "failed", Until: days.Sections[0].Earlier}, earlier)
	look(engine.GridFilter{With: "unfinished", Until: "2026-11-27"}, earlier)
	operate(engine.ChoiceStop, "2026-11-26")
	look(engine.GridFilter{With: "failed"}, "")
}
