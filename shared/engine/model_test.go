package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store/storetest"
)

// The model's four days. The first starts a cycle of two days.
var days = []string{"2025-01-02", "2025-01-03", "2025-01-04", "2025-01-05"}

// model plays people, ticks and an orchestrator against several groups and cycles, in processes that overtake one
// another and die at any write.
type model struct {
	*world
	draw    *rapid.T
	project *spec.Project
	runs    []jobs.RunID
	// observer is never interrupted.
	observer  *engine.Engine
	processes map[string]*storetest.Mortal
	depth     int
	calm      bool

	executing []jobs.StepID
	// doubted holds the audit attempts whose check failed.
	doubted map[string]bool
	// sealedAs has the attempts of each run when it was first seen under a seal.
	sealedAs map[string]string
}

func drawProject(t *rapid.T) string {
	var groups []string
	for g := range rapid.IntRange(1, 3).Draw(t, "groups") {
		var needs, steps []string
		for earlier := range g {
			if rapid.Bool().Draw(t, "needs group") {
				needs = append(needs, fmt.Sprint("g", earlier))
			}
		}
		for i := range rapid.IntRange(1, 4).Draw(t, "steps") {
			var after []string
			for earlier := range i {
				if rapid.Bool().Draw(t, "needs") {
					after = append(after, fmt.Sprint("s", earlier))
				}
			}
			action := rapid.SampledFrom([]string{
				"shell: {run: x, undo: y}", "sql: {connection: dw, run: x, undo: y}", "task: shared", "shell: {run: x, undo: y}, optional: true",
				"audit: {connection: dw, table: t, checks: [{not_null: [a]}]}", "audit: {connection: dw, table: t, checks: [{not_null: [a]}]}",
			}).Draw(t, "action")
			steps = append(steps, fmt.Sprintf("{name: s%d, needs: [%s], %s}", i, strings.Join(after, ", "), action))
		}
		settings := rapid.SampledFrom([]string{"", "", "overlap: skip, ", "overlap: allow, ", "concurrency: 1, "}).Draw(t, "settings") +
			rapid.SampledFrom([]string{"", "cycle: 2 days, ", "schedule: {cron: '0 1 * * *', from: 2025-01-03, until: 2025-01-06}, "}).Draw(t, "cycle")
		groups = append(groups, fmt.Sprintf("g%d: {%sneeds: [%s], steps: [%s]}", g, settings, strings.Join(needs, ", "), strings.Join(steps, ", ")))
	}
	return "{name: p, connections: {dw: 'sqlite:a.db'}, concurrency: {dw: 2}, tasks: {shared: {exclusive: true, shell: {run: x, undo: y}}}, groups: {" +
		strings.Join(groups, ", ") + "}}"
}

// After any history, no step has run before its needs or against the overlap rule, no gate has been passed without a
// valid decision, no sealed run has changed, no cycle exists twice, and every run can still finish without being stopped
// or skipped.
func TestTheModel(t *testing.T) {
	seed()
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		if err != nil {
			t.Fatal(err)
		}
		m := &model{world: newWorld(t, dir), draw: t, processes: map[string]*storetest.Mortal{}, doubted: map[string]bool{}, sealedAs: map[string]string{}}
		m.options.Heartbeat, m.options.Alive = time.Hour, func(owner string) bool { return m.processes[owner] != nil && !m.processes[owner].Dead }
		m.observer, m.work = engine.New(m.options), m.perform
		m.applyFile(drawProject(t))
		m.project, err = m.observer.Definitions.Project(context.Background())
		m.must(err)
		for g := range len(m.project.Groups) {
			for i, day := range days {
				if group := fmt.Sprint("g", g); i%2 == 0 || m.project.Groups[group].Cycle == "day" {
					m.runs = append(m.runs, jobs.RunID{Group: group, Cycle: day})
				}
			}
		}
		for range 80 {
			m.happen()
		}
		m.finish()
	})
}

