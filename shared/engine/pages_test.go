package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/console"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/store/sqlite"
	"github.com/weir-etl/weir/shared/store/storetest"
)

// estate is a project on the morning after a night's runs. Of its groups, every tenth is hourly, every twentieth waits
// at a gate, and every fiftieth has failed. One more has 500 steps.
type estate struct {
	*world
	latest []jobs.RunID
}

func newEstate(t testing.TB, on store.Store, groups int) estate {
	e := estate{world: newWorld(t, t.TempDir())}
	e.options.Store = on
	e.Engine = engine.New(e.options)
	var file strings.Builder
	file.WriteString("name: p\nconnections: {dw: 'sqlite:a.db'}\ngroups:\n  wide:\n    steps:\n")
	for i := range 500 {
		fmt.Fprintf(&file, "    - {name: s%d, layer: l%d, needs: [], shell: x}\n", i, i/100)
	}
	for i := range groups {
		id, cycle := jobs.RunID{Group: fmt.Sprint("g", i), Cycle: "2026-11-30"}, "day"
		if i%10 == 9 {
			id.Cycle, cycle = "2026-11-30T23", "hour"
		}
		e.latest = append(e.latest, id)
		fmt.Fprintf(&file, "  %s: {cycle: %s, schedule: {cron: '0 * * * *'}, steps: [{name: land, shell: x}, "+
			"{name: review, audit: {connection: dw, table: t, checks: [not_null: [a]]}}, {name: publish, shell: x}]}\n", id.Group, cycle)
	}
	e.applyFile(file.String())
	for i, id := range append(slices.Clone(e.latest), jobs.RunID{Group: "wide", Cycle: "2026-11-30"}) {
		e.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
			switch {
			case i%50 == 2:
				fmt.Fprintln(job.Log, "connecting")
				return jobs.Result{}, errors.New("the source is down")
			case i%20 == 1:
				return finding(job, jobs.CheckFailed), nil
			}
			return finding(job, jobs.CheckPassed), nil
		}
		_, err := e.Starts.Start(context.Background(), operator, starts.StartRequest{Group: id.Group, Cycle: id.Cycle})
		e.must(err)
		e.drain()
	}
	return e
}

func (e estate) addHistory(runsEach int, write func(...store.Write) error) {
	for _, id := range e.latest {
		e.must(e.CopyHistory(context.Background(), e.latest[0], id, runsEach, write))
	}
}

var estatePages = []struct{ name, path, shows string }{
	{"inbox", "/", "g1/2026-11-30"},
	{"grid", "/runs", "2026-11-29: succeeded"},
	{"grid of failures", "/runs?with=failed", "2026-11-30: failed"},
	{"failed run", "/runs/g2/2026-11-30", "the source is down"},
	{"waiting run", "/runs/g1/2026-11-30", "Open the gate"},
	{"old run", "/runs/g3/2026-11-10", "3 succeeded"},
	{"run of 500 steps", "/runs/wide/2026-11-30", "500 succeeded"},
	{"group", "/groups/g3", "g3/2026-11-29"},
}

// visitor asks for a page as an admin who has signed in, and fails unless it has a text.
func (e estate) visitor() func(path, shows string) {
	secret, err := e.Auth.OpenSession(context.Background(), auth.Session{Actor: auditing.Actor, Roles: []string{"admin"}, Ends: time.Now().Add(time.Hour)}, "")
	e.must(err)
	const address = "http://127.0.0.1:7420"
	handler := console.New(console.Options{API: api.New(api.Options{Engine: e.Engine, Identify: api.Tokens(e.Engine, nil)}), URL: address})
	return func(path, shows string) {
		request, page := httptest.NewRequest(http.MethodGet, address+path, nil), httptest.NewRecorder()
		request.AddCookie(&http.Cookie{Name: "weir-session-7420", Value: secret})
		handler.ServeHTTP(page, request)
		if page.Code != http.StatusOK || !strings.Contains(page.Body.String(), shows) {
			e.t.Fatalf("%s gave %d, and should show %q:\n%.3000s", path, page.Code, shows, page.Body)
		}
	}
}

// meter counts what would be requests to DynamoDB, and the items that they return.
type meter struct {
	store.Store
	requests, items atomic.Int64
}

func (m *meter) Get(ctx context.Context, key store.Key) (store.Item, error) {
	m.requests.Add(1)
	m.items.Add(1)
	return m.Store.Get(ctx, key)
}

func (m *meter) List(ctx context.Context, query store.Query) ([]store.Item, error) {
	items, err := m.Store.List(ctx, query)
	m.requests.Add(1)
	m.items.Add(int64(len(items)))
	return items, err
}

// mostRequests has the pages that may make more than 15. A failed run's shows a log, and reads its ledger for exceptions.
var mostRequests = map[string]int64{"grid": 40, "group": 80, "failed run": 16}

func TestAPagesReadsDoNotGrowWithTheRunsStored(t *testing.T) {
	reads := func(runsEach int) (all [][2]int64) {
		m := &meter{Store: storetest.NewMemory()}
		e := newEstate(t, m, 30)
		e.addHistory(runsEach, func(writes ...store.Write) error { return m.Commit(t.Context(), writes...) })
		visit := e.visitor()
		for _, page := range estatePages {
			m.requests.Store(0)
			m.items.Store(0)
			visit(page.path, page.shows)
			all = append(all, [2]int64{m.requests.Load(), m.items.Load()})
		}
		return all
	}
	few, many := reads(80), reads(240)
	for i, page := range estatePages {
		t.Logf("%s: %d requests, %d items", page.name, few[i][0], few[i][1])
		if most := mostRequests[page.name]; few[i] != many[i] || few[i][0] > max(most, 15) {
			t.Errorf("%s makes %v requests and items with 2,400 runs stored, and %v with 7,200", page.name, few[i], many[i])
		}
	}
}

func TestAnOldRunsResultsAreFoundAtOnce(t *testing.T) {
	m := &meter{Store: storetest.NewMemory()}
	e := newEstate(t, m, 3)
	e.addHistory(100, func(writes ...store.Write) error { return m.Commit(t.Context(), writes...) })
	m.items.Store(0)
	page, err := e.Queries.Results(t.Context(), queries.ResultFilter{Group: "g1", Cycle: "2026-10-01", Limit: 50})
	e.must(err)
	if len(page.Results) != 3 || page.Next != "" || m.items.Load() > 30 {
		t.Errorf("found %d results by reading %d items", len(page.Results), m.items.Load())
	}
}

// linked is an orchestrator whose passes can be watched elsewhere, as on AWS.
type linked struct{ engine.Orchestrator }

func (linked) Link(pass jobs.Pass, _ string) string {
	return "https://executions.example.com/" + pass.Cycle
}

func TestARunsPageLinksToItsExecution(t *testing.T) {
	e := estate{world: setUp(t, "[{name: a, shell: x}]")}
	e.options.Orchestrator = linked{e.world}
	e.Engine = engine.New(e.options)
	e.start()
	e.visitor()("/runs/g/2026-11-30", `href="https://executions.example.com/2026-11-30" rel="noreferrer">Step Functions`)
}

// BenchmarkPages reports the 95th percentile of each page, with 100,000 runs of 1,000 groups in SQLite.
func BenchmarkPages(b *testing.B) {
	path := filepath.Join(b.TempDir(), "state.db")
	state, err := sqlite.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer state.Close()
	e := newEstate(b, state, 1000)
	seedSQLite(b, path, func(write func(...store.Write) error) { e.addHistory(99, write) })

	visit := e.visitor()
	for _, page := range estatePages {
		b.Run(page.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				visit(page.path, page.shows)
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}
