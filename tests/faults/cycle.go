package faults

import (
	"slices"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// cycle is one run, and what the model expects of it. Each move tells the reader what it may see before it acts.
type cycle struct {
	*Trial
	id jobs.RunID
	// before is the state before the run, now is that at its last rest, and passed is what its gate would publish.
	before, now, passed contents
	// files is the latest delivery.
	files delivery
}

// deliver puts the files in place, and returns the state at the gate, in which held tables are as they were.
func (c *cycle) deliver(d delivery) contents {
	put := func(name string, rows table, padding int) {
		c.runtime.Files.Put(name+"_"+d.date+".csv", rows.csv(padding))
	}
	// On AWS a load of a file of this size can pause.
	put("sales", d.sales, 700)
	put("events", d.events, 700)
	put("prices", d.prices, 0)
	put("accounts", d.accounts, 0)
	put("plans", d.plans, 0)
	put("members", d.members, 0)
	c.files = d
	c.passed = c.before.passed(d).keeping(c.now, "published")
	waiting := c.passed.keeping(c.now, c.held...)
	c.reader.allow(c.now, waiting)
	return waiting
}

func (c *cycle) toGate(d delivery, begin func()) {
	waiting := c.deliver(d)
	begin()
	c.reach(state.Waiting)
	c.checkGateQuery()
	c.settle(waiting)
}

// finished is the state after the last step.
func (c *cycle) finished() contents {
	return c.passed.with("published", slices.Concat(c.before["published"], c.files.events))
}

// pass takes the run from its gate to its end.
func (c *cycle) pass(decide func()) {
	c.reader.allow(c.now, c.finished())
	decide()
	c.reach(state.Succeeded)
	c.settle(c.finished())
	c.outcomes[c.id.String()] = finished
	c.note("(runs finished)", 1)
}

func (c *cycle) refuse() {
	c.reject()
	if status := c.rest(); status.Status != state.Failed {
		c.Fatalf("%s is %s after a rejection", c.id, status.Status)
	}
	c.settle(c.now)
}

// giveUp leaves a rejected run for good. What its unheld steps wrote stays.
func (c *cycle) giveUp(end func()) {
	end()
	c.settle(c.now)
}

// abandon rolls the run back from wherever it first comes to rest.
func (c *cycle) abandon(d delivery) {
	waiting := c.deliver(d)
	c.start()
	c.rest()
	c.reader.allow(c.before, waiting)
	c.takeBack()
}

// abandonApproved does the same after an approval, when a fault may have left it unknown whether the rows were
// published.
func (c *cycle) abandonApproved() {
	c.reader.allow(c.now, c.finished())
	c.approve()
	if c.server == nil {
		c.start()
	}
	c.rest()
	c.rollBack()
}

// rollBack takes back one step at a time, so the gate's tables do not change together, and sales loses its update
// first.
func (c *cycle) rollBack() {
	c.reader.allowApart(c.before, c.finished(), c.before.with("sales", slices.Concat(c.before["sales"], c.files.sales)))
	c.takeBack()
}

func (c *cycle) takeBack() {
	c.undo()
	c.settle(c.before)
	c.outcomes[c.id.String()] = rolledBack
	c.note("(runs rolled back)", 1)
}

func (c *cycle) settle(want contents) {
	c.now = want
	c.reader.allow(want)
	c.checkRows(want)
}

// outcome is how the operator left a run.
type outcome int

const (
	finished outcome = iota
	rolledBack
	stopped
	deleted
)
