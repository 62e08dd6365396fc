package histories

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
)

// finish mends the inputs, and then does only what Weir suggests, until every run has succeeded and it suggests no more.
func (w *world) finish() {
	w.note("# from here on, only what Weir suggests")
	w.mend()
	for range 40 {
		w.settle()
		if !slices.ContainsFunc(w.runs(), w.attend) {
			return
		}
	}
	for _, run := range w.runs() {
		status := w.status(run)
		w.note("# %s is %s: %s", run, status.Status, status.Reason)
	}
	w.t.Fatal("following Weir's suggestions does not finish the runs")
}

var newDefinitions = regexp.MustCompile(`(These steps finished before their definitions|The definitions have) changed.*`)

// attend does the next thing that a run calls for, and tells whether there was any.
func (w *world) attend(run string) bool {
	// A redo on the newest definitions would hide much that has gone wrong, so only the random part takes that advice.
	if r := w.run(run); w.follow(newDefinitions.ReplaceAllString(r.text, ""), r.next) {
		return true
	}
	w.settle()
	status := w.status(run)
	if w.follow(status.Reason+" "+strings.Join(status.Notices, " "), status.Next) {
		return true
	}
	for _, step := range status.Steps {
		id := w.parseID(run + "/" + step.Name)
		switch {
		case w.follow(step.Reason, step.Next):
		case step.Status == state.Waiting && passed(w.evidence(id)):
			w.approve(id)
		case step.Status == state.Waiting || step.Decision != nil && step.Decision.Choice == ledger.ChoiceReject:
			// The evidence is of rows that have been mended since, or was rejected although it was clean.
			w.loadAgain(run)
		default:
			continue
		}
		return true
	}
	return status.Status != state.Succeeded
}

// loadAgain has a run read its mended inputs. The rerun of an incremental load reads only its own range, which a mended
// row has left, so bad rows that have reached its table must be rolled back.
func (w *world) loadAgain(run string) {
	for _, l := range w.loads {
		for day := len(w.days) - 1; day >= 0 && l.incremental() && slices.ContainsFunc(w.read(l.table), row.bad); day-- {
			w.try("weir rollback daily/%s/%s", w.days[day], l.name)
			w.settle()
		}
	}
	w.try("weir rerun %s", run)
}

// unwind rolls the days back, the last first. Each must leave the tables as they were before it.
func (w *world) unwind() {
	w.note("# every run has succeeded")
	for day := len(w.days) - 1; day >= 0; day-- {
		r := w.weir("weir rollback daily/%s", w.days[day])
		// Incremental loads may have run in any order, and must be rolled back in the reverse of that.
		for w.hasIncremental() && r.refused && w.follow(r.text, r.next) {
			w.settle()
			r = w.weir("weir rollback daily/%s", w.days[day])
		}
		if r.refused && (!w.hasIncremental() || !strings.Contains(r.text, "no finished work")) {
			w.t.Fatalf("the last day cannot be rolled back: %s", r.text)
		}
		w.settle()
		w.checkWatermarks()
		// What an incremental load held after each day depends on when that ran.
		if !w.hasIncremental() || day == 0 {
			w.checkTables(w.daily, day)
		}
	}
}
