package spec

import (
	"math/big"
	"slices"
	"strings"
)

// Publisher names the audit that puts a held step's rows in their table. It is empty if the step is not held.
func (s *Step) Publisher() string {
	if len(s.HeldBy) == 0 {
		return ""
	}
	return s.HeldBy[len(s.HeldBy)-1]
}

// holding works out which steps of one group are held, and by which audits. Steps go by their places.
//
// A batch is a set of audits and of the steps that they hold, whose rows are all published at once. Two audits that
// cover one table are in one batch, which the last of them publishes.
type holding struct {
	steps  []flatStep
	access []Access
	// needs has the steps that each waits for directly, and waitsFor all that it waits for.
	needs    [][]int
	waitsFor []*big.Int
	// batches has the batch of each step that is in one.
	batches []*batch
}

type batch struct{ held, audits []int }

// planHolding sets HeldBy, and refuses a step that would need rows which it cannot see.
func planHolding(project *Project, group string, steps []flatStep) {
	if !slices.ContainsFunc(steps, func(s flatStep) bool { return s.requiredAudit() }) || !slices.ContainsFunc(steps, flatStep.mayBeHeld) {
		return
	}
	h := &holding{steps: steps, access: project.Accesses(group), needs: edgesOf(steps), batches: make([]*batch, len(steps))}
	h.waitsFor = ancestors(h.needs)
	for load, step := range steps {
		if step.mayBeHeld() {
			h.cover(load)
		}
	}
	for h.takeInBetween() {
	}
	var batches []*batch
	for _, b := range h.batches {
		if b != nil && !slices.Contains(batches, b) {
			batches = append(batches, b)
		}
	}
	for _, b := range batches {
		slices.Sort(b.held)
		slices.Sort(b.audits)
		h.refuseBlindReaders(b)
	}
	for _, b := range batches {
		h.appoint(project.Groups[group], b)
	}
}

func (s flatStep) mayBeHeld() bool {
	fill := s.Traits().Fills
	return fill != nil && *s.Enabled && !fill.Unheld
}

func (h *holding) follows(step, other int) bool { return h.waitsFor[step].Bit(other) == 1 }

// cover puts a load in one batch with each required audit after it that vouches for its table.
func (h *holding) cover(load int) {
	writes := h.access[load].Writes
	for audit, step := range h.steps {
		if !h.follows(audit, load) || !step.requiredAudit() {
			continue
		}
		named := writes.Overlap(h.access[audit].audited) && (!step.Audit.OfLoad || step.Needs[0] == h.steps[load].Name)
		// A table that had to be read on the way to the audit is one that the audit's SQL compares with.
		if named || writes.Overlap(h.access[audit].implied) && !h.readBefore(load, audit) {
			h.join(load, audit)
		}
	}
	for audit, step := range h.steps {
		if h.batches[load] == nil && h.follows(audit, load) && step.requiredAudit() && h.mayBeBehindView(load, audit) && !h.readBefore(load, audit) {
			h.join(load, audit)
		}
	}
}

// mayBeBehindView is true if an audit names nothing that the group fills, and does not refer to a load's table either.
// What it names in that database may then be a view of the table.
func (h *holding) mayBeBehindView(load, audit int) bool {
	subjects, writes := slices.Concat(h.access[audit].audited, h.access[audit].implied), h.access[load].Writes
	filled := slices.ContainsFunc(h.access, func(a Access) bool { return a.Writes.Named().Overlap(subjects) })
	return !filled && !writes.Overlap(h.access[audit].Reads) && subjects.Overlap(Tables{{Database: writes[0].Database}})
}

// readBefore tells whether a step would be refused if an audit held a load.
func (h *holding) readBefore(load, audit int) bool {
	for i, step := range h.steps {
		if !h.follows(i, audit) && !h.sees(i) && h.touches(i, load) && (!step.RehearsesWhileHeld() || !h.follows(audit, i)) {
			return true
		}
	}
	return false
}

// touches tells whether a step comes after a held one, and reads or changes one of its tables.
func (h *holding) touches(step, held int) bool {
	if !h.follows(step, held) || !*h.steps[step].Enabled {
		return false
	}
	return h.access[held].Writes.Overlap(h.access[step].Reads) || h.access[held].Writes.Overlap(h.access[step].Writes.Named())
}

// readsAlongside tells whether a step names a held table, and comes neither before nor after the load that fills it.
// The audit of another load of that table is meant for that load's rows.
func (h *holding) readsAlongside(step, held int) bool {
	tables := h.access[held].Writes
	if step == held || h.follows(step, held) || h.follows(held, step) || !tables.Overlap(h.access[step].Reads.Named()) {
		return false
	}
	writesSame := func(own int) bool { return tables.Overlap(h.access[own].Writes) }
	if b := h.batches[step]; b != nil && slices.ContainsFunc(b.held, writesSame) {
		return false
	}
	return *h.steps[step].Enabled && h.steps[held].FillsTable()
}

// sees tells whether a step can be shown held rows. An audit can, unless it has a command that reads tables.
func (h *holding) sees(step int) bool {
	return h.steps[step].Audit != nil && !slices.Contains(h.access[step].Reads, Table{})
}