// happen has a new process do one thing.
func (m *model) happen() {
	t, ctx := m.draw, context.Background()
	run := rapid.SampledFrom(m.runs).Draw(t, "run")
	step := run.Step(rapid.SampledFrom(m.project.Groups[run.Group].Steps).Draw(t, "step").Name)
	event := rapid.SampledFrom([]string{"ask", "start", "ask", "decide", "ask", "operate", "asks", "tick", "asks", "start", "decide", "abort", "seal", "seal", "reopen"}).Draw(t, "event")
	m.inProcess(rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}).Draw(t, "fuse"), func(e *engine.Engine) (err error) {
		switch event {
		case "ask", "asks":
			for range map[string]int{"ask": 1, "asks": 12}[event] {
				if len(m.queue) > 0 {
					m.Engine = e
					m.ask(rapid.IntRange(0, len(m.queue)-1).Draw(t, "which"))
				}
			}
		case "start":
			_, err = e.Starts.Start(ctx, operator, starts.StartRequest{Group: run.Group, Cycle: run.Cycle})
		case "tick":
			err = e.Tick(ctx, time.Date(2025, 1, rapid.IntRange(3, 6).Draw(t, "day"), 1, 0, 0, 0, time.UTC))
		case "abort":
			if m.depth == 1 {
				m.abort()
			}
		case "decide":
			err = m.decideSome(e, step)
		case "seal":
			err = m.sealSome(e)
		case "reopen":
			_, err = e.Seals.Reopen(ctx, auditing, run, seals.SealRequest{Note: "why"})
		case "operate":
			if rapid.Bool().Draw(t, "whole run") {
				step.Name = ""
			}
			choice := rapid.SampledFrom([]ledger.Choice{ledger.ChoiceRerun, ledger.ChoiceStop, ledger.ChoiceSkip, ledger.ChoiceRollback, ledger.ChoiceDelete}).Draw(t, "operation")
			who := rapid.SampledFrom([]ledger.Requester{operating, operating, auditing}).Draw(t, "who")
			_, err = e.Operations.Operate(ctx, who, choice, step, operations.OperationRequest{Note: "why"})
		}
		return err
	})
	m.checkSeals()
}

// sealSome tries one of the runs that have succeeded, whose rows may have been altered.
func (m *model) sealSome(e *engine.Engine) error {
	succeeded := slices.DeleteFunc(slices.Clone(m.runs), func(id jobs.RunID) bool { return m.look(id).Status != state.Succeeded })
	if len(succeeded) == 0 {
		return nil
	}
	id := rapid.SampledFrom(succeeded).Draw(m.draw, "to seal")
	m.altered[id.String()] = rapid.IntRange(0, 4).Draw(m.draw, "altered") == 4
	_, err := e.Seals.Seal(context.Background(), auditing, id, seals.SealRequest{})
	return err
}

// checkSeals fails if a run has other results than when it was first seen under the seal that it has now.
func (m *model) checkSeals() {
	for _, id := range m.runs {
		run := m.look(id)
		if run.Seal == nil {
			continue
		}
		results := fmt.Sprint(run.Status, run.Version)
		for _, step := range run.Steps {
			results += fmt.Sprint(" ", step.Name, step.Status, step.Attempt, step.Evidence)
		}
		key := run.Run + run.Seal.Signature
		if before, seen := m.sealedAs[key]; seen && before != results || run.Status != state.Succeeded && run.Status != state.Skipped {
			m.t.Fatalf("%s was sealed as %s, and is now %s", id, before, results)
		}
		m.sealedAs[key] = results
	}
}

// reopenAll lifts every seal, however far it had come, after which nothing may be locked.
func (m *model) reopenAll() {
	for _, id := range m.runs {
		m.inProcess(0, func(e *engine.Engine) error {
			_, err := e.Seals.Reopen(context.Background(), auditing, id, seals.SealRequest{Note: "why"})
			return err
		})
	}
	for _, id := range m.runs {
		if m.look(id).Locked() {
			m.t.Fatalf("%s is still locked", id)
		}
	}
	if len(m.locked) > 0 {
		m.t.Fatalf("the warehouse still has the seals %v", m.locked)
	}
}

func (m *model) decideSome(e *engine.Engine, to jobs.StepID) error {
	waiting, err := m.observer.Gates.Waiting(context.Background(), ledger.Requester{})
	if err != nil || len(waiting) == 0 {
		return err
	}
	gate := rapid.SampledFrom(waiting).Draw(m.draw, "gate")
	request := gates.DecisionRequest{Evidence: gate.Evidence, Note: "why"}
	request.Choice = rapid.SampledFrom([]ledger.Choice{ledger.ChoiceApprove, ledger.ChoiceSendBack, ledger.ChoiceApprove, ledger.ChoiceReject}).Draw(m.draw, "choice")
	if request.Choice == ledger.ChoiceSendBack {
		request.To = to.String()
	}
	id, _ := jobs.ParseID(gate.Run + "/" + gate.Step)
	_, err = e.Gates.Decide(context.Background(), auditing, id, request)
	return err
}

