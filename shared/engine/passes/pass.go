// Package passes answers the orchestrator. A pass is one execution over a run, in which each step asks what to do:
// work now, nothing, or park its token. Whoever changes that answer commits first and then wakes the token.
package passes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

// Executions starts the orchestrator's walks over runs.
type Executions interface {
	// Start begins a pass, unless it has begun before.
	Start(ctx context.Context, pass jobs.Pass, machine string) error
	// Running is false if the pass never began, or is over.
	Running(ctx context.Context, pass jobs.Pass, machine string) (bool, error)
}

// Driver starts passes, answers their questions, and ends them.
type Driver struct {
	// AfterEnd, if set, is told of each run that has gone as far as it can.
	AfterEnd func(context.Context, jobs.RunID)

	records      *state.Store
	admission    *admission.Controller
	attempts     *attempts.Executor
	holds        *holds.Keeper
	tokens       *Tokens
	orchestrator Executions
}

// NewDriver returns a driver that works on the same store as tokens.
func NewDriver(tokens *Tokens, executor *attempts.Executor, held *holds.Keeper, orchestrator Executions) *Driver {
	return &Driver{
		records:      tokens.records,
		admission:    tokens.admission,
		attempts:     executor,
		holds:        held,
		tokens:       tokens,
		orchestrator: orchestrator,
	}
}

// Launch sets going whatever follows from a change that a person has just made to a run.
func (d *Driver) Launch(ctx context.Context, id jobs.RunID) {
	spreadErr := d.SpreadRedos(ctx)
	carryErr := d.carryOn(ctx, id)
	d.records.LeaveToTick(ctx, id, errors.Join(spreadErr, carryErr))
}

// carryOn starts the run's pass, or ends it if there is nothing for it to do.
func (d *Driver) carryOn(ctx context.Context, id jobs.RunID) error {
	err := state.RetryConflicts(func() error {
		v, err := d.advanceStepsWithoutWork(ctx, id)
		switch {
		case err != nil || v.Run.Ended():
			return err
		case v.Over():
			return d.endPass(ctx, v)
		}
		return d.orchestrator.Start(ctx, v.Run.CurrentPass(), v.Run.Machine)
	})
	return errors.Join(err, d.tokens.wakeWithWaiters(ctx, id))
}

// advanceStepsWithoutWork records the skips that are due, and opens the gates of removed audits, for which no machine
// has a state. It returns a view from after that.
func (d *Driver) advanceStepsWithoutWork(ctx context.Context, id jobs.RunID) (*state.View, error) {
	for {
		v, err := d.admission.View(ctx, id)
		if err != nil {
			return nil, err
		}
		due := v.StepsThatAre(state.StepReady, state.StepLost)
		i := slices.IndexFunc(due, v.NeedsNoWork)
		if i < 0 {
			return v, nil
		}
		if _, err := d.Advance(ctx, Ask{Pass: v.Run.CurrentPass(), Step: due[i]}); err != nil {
			return nil, err
		}
	}
}

// EndPass records that a pass is over. If the run can still go on, it parks the token. A rollback runs against the
// direction of the graph, so its steps are done from here, one for each ask.
func (d *Driver) EndPass(ctx context.Context, ask Ask) (answer Answer, err error) {
	ask.Step = ""
	err = state.RetryConflicts(func() error {
		v, err := d.admission.View(ctx, ask.Pass.RunID)
		if err != nil {
			return err
		}
		answer = answerTo(v, ask)
		switch {
		case answer.Outcome == OutcomeAgain:
			_, err = d.Advance(ctx, Ask{Pass: ask.Pass, Step: v.NextUndo()})
			return err
		case answer.Outcome == OutcomeParked:
			answer, err = d.tokens.park(ctx, ask, answer)
			return err
		case answer.Outcome == OutcomeSuperseded || v.Run.Ended():
			return nil
		}
		return d.endPass(ctx, v)
	})
	if err == nil && d.AfterEnd != nil {
		d.AfterEnd(ctx, ask.Pass.RunID)
	}
	return answer, err
}

