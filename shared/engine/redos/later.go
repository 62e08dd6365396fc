package redos

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// A later cycle is redone with an earlier one if it has read that one's rows, or if the redo is to replace its own.

// alteration is what a redo changes in one cycle.
type alteration struct {
	*state.View
	cycles calendar.Calendar
	cycle  calendar.Cycle
	// steps are those that are done again, and replacing those of them whose rows every later cycle must replace again.
	steps, replacing []string
}

func alterationOf(v *state.View, steps []string) (a alteration, err error) {
	cycles, err := v.Version.Project.Calendar(v.Run.ID.Group)
	steps = slices.DeleteFunc(slices.Clone(steps), func(name string) bool { return !v.Graph.Has(name) || !v.Graph.Step(name).ChangesData() })
	if err == nil {
		a = alteration{View: v, steps: steps, cycles: cycles, cycle: cycles.At(v.Run.Begins)}
	}
	return a, err
}

// readersOf names the steps of a later run that read what was altered, and those of which Weir cannot tell.
func (later alteration) readersOf(earlier alteration) (sure, unsure []string) {
	g := later.Graph
	for _, step := range g.Steps {
		// The earlier run may be on a newer version, which the later one would take if it were redone.
		for _, lookback := range slices.Concat(g.RedoOf(step.Name).Lookbacks, earlier.Graph.RedoOf(step.Name).Lookbacks) {
			writers := slices.DeleteFunc(slices.Clone(earlier.steps), func(name string) bool { return !lookback.In(earlier.Graph.AccessOf(name).Writes) })
			if len(writers) == 0 || !lookback.Reaches(later.cycles, later.cycle, earlier.cycle) {
				continue
			}
			if lookback.Span != "" {
				sure = lists.AppendNew(sure, step.Name)
			} else if before := g.Before(step.Name); slices.ContainsFunc(writers, func(name string) bool { return before[name] || name == step.Name }) {
				unsure = lists.AppendNew(unsure, step.Name)
			}
		}
	}
	return sure, unsure
}

// HasLaterReaders tells whether a run that goes on now may do so behind later cycles that would have read its rows.
func HasLaterReaders(ctx context.Context, records *state.Store, v *state.View) (bool, error) {
	// The schedule creates runs in order, so it is spared the read unless a step is known to need it.
	scheduled := len(v.Run.Starters) == 0
	if !v.Graph.HasLookback(func(l spec.Lookback) bool { return l.Span != "" || !scheduled }) {
		return false, nil
	}
	return records.HasLaterRuns(ctx, v)
}

func (s *spreading) spreadToLater(ctx context.Context, notice Notice) error {
	if len(notice.Steps) == 0 {
		return nil
	}
	v, err := s.open(notice.Run.ID)
	if err != nil {
		return err
	}
	first, err := alterationOf(v, notice.Steps)
	if err != nil || notice.Through.IsZero() && !v.Graph.LooksBack() {
		return err
	}
	// Without a cycle to go through, a load that would replace later rows waits for a person.
	if !notice.Through.IsZero() {
		first.replacing = v.Graph.Replacing(first.steps)
	}
	all, unsure := []alteration{first}, 0
	for run, err := range state.Scan[state.RunSummary](ctx, s.records, store.Query{Partition: state.GroupPartition(v.Run.ID.Group), After: v.Run.Place()}) {
		if err != nil {
			return err
		}
		// The newest alteration is the likeliest to matter.
		concerned := !run.Ends.After(notice.Through)
		for i := len(all) - 1; i >= 0 && !concerned; i-- {
			concerned = all[i].concerns(run)
		}
		if !concerned {
			unsure++
			if unsure > recentRedos || s.stale == nil || !v.Graph.LooksBack() {
				continue
			}
		}
		later, err := s.open(run.ID)
		if err != nil {
			return err
		}
		steps, err := s.voidLater(ctx, later, notice, all)
		if err != nil {
			return err
		}
		next, err := alterationOf(later, steps)
		if err != nil {
			return err
		}
		next.replacing = later.Graph.Replacing(next.steps)
		if len(next.steps) > 0 {
			all = append(all, next)
		}
	}
	return nil
}

// concerns tells, without reading a later run, whether it is sure to depend on an alteration.
func (a alteration) concerns(later state.RunSummary) bool {
	own := a.cycles.At(later.Begins)
	return slices.ContainsFunc(a.replacing, func(load string) bool {
		return TargetIn(a.View, load, later.ID.Cycle) == TargetIn(a.View, load, a.Run.ID.Cycle)
	}) ||
		a.Graph.HasLookback(func(l spec.Lookback) bool { return l.Span != "" && l.Reaches(a.cycles, own, a.cycle) })
}

// voidLater returns the steps of a later run that a notice voids.
func (s *spreading) voidLater(ctx context.Context, v *state.View, notice Notice, earlier []alteration) ([]string, error) {
	if v.Run.RedoneFor == notice.id() {
		return voidedLast(v), nil
	}
	own, err := alterationOf(v, nil)
	if err != nil {
		return nil, err
	}
	var redo, unsure []string
	asked := !v.Run.Ends.After(notice.Through)
	if asked {
		redo = slices.DeleteFunc(v.Graph.Names(), func(name string) bool { return notice.Named != "" && name != notice.Named })
	}
	for _, a := range earlier {
		readers, doubted := own.readersOf(a)
		redo, unsure = append(redo, readers...), append(unsure, doubted...)
		for _, load := range a.replacing {
			if v.Graph.Has(load) && v.Graph.Step(load).ReplacesRows() && TargetIn(v, load, v.Run.ID.Cycle) == TargetIn(v, load, a.Run.ID.Cycle) {
				redo = append(redo, load)
			}
		}
	}
	var steps []string
	if slices.ContainsFunc(redo, v.HasBegun) {
		if redo, err = WithReplaced(ctx, s.records, v, redo); err != nil {
			return nil, err
		}
		if asked {
			v.Run.Stopped = nil
		}
		k, err := void(ctx, s.records, v, redo)
		if err != nil {
			return nil, err
		}
		// That keeps the cycles in order whatever the overlap rule.
		v.Run.RedoneFor, v.Run.Through = notice.id(), slices.MaxFunc([]time.Time{notice.Through, v.Run.Ends}, time.Time.Compare)
		if asked && notice.Named == "" {
			AwaitNeeds(v)
		}
		k.notice, steps = NewNotice(v, notice.Starter, nil), k.affected.Steps
		if err := s.voided(k); err != nil {
			return nil, err
		}
	}
	if s.stale != nil && v.Run.Closed == nil && slices.ContainsFunc(unsure, v.HasBegun) {
		s.stale(v)
	}
	return steps, nil
}

// voidedLast names the steps that the run's latest redo voided.
func voidedLast(v *state.View) []string {
	return slices.DeleteFunc(v.Graph.Names(), func(name string) bool { return v.Run.Redo[name] < v.Run.Renewed })
}
