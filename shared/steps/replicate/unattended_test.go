package replicate_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/trial"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
)

const nightly = `
name: replica
connections: {shop: "sqlite:shop.db", dw: "sqlite:dw.db"}
groups:
  nightly:
    schedule: 30 2 * * *
    steps:
      - {name: copy, replicate: {from: {connection: shop}, to: {connection: dw}}}
`

// A scheduled night has nobody to apply the files. A server then lists the tables itself, and AWS raises an alert.
func TestAScheduledRunMissesNoTable(t *testing.T) {
	for name, test := range map[string]struct {
		relists bool
		copies  []string
		alert   string
	}{
		"on a server": {true, []string{"gifts", "notes", "orders"}, "finds that shop has dropped the table notes"},
		"as on AWS":   {false, []string{"notes", "orders"}, "shop has the new table gifts, which is not copied until"},
	} {
		t.Run(name, func(t *testing.T) {
			p := &project{T: t, dir: t.TempDir()}
			p.changeShop("create table orders (id int primary key)", "create table notes (line text)")
			p.inRuntime(func(r *local.Runtime) error {
				request := definitions.ApplyRequest{Files: spec.Files{spec.MainFile: nightly}}
				_, err := r.Engine.Definitions.Apply(t.Context(), ledger.Actor{Name: "admin"}, request)
				return err
			})
			night := func(days int) {
				p.inRuntime(func(r *local.Runtime) error {
					if !test.relists {
						r.Engine.Schedules.Relist = nil
					}
					return r.Engine.Tick(t.Context(), time.Now().Add(time.Duration(days)*24*time.Hour))
				})
			}
			night(1)
			p.changeShop("drop table notes", "create table gifts (id int primary key)")
			night(2)
			if got := p.copies(); !slices.Equal(got, test.copies) {
				t.Errorf("the copies are %v, want %v", got, test.copies)
			}
			if len(p.alerts) == 0 || !strings.Contains(p.alerts[0], test.alert) {
				t.Errorf("the alerts are %q, want %q", p.alerts, test.alert)
			}
		})
	}
}

// Nothing may stay open between the invocations of a function.
func TestAFunctionSaysThatItSharesNoSnapshot(t *testing.T) {
	p := &project{T: t, dir: t.TempDir()}
	p.changeShop("create table orders (id int primary key)", "insert into orders values (1), (2)")
	runner := kinds.New(kinds.Options{Dir: p.dir})
	defer func() { p.must(runner.Close()) }()
	defined, err := spec.ParseWith(t.Context(), spec.Files{spec.MainFile: nightly}, "", runner, nil)
	p.must(err)
	plan, err := trial.NewPlan(defined, trial.Request{Group: "nightly"})
	p.must(err)
	var results []jobs.Result
	for _, job := range plan.Jobs {
		job.Trial, job.Log = false, io.Discard
		result, err := runner.Run(t.Context(), job)
		p.must(err)
		results = append(results, result)
	}
	if !strings.Contains(results[0].Summary, "each is read from its own snapshot, since functions cannot share one") {
		t.Errorf("the summary is %q", results[0].Summary)
	}
	if load := results[1]; *load.SourceRows != 2 || load.Rows.Loaded != 2 || load.Warnings != nil {
		t.Errorf("the load gave %+v", load)
	}
}

type project struct {
	*testing.T
	dir    string
	mutex  sync.Mutex
	alerts []string
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// inRuntime returns once the runs that work has started have ended.
func (p *project) inRuntime(work func(*local.Runtime) error) {
	r, err := local.Open(p.Context(), local.Options{
		Dir: p.dir, Env: spec.DefaultEnv, Drive: true, Fault: func(err error) { p.Error(err) },
		Observe: func(_ context.Context, event state.Event) {
			p.mutex.Lock()
			defer p.mutex.Unlock()
			if event.Kind == state.EventAlert {
				p.alerts = append(p.alerts, string(event.Alert)+": "+event.Message)
			}
		},
	})
	p.must(err)
	p.must(work(r))
	p.must(r.Close())
}

func (p *project) open(url string) warehouse.Database {
	db, err := engines.Open(p.Context(), url, p.dir)
	p.must(err)
	p.Cleanup(func() { p.must(db.Close()) })
	return db
}

func (p *project) changeShop(statements ...string) {
	p.must(p.open("sqlite:shop.db").Session(p.Context(), nil, func(writer warehouse.Writer) error {
		return warehouse.ExecAll(p.Context(), writer, statements...)
	}))
}

func (p *project) copies() (names []string) {
	p.must(p.open("sqlite:dw.db").Read(p.Context(), func(reader warehouse.Reader) error {
		tables, err := warehouse.Tables(p.Context(), reader)
		for _, table := range tables {
			names = append(names, table.Name)
		}
		return err
	}))
	return names
}
