package spec

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// addFurtherNeeds adds those that the settings of a part name: other parts of the same step, or steps of the group.
func (e *expander) addFurtherNeeds(steps []flatStep) {
	for i, step := range steps {
		written := step.furtherNeeds
		if written == nil {
			continue
		}
		items := written.Items
		if written.IsScalar() {
			items = []*decode.Node{written}
		}
		for _, item := range items {
			names := partOf(steps, step.Name[:strings.LastIndexByte(step.Name, '.')+1]+item.Text)
			if names == nil {
				names = partOf(steps, item.Text)
			}
			if names == nil {
				item.Fault("needs an %v", unknown("step", item.Text, indexOf(steps)))
			}
			step.Needs = slices.Concat(step.Needs, slices.DeleteFunc(names, func(name string) bool {
				return slices.Contains(step.Needs, name)
			}))
		}
		steps[i].furtherNeeds = nil
	}
}

// ordering gives needs to the steps that go by their tables.
type ordering struct {
	*dataflow
	checker Checker
}

// orderByTables has each such step wait for the writers of what it reads, and then for the audits that hold those rows
// or that belong to an earlier layer.
func (e *expander) orderByTables(group string, steps []flatStep) {
	if e.looped || e.report.TooLarge() || !slices.ContainsFunc(steps, func(s flatStep) bool { return s.byTables }) {
		return
	}
	o := ordering{newDataflow(e.project, group, steps), e.checker}
	index := indexOf(steps)
	for i, step := range steps {
		if step.byTables {
			o.awaitWriters(i, index)
		}
	}
	findLoops(o.needs, func(loop []int) bool {
		o.refuseLoop(loop)
		e.looped = true
		return !e.report.Full()
	})
	if e.looped {
		return
	}
	o.waitsFor = ancestors(o.needs)
	for i, step := range steps {
		if step.byTables {
			o.awaitPossibleWriters(i)
		}
	}
	for i, step := range steps {
		if step.requiredAudit() {
			o.awaitAudit(i)
		}
	}
	listAsRun(steps)
}

// listAsRun puts neighbouring steps that go by their tables in an order in which they could run, for people to read.
func listAsRun(steps []flatStep) {
	for start := 0; start < len(steps); start++ {
		unlisted := map[string]flatStep{}
		var names []string
		for _, step := range steps[start:] {
			if !step.byTables {
				break
			}
			unlisted[step.Name], names = step, append(names, step.Name)
		}
		var list func(names ...string)
		list = func(names ...string) {
			for _, name := range names {
				if step, found := unlisted[name]; found {
					delete(unlisted, name)
					list(step.Needs...)
					steps[start] = step
					start++
					list(name + ".checks")
				}
			}
		}
		list(names...)
	}
}

func (o ordering) add(step, need int) {
	if !slices.Contains(o.needs[step], need) && o.checker.Charge(o.steps[step].place, decode.NodeBytes) {
		o.needs[step] = append(o.needs[step], need)
		o.steps[step].Needs = append(slices.Clip(o.steps[step].Needs), o.steps[need].Name)
	}
}

func (o ordering) awaitWriters(step int, index map[string]int) {
	for _, table := range o.reads(step) {
		writers, _ := o.writersOf(table)
		// A step that comes later may go on to change the table, if another has filled it first.
		earlier := slices.DeleteFunc(slices.Clone(writers), func(writer int) bool { return o.follows(writer, step) })
		if len(earlier) > 0 {
			writers = earlier
		}
		for _, writer := range writers {
			if checks, has := index[o.steps[writer].Name+".checks"]; has && checks != step {
				writer = checks
			}
			if !o.follows(step, writer) {
				o.add(step, writer)
			}
		}
	}
	// Only a step that leaves other cycles' rows in its table has anything to read there.
	fill, access := o.steps[step].Traits().Fills, o.access[step]
	keeps := fill != nil && (fill.Mode != Replace || fill.Where != "")
	if !keeps && access.Writes.Named().Overlap(access.Reads.Named()) {
		o.add(step, step)
	}
}

func (o ordering) refuseLoop(loop []int) {
	first := slices.IndexFunc(loop, func(step int) bool { return o.steps[step].byTables })
	loop = slices.Concat(loop[max(first, 0):], loop[:max(first, 0)+1])
	var names []string
	note := ""
	for at, step := range loop {
		names = append(names, o.steps[step].Name)
		switch {
		case !o.steps[step].byTables && !o.steps[step].place.Has("needs"):
			note = " (a step without needs follows the one above it)"
		case o.steps[step].Audit != nil && at+1 < len(loop) && loop[at+1] != o.needs[step][0]:
			note = " (a check holds its table, so it cannot read one that is built from that; " +
				"make it a check of the later table)"
		}
	}
	o.steps[loop[0]].written.Fault("these steps wait for each other's tables in a loop: %s%s",
		strings.Join(names, " -> "), note)
}

// addUnlessLoop keeps waitsFor up to date.
func (o ordering) addUnlessLoop(step, need int) {
	if step == need || o.follows(step, need) || o.follows(need, step) {
		return
	}
	o.add(step, need)
	for other, before := range o.waitsFor {
		if other == step || o.follows(other, step) {
			before.Or(before, o.waitsFor[need]).SetBit(before, need, 1)
		}
	}
}

func (o ordering) awaitPossibleWriters(step int) {
	for _, table := range o.reads(step) {
		if certain, possible := o.writersOf(table); certain == nil {
			for _, writer := range possible {
				o.addUnlessLoop(step, writer)
			}
		}
	}
}

func (o ordering) awaitAudit(audit int) {
	var covered Tables
	for _, table := range slices.Concat(o.access[audit].audited, o.access[audit].implied).Named() {
		if slices.ContainsFunc(o.writers[table.bare()], func(writer int) bool { return o.follows(audit, writer) }) {
			covered = append(covered, table.bare())
		}
	}
	readers := map[int]bool{}
	for _, table := range covered {
		for _, reader := range o.readers[table] {
			readers[reader] = true
		}
	}
	rank := rankOf(o.steps, o.needs, audit)
	for i, step := range o.steps {
		if step.byTables && (readers[i] || rank >= 0 && rank < layerRank(step.Layer)) && !o.follows(i, audit) {
			o.addUnlessLoop(i, audit)
		}
	}
}
