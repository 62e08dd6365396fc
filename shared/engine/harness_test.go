package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/blobs/disk"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store/storetest"
)

var (
	operator  = ledger.Actor{Name: "operator"}
	operating = ledger.Requester{Actor: operator, MayOperate: true}
	auditing  = ledger.Requester{Actor: ledger.Actor{Name: "auditor"}, MayAudit: true}
	theRun    = jobs.RunID{Group: "g", Cycle: "2026-11-30"}
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is an engine with the test as its orchestrator and runner. Like a state machine whose every
// step is in its own branch, it asks about all steps at once, and parks tokens.
type world struct {
	*engine.Engine
	t       failer
	store   *storetest.Memory
	options engine.Options

	// steps gives the step names of each machine.
	steps   map[string][]string
	retired []string
	started map[jobs.Pass]bool
	aborted map[jobs.Pass]bool
	queue   []passes.Ask
	parked  map[string]passes.Ask
	tokens  int
	// deaf makes Start and Wake fail, as when a process dies between a commit and its wake.
	deaf bool

	work   func(ctx context.Context, job jobs.Job) (jobs.Result, error)
	events []state.Event
	// sent holds the alerts that were delivered; sendError, if set, fails each delivery.
	sent      []alerts.Alert
	sendError error
	files     []jobs.Input
	pruned    []string
	// altered names the runs whose rows something else has changed, and locked the seals that the warehouse has.
	altered, locked map[string]bool
	// reading, if set, is called before the warehouse verifies some slices, and may fail that.
	reading func(context.Context, []jobs.Slice) error
	// lockError, if set, fails each lock and unlock.
	lockError error
	claims    jobs.Claims
}

func newWorld(t failer, dir string) *world {
	w := &world{t: t, steps: map[string][]string{}, started: map[jobs.Pass]bool{}, aborted: map[jobs.Pass]bool{}, parked: map[string]passes.Ask{}}
	w.store = storetest.NewMemory()
	w.altered, w.locked = map[string]bool{}, map[string]bool{}
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		return finding(job, jobs.CheckPassed), nil
	}
	w.options = engine.Options{
		Store: w.store, Blobs: disk.Store(dir), Orchestrator: w, Runner: w, Signer: proof.KeyFile(filepath.Join(dir, "key")),
		Observe: func(_ context.Context, event state.Event) { w.events = append(w.events, event) },
	}
	w.Engine = engine.New(w.options)
	return w
}

func setUp(t *testing.T, steps string) *world {
	w := newWorld(t, t.TempDir())
	w.apply(steps)
	return w
}

