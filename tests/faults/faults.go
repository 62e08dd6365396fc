// Package faults runs a pipeline on the real binaries while things go wrong, and checks what is left against a model.
// Start at Trial.Run. The embedded runtimes are in this package's tests, and AWS is in tests/aws.
package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// trialFaults keeps each trial of a soak short enough to repeat.
const trialFaults = 25

// Plan is what one trial does. The seed picks its data, its operations and its faults.
type Plan struct {
	Seed uint64
	// Faults is how many faults must fall on work in progress.
	Faults int
	// EveryCourse has the trial go on until the operator has done all that it can.
	EveryCourse bool
}

// Soak splits the setting FAULTS into trials, with seeds that count up from SEED. Without it, there are none.
func Soak(t *testing.T) (plans []Plan) {
	setting := func(name string, otherwise uint64) uint64 {
		if os.Getenv(name) == "" {
			return otherwise
		}
		value, err := strconv.ParseUint(os.Getenv(name), 10, 63)
		if err != nil {
			t.Fatalf("%s needs a whole number", name)
		}
		return value
	}
	seed := setting("SEED", rand.Uint64N(1e9))
	for left := int(setting("FAULTS", 0)); left > 0; left, seed = left-trialFaults, seed+1 {
		plans = append(plans, Plan{Seed: seed, Faults: min(left, trialFaults)})
	}
	return plans
}

// Runtime is one way of running Weir.
type Runtime struct {
	// Connect returns how weir.yaml names a database's URL.
	Connect func(url string) string
	Files   Files
	// Host, if set, is given to some of the steps.
	Host string
	// Serve starts whatever carries runs on, once the project is written. Without it, weir run does the work.
	Serve  func() Server
	Faults []Fault
}

// Server is a weir serve or a stack.
type Server struct {
	URL string
	// Operator and Auditor are the tokens of two admins.
	Operator, Auditor string
}

// Files is the place where a runtime reads and writes files.
type Files interface {
	URL() string
	Put(name, content string)
	// Exports returns the contents of all that is in the folder out, hidden or not, by name.
	Exports() map[string]string
}

// Trial is one project, from its first run to its last check.
type Trial struct {
	*testing.T
	Plan
	// Dir is the project's folder, and Temp is that of its temporary files.
	Dir, Temp string
	Journal   *Journal

	binary   string
	runtime  Runtime
	server   *Server
	dw, crm  *Database
	reader   *reader
	strays   *strays
	counts   *Counts
	own      Counts
	disks    []Fault
	runner   Process
	dice     *rand.Rand
	outcomes map[string]outcome
	// held names the tables that the gate publishes.
	held []string
}

// NewTrial prepares a project's folders, and two databases of an engine: postgres, mysql or sqlite.
func NewTrial(t *testing.T, plan Plan, binary, engine string, counts *Counts) *Trial {
	trial := &Trial{
		T: t, Plan: plan, Dir: t.TempDir(), Journal: newJournal(), binary: binary, counts: counts,
		dice: rand.New(rand.NewPCG(plan.Seed, 1)), outcomes: map[string]outcome{},
	}
	trial.Temp = filepath.Join(trial.Dir, "tmp")
	trial.runner.trial = trial
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the end of the journal:\n%s", trial.Journal.tail())
		}
		if t.Failed() && plan.Faults > 0 {
			t.Logf("To repeat this trial: make soak SEED=%d FAULTS=%d", plan.Seed, plan.Faults)
		}
	})
	trial.addDisk(".weir", "the state's disk")
	trial.addDisk("tmp", "the temporary disk")
	if engine == "sqlite" {
		trial.addDisk("data", "the warehouse's disk")
	}
	trial.dw = trial.newDatabase(engine, "dw")
	trial.crm = trial.newDatabase(engine, "crm")
	trial.strays = trial.newStrays()
	return trial
}

// Run works through cycles until enough faults have hit.
func (t *Trial) Run(runtime Runtime) {
	t.runtime = runtime
	t.writeProject()
	t.Weir("validate")
	if runtime.Serve != nil {
		t.server = new(runtime.Serve())
	}
	t.insist("apply")
	t.reader = t.startReader()
	defer t.reader.stop()
	ctx, cancel := context.WithCancel(t.Context())
	var striking sync.WaitGroup
	calm := func() {
		cancel()
		striking.Wait()
	}
	defer calm()
	striking.Go(func() { t.strike(ctx, append(runtime.Faults, t.dw.relay.faults()...)) })
	t.work(calm)
	t.checkAtRest()
	t.Logf("%d faults hit", t.own.total())
}

func (t *Trial) must(errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// patience is how long the pipeline may start no step before it counts as stuck. A lost lease takes half a minute.
const patience = 150 * time.Second

// until ends the trial if what it waits for never comes, or something else has gone wrong meanwhile.
func (t *Trial) until(what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(min(20*time.Millisecond+time.Since(began)/10, time.Second)) {
		if t.Failed() {
			t.FailNow()
		}
		if waited := time.Since(began); min(waited, t.Journal.idle()) > patience || waited > 5*patience {
			t.Fatalf("stuck: gave up waiting until %s", what)
		}
	}
}

// Counts says what trials did.
type Counts struct {
	mutex  sync.Mutex
	hits   int
	byName map[string]int
}

func (c *Counts) add(name string, hits, n int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byName == nil {
		c.byName = map[string]int{}
	}
	c.hits, c.byName[name] = c.hits+hits, c.byName[name]+n
}

func (c *Counts) total() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.hits
}

func (c *Counts) String() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	text := fmt.Sprintf("%d faults hit", c.hits)
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		text += fmt.Sprintf("\n%8d  %s", c.byName[name], name)
	}
	return text
}

func (t *Trial) note(name string, n int) { t.counts.add(name, 0, n) }
