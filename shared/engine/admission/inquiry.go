package admission

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// inquiry answers what other runs mean for a step that is ready in its own: its group's needs, the overlap rule, and
// the limits on concurrency. It reads each thing once.
type inquiry struct {
	*Controller
	views      map[jobs.RunID]*state.View
	cleared    map[jobs.RunID]bool
	slots      map[string][]*slot
	holding    map[holder]bool
	clearances map[jobs.StepID]Clearance
	admissions map[jobs.RunID]Clearance
	listed     map[store.Query][]store.Item
	// promised counts the places in each slot that steps cleared so far are about to take.
	promised map[string]int
}

func (s *Controller) newInquiry() *inquiry {
	return &inquiry{
		Controller: s, views: map[jobs.RunID]*state.View{}, cleared: map[jobs.RunID]bool{}, slots: map[string][]*slot{},
		holding: map[holder]bool{}, clearances: map[jobs.StepID]Clearance{}, admissions: map[jobs.RunID]Clearance{}, listed: map[store.Query][]store.Item{}, promised: map[string]int{},
	}
}

// Clearance is the answer for one step.
type Clearance struct {
	// wait, if set, says why the step cannot start here and now.
	wait *state.Wait
	// Admit, if set, holds the runs that meet the group's needs. They are to be recorded first.
	Admit map[string]int
	// Outdated means that a needed run has been redone, which has yet to void this one.
	Outdated bool
	// claims are the slots to write together with the step's claim. They are kept only if fresh is set.
	claims []*slot
	Fresh  bool
}

func (s *inquiry) clearAll(ctx context.Context, v *state.View) error {
	s.views[v.Run.ID], s.cleared[v.Run.ID] = v, true
	for _, name := range v.StepsThatAre(state.StepReady) {
		if err := s.clear(ctx, v, name, false); err != nil {
			return err
		}
	}
	return nil
}

// clear lowers a ready step's standing if it must wait. Only a survey's first answer is fresh enough to claim on.
func (s *inquiry) clear(ctx context.Context, v *state.View, name string, fresh bool) error {
	c, err := s.clearance(ctx, v, name)
	c.Fresh = fresh
	s.clearances[v.Run.ID.Step(name)] = c
	if c.wait != nil {
		v.Delay(name, c.wait)
	}
	return err
}

func (s *inquiry) clearance(ctx context.Context, v *state.View, name string) (c Clearance, err error) {
	if v.Run.Ended() {
		return Clearance{wait: &state.Wait{Reason: "was not reached before the run ended"}}, nil
	}
	if v.NeedsNoWork(name) {
		return c, nil
	}
	forward := name != v.NextUndo()
	if forward {
		c, err = s.admission(ctx, v)
	} else {
		c.Outdated, err = redos.Outdated(ctx, s.records, v.Run)
	}
	if err != nil || c.wait != nil || c.Outdated {
		return c, err
	}
	// Slots are read before other runs are, so that a claim made in between spoils this one.
	if c.claims, c.wait, err = s.takeSlots(ctx, v, name); err != nil {
		return c, err
	}
	rules := []func(context.Context, *state.View, string) (*state.Wait, error){s.overwrite, s.earlierRuns, s.laterRollbacks, s.exclusiveTask}
	if v.Run.RedoneFor != "" {
		// In a long replay most runs wait their turn, and finding that out spares each a look at all the later ones.
		rules[0], rules[1] = rules[1], rules[0]
	}
	for _, rule := range rules {
		if !forward {
			break
		}
		// A reason that needs a person says more than a slot that is full.
		if found, err := rule(ctx, v, name); err != nil || found != nil {
			return Clearance{wait: found}, err
		}
	}
	step := v.Graph.Step(name)
	switch {
	case c.wait != nil || c.Admit != nil:
	case step.Host != "" && *step.Enabled && (!forward || !state.PassedBy(v.Version, v.Run, step)):
		live, err := workers.AnyAlive(ctx, s.records, step.Host)
		c.wait = &state.Wait{Reason: "waits for a worker of host " + step.Host, Brief: live, ForWorker: true}
		if !live {
			c.wait.Next = []advice.Action{advice.Worker(step.Host)}
			c.wait.Reason += ", which has none: start " + c.wait.Next[0].Text
		}
		return c, err
	default:
		for _, slot := range c.claims {
			s.promised[slot.name]++
		}
	}
	return c, nil
}

// admission is what the group's needs mean, which is the same for each of a run's steps.
func (s *inquiry) admission(ctx context.Context, v *state.View) (c Clearance, err error) {
	c, known := s.admissions[v.Run.ID]
	if known {
		return c, nil
	}
	if !v.Run.Admitted {
		c.Admit, c.wait, err = s.groupNeeds(ctx, v)
	}
	if err == nil && c.wait == nil && (len(v.Run.Built) > 0 || !v.Run.Redone.IsZero()) {
		c.Outdated, err = redos.Outdated(ctx, s.records, v.Run)
	}
	if err == nil {
		s.admissions[v.Run.ID] = c
	}
	return c, err
}

func (s *inquiry) other(ctx context.Context, id jobs.RunID) (*state.View, error) {
	if s.views[id] == nil {
		v, err := s.records.View(ctx, id)
		if err != nil {
			return nil, err
		}
		s.views[id] = v
	}
	return s.views[id], nil
}

// listOnce is for the lists that each ready step of a run would read again.
func (s *inquiry) listOnce(ctx context.Context, query store.Query) (items []store.Item, err error) {
	items, known := s.listed[query]
	if !known {
		if items, err = s.records.ListItems(ctx, query); err == nil {
			s.listed[query] = items
		}
	}
	return items, err
}

// waitFor finds out whether the other run is moving.
func (s *inquiry) waitFor(ctx context.Context, id jobs.RunID, format string, args ...any) (*state.Wait, error) {
	v, err := s.other(ctx, id)
	if err != nil {
		return nil, err
	}
	w := &state.Wait{Reason: fmt.Sprintf(format, args...), On: []jobs.RunID{id}, Cause: id, Brief: v.Has(state.StepRunning)}
	if w.Brief || !v.Active() || !s.driven(v.Run) {
		return w, nil
	}
	if !s.cleared[id] {
		// The other run's places in slots are its own to promise.
		aside := *s
		aside.promised = map[string]int{}
		err = aside.clearAll(ctx, v)
	}
	w.Brief = v.Active()
	return w, err
}
