package passes

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

func (d *Driver) Repair(ctx context.Context, id jobs.RunID, at time.Time) error {
	v, err := d.records.ViewOfRun(ctx, id)
	if err != nil || v.Run.Ended() {
		return err
	}
	run := v.Run
	if c := (state.Change{}); checkDeadline(v, &c, at) {
		c.PutRun(run, ledger.Entry{Actor: ledger.Weir, Event: "alert", Detail: "passed its deadline"})
		if err := d.records.Commit(ctx, &c); err != nil {
			return err
		}
		return d.Repair(ctx, id, at)
	}
	if len(run.Guards) > 0 || len(run.Skips) > 0 {
		if _, err := d.advanceIdleSteps(ctx, id); err != nil {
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
	orchestrator, run := d.orchestrator, v.Run
	going, err := orchestrator.Running(ctx, run.CurrentPass(), run.Machine)
	if err == nil && !going {
		// Either the pass never began, which this puts right, or it was cut short and cannot begin again.
		if err = orchestrator.Start(ctx, run.CurrentPass(), run.Machine); err == nil {
			going, err = orchestrator.Running(ctx, run.CurrentPass(), run.Machine)
		}
	}
	if err != nil || going {
		return err
	}
	return d.replacePass(ctx, run, "was aborted")
}

// TendGate expires a gate, or repeats its alert, when that is due.
func (d *Driver) TendGate(ctx context.Context, id jobs.StepID, at time.Time) error {
	switch v, standing, err := gates.View(ctx, d.records, id); {
	case err != nil:
		return err
	case standing == state.StepExpired:
		return d.expireGate(ctx, v, id)
	case standing == state.StepAtGate:
		return gates.Remind(ctx, d.records, v, id, at)
	}
	return nil
}

func (d *Driver) expireGate(ctx context.Context, v *state.View, id jobs.StepID) error {
	if err := gates.Expire(ctx, d.records, v, id); err != nil {
		return err
	}
	d.records.LeaveToTick(ctx, id.RunID, d.tokens.wakeAround(ctx, id.RunID))
	return nil
}
