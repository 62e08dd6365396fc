package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

const nightly = "[{name: only, shell: x}], schedule: {cron: '30 2 * * *'}"

// night is a fire time of nightly, some days from now. Its cycle is the day before.
func night(days int) time.Time {
	return time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, days).Add(150 * time.Minute)
}

func (w *world) cycles() (cycles []string) {
	for pass := range w.started {
		cycles = append(cycles, pass.Cycle)
	}
	slices.Sort(cycles)
	return cycles
}

func TestEachDueRunIsCreatedOnce(t *testing.T) {
	w := setUp(t, nightly)
	for _, at := range []time.Time{night(2), night(2), night(5).Add(time.Hour), night(3), night(6).Add(-time.Minute)} {
		w.must(w.Tick(t.Context(), at))
	}
	// Whether tonight's time has passed depends on when the test runs.
	got := slices.DeleteFunc(w.cycles(), func(cycle string) bool {
		return cycle == night(-1).Format(time.DateOnly) && time.Now().Before(night(0))
	})
	var want []string
	for day := range 5 {
		want = append(want, night(day).Format(time.DateOnly))
	}
	if !slices.Equal(got, want) || w.count(state.EventRunCreated, "") != len(w.started) {
		t.Fatalf("%d runs were created, for %v; want %v", w.count(state.EventRunCreated, ""), got, want)
	}
}

func TestALongOutageIsReportedAndOnlyAWeekCaughtUp(t *testing.T) {
	w := setUp(t, nightly)
	w.must(w.Tick(t.Context(), night(30)))
	if cycles := w.cycles(); len(cycles) != 1+7 || w.count(state.EventAlert, spec.AlertMissed) != 1 {
		t.Fatalf("caught up %v, with events %v", cycles, w.events)
	}
}

func TestANewScheduleReplaysNothing(t *testing.T) {
	w := setUp(t, "[{name: only, shell: x}], cycle: minute, schedule: {cron: '* * * * *', from: 2020-01-01}")
	w.tick()
	if cycles := w.cycles(); len(cycles) != 1 {
		t.Fatalf("the first tick ran %v", cycles)
	}
}

func TestOnlyUnusedMachinesAreRetired(t *testing.T) {
	w := heldOnce(t)
	for n := range 5 {
		w.apply(fmt.Sprintf("[{name: v%d, shell: x}]", n))
	}
	slices.Sort(w.retired)
	if want := []string{"v0", "v1", "v2"}; !slices.Equal(w.retired, want) {
		t.Fatalf("retired %v, want %v", w.retired, want)
	}
}

func TestEachWatchedFileIsTakenOnce(t *testing.T) {
	w := setUp(t, "[{name: only, shell: x}], schedule: {watch: {file: 'in/*'}}")
	w.tickIn(0)
	for i := range 50 {
		w.files = append(w.files, jobs.Input{File: fmt.Sprint("in/", i), Stamp: fmt.Sprint("content ", i%45)})
	}
	w.tickIn(time.Minute, time.Minute, 0, 2*time.Minute, 3*time.Minute, 30*24*time.Hour)
	var taken []int
	for _, cycle := range w.cycles() {
		status, err := w.Queries.Status(t.Context(), jobs.RunID{Group: "g", Cycle: cycle})
		w.must(err)
		taken = append(taken, len(status.Arrivals))
	}
	if twins := w.count(state.EventAlert, spec.AlertArrival); !slices.Equal(taken, []int{40, 5}) || twins != 5 || w.count(state.EventAlert, spec.AlertMissed) > 0 {
		t.Fatalf("the runs took %v files, and %d were caught as duplicates", taken, twins)
	}
}
