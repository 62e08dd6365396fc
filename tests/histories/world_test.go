package histories

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/store/storetest"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
)

// world is one history: a pipeline on the real engine and runner, with the test as their orchestrator.
type world struct {
	dice
	*pipeline
	t        *testing.T
	ctx      context.Context
	dir, url string
	// db is a reader's own connection to the warehouse.
	db      warehouse.Database
	options engine.Options
	process *storetest.Mortal
	engine  *engine.Engine

	// inputs has the rows of each file and source table, and past all that each has had.
	inputs, past map[string][]row
	// corrected marks the files in place of which a run has been given another.
	corrected map[string]bool
	// approved has the rows of each reviewed load that a person may have let through.
	approved tables
	// certified has every slice that a run has had, as the certificates issued along the way would.
	certified []jobs.Slice
	changes   int
	journal   []string
}

func newWorld(t *testing.T, seed uint64, url string) *world {
	w := &world{
		dice: dice{rand.New(rand.NewPCG(seed, 0))}, t: t, ctx: t.Context(), dir: t.TempDir(), url: url,
		inputs: map[string][]row{}, past: map[string][]row{}, corrected: map[string]bool{}, approved: tables{},
		process: &storetest.Mortal{Store: storetest.NewMemory()},
	}
	w.pipeline = newPipeline(w.dice)
	definitions := w.yaml(url)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("To repeat this history: make soak ON=histories SEED=%d HISTORIES=1\n%s\n%s", seed, definitions, strings.Join(w.journal, "\n"))
		}
	})
	var err error
	w.db, err = engines.Open(w.ctx, url, w.dir)
	w.must(err)
	runner := kinds.New(kinds.Options{Dir: w.dir})
	t.Cleanup(func() {
		w.must(runner.Close())
		w.must(w.db.Close())
	})
	w.options = engine.Options{
		Blobs: &blobs{}, Orchestrator: polling{}, Runner: runner, Signer: proof.KeyFile(filepath.Join(w.dir, "key")), Heartbeat: time.Hour,
		Alive: func(owner string) bool { return owner == w.options.Owner },
		Observe: func(_ context.Context, event state.Event) {
			if event.Kind == state.EventStepEnded {
				w.note("#   %s %s: %s", event.ID, event.Status, event.Message)
			}
		},
	}
	w.boot()
	w.apply()
	for _, s := range w.steps() {
		if s.create != nil {
			w.execute(s.create...)
		}
	}
	w.deliver()
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// note adds to what a failure prints.
func (w *world) note(format string, args ...any) {
	w.journal = append(w.journal, fmt.Sprintf(format, args...))
}

func (w *world) boot() {
	w.process = &storetest.Mortal{Store: w.process.Store}
	w.options.Store, w.options.Owner = w.process, fmt.Sprint("process", len(w.journal))
	w.engine = engine.New(w.options)
}

// survive does something, and does it again in a new process if that one dies.
func (w *world) survive(do func() error) error {
	err := do()
	if !w.process.Dead {
		return err
	}
	w.note("# the process dies")
	w.boot()
	if w.oneIn(2) {
		w.tick()
	}
	if err == nil {
		return nil
	}
	return do()
}

// tick is given a time for which the schedule starts nothing.
func (w *world) tick() {
	w.must(w.survive(func() error { return w.engine.Tick(w.ctx, time.Unix(0, 0)) }))
}

func (w *world) apply() {
	w.must(w.survive(func() error {
		_, err := w.engine.Definitions.Apply(w.ctx, operator.Actor, definitions.ApplyRequest{Files: spec.Files{spec.MainFile: w.yaml(w.url)}})
		return err
	}))
}

// work does up to so many steps, in any order that the engine allows, and tells whether it ran out of them.
func (w *world) work(most int) (idle bool) {
	for ; most > 0 && !idle; most-- {
		w.must(w.survive(func() (err error) {
			idle, err = w.advance()
			return err
		}))
	}
	return idle
}

func (w *world) advance() (idle bool, err error) {
	open, err := w.engine.Queries.OpenRuns(w.ctx)
	if err != nil {
		return false, err
	}
	for _, i := range w.Perm(len(open)) {
		outlook, err := w.engine.Passes.Outlook(w.ctx, open[i])
		if err != nil {
			return false, err
		}
		if len(outlook.Due) > 0 {
			_, err := w.engine.Passes.Advance(w.ctx, passes.Ask{Pass: outlook.Pass, Step: pick(w.dice, outlook.Due...)})
			w.checkReaders()
			return false, err
		}
		answer, err := w.engine.Passes.EndPass(w.ctx, passes.Ask{Pass: outlook.Pass})
		if err != nil || slices.Contains([]passes.Outcome{passes.OutcomeDone, passes.OutcomeFailed}, answer.Outcome) {
			return false, err
		}
	}
	return true, nil
}

func (w *world) settle() {
	if !w.work(500) {
		w.t.Fatal("the runs never come to rest")
	}
	w.noteSlices()
}

// status is zero for a run that was never started, or has been deleted.
func (w *world) status(run string) queries.RunStatus {
	status, err := w.engine.Queries.Status(w.ctx, w.parseID(run).RunID)
	if !refused(err) {
		w.must(err)
	}
	if status.Status == state.Deleted {
		return queries.RunStatus{}
	}
	return status
}

func (w *world) parseID(text string) jobs.StepID {
	id, err := jobs.ParseID(text)
	w.must(err)
	return id
}
