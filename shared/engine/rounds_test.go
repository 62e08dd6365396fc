package engine_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// distant is a world's store and orchestrator across a network: each call is counted, and takes time.
type distant struct {
	*world
	latency time.Duration
	// throttle is added to each question about an execution.
	throttle time.Duration
	far      *engine.Engine

	mutex          sync.Mutex
	calls          map[string]int
	checked        map[jobs.RunID]bool
	inFlight, most int
}

func (d *distant) call(ctx context.Context, name string, do func() error) error {
	d.mutex.Lock()
	d.calls[name]++
	d.inFlight++
	d.most = max(d.most, d.inFlight)
	d.mutex.Unlock()
	time.Sleep(d.latency)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.inFlight--
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return do()
}

func (d *distant) Get(ctx context.Context, key store.Key) (item store.Item, err error) {
	err = d.call(ctx, "read", func() (err error) { item, err = d.store.Get(ctx, key); return err })
	return item, err
}

func (d *distant) List(ctx context.Context, query store.Query) (items []store.Item, err error) {
	err = d.call(ctx, "read", func() (err error) { items, err = d.store.List(ctx, query); return err })
	return items, err
}

func (d *distant) Commit(ctx context.Context, writes ...store.Write) error {
	return d.call(ctx, "commit", func() error { return d.store.Commit(ctx, writes...) })
}

func (d *distant) Start(ctx context.Context, pass jobs.Pass, machine string) error {
	return d.call(ctx, "start", func() error { return d.world.Start(ctx, pass, machine) })
}

func (d *distant) Running(ctx context.Context, pass jobs.Pass, _ string) (running bool, err error) {
	time.Sleep(d.throttle)
	err = d.call(ctx, "describe", func() error { d.checked[pass.RunID], running = true, d.started[pass]; return nil })
	return running, err
}

// drain lets every run go as far as it can.
func (d *distant) drain() {
	for len(d.queue) > 0 {
		d.ask(0)
	}
}

const tickWidth = 10

// tick has as long as the function on AWS. It returns the calls that it made.
func (d *distant) tick(t *testing.T, at time.Time) map[string]int {
	ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
	defer cancel()
	d.calls = map[string]int{}
	began := time.Now()
	d.must(d.far.Tick(ctx, at))
	d.must(ctx.Err())
	t.Logf("at %s a call, %v in %s", d.latency, d.calls, time.Since(began))
	return maps.Clone(d.calls)
}

// manyGroups has groups that each fire at night(1), and then wait at a gate.
func manyGroups(t *testing.T, count int, latency time.Duration) *distant {
	var groups strings.Builder
	for i := range count {
		fmt.Fprintf(&groups, "g%d: {deadline: 1h, schedule: {cron: '30 2 * * *', from: %s}, steps: [{name: gate, audit: {connection: dw, table: t, review: always, checks: [not_null: [id]]}}]},",
			i, night(1).Format(time.DateOnly))
	}
	return distantWorld(t, groups.String(), latency)
}

func distantWorld(t *testing.T, groups string, latency time.Duration) *distant {
	w := setUp(t, nightly)
	w.applyFile("{name: p, alerts: [{webhook: 'https://example.com'}], connections: {dw: 'sqlite:a.db'}, groups: {" + groups + "}}")
	d := &distant{world: w, latency: latency, calls: map[string]int{}, checked: map[jobs.RunID]bool{}}
	options := w.options
	options.Store, options.Orchestrator, options.TickWidth, options.Observe = d, d, tickWidth, nil
	d.far = engine.New(options)
	// An engine's first read of a run holds a lock, and the test's clock stands still while anything waits for one.
	_, _ = d.far.Queries.Status(t.Context(), theRun)
	return d
}

func TestATicksCallsGrowNoFasterThanItsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const groups = 300
		d := manyGroups(t, groups, 20*time.Millisecond)
		idle := d.tick(t, night(1).Add(-time.Minute))
		creating := d.tick(t, night(1))
		d.drain()
		waiting := d.tick(t, night(1).Add(time.Minute))
		if idle["read"] > 13 || creating["start"] != groups || creating["read"] > 10*groups || waiting["read"] > 8*groups || waiting["commit"] > 0 {
			t.Errorf("idle %v, creating %v, waiting %v", idle, creating, waiting)
		}
		if len(d.checked) != groups || d.most != tickWidth {
			t.Errorf("%d runs were checked, with at most %d calls at once", len(d.checked), d.most)
		}
	})
}

// readsOverQueue starts runs of group g, and counts the reads of a tick once they all wait.
func readsOverQueue(t *testing.T, groups string, runs int) int {
	d := distantWorld(t, groups, 20*time.Millisecond)
	for day := range runs {
		_, err := d.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: night(day - runs - 1).Format(time.DateOnly)})
		d.must(err)
	}
	d.drain()
	calls := d.tick(t, time.Now())
	if calls["describe"] != runs {
		t.Errorf("a tick over %d runs made the calls %v", runs, calls)
	}
	return calls["read"]
}

func TestATicksCallsGrowNoFasterThanAQueueOfRuns(t *testing.T) {
	const gate = "{name: gate, audit: {connection: dw, table: t, review: always, checks: [not_null: [id]]}}"
	for name, groups := range map[string]string{
		"behind an earlier cycle": "g: {steps: [" + gate + "]}",
		"behind another group":    "g: {needs: [h], steps: [{name: only, shell: x}]}, h: {schedule: {cron: '0 0 * * *', until: 1999-12-31}, steps: [" + gate + "]}",
		"for a worker":            "g: {overlap: allow, concurrency: 2, steps: [{name: only, host: away, shell: x}]}",
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if few, many := readsOverQueue(t, groups, 20), readsOverQueue(t, groups, 200); many > 11*few {
					t.Errorf("a tick made %d reads, and over ten times as many runs %d", few, many)
				}
			})
		})
	}
}

func TestATickUsesAllItsTimeForTheGroupsThatAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const groups = 300
		if started := manyGroups(t, groups, 60*time.Millisecond).tick(t, night(1))["start"]; started != groups {
			t.Errorf("%d runs were started", started)
		}
	})
}

func TestThrottledQuestionsAboutExecutionsDelayNoDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const groups = 200
		d := manyGroups(t, groups, 20*time.Millisecond)
		d.tick(t, night(1))
		d.drain()
		d.throttle = 3 * time.Second
		described, late := d.tick(t, night(1).Add(2*time.Hour))["describe"], 0
		for id := range groups {
			entries, err := d.Queries.Ledger(t.Context(), jobs.RunID{Group: fmt.Sprint("g", id), Cycle: night(0).Format(time.DateOnly)})
			d.must(err)
			if slices.ContainsFunc(entries, func(entry ledger.Entry) bool { return entry.Detail == "passed its deadline" }) {
				late++
			}
		}
		if described == groups || late != groups {
			t.Errorf("%d executions were described, and %d runs found late", described, late)
		}
	})
}

func TestTicksThatRunOutOfTimeStarveNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const groups = 200
		d := manyGroups(t, groups, 500*time.Millisecond)
		if d.tick(t, night(1))["start"] == groups {
			t.Fatal("one tick had time for every group")
		}
		for minute := 1; len(d.started) < groups; minute++ {
			d.tick(t, night(1).Add(time.Duration(minute)*time.Minute))
			if minute > 20 {
				t.Fatalf("%d runs were created", len(d.started))
			}
		}
		d.drain()
		clear(d.checked)
		for minute := 0; len(d.checked) < groups; minute++ {
			sent := len(d.sent)
			d.tick(t, night(1).Add(2*time.Hour+time.Duration(minute)*time.Minute))
			if minute > 10 || minute == 0 && len(d.checked) == groups {
				t.Fatalf("%d runs were checked in %d ticks", len(d.checked), minute+1)
			}
			if len(d.sent) == sent || d.sent[len(d.sent)-1].Kind != spec.AlertDeadline {
				t.Fatal("the runs left no time to send their alerts")
			}
		}
	})
}
