package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store/storetest"
)

// The books have a month that needs three days a week. They are old enough for the fake clock of synctest.
const (
	booksProject = `{name: p, connections: {dw: 'sqlite:a.db'}, alerts: [{webhook: 'http://127.0.0.1:1'}], %s groups: {
  g: {schedule: {cron: '0 1 * * 2-4', from: 1999-11-01, until: 1999-12-05}, steps: [%s]},
  m: {cycle: month, needs: [g], steps: [{name: sum, sql: {connection: dw, run: x, undo: y}}, ` + monthAudit + `]},
  q: {cycle: month, needs: [m], steps: [{name: note, shell: {run: x, undo: y}}, ` + monthAudit + `]}}}`
	monthAudit = "{name: review, audit: {connection: dw, table: t, checks: [{not_null: [a]}]}}"
	plainDay   = "{name: a, sql: {connection: dw, run: x, undo: y}}, " + monthAudit
)

var (
	theMonth  = jobs.RunID{Group: "m", Cycle: "1999-11"}
	itsReader = jobs.RunID{Group: "q", Cycle: "1999-11"}
	// There are more days than one transaction marks.
	daysOfMonth = []int{1, 2, 3, 8, 9, 10, 15, 16, 17, 22, 23, 24, 29, 30}
	aDay        = dayOfMonth(9)
)

func dayOfMonth(day int) jobs.RunID {
	return jobs.RunID{Group: "g", Cycle: fmt.Sprintf("1999-11-%02d", day)}
}

// withSlice has a step publish some rows to a table that is named after its group.
func withSlice(job jobs.Job, result jobs.Result) jobs.Result {
	result.Digested = true
	result.Slices = []jobs.Slice{{
		Run: job.ID.RunID.String(), Step: job.ID.Name, Connection: "dw", Table: job.ID.Group + "_rows", Digest: "digest",
	}}
	return result
}

func publishing(_ context.Context, job jobs.Job) (jobs.Result, error) {
	return withSlice(job, finding(job, jobs.CheckPassed)), nil
}

// books has run the month and its days.
func books(t *testing.T, settings, day string) *world {
	w := newWorld(t, t.TempDir())
	w.applyFile(fmt.Sprintf(booksProject, settings, day))
	w.work = publishing
	for _, day := range daysOfMonth {
		w.runToEnd(dayOfMonth(day))
	}
	w.runToEnd(theMonth)
	return w
}

func (w *world) runToEnd(id jobs.RunID) {
	w.t.Helper()
	w.run(id.Group, id.Cycle, nil)
	w.drain()
}

func (w *world) statusOf(id jobs.RunID) queries.RunStatus {
	w.t.Helper()
	status, err := w.Queries.Status(context.Background(), id)
	w.must(err)
	return status
}

func (w *world) trySeal(id jobs.RunID) (seals.SealProgress, error) {
	return w.Seals.Seal(context.Background(), auditing, id, seals.SealRequest{Note: "closed"})
}

func (w *world) seal(id jobs.RunID) seals.SealProgress {
	w.t.Helper()
	sealed, err := w.trySeal(id)
	w.must(err)
	if !sealed.Done {
		w.t.Fatalf("the seal is unfinished: %+v", sealed)
	}
	return sealed
}

func (w *world) tryReopen(id jobs.RunID) (seals.ReopenProgress, error) {
	return w.Seals.Reopen(context.Background(), auditing, id, seals.SealRequest{Note: "a file was late"})
}

func (w *world) reopen(id jobs.RunID) seals.ReopenProgress {
	w.t.Helper()
	reopened, err := w.tryReopen(id)
	w.must(err)
	return reopened
}

func (w *world) tryRerun(id jobs.RunID) error {
	_, err := w.Operations.Operate(context.Background(), operating, ledger.ChoiceRerun, id.Step(""), operations.OperationRequest{})
	return err
}

// wantSealed looks at the month, at each of its days, and at the warehouse.
func (w *world) wantSealed(sealed bool) {
	w.t.Helper()
	runs := []jobs.RunID{theMonth}
	for _, day := range daysOfMonth {
		runs = append(runs, dayOfMonth(day))
	}
	for _, id := range runs {
		if status := w.statusOf(id); (status.Seal != nil) != sealed || status.Sealing != "" {
			w.t.Fatalf("%s has %+v, want sealed to be %t", id, status.SealStatus, sealed)
		}
	}
	if w.locked[theMonth.String()] != sealed {
		w.t.Fatalf("the warehouse has the seals %v", w.locked)
	}
}

func (w *world) entries(id jobs.RunID, event string) []ledger.Entry {
	w.t.Helper()
	entries, err := w.Queries.Ledger(context.Background(), id)
	w.must(err)
	return slices.DeleteFunc(entries, func(entry ledger.Entry) bool { return entry.Event != event })
}

