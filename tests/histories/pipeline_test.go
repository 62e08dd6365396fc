package histories

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// days are the daily group's cycles. They begin a month and a week, and its schedule produces no others in either.
var days = []string{"2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"}

// pipeline is a daily group, and perhaps one of a longer period that needs it.
type pipeline struct {
	days          []string
	loads         []*load
	daily, period []*step
	// unit is the cycle of the longer group, and periodCycle its only one.
	unit, periodCycle string
	// undoable is set once the steps that had no undo have been given one.
	undoable bool
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func newPipeline(d dice) *pipeline {
	p := &pipeline{days: days[:pick(d, 2, 3, 3, 4)], undoable: d.oneIn(2)}
	if d.oneIn(3) {
		p.unit = pick(d, "month", "week")
		p.periodCycle = map[string]string{"month": "2024-01", "week": "2024-W01"}[p.unit]
	}
	p.addLoads(d)
	var sources []*step
	for _, l := range p.loads {
		// A redo of an incremental load brings its source as it is now, so a reader's rows would depend on when it ran.
		if !l.incremental() {
			sources = append(sources, l.step)
		}
	}
	for i := range d.IntN(4) {
		if len(sources) > 0 {
			sources = p.addReader(d, fmt.Sprint("mart", i+1), sources)
		}
	}
	if p.unit != "" {
		total := newReader("total", pick(d, "undo", "clear", "load"), whole(pick(d, append(sources, p.loads[0].step)...)))
		p.period = []*step{total, newAudit("close", false, total)}
	}
	return p
}

func (p *pipeline) addLoads(d dice) {
	var shared []*step
	together, reviewed := d.oneIn(2), d.oneIn(2)
	for _, name := range []string{"calls", "plans"}[:pick(d, 1, 1, 2)] {
		hold := !d.oneIn(3)
		l := newLoad(name, pick(d, "append", "append", "replace", "slice", "upsert", "upsert", "sync", "incremental"), hold)
		p.loads, p.daily = append(p.loads, l), append(p.daily, l.step)
		if len(p.loads) > 1 && together && d.oneIn(2) {
			l.needs = "[]"
		}
		switch {
		case together:
			l.audit, l.held, l.reviewed, shared = "review", hold, reviewed, append(shared, l.step)
		case !d.oneIn(3):
			l.audit, l.held = name+".checks", hold
			l.yaml += "\n        checks: [{" + noBadRows + "}]"
		}
		if !l.merges() && d.oneIn(4) {
			p.daily = append(p.daily, newUpdate(l))
		}
	}
	if together {
		var names []string
		for _, s := range p.daily {
			names = append(names, s.name)
		}
		audit := newAudit("review", reviewed, shared...)
		audit.needs = "[" + strings.Join(names, ", ") + "]"
		p.daily = append(p.daily, audit)
	}
}

// addReader returns the tables that a later step may read.
func (p *pipeline) addReader(d dice, name string, sources []*step) []*step {
	from := pick(d, sources...)
	if d.oneIn(5) {
		p.daily = append(p.daily, newHistory(name, today(from)))
		return sources
	}
	readings := []reading{today(from), today(from), withYesterday(today(from), name)}
	if from.dated {
		readings = append(readings, withYesterday(today(from), from.table), monthSoFar(from))
	}
	// Only the gate of the longer group keeps saying that days may be stale.
	if from.create != nil && p.unit != "" {
		readings = append(readings, firstDay(from), firstDay(from))
	}
	reader := newReader(name, pick(d, "undo", "undo", "clear", "load", "nothing"), pick(d, readings...))
	p.daily = append(p.daily, reader)
	return append(sources, reader)
}

func (p *pipeline) steps() []*step { return slices.Concat(p.daily, p.period) }

func (p *pipeline) hasIncremental() bool { return slices.ContainsFunc(p.loads, (*load).incremental) }

// runs lists every run, in the order of a clean pass.
func (p *pipeline) runs() (all []string) {
	for _, day := range p.days {
		all = append(all, "daily/"+day)
	}
	if p.unit != "" {
		all = append(all, "period/"+p.periodCycle)
	}
	return all
}

func (p *pipeline) yaml(url string) string {
	text := fmt.Sprintf("name: histories\nconnections: {dw: %q}\ngroups:\n  daily:\n    schedule: 0 0 2-%d 1 *\n", url, len(p.days)+1) + p.stepsYAML(p.daily)
	if p.unit != "" {
		text += fmt.Sprintf("  period:\n    cycle: %s\n    needs: [daily]\n", p.unit) + p.stepsYAML(p.period)
	}
	return text
}

func (p *pipeline) stepsYAML(steps []*step) string {
	text := "    steps:\n"
	for _, s := range steps {
		undo := ""
		if p.undoable {
			undo = fmt.Sprintf(", undo: %q", s.undo)
		}
		text += fmt.Sprintf("      - name: %s\n        %s\n", s.name, strings.Replace(s.yaml, "UNDO", undo, 1))
		if s.needs != "" {
			text += "        needs: " + s.needs + "\n"
		}
	}
	return text
}

// cleanPass gives the tables after one run for each of the first days and, if that is all of them, for the longer period.
func (p *pipeline) cleanPass(count int, input func(load, day string) []row) tables {
	t, previous := tables{}, ""
	for _, day := range p.days[:count] {
		for _, s := range p.daily {
			s.apply(t, cycle{day, previous, func(load string) []row { return input(load, day) }})
		}
		previous = day
	}
	for _, s := range p.period {
		if count == len(p.days) {
			s.apply(t, cycle{day: p.periodCycle})
		}
	}
	return t
}
