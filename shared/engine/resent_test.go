package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

func TestAFileThatIsSentAgain(t *testing.T) {
	const load = "{name: a, load: {from: {file: 'in/*'}, to: {connection: dw, table: calls}}}"
	const total = ", {name: b, sql: {connection: dw, run: 'insert into t select 1'}}"
	// Each letter after the header's h is a row.
	files := func(pairs ...string) (files []jobs.Input) {
		for i := 0; i < len(pairs); i += 2 {
			files = append(files, jobs.Input{File: "in/" + pairs[i], Stamp: pairs[i+1], Size: int64(len(pairs[i+1]))})
		}
		return files
	}
	for name, test := range map[string]struct {
		steps            string
		first, then      []jobs.Input
		runs             string
		attempts, alerts int
	}{
		"grown":               {load, files("x", "ha"), files("x", "hab"), "s", 2, 0},
		"two grown":           {load, files("x", "ha", "y", "hb"), files("x", "hac", "y", "hbd"), "s", 2, 0},
		"grown, and one new":  {load, files("x", "ha"), files("x", "hab", "y", "hc"), "ss", 2, 0},
		"other content":       {load, files("x", "ha"), files("x", "hbc"), "ss", 1, 0},
		"after a header":      {load, files("x", "h"), files("x", "ha"), "ss", 1, 0},
		"dated and grown":     {load, files("20261130", "ha"), files("20261130", "hab"), "s", 2, 0},
		"dated and different": {load, files("20261130", "ha"), files("20261130", "hb"), "s", 1, 1},
		"its neighbour gone":  {load, files("x", "ha", "y", "hb"), files("x", "hac"), "s", 1, 1},
		"with no undo":        {load + total, files("x", "ha"), files("x", "hab"), "s", 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := setUp(t, "["+test.steps+"], schedule: {watch: {file: 'in/*'}}")
			w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
				return jobs.Result{Inputs: job.Arrivals, Rows: &jobs.RowCounts{Read: job.Arrivals[0].Size - 1}}, nil
			}
			w.files = test.first
			first := jobs.RunID{Group: "g", Cycle: "2026-11-30T10:00"}
			w.run("g", first.Cycle, nil)
			w.drain()
			w.files = test.then
			for minutes := range time.Duration(3) {
				w.tickIn(minutes * time.Minute)
				w.wantAttempt(first, state.Succeeded, test.attempts)
			}
			w.wantRuns(test.runs)
			if w.count(state.EventAlert, spec.AlertArrival) != test.alerts {
				t.Errorf("the events are %v, want %d alerts", w.events, test.alerts)
			}
		})
	}
}