func (w *world) wantEntries(id jobs.RunID, event string, count int) {
	w.t.Helper()
	if entries := w.entries(id, event); len(entries) != count {
		w.t.Fatalf("%s has the entries %+v, want %d of %q", id, entries, count, event)
	}
}

func TestASealCoversARunAndAllThatItNeeded(t *testing.T) {
	w := books(t, "", plainDay)
	_, err := w.Seals.Seal(t.Context(), operating, theMonth, seals.SealRequest{})
	w.wantRefusal(err, "needs the role auditor")
	sealed := w.seal(theMonth)
	if sealed.Repeated || sealed.Needed != len(daysOfMonth) || sealed.Data.Summary() != "15 slices: 15 unchanged" {
		t.Errorf("got %+v", sealed)
	}
	w.wantSealed(true)
	if again := w.seal(theMonth); !again.Repeated || again.Seal != sealed.Seal {
		t.Errorf("sealing again gives %+v", again)
	}
	w.wantEntries(theMonth, "sealed", 1)
	w.wantEntries(aDay, "locked", 1)
	if decision := w.entries(theMonth, "sealed")[0].Decision; decision.Signature == "" || decision.Note != "closed" {
		t.Errorf("the decision is %+v", decision)
	}

	_, err = w.tryReopen(aDay)
	w.wantRefusal(err, "weir reopen m/1999-11 --note WHY")
	_, err = w.Seals.Reopen(t.Context(), auditing, theMonth, seals.SealRequest{Note: " "})
	w.wantRefusal(err, "--note")
	_, err = w.Seals.Reopen(t.Context(), operating, theMonth, seals.SealRequest{Note: "why"})
	w.wantRefusal(err, "needs the role auditor")
	w.wantSealed(true)

	if first, again := w.reopen(theMonth), w.reopen(theMonth); first.Repeated || !again.Repeated || *again.Reopened != *first.Reopened {
		t.Errorf("reopening gives %+v, and then %+v", first, again)
	}
	w.wantSealed(false)
	w.wantEntries(theMonth, "reopened", 1)
	w.must(w.tryRerun(aDay))
}

func TestARunMayBeUnderSeveralSeals(t *testing.T) {
	w := books(t, "", plainDay)
	w.runToEnd(itsReader)
	w.seal(theMonth)
	w.seal(itsReader)
	w.wantRefusal(w.tryRerun(aDay), "weir reopen m/1999-11 --note WHY, and also: weir reopen q/1999-11")
	if reopened := w.reopen(theMonth); len(reopened.Notices) != 1 {
		t.Errorf("nothing tells of the other seal: %+v", reopened)
	}
	w.wantRefusal(w.tryRerun(aDay), "with q/1999-11")
	w.reopen(itsReader)
	w.must(w.tryRerun(aDay))
	w.wantAttempt(theMonth, state.Waiting, 2)
}

func TestOnlyWhatIsFinishedAndCurrentIsSealed(t *testing.T) {
	for words, spoil := range map[string]func(*world) jobs.RunID{
		"there is no run": func(*world) jobs.RunID { return itsReader },
		"m/1999-11 has not finished": func(w *world) jobs.RunID {
			w.must(w.tryRerun(aDay))
			return theMonth
		},
		"has the status failed": func(w *world) jobs.RunID {
			w.work = failing("note")
			w.runToEnd(itsReader)
			return itsReader
		},
		"was deleted": func(w *world) jobs.RunID {
			w.operateOn(theMonth.Step(""), ledger.ChoiceDelete, operations.OperationRequest{})
			return theMonth
		},
		"began before its cycle had ended": func(w *world) jobs.RunID {
			early := jobs.RunID{Group: "g", Cycle: "2206-11-30"}
			w.must(w.runEarly(early))
			w.drain()
			return early
		},
		"began without g/1999-11-06. To bring it up to date: weir rerun m/1999-11": func(w *world) jobs.RunID {
			w.runToEnd(dayOfMonth(6))
			return theMonth
		},
	} {
		t.Run(words, func(t *testing.T) {
			w := books(t, "", plainDay)
			_, err := w.trySeal(spoil(w))
			w.wantRefusal(err, words)
			w.wantSealed(false)
		})
	}
}

func TestASealIsRefusedUnlessItsRowsAreVerified(t *testing.T) {
	for words, spoil := range map[string]func(*world){
		"g/1999-11-09, dw:g_rows: changed by something else": func(w *world) { w.altered[aDay.String()] = true },
		"dw:g_rows cannot be read: no route": func(w *world) {
			w.reading = func(context.Context, []jobs.Slice) error { return errors.New("no route") }
		},
	} {
		t.Run(words, func(t *testing.T) {
			w := books(t, "", plainDay)
			spoil(w)
			_, err := w.trySeal(theMonth)
			w.wantRefusal(err, words)
			w.wantSealed(false)
			if entries := w.entries(theMonth, "not sealed"); len(entries) != 1 || strings.Contains(entries[0].Detail, "no route") {
				t.Errorf("the ledger has %+v", entries)
			}
			w.altered, w.reading = nil, nil
			w.seal(theMonth)
		})
	}
}

