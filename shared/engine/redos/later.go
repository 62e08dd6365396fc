package redos

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// A later cycle is redone with an earlier one if it has read that one's rows, or if the redo is to replace its own.

// laterRuns is the query for the runs of the same group that come after one, in order.
func laterRuns(run *state.Run) store.Query {
	return store.Query{Partition: state.GroupPartition(run.ID.Group), After: run.Place()}
}

// HasLaterReaders tells whether a run that goes on now may do so behind later cycles that would have read its rows.
func HasLaterReaders(ctx context.Context, records *state.Store, v *state.View) (bool, error) {
	// The schedule creates runs in order, so it is spared the read unless a step is known to need it.
	scheduled := len(v.Run.Starters) == 0
	if !v.Graph.HasLookback(func(lookback spec.Lookback) bool { return lookback.Span != "" || !scheduled }) {
		return false, nil
	}
	return records.HasLaterRuns(ctx, v)
}

// cycleRedo is a run with its place in the calendar, and what a redo changes in it.
type cycleRedo struct {
	*state.View
	cycles calendar.Calendar
	cycle  calendar.Cycle
	// writers are the steps that change data and are done again.
	writers []string
	// replacing are those writers whose rows each later cycle has to replace again.
	replacing []string
}

func newCycleRedo(v *state.View, steps []string) (cycleRedo, error) {
	cycles, err := v.Version.Project.Calendar(v.Run.ID.Group)
	if err != nil {
		return cycleRedo{}, err
	}
	writers := slices.DeleteFunc(slices.Clone(steps), func(name string) bool {
		return !v.Graph.Has(name) || !v.Graph.Step(name).ChangesData()
	})
	return cycleRedo{View: v, cycles: cycles, cycle: cycles.At(v.Run.Begins), writers: writers}, nil
}

// readersOf names the steps of this run that read what is redone in an earlier one, and those of which Weir cannot
// tell.
func (r cycleRedo) readersOf(earlier cycleRedo) (sure, unsure []string) {
	for _, step := range r.Graph.Steps {
		name := step.Name
		// The earlier run may be on a newer version, which this one would take if it were redone.
		for _, lookback := range slices.Concat(r.Graph.RedoOf(name).Lookbacks, earlier.Graph.RedoOf(name).Lookbacks) {
			writers := slices.DeleteFunc(slices.Clone(earlier.writers), func(writer string) bool {
				return !lookback.In(earlier.Graph.AccessOf(writer).Writes)
			})
			if len(writers) == 0 || !lookback.Reaches(r.cycles, r.cycle, earlier.cycle) {
				continue
			}
			if lookback.Span != "" {
				sure = lists.AppendNew(sure, name)
				continue
			}
			before := r.Graph.Before(name)
			if slices.ContainsFunc(writers, func(writer string) bool { return before[writer] || writer == name }) {
				unsure = lists.AppendNew(unsure, name)
			}
		}
	}
	return sure, unsure
}

// loadsOverwrittenBy names the loads of this run whose rows the redo of an earlier one replaces.
func (r cycleRedo) loadsOverwrittenBy(earlier cycleRedo) (loads []string) {
	for _, load := range earlier.replacing {
		if r.Graph.Has(load) && r.Graph.Step(load).ReplacesRows() && r.sharesTarget(load, earlier.Run.ID) {
			loads = append(loads, load)
		}
	}
	return loads
}

// sharesTarget tells whether a load, as this run defines it, writes the same rows in another run's cycle.
func (r cycleRedo) sharesTarget(load string, other jobs.RunID) bool {
	return TargetIn(r.View, load, r.Run.ID.Cycle) == TargetIn(r.View, load, other.Cycle)
}

// surelyAffects tells, without reading a later run, whether it is known to depend on what is redone in this one.
func (r cycleRedo) surelyAffects(later state.RunSummary) bool {
	if slices.ContainsFunc(r.replacing, func(load string) bool { return r.sharesTarget(load, later.ID) }) {
		return true
	}
	laterCycle := r.cycles.At(later.Begins)
	return r.Graph.HasLookback(func(lookback spec.Lookback) bool {
		return lookback.Span != "" && lookback.Reaches(r.cycles, laterCycle, r.cycle)
	})
}

func anySurelyAffects(redone []cycleRedo, later state.RunSummary) bool {
	// The latest cycle is the likeliest to matter.
	for _, earlier := range slices.Backward(redone) {
		if earlier.surelyAffects(later) {
			return true
		}
	}
	return false
}