// endPass stores the outcome of a run that can go no further, with the alert that it calls for.
func (d *Driver) endPass(ctx context.Context, v *state.View) error {
	id := v.Run.ID
	// No tick looks at a run that has ended, so a wake that was lost has to be made up for first.
	if err := d.tokens.Wake(ctx, id); err != nil {
		return err
	}
	event := state.Event{
		Kind:    state.EventRunEnded,
		ID:      id.Step(""),
		Status:  v.Status(),
		Message: v.RunReason(),
		Next:    v.RunActions(),
		Took:    v.At.Sub(v.Run.Created),
	}
	var c state.Change
	if event.Status == state.Failed {
		subject := id.String() + " failed at " + lists.Some(v.StepsThatAre(state.StepFailed))
		next := advice.Sprintf("To see why: %s", advice.Status(id.String()))
		outbox.Add(&c, spec.AlertFailed, id.Step(""), subject, next)
	} else if becameLate(v, v.At) {
		markLate(v, &c)
	}
	v.Run.Outcome = event.Status
	c.PutRun(v.Run, ledger.Entry{Actor: ledger.Weir, Event: string(event.Status), Detail: event.Message, Next: event.Next})
	if err := d.records.Commit(ctx, &c); err != nil {
		return err
	}
	d.discardHeldRows(ctx, v)
	d.records.Observe(ctx, event)
	d.tokens.Follow(ctx, id, &c)
	return nil
}

// discardHeldRows drops the held rows for which there is no more use, now that a run has ended.
func (d *Driver) discardHeldRows(ctx context.Context, v *state.View) {
	id := v.Run.ID
	// An earlier pass may have held rows under another version, even if this one holds none.
	if v.Graph.Holds || v.Run.Pass > 1 {
		d.records.LeaveToTick(ctx, id, d.holds.DiscardNeedless(ctx, id, state.Now()))
	}
	if v.Graph.Holds && v.Run.Outcome == state.Succeeded {
		d.records.LeaveToTick(ctx, id, d.holds.DiscardOfClosedRuns(ctx, id.Group))
	}
}

// becameLate tells whether a run has passed its group's deadline, and has yet to be marked as late.
func becameLate(v *state.View, at time.Time) bool {
	deadline := time.Duration(v.Group().Deadline)
	return deadline != 0 && !v.Run.Late && v.Run.Closed == nil && at.Sub(v.Run.Due) > deadline
}

// markLate marks a run as late, and adds the alert to a change. The caller then writes the run.
func markLate(v *state.View, c *state.Change) {
	v.Run.Late = true
	subject := fmt.Sprintf("%s has passed its deadline of %s", v.Run.ID, time.Duration(v.Group().Deadline))
	next := advice.Sprintf("To see where it is: %s", advice.Status(v.Run.ID.String()))
	outbox.Add(c, spec.AlertDeadline, v.Run.ID.Step(""), subject, next)
}

// HandOver replaces a pass that cannot go on, such as one whose history is nearly full.
func (d *Driver) HandOver(ctx context.Context, pass jobs.Pass) error {
	return state.RetryConflicts(func() error {
		v, err := d.records.ViewOfRun(ctx, pass.RunID)
		if err != nil || v.Run.Pass != pass.Number || v.Run.Ended() {
			return err
		}
		return d.replacePass(ctx, v.Run, "could not go on")
	})
}

// replacePass starts a run's next pass. why says what became of the last, for the ledger.
func (d *Driver) replacePass(ctx context.Context, run *state.Run, why string) error {
	entry := ledger.Entry{Actor: ledger.Weir, Event: "continued", Detail: fmt.Sprintf("pass %d %s", run.Pass, why)}
	run.NextPass()
	var c state.Change
	c.PutRun(run, entry)
	if err := d.records.Commit(ctx, &c); err != nil {
		return err
	}
	d.records.LeaveToTick(ctx, run.ID, d.carryOn(ctx, run.ID))
	return nil
}

// SpreadRedos voids the runs that were built on redone ones, and sets them going again.
func (d *Driver) SpreadRedos(ctx context.Context) error {
	return redos.Spread(ctx, d.records, func(id jobs.RunID) { d.records.LeaveToTick(ctx, id, d.carryOn(ctx, id)) })
}
