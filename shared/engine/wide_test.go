package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
)

// requestsOfWideRun counts the reads of a run whose steps need nothing. If it can start, all are running at once.
func requestsOfWideRun(t *testing.T, steps int, groupKeys string, earlier bool) int64 {
	var list strings.Builder
	for i := range steps {
		fmt.Fprintf(&list, "{name: s%d, needs: [], shell: x},", i)
	}
	w := newWorld(t, t.TempDir())
	m := &meter{Store: w.store}
	w.options.Store = m
	w.Engine = engine.New(w.options)
	w.applyFile("{name: p, groups: {h: {steps: [{name: a, shell: x}]}, g: {" + groupKeys + "steps: [" + list.String() + "]}}}")
	if earlier {
		_, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: "2026-11-01"})
		w.must(err)
		w.queue = nil
	}
	w.work = func(context.Context, jobs.Job) (jobs.Result, error) {
		if len(w.queue) > 0 {
			w.ask(0)
		}
		return jobs.Result{}, nil
	}
	w.start()
	w.drain()
	return m.requests.Load()
}

func TestAWideRunsReadsGrowNoFasterThanItsSteps(t *testing.T) {
	for _, c := range []struct {
		name, groupKeys string
		earlier         bool
	}{{"running", "", false}, {"behind another group", "needs: [h], ", false}, {"behind an earlier cycle", "", true}} {
		few, many := requestsOfWideRun(t, 10, c.groupKeys, c.earlier), requestsOfWideRun(t, 100, c.groupKeys, c.earlier)
		t.Logf("%s: %d reads, and with ten times the steps %d", c.name, few, many)
		if many > 12*few {
			t.Fail()
		}
	}
}
