package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// A later cycle is redone with an earlier one if it has read that one's rows, or if the redo is to replace its own.

// alteration is what a redo changes in one cycle.
type alteration struct {
	*view
	cycles calendar.Calendar
	cycle  calendar.Cycle
	// steps are those that are done again, and replacing those of them whose rows every later cycle must replace again.
	steps, replacing []string
}

func (v *view) altered(steps []string) (a alteration, err error) {
	cycles, err := v.version.Project.Calendar(v.run.ID.Group)
	steps = slices.DeleteFunc(slices.Clone(steps), func(name string) bool { return !v.graph.has(name) || !v.graph.byName[name].ChangesData() })
	if err == nil {
		a = alteration{view: v, steps: steps, cycles: cycles, cycle: cycles.At(v.run.Begins)}
	}
	return a, err
}

// readersOf names the steps of a later run that read what was altered, and those of which Weir cannot tell.
func (later alteration) readersOf(earlier alteration) (sure, unsure []string) {
	g := later.graph
	for _, step := range g.steps {
		// The earlier run may be on a newer version, which the later one would take if it were redone.
		for _, lookback := range slices.Concat(g.redo()[step.Name].Lookbacks, earlier.graph.redo()[step.Name].Lookbacks) {
			writers := slices.DeleteFunc(slices.Clone(earlier.steps), func(name string) bool { return !lookback.In(earlier.graph.access()[name].Writes) })
			if len(writers) == 0 || !lookback.Reaches(later.cycles, later.cycle, earlier.cycle) {
				continue
			}
			if lookback.Span != "" {
				sure = appendNew(sure, step.Name)
			} else if before := g.before(step.Name); slices.ContainsFunc(writers, func(name string) bool { return before[name] || name == step.Name }) {
				unsure = appendNew(unsure, step.Name)
			}
		}
	}
	return sure, unsure
}

// hasLookback tells whether any step has one that counts.
func (g *graph) hasLookback(counts func(spec.Lookback) bool) bool {
	return slices.ContainsFunc(g.steps, func(step *spec.Step) bool { return slices.ContainsFunc(g.redo()[step.Name].Lookbacks, counts) })
}

// looksBack tells whether a step may read the rows of earlier cycles.
func (g *graph) looksBack() bool { return g.hasLookback(func(spec.Lookback) bool { return true }) }

// looksBackOn tells whether a step reads what another has written in earlier cycles.
func (g *graph) looksBackOn(reader, writer string) bool {
	return slices.ContainsFunc(g.redo()[reader].Lookbacks, func(l spec.Lookback) bool { return l.Span != "" && l.In(g.access()[writer].Writes) })
}

// hasLaterReaders tells whether a run that goes on now may do so behind later cycles that would have read its rows.
func (e *Engine) hasLaterReaders(ctx context.Context, v *view) (bool, error) {
	// The schedule creates runs in order, so it is spared the read unless a step is known to need it.
	scheduled := len(v.run.Starters) == 0
	if !v.graph.hasLookback(func(l spec.Lookback) bool { return l.Span != "" || !scheduled }) {
		return false, nil
	}
	return e.hasLaterRuns(ctx, v)
}

func (e *Engine) hasLaterRuns(ctx context.Context, v *view) (bool, error) {
	later, err := e.options.Store.List(ctx, store.Query{Partition: groupPartition(v.run.ID.Group), After: v.run.place(), Limit: 1})
	return len(later) > 0, err
}

func (s *spreading) spreadToLater(ctx context.Context, notice redoNotice) error {
	if len(notice.Steps) == 0 {
		return nil
	}
	v, err := s.open(notice.Run.ID)
	if err != nil {
		return err
	}
	first, err := v.altered(notice.Steps)
	if err != nil || notice.Through.IsZero() && !v.graph.looksBack() {
		return err
	}
	// Without a cycle to go through, a load that would replace later rows waits for a person.
	if !notice.Through.IsZero() {
		first.replacing = v.graph.replacing(first.steps)
	}
	all, unsure := []alteration{first}, 0
	for run, err := range scan[runSummary](ctx, s.Engine, store.Query{Partition: groupPartition(v.run.ID.Group), After: v.run.place()}) {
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
			if unsure > recentRedos || s.stale == nil || !v.graph.looksBack() {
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
		next, err := later.altered(steps)
		if err != nil {
			return err
		}
		next.replacing = later.graph.replacing(next.steps)
		if len(next.steps) > 0 {
			all = append(all, next)
		}
	}
	return nil
}

// concerns tells, without reading a later run, whether it is sure to depend on an alteration.
func (a alteration) concerns(later runSummary) bool {
	own := a.cycles.At(later.Begins)
	return slices.ContainsFunc(a.replacing, func(load string) bool { return a.targetIn(load, later.ID.Cycle) == a.targetIn(load, a.run.ID.Cycle) }) ||
		a.graph.hasLookback(func(l spec.Lookback) bool { return l.Span != "" && l.Reaches(a.cycles, own, a.cycle) })
}

// voidLater returns the steps of a later run that a notice voids.
func (s *spreading) voidLater(ctx context.Context, v *view, notice redoNotice, earlier []alteration) ([]string, error) {
	if v.run.RedoneFor == notice.id() {
		return v.voidedLast(), nil
	}
	own, err := v.altered(nil)
	if err != nil {
		return nil, err
	}
	var redo, unsure []string
	asked := !v.run.Ends.After(notice.Through)
	if asked {
		redo = slices.DeleteFunc(v.graph.names(), func(name string) bool { return notice.Named != "" && name != notice.Named })
	}
	for _, a := range earlier {
		readers, doubted := own.readersOf(a)
		redo, unsure = append(redo, readers...), append(unsure, doubted...)
		for _, load := range a.replacing {
			if v.graph.has(load) && v.graph.byName[load].ReplacesRows() && v.targetIn(load, v.run.ID.Cycle) == v.targetIn(load, a.run.ID.Cycle) {
				redo = append(redo, load)
			}
		}
	}
	var steps []string
	if slices.ContainsFunc(redo, v.hasBegun) {
		if redo, err = s.withReplaced(ctx, v, redo); err != nil {
			return nil, err
		}
		if asked {
			v.run.Stopped = nil
		}
		k, err := s.void(ctx, v, redo)
		if err != nil {
			return nil, err
		}
		// That keeps the cycles in order whatever the overlap rule.
		v.run.RedoneFor, v.run.Through = notice.id(), slices.MaxFunc([]time.Time{notice.Through, v.run.Ends}, time.Time.Compare)
		if asked && notice.Named == "" {
			v.awaitNeeds()
		}
		k.notice, steps = v.notice(notice.Starter, nil), k.affected.Steps
		if err := s.voided(k); err != nil {
			return nil, err
		}
	}
	if s.stale != nil && v.run.Closed == nil && slices.ContainsFunc(unsure, v.hasBegun) {
		s.stale(v)
	}
	return steps, nil
}

// voidedLast names the steps that the run's latest redo voided.
func (v *view) voidedLast() []string {
	return slices.DeleteFunc(v.graph.names(), func(name string) bool { return v.run.Redo[name] < v.run.Renewed })
}
