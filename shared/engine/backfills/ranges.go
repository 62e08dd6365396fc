package backfills

import (
	"context"
	"iter"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// A range holds the cycles that the group's cron produces, and any other whose run is unfinished. Where no run may be
// created, as in a group that files start, it holds the runs that no one has set aside.

const maxRange = 100_000

// cyclesIn lists a range in order. There is at least one. A cycle with no run has no pass.
func cyclesIn(ctx context.Context, records *state.Store, newest *state.Version, group string, request BackfillRequest) (cycles []state.RunSummary, err error) {
	for run, err := range eachCycleIn(ctx, records, newest, group, request, "") {
		if err != nil {
			return nil, err
		}
		if cycles = append(cycles, run); len(cycles) > maxRange {
			return nil, refusal.Invalidf("a range may hold %d cycles, and this one has more", maxRange)
		}
	}
	switch {
	case len(cycles) > 0:
		return cycles, nil
	case newest.Project.Groups[group].Watch() != nil:
		return nil, refusal.Invalidf("%s runs when files arrive, so it has no past cycles to fill, and it has no run from %s to %s to carry on", group, request.From, request.To)
	}
	return nil, refusal.Invalidf("%s has no run from %s to %s to carry on", group, request.From, request.To)
}

// eachCycleIn goes through a range, or through what is left of it after a cycle. It ends after an error.
func eachCycleIn(ctx context.Context, records *state.Store, newest *state.Version, group string, request BackfillRequest, after string) iter.Seq2[state.RunSummary, error] {
	return func(yield func(state.RunSummary, error) bool) {
		r, err := rangeOf(newest, group, request, after)
		if err != nil {
			yield(state.RunSummary{}, err)
			return
		}
		nextCycle, stop := iter.Pull(r.scheduled)
		defer stop()
		cycle, more := nextCycle()
		// yieldBefore gives the cycles that have no run, up to one that has.
		yieldBefore := func(run *state.RunSummary) bool {
			for ; more && (run == nil || cycle.End.Before(run.Ends)); cycle, more = nextCycle() {
				if !yield(state.RunSummary{ID: jobs.RunID{Group: group, Cycle: cycle.Name}, Begins: cycle.Begin, Ends: cycle.End}, nil) {
					return false
				}
			}
			return true
		}
		for run, err := range state.Scan[state.RunSummary](ctx, records, store.Query{Partition: state.GroupPartition(group), After: state.AfterAll(r.first.Begin)}) {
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
func (r cycleRange) holds(run state.RunSummary) bool {
	return r.calendar.At(run.Begins).Name == run.ID.Cycle && (run.Outcome == "" || run.Outcome == state.Failed || r.existing && run.Outcome == state.Succeeded)
}

func rangeOf(v *state.Version, group string, request BackfillRequest, after string) (r cycleRange, err error) {
	definition, err := v.Group(group)
	if err != nil {
		return r, err
	}
	r.scheduled, err = v.Project.EachCycleBetween(group, request.From, request.To, after, request.All)
	if err != nil {
		return r, refusal.Invalidf("%s", err)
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
