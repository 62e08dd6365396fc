// Package admission decides whether a step that is ready in its own run must wait for another run: for its group's
// needs, the overlap rule, an exclusive task or a limit on concurrency. docs/architecture.md shows why these waits
// cannot deadlock.
package admission

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Controller reads runs together with what their steps wait for in other runs.
type Controller struct {
	records *state.Store
	// isDriven is nil if something always carries each run on.
	isDriven  func(jobs.RunID) bool
	heartbeat time.Duration
}

// New returns a controller. isDriven, if set, tells whether any process is carrying a run on.
func New(records *state.Store, isDriven func(jobs.RunID) bool, heartbeat time.Duration) *Controller {
	return &Controller{records: records, isDriven: isDriven, heartbeat: heartbeat}
}

// Clearance is the answer for one step: what has to happen before it starts, or the slots that it starts with.
type Clearance struct {
	// Admit, if set, gives the pass of each run that meets the group's needs. The function Admit must record them
	// before the step starts.
	Admit map[string]int
	// Outdated is set if a redo of another run has yet to spread, and the step must not start until it has.
	Outdated bool
	// Fresh is set if the slots were read for this step alone. Only then may the step be claimed with them.
	Fresh bool

	// wait, if set, says why the step cannot start here and now.
	wait *state.Wait
	// slots are to be written in the transaction that claims the step.
	slots []*slot
}

// View reads the whole run, and as much of other runs as it takes to tell what may start.
func (c *Controller) View(ctx context.Context, id jobs.RunID) (*state.View, error) {
	v, err := c.records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	return v, c.ClearRun(ctx, v)
}

// ClearRun delays, in a view that has been read already, each ready step that must wait for another run.
func (c *Controller) ClearRun(ctx context.Context, v *state.View) error {
	return c.newInquiry().clearRun(ctx, v)
}

// ViewForStep reads only as much of a run as it takes to answer for one step, so that a step of a long run costs no
// more than one of a short run.
func (c *Controller) ViewForStep(ctx context.Context, id jobs.StepID) (*state.View, Clearance, error) {
	v, err := c.records.ViewOfRun(ctx, id.RunID)
	if err != nil {
		return nil, Clearance{}, err
	}
	if !v.Graph.Has(id.Name) {
		return v, Clearance{}, nil
	}
	if err := c.records.FillAround(ctx, v, id.Name); err != nil {
		return nil, Clearance{}, err
	}
	var cleared Clearance
	if v.Standing(id.Name) == state.StepReady {
		cleared, err = c.newInquiry().clearStep(ctx, v, id.Name)
		if err != nil {
			return nil, Clearance{}, err
		}
		cleared.Fresh = true
	}
	standing := v.Standing(id.Name)
	leftToWorker := standing == state.StepQueued && v.AwaitsWorker(id.Name)
	if standing == state.StepReady || standing == state.StepDone || leftToWorker {
		return v, cleared, nil
	}
	// Any other answer depends on whether the rest of the run can go on.
	return c.wholeViewForStep(ctx, id)
}

func (c *Controller) wholeViewForStep(ctx context.Context, id jobs.StepID) (*state.View, Clearance, error) {
	v, err := c.records.View(ctx, id.RunID)
	if err != nil {
		return nil, Clearance{}, err
	}
	q := c.newInquiry()
	if err := q.clearRun(ctx, v); err != nil {
		return nil, Clearance{}, err
	}
	return v, q.clearances[id], nil
}

// driven tells whether some process is carrying a run on, or is about to.
func (c *Controller) driven(run *state.Run) bool {
	// The process that has just started a pass is about to drive it.
	return c.isDriven == nil || c.isDriven(run.ID) || state.Now().Sub(run.PassStarted) < 4*c.heartbeat
}