func (m *model) inProcess(fuse int, work func(*engine.Engine) error) {
	options, outer := m.options, m.Engine
	process := &storetest.Mortal{Store: m.store, Fuse: fuse, Meanwhile: func() { m.interrupt(12) }}
	options.Owner, options.Store = fmt.Sprint("process ", len(m.processes)), process
	m.processes[options.Owner] = process
	m.depth++
	err := work(engine.New(options))
	m.depth--
	process.Dead, m.Engine = true, outer
	if _, refused := errors.AsType[*refusal.Error](err); !refused && !errors.Is(err, storetest.ErrCrashed) {
		m.must(err)
	}
}

func (m *model) interrupt(oneIn int) {
	if !m.calm && m.depth < 3 && rapid.IntRange(1, oneIn).Draw(m.draw, "overtaken") == oneIn {
		m.happen()
	}
}

// look returns a run with no steps if there is no such run.
func (m *model) look(id jobs.RunID) queries.RunStatus {
	status, err := m.observer.Queries.Status(context.Background(), id)
	if _, refused := errors.AsType[*refusal.Error](err); !refused {
		m.must(err)
	}
	return status
}

func stepOf(run queries.RunStatus, name string) queries.StepStatus {
	for _, step := range run.Steps {
		if step.Name == name {
			return step
		}
	}
	return queries.StepStatus{}
}

func (m *model) perform(_ context.Context, job jobs.Job) (jobs.Result, error) {
	if job.Approved != "" {
		return jobs.Result{Findings: &jobs.Findings{Fingerprint: job.Approved}}, nil
	}
	if m.look(job.ID.RunID).Locked() {
		m.t.Fatalf("%s began under a seal", job.ID)
	}
	if !job.Rollback {
		m.checkStart(job)
	}
	m.executing = append(m.executing, job.ID)
	m.interrupt(2)
	m.executing = m.executing[:len(m.executing)-1]
	switch trouble := !m.calm && rapid.IntRange(0, 3).Draw(m.draw, "trouble") == 3; {
	case job.Step.Audit != nil && trouble:
		m.doubted[fmt.Sprint(job.ID, job.Attempt)] = true
		result := finding(job, jobs.CheckFailed)
		result.Findings.Fingerprint = "rows"
		return result, nil
	case trouble:
		return jobs.Result{}, errors.New("it broke")
	}
	return withSlice(job, finding(job, jobs.CheckPassed)), nil
}

func (m *model) checkStart(job jobs.Job) {
	group, run := m.project.Groups[job.ID.Group], m.look(job.ID.RunID)
	for _, name := range job.Step.Needs {
		need := stepOf(run, name)
		decided := need.Decision != nil && need.Decision.Actor.Name == auditing.Name &&
			(need.Status == state.Skipped || need.Decision.Choice == ledger.ChoiceApprove && need.Decision.Evidence == need.Evidence)
		doubted := need.Kind == spec.KindAudit && need.Status == state.Skipped || m.doubted[fmt.Sprint(job.ID.Step(name), need.Attempt)]
		if !releases(need) || doubted && !decided {
			m.t.Fatalf("%s began after %+v", job.ID, need)
		}
	}
	inGroup := 0
	for _, other := range m.executing {
		if other.Group == job.ID.Group {
			inGroup++
		}
		exclusive := job.Step.Task != "" && m.project.Groups[other.Group].Step(other.Name).Task != "" && other.RunID != job.ID.RunID
		related := other.Name == job.ID.Name || slices.Contains(group.Step(job.ID.Name).Needs, other.Name)
		if other == job.ID || exclusive || other.Group == job.ID.Group && other.RunID != job.ID.RunID && related && group.Overlap != spec.OverlapAllow {
			m.t.Fatalf("%s began beside %s", job.ID, other)
		}
	}
	if group.Concurrency > 0 && inGroup >= group.Concurrency {
		m.t.Fatalf("%s began beside %v", job.ID, m.executing)
	}
	// Another process may have changed other runs since this one read them. That voids this attempt, or comes after it.
	if m.overtaken() {
		return
	}
	for _, id := range m.runs {
		other := m.look(id)
		if slices.Contains(group.Needs, id.Group) && m.overlap(id, job.ID.RunID) && other.Status != state.Skipped &&
			(len(other.Steps) == 0 || slices.ContainsFunc(other.Steps, func(step queries.StepStatus) bool { return !step.Optional && !releases(step) })) {
			m.t.Fatalf("%s began while %s was %+v", job.ID, id, other)
		}
		earlier := id.Group == job.ID.Group && id.Cycle < job.ID.Cycle && group.Overlap != spec.OverlapAllow
		if !earlier || other.Status == state.Stopped || other.Status == state.Skipped || m.closing(id) {
			continue
		}
		for _, step := range other.Steps {
			if (step.Name == job.ID.Name || slices.Contains(step.Needs, job.ID.Name)) && !releases(step) {
				m.t.Fatalf("%s began while %s had %+v", job.ID, id, step)
			}
		}
	}
}

