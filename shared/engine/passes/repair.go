package passes

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Repair is a tick's work on one open run. It raises the deadline's alert when that is due, and does whatever a
// process stored and then failed to act on.
func (d *Driver) Repair(ctx context.Context, id jobs.RunID, at time.Time) error {
	v, err := d.records.ViewOfRun(ctx, id)
	if err != nil || v.Run.Ended() {
		return err
	}
	run := v.Run
	if becameLate(v, at) {
		var c state.Change
		markLate(v, &c)
		c.PutRun(run, ledger.Entry{Actor: ledger.Weir, Event: "alert", Detail: "passed its deadline"})
		if err := d.records.Commit(ctx, &c); err != nil {
			return err
		}
		// The run's record has changed, so the rest needs a new view.
		return d.Repair(ctx, id, at)
	}
	if len(run.Guards) > 0 || len(run.Skips) > 0 {
		if _, err := d.advanceStepsWithoutWork(ctx, id); err != nil {
			return err
		}
	}
	return d.tokens.Wake(ctx, id)
}

// Revive makes sure that an open run has an execution.
func (d *Driver) Revive(ctx context.Context, id jobs.RunID) error {
	v, err := d.records.ViewOfRun(ctx, id)
	if err != nil || v.Run.Ended() {
		return err
	}
	pass, machine := v.Run.CurrentPass(), v.Run.Machine
	running, err := d.orchestrator.Running(ctx, pass, machine)
	if err != nil || running {
		return err
	}
	// Either the pass never began, which this puts right, or it was cut short and cannot begin again.
	if err := d.orchestrator.Start(ctx, pass, machine); err != nil {
		return err
	}
	running, err = d.orchestrator.Running(ctx, pass, machine)
	if err != nil || running {
		return err
	}
	return d.replacePass(ctx, v.Run, "was aborted")
}

// TendGate expires a gate, or repeats its alert, when that is due.
func (d *Driver) TendGate(ctx context.Context, id jobs.StepID, at time.Time) error {
	v, standing, err := gates.View(ctx, d.records, id)
	if err != nil {
		return err
	}
	switch standing {
	case state.StepExpired:
		return d.expireGate(ctx, v, id)
	case state.StepAtGate:
		return gates.Remind(ctx, d.records, v, id, at)
	}
	return nil
}

func (d *Driver) expireGate(ctx context.Context, v *state.View, id jobs.StepID) error {
	if err := gates.Expire(ctx, d.records, v, id); err != nil {
		return err
	}
	d.records.LeaveToTick(ctx, id.RunID, d.tokens.wakeWithWaiters(ctx, id.RunID))
	return nil
}
