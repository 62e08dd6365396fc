package faults

import (
	"slices"
	"sync"

	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

// decisions are the commands that the auditor gives.
var decisions = []string{"approve", "reject", "send-back", "skip"}

func (c *cycle) gate() queries.StepStatus {
	steps := c.rest().Steps
	return steps[slices.IndexFunc(steps, func(step queries.StepStatus) bool { return step.Name == "gate" })]
}

func (c *cycle) approve() { c.decide("approve") }

func (c *cycle) reject() {
	c.decide("reject")
	c.note("(rejections)", 1)
}

func (c *cycle) sendBack() {
	c.decide("send-back", "--to", "append")
	c.note("(send-backs)", 1)
}

// decide sends its decision twice at once, half of the time.
func (c *cycle) decide(decision string, flags ...string) {
	args := append([]string{decision, c.id.Step("gate").String(), "--evidence", c.gate().Evidence, "--note", "seen"},
		flags...)
	var twice sync.WaitGroup
	if c.dice.IntN(2) == 0 {
		twice.Go(func() { c.weir(args...) })
		c.count("deliver a decision twice")
	}
	defer twice.Wait()
	c.insist(args...)
}

// skip names no evidence, so after a lost reply only the gate's status tells that it was done.
func (c *cycle) skip() {
	c.until(c.id.String()+" has its gate skipped", func() bool {
		code, _ := c.weir("skip", c.id.Step("gate").String(), "--note", "seen", "--yes")
		return code == 0 || c.gate().Status != state.Waiting
	})
	c.note("(gates skipped)", 1)
}
