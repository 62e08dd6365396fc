// Package admission decides whether a step that is ready in its own run must wait for another run: for its group's
// needs, the overlap rule, an exclusive task or a limit on concurrency. docs/architecture.md shows why no waits deadlock.
package admission

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Controller reads runs together with what they wait for.
type Controller struct {
	records *state.Store
	// isDriven is nil if something always carries each run on.
	isDriven  func(jobs.RunID) bool
	heartbeat time.Duration
}

// New returns a surveyor. isDriven, if set, tells whether any process is carrying a run on.
func New(records *state.Store, isDriven func(jobs.RunID) bool, heartbeat time.Duration) *Controller {
	return &Controller{records: records, isDriven: isDriven, heartbeat: heartbeat}
}

// View reads the whole run, and as much of other runs as it takes to tell what may start.
func (s *Controller) View(ctx context.Context, id jobs.RunID) (*state.View, error) {
	v, err := s.records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	return v, s.newInquiry().clearAll(ctx, v)
}

// ClearRun adds to a view what other runs mean for its steps.
func (s *Controller) ClearRun(ctx context.Context, v *state.View) error {
	return s.newInquiry().clearAll(ctx, v)
}

// ViewForStep reads only as much of a run as it takes to answer for one step, so that a long run costs no more a step.
func (s *Controller) ViewForStep(ctx context.Context, id jobs.StepID) (*state.View, Clearance, error) {
	v, err := s.records.ViewOfRun(ctx, id.RunID)
	if err != nil || !v.Graph.Has(id.Name) {
		return v, Clearance{}, err
	}
	if err := s.records.FillAround(ctx, v, id.Name); err != nil {
		return nil, Clearance{}, err
	}
	others := s.newInquiry()
	if v.Standing(id.Name) == state.StepReady {
		if err := others.clear(ctx, v, id.Name, true); err != nil {
			return nil, Clearance{}, err
		}
	}
	if standing := v.Standing(id.Name); standing == state.StepReady || standing == state.StepDone || standing == state.StepQueued && v.AwaitsWorker(id.Name) {
		return v, others.clearances[id], nil
	}
	// Any other answer depends on whether the rest of the run can go on.
	if v, err = s.records.View(ctx, id.RunID); err != nil {
		return nil, Clearance{}, err
	}
	others = s.newInquiry()
	err = others.clearAll(ctx, v)
	return v, others.clearances[id], err
}

func (s *Controller) driven(run *state.Run) bool {
	// The process that has just started a pass is about to drive it.
	return s.isDriven == nil || s.isDriven(run.ID) || state.Now().Sub(run.PassStarted) < 4*s.heartbeat
}