// spreadToLater takes a notice through the group's later runs, in order. What it voids in one may void more in the
// next.
func (s *spreader) spreadToLater(ctx context.Context, notice Notice) error {
	if len(notice.Steps) == 0 {
		return nil
	}
	v, err := s.view(notice.Run.ID)
	if err != nil {
		return err
	}
	first, err := newCycleRedo(v, notice.Steps)
	if err != nil {
		return err
	}
	// Without a cycle to go through, a load that would replace later rows waits for a person.
	if !notice.Through.IsZero() {
		first.replacing = v.Graph.Replacing(first.writers)
	} else if !v.Graph.LooksBack() {
		return nil
	}
	redone := []cycleRedo{first}
	doubtful := 0
	for run, err := range state.Scan[state.RunSummary](ctx, s.records, laterRuns(v.Run)) {
		if err != nil {
			return err
		}
		if run.Ends.After(notice.Through) && !anySurelyAffects(redone, run) {
			// Such a run is read only to find out whether it is stale.
			doubtful++
			if doubtful > staleLimit || s.onStale == nil || !v.Graph.LooksBack() {
				continue
			}
		}
		next, err := s.spreadToCycle(ctx, run.ID, notice, redone)
		if err != nil {
			return err
		}
		if len(next.writers) > 0 {
			redone = append(redone, next)
		}
	}
	return nil
}

// spreadToCycle takes a notice to one later run, given what is redone before it, and returns what is redone in it.
func (s *spreader) spreadToCycle(
	ctx context.Context, id jobs.RunID, notice Notice, earlier []cycleRedo,
) (cycleRedo, error) {
	v, err := s.view(id)
	if err != nil {
		return cycleRedo{}, err
	}
	steps, err := s.voidAffected(ctx, v, notice, earlier)
	if err != nil {
		return cycleRedo{}, err
	}
	redo, err := newCycleRedo(v, steps)
	if err != nil {
		return cycleRedo{}, err
	}
	redo.replacing = v.Graph.Replacing(redo.writers)
	return redo, nil
}

// voidAffected voids, and returns, the steps of a later run that a notice names or that depend on what is redone.
func (s *spreader) voidAffected(
	ctx context.Context, v *state.View, notice Notice, earlier []cycleRedo,
) (steps []string, err error) {
	// A notice is spread again after a crash or a conflict, and must not void a run twice.
	if v.Run.RedoneFor == notice.id() {
		return voidedLast(v), nil
	}
	own, err := newCycleRedo(v, nil)
	if err != nil {
		return nil, err
	}
	var redo, unsure []string
	if notice.goesThrough(v.Run) {
		redo = slices.DeleteFunc(v.Graph.Names(), func(name string) bool {
			return notice.Named != "" && name != notice.Named
		})
	}
	for _, cycle := range earlier {
		readers, possibleReaders := own.readersOf(cycle)
		redo = append(redo, readers...)
		redo = append(redo, own.loadsOverwrittenBy(cycle)...)
		unsure = append(unsure, possibleReaders...)
	}
	if slices.ContainsFunc(redo, v.HasBegun) {
		steps, err = s.voidLater(ctx, v, notice, redo)
		if err != nil {
			return nil, err
		}
	}
	if s.onStale != nil && v.Run.Closed == nil && slices.ContainsFunc(unsure, v.HasBegun) {
		s.onStale(v)
	}
	return steps, nil
}

// voidLater has some steps of a later run done again, and returns all those that this voids.
func (s *spreader) voidLater(ctx context.Context, v *state.View, notice Notice, redo []string) ([]string, error) {
	if v.Run.Locked() {
		return nil, s.onSealed(v.Run, notice)
	}
	redo, err := WithReplaced(ctx, s.records, v, redo)
	if err != nil {
		return nil, err
	}
	requested := notice.goesThrough(v.Run)
	if requested {
		v.Run.Stopped = nil
	}
	voided, err := voidSteps(ctx, s.records, v, redo)
	if err != nil {
		return nil, err
	}
	v.Run.RedoneFor = notice.id()
	// A run that has a cycle to go through keeps its turn whatever the overlap rule.
	v.Run.Through = slices.MaxFunc([]time.Time{notice.Through, v.Run.Ends}, time.Time.Compare)
	if requested && notice.Named == "" {
		AwaitNeeds(v)
	}
	// Its own notice names no steps, since the one being spread goes on to the group's later runs.
	voided.notice = NewNotice(v, notice.Starter, nil)
	if err := s.onVoided(voided); err != nil {
		return nil, err
	}
	return voided.affected.Steps, nil
}

// voidedLast names the steps that the run's latest redo voided.
func voidedLast(v *state.View) []string {
	return slices.DeleteFunc(v.Graph.Names(), func(name string) bool { return v.Run.Redo[name] < v.Run.Renewed })
}
