package admission

import (
	"context"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// inquiry finds out what other runs mean for the steps that are ready in their own. It lasts for one answer, and reads
// each thing once.
type inquiry struct {
	*Controller

	// These keep what has been read.
	views      map[jobs.RunID]*state.View
	lists      map[store.Query][]store.Item
	slots      map[string][]*slot
	holderLive map[holder]bool

	// These keep what has been worked out.
	clearedRuns map[jobs.RunID]bool
	admissions  map[jobs.RunID]Clearance
	clearances  map[jobs.StepID]Clearance
	// promised counts the places in each slot that steps cleared so far are about to take.
	promised map[string]int
}

func (c *Controller) newInquiry() *inquiry {
	return &inquiry{
		Controller:  c,
		views:       map[jobs.RunID]*state.View{},
		lists:       map[store.Query][]store.Item{},
		slots:       map[string][]*slot{},
		holderLive:  map[holder]bool{},
		clearedRuns: map[jobs.RunID]bool{},
		admissions:  map[jobs.RunID]Clearance{},
		clearances:  map[jobs.StepID]Clearance{},
		promised:    map[string]int{},
	}
}

// clearRun clears each of a run's ready steps.
func (q *inquiry) clearRun(ctx context.Context, v *state.View) error {
	q.views[v.Run.ID] = v
	q.clearedRuns[v.Run.ID] = true
	for _, name := range v.StepsThatAre(state.StepReady) {
		cleared, err := q.clearStep(ctx, v, name)
		if err != nil {
			return err
		}
		q.clearances[v.Run.ID.Step(name)] = cleared
	}
	return nil
}

// clearStep returns a ready step's clearance, and delays the step in the view if it must wait.
func (q *inquiry) clearStep(ctx context.Context, v *state.View, name string) (Clearance, error) {
	cleared, err := q.clearance(ctx, v, name)
	if err != nil {
		return Clearance{}, err
	}
	if cleared.wait != nil {
		v.Delay(name, cleared.wait)
	}
	return cleared, nil
}

// clearance asks in turn about the group's needs, slots, the order of runs, and workers.
func (q *inquiry) clearance(ctx context.Context, v *state.View, name string) (cleared Clearance, err error) {
	if v.Run.Ended() {
		return Clearance{wait: &state.Wait{Reason: "was not reached before the run ended"}}, nil
	}
	if v.NeedsNoWork(name) {
		return Clearance{}, nil
	}
	// A rollback waits neither for the group's needs nor for its turn among runs.
	undoing := name == v.NextUndo()
	if undoing {
		cleared.Outdated, err = redos.Outdated(ctx, q.records, v.Run)
	} else {
		cleared, err = q.admission(ctx, v)
	}
	if err != nil {
		return Clearance{}, err
	}
	if cleared.wait != nil || cleared.Outdated {
		return cleared, nil
	}

	// Slots are read before other runs are, so that a claim made in between makes this one conflict.
	cleared.slots, cleared.wait, err = q.takeSlots(ctx, v, name)
	if err != nil {
		return Clearance{}, err
	}
	if !undoing {
		wait, err := q.waitForTurn(ctx, v, name)
		if err != nil {
			return Clearance{}, err
		}
		// A reason that may need a person says more than a slot that is full.
		if wait != nil {
			return Clearance{wait: wait}, nil
		}
	}
	if cleared.wait != nil || cleared.Admit != nil {
		return cleared, nil
	}

	step := v.Graph.Step(name)
	if step.Host != "" && *step.Enabled && (undoing || !state.PassedBy(v.Version, v.Run, step)) {
		cleared.wait, err = q.waitForWorker(ctx, step.Host)
		return cleared, err
	}
	for _, slot := range cleared.slots {
		q.promised[slot.name]++
	}
	return cleared, nil
}

// admission returns what the group's needs mean for a run, which is the same for each of its steps.
func (q *inquiry) admission(ctx context.Context, v *state.View) (cleared Clearance, err error) {
	if known, ok := q.admissions[v.Run.ID]; ok {
		return known, nil
	}
	if !v.Run.Admitted {
		cleared.Admit, cleared.wait, err = q.groupNeeds(ctx, v)
		if err != nil {
			return Clearance{}, err
		}
	}
	mayBeOutdated := len(v.Run.Built) > 0 || !v.Run.Redone.IsZero()
	if cleared.wait == nil && mayBeOutdated {
		cleared.Outdated, err = redos.Outdated(ctx, q.records, v.Run)
		if err != nil {
			return Clearance{}, err
		}
	}
	q.admissions[v.Run.ID] = cleared
	return cleared, nil
}

func (q *inquiry) waitForWorker(ctx context.Context, host string) (*state.Wait, error) {
	alive, err := workers.AnyAlive(ctx, q.records, host)
	if err != nil {
		return nil, err
	}
	wait := &state.Wait{Reason: "waits for a worker of host " + host, Brief: alive, ForWorker: true}
	if !alive {
		startWorker := advice.Worker(host)
		wait.Reason += ", which has none: start " + startWorker.Text
		wait.Next = []advice.Action{startWorker}
	}
	return wait, nil
}

// waitForRun returns a wait for another run, which is brief if that run is moving.
func (q *inquiry) waitForRun(ctx context.Context, id jobs.RunID, reason string) (*state.Wait, error) {
	other, err := q.viewOnce(ctx, id)
	if err != nil {
		return nil, err
	}
	moving, err := q.isMoving(ctx, other)
	if err != nil {
		return nil, err
	}
	return &state.Wait{Reason: reason, On: []jobs.RunID{id}, Cause: id, Brief: moving}, nil
}

// isMoving tells whether a run will go further without a person.
func (q *inquiry) isMoving(ctx context.Context, v *state.View) (bool, error) {
	if v.Has(state.StepRunning) {
		return true, nil
	}
	if !v.Active() || !q.driven(v.Run) {
		return false, nil
	}
	// Its ready steps may be waiting for a third run.
	if !q.clearedRuns[v.Run.ID] {
		// The places that they would take in slots do not count against the run that is asking.
		aside := *q
		aside.promised = map[string]int{}
		if err := aside.clearRun(ctx, v); err != nil {
			return false, err
		}
	}
	return v.Active(), nil
}

func (q *inquiry) viewOnce(ctx context.Context, id jobs.RunID) (*state.View, error) {
	if v, ok := q.views[id]; ok {
		return v, nil
	}
	v, err := q.records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	q.views[id] = v
	return v, nil
}

// listOnce is for the lists that each ready step of a run would read again.
func (q *inquiry) listOnce(ctx context.Context, query store.Query) ([]store.Item, error) {
	if items, ok := q.lists[query]; ok {
		return items, nil
	}
	items, err := q.records.ListItems(ctx, query)
	if err != nil {
		return nil, err
	}
	q.lists[query] = items
	return items, nil
}
