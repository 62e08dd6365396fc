package engine

import (
	"context"
	"iter"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// A range holds the cycles that the group's cron produces, and any other whose run is unfinished. Where no run may be
// created, as in a group that files start, it holds the runs that no one has set aside.

const maxRange = 100_000

// cyclesIn lists a range in order. There is at least one. A cycle with no run has no pass.
func (e *Engine) cyclesIn(ctx context.Context, newest *version, group string, request BackfillRequest) (cycles []runSummary, err error) {
	for run, err := range e.eachCycleIn(ctx, newest, group, request, "") {
		if err != nil {
			return nil, err
		}
		if cycles = append(cycles, run); len(cycles) > maxRange {
			return nil, refuse(Invalid, "a range may hold %d cycles, and this one has more", maxRange)
		}
	}
	switch {
	case len(cycles) > 0:
		return cycles, nil
	case newest.Project.Groups[group].Watch() != nil:
		return nil, refuse(Invalid, "%s runs when files arrive, so it has no past cycles to fill, and it has no run from %s to %s to carry on", group, request.From, request.To)
	}
	return nil, refuse(Invalid, "%s has no run from %s to %s to carry on", group, request.From, request.To)
}

// eachCycleIn goes through a range, or through what is left of it after a cycle. It ends after an error.
func (e *Engine) eachCycleIn(ctx context.Context, newest *version, group string, request BackfillRequest, after string) iter.Seq2[runSummary, error] {
	return func(yield func(runSummary, error) bool) {
		r, err := newest.cycleRange(group, request, after)
		if err != nil {
			yield(runSummary{}, err)
			return
		}
		nextCycle, stop := iter.Pull(r.scheduled)
		defer stop()
		cycle, more := nextCycle()
		// yieldBefore gives the cycles that have no run, up to one that has.
		yieldBefore := func(run *runSummary) bool {
			for ; more && (run == nil || cycle.End.Before(run.Ends)); cycle, more = nextCycle() {
				if !yield(runSummary{ID: jobs.RunID{Group: group, Cycle: cycle.Name}, Begins: cycle.Begin, Ends: cycle.End}, nil) {
					return false
				}
			}
			return true
		}
		for run, err := range scan[runSummary](ctx, e, store.Query{Partition: groupPartition(group), After: afterAll(r.first.Begin)}) {
			if err != nil {
				yield(run, err)
				return
			}
			if run.Ends.After(r.last.End) {
				break
			}
			if !yieldBefore(&run) {
				return
			}
			scheduled := more && cycle.Name == run.ID.Cycle
			if scheduled {
				cycle, more = nextCycle()
			}
			if (scheduled || r.holds(run)) && !yield(run, nil) {
				return
			}
		}
		yieldBefore(nil)
	}
}

type cycleRange struct {
	calendar    calendar.Calendar
	first, last calendar.Cycle
	scheduled   iter.Seq[calendar.Cycle]
	// existing is set if no run may be created.
	existing bool
}

// holds is for a run that the cron does not produce. One from before the group changed its kind of cycle cannot be started.
func (r cycleRange) holds(run runSummary) bool {
	return r.calendar.At(run.Begins).Name == run.ID.Cycle && (run.Outcome == "" || run.Outcome == Failed || r.existing && run.Outcome == Succeeded)
}

func (v *version) cycleRange(group string, request BackfillRequest, after string) (r cycleRange, err error) {
	definition, err := v.group(group)
	if err != nil {
		return r, err
	}
	r.scheduled, err = v.Project.EachCycleBetween(group, request.From, request.To, after, request.All)
	if err != nil {
		return r, refuse(Invalid, "%s", err)
	}
	// EachCycleBetween has read all of these.
	r.calendar, _ = v.Project.Calendar(group)
	r.first, _ = r.calendar.Parse(request.From)
	r.last, _ = r.calendar.Parse(request.To)
	if after != "" {
		done, _ := r.calendar.Parse(after)
		r.first = r.calendar.At(done.End)
	}
	r.existing = request.Existing || definition.Watch() != nil
	if r.existing {
		r.scheduled = slices.Values([]calendar.Cycle{})
	}
	return r, nil
}