// overtaken tells whether a process that began after the current one has come and gone.
func (m *model) overtaken() bool { return m.processes[fmt.Sprint("process ", len(m.processes)-1)].Dead }

// closing tells whether the last thing that people did to a run was to abandon it, which may take a moment.
func (m *model) closing(id jobs.RunID) bool {
	entries, _ := m.observer.Queries.Ledger(context.Background(), id) // a run that does not exist has none
	for _, entry := range slices.Backward(entries) {
		whole := entry.Decision != nil && entry.Decision.On == id.String()
		switch {
		case entry.Step != "":
		case entry.Event == "rolled back" || whole && entry.Event != "rerun":
			return true
		case entry.Event == "rerun" || entry.Event == "restarted":
			return false
		}
	}
	return false
}

func (m *model) overlap(a, b jobs.RunID) bool {
	span := func(id jobs.RunID) (int, int) {
		first := slices.Index(days, id.Cycle)
		return first, first + map[bool]int{true: 1, false: 2}[m.project.Groups[id.Group].Cycle == "day"]
	}
	beginA, endA := span(a)
	beginB, endB := span(b)
	return beginA < endB && beginB < endA
}

// finish does only what carries runs on. One tick repairs what was lost; after that, every wake must come by itself.
func (m *model) finish() {
	ctx := context.Background()
	m.calm = true
	m.inProcess(0, func(e *engine.Engine) error { return e.Tick(ctx, time.Now()) })
	m.checkSeals()
	m.reopenAll()
	for round := 0; ; round++ {
		var unfinished []queries.RunStatus
		for _, id := range m.runs {
			m.inProcess(0, func(e *engine.Engine) error {
				for m.Engine = e; len(m.queue) > 0; {
					m.ask(0)
				}
				status := m.look(id)
				if status.Active {
					m.t.Fatalf("nothing woke %+v", status)
				}
				if status.Status == state.Succeeded || status.Status == state.Skipped && !strings.Contains(status.Reason, "by weir") {
					return nil
				}
				unfinished = append(unfinished, status)
				return m.carryOn(e, id, status)
			})
		}
		if len(unfinished) == 0 {
			break
		}
		if round > 8*len(m.runs) {
			m.t.Fatalf("deadlock: %+v", unfinished)
		}
	}
	for _, id := range m.runs {
		entries, err := m.observer.Queries.Ledger(ctx, id)
		m.must(err)
		if created := slices.DeleteFunc(entries, func(entry ledger.Entry) bool { return entry.Event != "created" }); len(created) > 1 {
			m.t.Fatalf("%s was created %d times", id, len(created))
		}
	}
	if open, err := m.observer.Queries.OpenRuns(ctx); err != nil || len(open)+len(m.parked) > 0 {
		m.t.Fatalf("every run has ended, but %v are open and %v parked: %v", open, m.parked, err)
	}
}

func (m *model) carryOn(e *engine.Engine, id jobs.RunID, status queries.RunStatus) (err error) {
	ctx := context.Background()
	for _, step := range status.Steps {
		switch {
		case step.Status == state.Waiting:
			_, err = e.Gates.Decide(ctx, auditing, id.Step(step.Name), gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: step.Evidence, Note: "why"})
		case step.Status == state.Failed && step.Decision != nil:
			_, err = e.Operations.Operate(ctx, operating, ledger.ChoiceRerun, id.Step(step.Name), operations.OperationRequest{})
		default:
			continue
		}
		m.must(err)
		return nil
	}
	if status.Status == state.Pending {
		return nil
	}
	_, err = e.Starts.Start(ctx, operator, starts.StartRequest{Group: id.Group, Cycle: id.Cycle, Backfill: status.Status == state.Skipped})
	if status.Rollback != "" {
		target, _ := jobs.ParseID(status.Rollback)
		_, err = e.Operations.Operate(ctx, operating, ledger.ChoiceRollback, target, operations.OperationRequest{})
	}
	m.must(err)
	return nil
}