// finding gives each check of an audit the same status.
func finding(job jobs.Job, status jobs.CheckStatus) jobs.Result {
	if job.Step.Audit == nil {
		return jobs.Result{}
	}
	findings := &jobs.Findings{}
	for _, check := range job.Step.Audit.Checks {
		findings.Checks = append(findings.Checks, jobs.CheckResult{Name: check.Name, Severity: check.Severity, Status: status})
	}
	return jobs.Result{Findings: findings}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// apply takes the YAML of group g, after its steps key.
func (w *world) apply(steps string) {
	w.t.Helper()
	w.applyFile("{name: p, connections: {dw: 'sqlite:a.db', other: 'sqlite:b.db'}, groups: {g: {steps: " + steps + "}}}")
}

func (w *world) applyFile(text string) {
	w.t.Helper()
	_, err := w.Definitions.Apply(context.Background(), operator, definitions.ApplyRequest{Files: spec.Files{spec.MainFile: text}})
	w.must(err)
}

func (w *world) start() {
	w.t.Helper()
	_, err := w.Starts.Start(context.Background(), operator, starts.StartRequest{Group: theRun.Group, Cycle: theRun.Cycle})
	w.must(err)
}

func (w *world) status() queries.RunStatus {
	w.t.Helper()
	status, err := w.Queries.Status(context.Background(), theRun)
	w.must(err)
	return status
}

func (w *world) step(name string) queries.StepStatus {
	steps := w.status().Steps
	return steps[slices.IndexFunc(steps, func(step queries.StepStatus) bool { return step.Name == name })]
}

func (w *world) decide(name string, choice ledger.Choice, to string) error {
	_, err := w.Gates.Decide(context.Background(), auditing, theRun.Step(name), gates.DecisionRequest{Choice: choice, Evidence: w.step(name).Evidence, To: to, Note: "seen"})
	return err
}

func (w *world) rerun(name string) error {
	_, err := w.Operations.Operate(context.Background(), operating, ledger.ChoiceRerun, theRun.Step(name), operations.OperationRequest{})
	return err
}

func (w *world) tick() { w.must(w.Tick(context.Background(), time.Now())) }

// ask delivers one of the queued questions.
func (w *world) ask(index int) {
	ask := w.queue[index]
	w.queue = slices.Delete(w.queue, index, index+1)
	w.tokens++
	ask.Token = fmt.Sprint("token", w.tokens)
	w.parked[ask.Token] = ask
	question := w.Passes.Advance
	if ask.Step == "" {
		question = w.Passes.EndPass
	}
	answer, err := question(context.Background(), ask)
	if err != nil && !errors.Is(err, errDeaf) && !errors.Is(err, storetest.ErrCrashed) {
		w.t.Fatalf("%v", err)
	}
	if _, unwoken := w.parked[ask.Token]; unwoken && answer.Outcome != passes.OutcomeParked {
		delete(w.parked, ask.Token)
		if err != nil || answer.Outcome == passes.OutcomeAgain {
			w.queue = append(w.queue, ask)
		}
	}
}

func (w *world) settle() queries.RunStatus {
	w.drain()
	return w.status()
}

func (w *world) drain() {
	for asked := 0; len(w.queue) > 0; asked++ {
		if asked > 10_000 {
			w.t.Fatalf("the run never settles: %+v", w.queue)
		}
		w.ask(0)
	}
}

func (w *world) count(kind state.EventKind, alert spec.AlertKind) int {
	return len(slices.DeleteFunc(slices.Clone(w.events), func(event state.Event) bool { return event.Kind != kind || event.Alert != alert }))
}

var errDeaf = errors.New("the orchestrator cannot be reached")

func (w *world) Plan(project *spec.Project, group string) (string, error) {
	var names []string
	for _, step := range project.Groups[group].Steps {
		names = append(names, step.Name)
	}
	return strings.Join(names, " "), nil
}

func (w *world) Publish(_ context.Context, _, definition string) (string, error) {
	w.steps[definition] = strings.Fields(definition)
	return definition, nil
}

func (w *world) Retire(_ context.Context, machine string) error {
	delete(w.steps, machine)
	w.retired = append(w.retired, machine)
	return nil
}

func (w *world) Start(_ context.Context, pass jobs.Pass, machine string) error {
	if w.deaf {
		return errDeaf
	}
	if w.steps[machine] == nil {
		w.t.Fatalf("%v starts on machine %q, which is not published", pass, machine)
	}
	if !w.started[pass] {
		w.started[pass] = true
		for _, step := range append(slices.Clone(w.steps[machine]), "") {
			w.queue = append(w.queue, passes.Ask{Pass: pass, Step: step})
		}
	}
	return nil
}

func (w *world) abort() {
	for pass := range w.started {
		w.aborted[pass] = true
	}
	w.queue = nil
	clear(w.parked)
}

func (w *world) Running(_ context.Context, pass jobs.Pass, _ string) (bool, error) {
	return w.started[pass] && !w.aborted[pass], nil
}

func (w *world) Wake(_ context.Context, token string) error {
	if w.deaf {
		return errDeaf
	}
	if ask, ok := w.parked[token]; ok {
		delete(w.parked, token)
		w.queue = append(w.queue, ask)
	}
	return nil
}

func (w *world) Link(jobs.Pass, string) string { return "" }

func (w *world) Run(ctx context.Context, job jobs.Job) (jobs.Result, error) {
	return w.work(ctx, job)
}

func (w *world) Tables(context.Context, *spec.Project, string, func(spec.SourceTable) bool) ([]spec.SourceTable, error) {
	return nil, nil
}

func (w *world) Rows(context.Context, *spec.Project, string, string) ([]string, [][]*string, error) {
	return nil, nil, errors.ErrUnsupported
}

func (w *world) Changed(context.Context, jobs.Job, []jobs.Input) ([]string, error) {
	return nil, nil
}

func (w *world) Claims(_ context.Context, job jobs.Job) (jobs.Claims, error) {
	for i := range w.claims.Rivals {
		w.claims.Rivals[i].State = job.State
	}
	return w.claims, nil
}

func (w *world) TakeOver(context.Context, jobs.Job, []jobs.Claim) error { return nil }

func (w *world) CheckRollback(context.Context, []jobs.Job) error { return nil }

func (w *world) Prune(_ context.Context, job jobs.Job) error {
	w.pruned = append(w.pruned, job.ID.String())
	return nil
}

func (w *world) Send(_ context.Context, _ *spec.Project, _ spec.Channel, alert alerts.Alert) error {
	if w.sendError == nil {
		w.sent = append(w.sent, alert)
	}
	return w.sendError
}

func (w *world) Complete(context.Context, *spec.Project, spec.Watch) ([]jobs.Input, error) {
	return w.files, nil
}

// Digest takes a file's stamp for its content.
func (w *world) Digest(_ context.Context, _ *spec.Project, file jobs.Input) (string, error) {
	return file.Stamp[:cmp.Or(int(file.Size), len(file.Stamp))], nil
}

// worded is an error as the terminal shows it.
func worded(err error) string { return wordedWith(err.Error(), advice.Of(err).Next) }

func wordedWith(text string, next []advice.Action) string {
	return commands.Flags{}.Word(advice.Message{Text: text, Next: next})
}

func (w *world) VerifySlices(ctx context.Context, _ *spec.Project, all []jobs.Slice) (verdicts []jobs.Verdict, _ error) {
	if w.reading != nil {
		if err := w.reading(ctx, all); err != nil {
			return nil, err
		}
	}
	for _, slice := range all {
		verdict := slice.Verdict(jobs.DataUnchanged, "unchanged")
		if w.altered[slice.Run] {
			verdict = slice.Verdict(jobs.DataAltered, "changed by something else")
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

func (w *world) LockSlices(_ context.Context, _ *spec.Project, _ []jobs.Slice, seal jobs.Seal) error {
	w.locked[seal.Run] = true
	return w.lockError
}

func (w *world) UnlockSlices(_ context.Context, _ *spec.Project, _ []jobs.Slice, run string) error {
	if w.lockError == nil {
		delete(w.locked, run)
	}
	return w.lockError
}
