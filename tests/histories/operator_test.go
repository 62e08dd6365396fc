package histories

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// wander is the random part of a history. It leaves out the last day of an incremental load, which thus comes after
// every change to the source.
func (w *world) wander() {
	days := w.days
	if w.hasIncremental() {
		days = days[:len(days)-1]
	}
	// Most cycles have had their run before anything is corrected. The others come late.
	for _, run := range w.runs() {
		if !w.oneIn(5) && (!w.hasIncremental() || run != "daily/"+w.days[len(days)]) {
			w.moveSources()
			w.run(run)
			w.settle()
			w.decideAll()
		}
	}
	// Some operators only ever correct and rerun, which piles redos on one another.
	choices := pick(w.dice, reruns, allActs, allActs)
	for range 2 + w.IntN(11) {
		if w.oneIn(4) {
			w.process.Fuse = 1 + w.IntN(16)
		}
		w.act(pick(w.dice, days...), w.IntN(choices))
		if w.oneIn(3) {
			w.work(w.IntN(5))
			continue
		}
		w.settle()
		if w.oneIn(2) {
			w.decideAll()
		}
	}
}

// A roll below reruns is a correction or a rerun.
const reruns, allActs = 9, 16

func (w *world) act(day string, roll int) {
	l, run := pick(w.dice, w.loads...), "daily/"+day
	step := run + "/" + pick(w.dice, w.daily...).name
	if w.unit != "" && w.oneIn(8) {
		run = "period/" + w.periodCycle
		step = run + "/" + pick(w.dice, w.period...).name
	}
	target, through := pick(w.dice, run, step), ""
	if w.oneIn(3) && strings.HasPrefix(run, "daily/") {
		through = " --through " + pick(w.dice, w.days[slices.Index(w.days, day):]...)
	}
	switch {
	case roll < 1:
		w.correct(l, day, w.inputOf(l, day))
	case roll < 5:
		w.correct(l, day, w.inputOf(l, day))
		w.try("weir rerun daily/%s%s%s", day, pick(w.dice, "", "/"+l.name), through)
	case roll < 7 && !l.incremental():
		file := correctedFile(l.ownInput(day))
		w.correct(l, day, file)
		w.try("weir rerun daily/%s/%s --file %s%s", day, l.name, file, through)
	case roll < reruns:
		w.try("weir rerun %s%s", target, through)
	case roll < 11:
		w.try("weir rollback %s", target)
	case roll < 12:
		w.try("weir stop %s", target)
	case roll < 14:
		w.delete(pick(w.dice, run, target))
	default:
		r := w.run(run)
		w.follow(r.text, r.next)
	}
}

// delete also forgets the corrected files of a whole run, as its fresh start must.
func (w *world) delete(target string) {
	w.try("weir delete %s", target)
	if id := w.parseID(target); w.status(id.RunID.String()).Run == "" {
		for _, l := range w.loads {
			delete(w.corrected, l.ownInput(id.Cycle))
		}
	}
}

// decideAll goes once through the runs, and decides at random at each gate. It never approves bad rows.
func (w *world) decideAll() {
	for _, run := range w.runs() {
		status := w.status(run)
		at := slices.IndexFunc(status.Steps, func(step queries.StepStatus) bool { return step.Status == state.Waiting })
		if at < 0 {
			continue
		}
		gate := w.parseID(run + "/" + status.Steps[at].Name)
		switch evidence := w.evidence(gate); {
		case w.follow(strings.Join(evidence.Reasons, " "), evidence.Next):
		case passed(evidence) && !w.oneIn(5):
			w.approve(gate)
		case w.oneIn(2):
			w.weir("weir reject %s --note wrong", gate)
		default:
			if w.oneIn(2) {
				w.mend()
			}
			w.try("weir send-back %s --to %s --note wrong", gate, status.Steps[w.IntN(at+1)].Name)
		}
		w.settle()
	}
}

func passed(evidence gates.Evidence) bool {
	return !slices.ContainsFunc(evidence.Checks, func(check jobs.CheckResult) bool { return check.Status != jobs.CheckPassed })
}

func (w *world) approve(gate jobs.StepID) {
	if gate.Group == "daily" {
		w.noteApproval(gate.Cycle)
	}
	if r := w.weir("weir approve %s --note clean", gate); r.refused {
		w.t.Fatalf("%s waits for a decision, and refuses an approval: %s", gate, r.text)
	}
}