// join merges the batches of two steps, and tells whether they were apart.
func (h *holding) join(a, b int) bool {
	for _, step := range []int{a, b} {
		switch {
		case h.batches[step] != nil:
		case h.steps[step].Audit != nil:
			h.batches[step] = &batch{audits: []int{step}}
		default:
			h.batches[step] = &batch{held: []int{step}}
		}
	}
	into, from := h.batches[b], h.batches[a]
	if into == from {
		return false
	}
	into.held, into.audits = append(into.held, from.held...), append(into.audits, from.audits...)
	for _, step := range slices.Concat(from.held, from.audits) {
		h.batches[step] = into
	}
	return true
}

// takeInBetween adds to a batch the steps that work on its rows before one of its audits: an update, and an audit or
// a load whose own rows are held too. It tells whether it added any.
func (h *holding) takeInBetween() (grew bool) {
	for held, b := range h.batches {
		if b == nil || h.steps[held].Audit != nil {
			continue
		}
		for i, step := range h.steps {
			b = h.batches[held]
			if !step.RehearsesWhileHeld() && h.batches[i] == nil || h.batches[i] == b || !h.touches(i, held) {
				continue
			}
			if slices.ContainsFunc(b.audits, func(audit int) bool { return h.follows(audit, i) }) {
				grew = h.join(i, held) || grew
			}
		}
	}
	return grew
}

// awaited names the first audit of a batch that a step does not wait for, or is -1.
func (h *holding) awaited(step int, b *batch) int {
	for _, audit := range b.audits {
		if !h.follows(step, audit) {
			return audit
		}
	}
	return -1
}

func (h *holding) refuseBlindReaders(b *batch) {
	for i, step := range h.steps {
		audit := h.awaited(i, b)
		inside := h.batches[i] == b
		if at := slices.IndexFunc(b.held, func(held int) bool { return h.readsAlongside(i, held) }); at >= 0 {
			h.refuseReader(i, b.held[at], audit)
			continue
		}
		if audit < 0 || h.sees(i) && (inside || h.batches[i] == nil) || inside && step.RehearsesWhileHeld() {
			continue
		}
		for _, held := range b.held {
			// Loads of one batch into one table are published in order.
			if h.touches(i, held) && (!inside || h.access[held].Writes.Overlap(h.access[i].Reads)) {
				h.refuseReader(i, held, audit)
				break
			}
		}
	}
}

func (h *holding) refuseReader(reader, held, audit int) {
	step, writer, gate := h.steps[reader], h.steps[held].Name, h.steps[audit].Name
	table, reads := h.access[held].Writes.Shared(h.access[reader].Reads)
	verb, way, ownWay := "reads", "Have it wait for "+gate, step.Traits().IfReadsHeld
	if h.follows(audit, reader) {
		way = "Move it after " + gate + "; or have only an audit before it name that table"
	}
	if !reads {
		table, _ = h.access[held].Writes.Shared(h.access[reader].Writes)
		verb, ownWay = "changes", step.Traits().IfChangesHeld
	}
	if ownWay != "" {
		way += "; or " + ownWay
	}
	_, readsUnknown := step.Uses().readsUnknown()
	switch {
	case step.Audit != nil && !h.sees(reader):
		verb = "has a command that may read"
		way = "Check it in SQL; or give the command reads_tables: false, if it reads none"
	case step.Audit == nil && readsUnknown:
		verb = "may read"
	}
	load := writer
	if !h.steps[held].FillsTable() {
		load = h.steps[h.batches[held].held[0]].Name
	}
	step.place.Fault("the step %s %s %s, but the rows from %s are held until %s passes, "+
		"so it would find only the old ones. %s; or set hold: false on %s",
		step.Name, verb, table.Name, writer, gate, way, load)
}

// appoint tells a batch's steps of its audits. If none of those waits for all the others, it adds one that does.
func (h *holding) appoint(group *Group, b *batch) {
	var names []string
	last := -1
	for _, audit := range b.audits {
		if slices.ContainsFunc(b.audits, func(other int) bool { return other != audit && !h.follows(audit, other) }) {
			names = append(names, h.steps[audit].Name)
		} else {
			last = audit
		}
	}
	if last >= 0 {
		names = append(names, h.steps[last].Name)
	} else {
		names = append(names, h.addPublisher(group, b, names))
	}
	for _, held := range b.held {
		h.steps[held].HeldBy = names
	}
}

// addPublisher puts an audit with no checks between a batch's audits and the steps that wait for them all.
func (h *holding) addPublisher(group *Group, b *batch, audits []string) string {
	like := h.steps[b.audits[len(b.audits)-1]]
	stem, _, _ := strings.Cut(like.Name, ".")
	publisher := &Step{
		Name: stem + ".publish", Needs: slices.Clone(audits), Layer: like.Layer, Tags: group.Tags, Enabled: new(true), Host: like.Host,
		Action: Action{Audit: &Audit{Connection: like.Audit.Connection}},
	}
	if group.Step(publisher.Name) != nil {
		publisher.Name = like.Name + ".publish"
	}
	if CheckName(publisher.Name) != nil || group.Step(publisher.Name) != nil {
		like.place.Fault("several audits hold one table, so Weir adds the step %s to publish it, "+
			"but that name is taken or too long; rename this audit", publisher.Name)
	}
	released := func(step int) bool { return h.awaited(step, b) < 0 }
	for i, step := range h.steps {
		if released(i) && !slices.ContainsFunc(h.needs[i], released) {
			step.Needs = append(slices.Clip(step.Needs), publisher.Name)
		}
	}
	group.Steps = slices.Insert(group.Steps, slices.Index(group.Steps, like.Step)+1, publisher)
	return publisher.Name
}