func TestAWarehouseThatCannotBeLockedLeavesNoRunReserved(t *testing.T) {
	w := books(t, "", plainDay)
	w.lockError = errors.New("no route")
	_, err := w.trySeal(theMonth)
	w.wantRefusal(err, "cannot be locked: no route")
	if w.statusOf(aDay).Locked() {
		t.Error("the day is still reserved")
	}
	w.lockError = nil
	w.tickIn(time.Hour)
	w.wantSealed(false)
}

func TestWhatASealCannotCoverIsRecorded(t *testing.T) {
	w := books(t, "", plainDay)
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) { return finding(job, jobs.CheckPassed), nil }
	w.runToEnd(itsReader)
	if data := w.seal(itsReader).Data; data.Uncovered != 2 || len(data.Gaps) != 2 {
		t.Errorf("got %+v", data)
	}
	if detail := w.entries(itsReader, "sealed")[0].Detail; !strings.Contains(detail, "2 not covered; q/1999-11, the work of note") ||
		!strings.Contains(detail, "the work of review: it ran before Weir took digests") {
		t.Errorf("the ledger says %s", detail)
	}
}

func TestASealOutlastsACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := books(t, "", plainDay)
		w.reading = func(context.Context, []jobs.Slice) error {
			time.Sleep(time.Minute)
			return nil
		}
		progress, err := w.trySeal(theMonth)
		if err != nil || progress.Done || progress.Data.Slices != len(daysOfMonth) || progress.Slices != len(daysOfMonth)+1 {
			t.Fatalf("got %+v, %v", progress, err)
		}
		w.wantRefusal(w.tryRerun(aDay), "is being sealed by auditor, with m/1999-11. An auditor can finish that: weir seal m/1999-11")
		for calls := 0; !progress.Done && calls < 5; calls++ {
			progress, err = w.trySeal(theMonth)
			w.must(err)
		}
		w.wantSealed(true)

		w.reopen(theMonth)
		_, err = w.trySeal(theMonth)
		w.must(err)
		if givenUp := w.reopen(theMonth); givenUp.Reopened != nil {
			t.Errorf("a seal that never stood was reopened: %+v", givenUp)
		}
		w.wantSealed(false)
	})
}

// mortal has a process of its own do some work, and tells whether it lived to the end of that.
func (w *world) mortal(process *storetest.Mortal, work func()) (lived bool) {
	options, outer := w.options, w.Engine
	process.Store = w.store
	options.Store = process
	w.Engine = engine.New(options)
	work()
	w.Engine = outer
	return !process.Dead
}

func TestASealOrAReopeningIsFinishedOrCleanedUpAfterACrashAtAnyWrite(t *testing.T) {
	w := books(t, "", plainDay)
	seal := func() { _, _ = w.trySeal(theMonth) }     // it may die
	reopen := func() { _, _ = w.tryReopen(theMonth) } // it may die
	for fuse, lived := 1, false; !lived; fuse++ {
		lived = w.mortal(&storetest.Mortal{Fuse: fuse}, seal)
		w.seal(theMonth)
		w.wantSealed(true)
		w.mortal(&storetest.Mortal{Fuse: fuse}, reopen)
		w.reopen(theMonth)
		w.wantSealed(false)
		w.wantEntries(theMonth, "sealed", len(w.entries(theMonth, "reopened")))
		w.wantEntries(aDay, "unlocked", len(w.entries(theMonth, "reopened")))

		// With no one to repeat the command, a tick leaves the seal whole or absent.
		for _, command := range []func(){seal, reopen} {
			w.mortal(&storetest.Mortal{Fuse: fuse}, command)
			w.tickIn(time.Hour)
			w.wantSealed(len(w.entries(theMonth, "sealed")) > len(w.entries(theMonth, "reopened")))
		}
		reopen()
	}
}

func TestOfASealAndARedoAtOnceOneIsRefused(t *testing.T) {
	outcomes := map[bool]int{}
	for write, reached := 1, true; reached; write++ {
		w := books(t, "", plainDay)
		process, writes := &storetest.Mortal{}, 0
		var rerunErr, sealErr error
		outer := w.Engine
		process.Meanwhile = func() {
			writes++
			if writes == write {
				_, rerunErr = outer.Operations.Operate(t.Context(), operating, ledger.ChoiceRerun, dayOfMonth(30).Step(""), operations.OperationRequest{})
			}
		}
		w.mortal(process, func() { _, sealErr = w.trySeal(theMonth) })
		if reached = writes >= write; reached && (rerunErr == nil) == (sealErr == nil) {
			t.Fatalf("at write %d, the rerun gave %v and the seal %v", write, rerunErr, sealErr)
		}
		w.wantSealed(sealErr == nil)
		outcomes[sealErr == nil]++
	}
	if len(outcomes) != 2 {
		t.Errorf("the same one always won: %v", outcomes)
	}
}
