package passes

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
)

// Outlook is what an orchestrator that polls needs to know of a run.
type Outlook struct {
	Pass jobs.Pass
	// Due names the steps to ask about now.
	Due []string
	// Unmet gives, for each step that waits for others in its run, the needs that are not yet met.
	Unmet map[string][]string
	// Active is false once the run has ended or waits for a person.
	Active bool
	// WaitsOn names the runs whose changes may let this one go on.
	WaitsOn []jobs.RunID
	// Idle is set if only such a change can: no step is due, running, backing off or waiting for a worker.
	Idle bool
}

// Outlook reads the whole run, and offers workers the steps that are ready for them.
func (d *Driver) Outlook(ctx context.Context, id jobs.RunID) (Outlook, error) {
	v, err := d.admission.View(ctx, id)
	if err != nil {
		return Outlook{}, err
	}
	outlook := Outlook{
		Pass:   v.Run.CurrentPass(),
		Due:    v.StepsThatAre(state.StepReady, state.StepLost, state.StepExpired),
		Unmet:  map[string][]string{},
		Active: v.Active(),
		Idle:   !v.Has(state.StepReady, state.StepRunning, state.StepLost, state.StepExpired, state.StepBackingOff),
	}
	for _, name := range v.StepsThatAre(state.StepStuck, state.StepQueued) {
		outlook.WaitsOn = append(outlook.WaitsOn, v.WaitOf(name).On...)
		if v.AwaitsWorker(name) {
			outlook.Idle = false
		}
	}
	for _, name := range v.StepsThatAre(state.StepAwaitingNeeds) {
		outlook.Unmet[name] = v.Unmet(name)
	}
	return outlook, workers.OfferReady(ctx, d.records, v)
}
