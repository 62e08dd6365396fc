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

// maxRange is the most cycles that a range may hold.
const maxRange = 100_000

// cycleRange holds the cycles that the group's cron produces between two, and any other whose run is unfinished. Where
// no run may be created, as in a group that files start, it holds the runs that no one has stopped or skipped.
type cycleRange struct {
	group       string
	calendar    calendar.Calendar
	first, last calendar.Cycle
	// scheduled gives the cycles that are in the range even if they have no run.
	scheduled iter.Seq[calendar.Cycle]
	// onlyExisting is set if no run may be created.
	onlyExisting bool
}

// rangeOf returns the range of a request or, if after names a cycle, what is left of it after that one.
func rangeOf(version *state.Version, group string, request BackfillRequest, after string) (cycleRange, error) {
	definition, err := version.Group(group)
	if err != nil {
		return cycleRange{}, err
	}
	scheduled, err := version.Project.EachCycleBetween(group, request.From, request.To, after, request.All)
	if err != nil {
		return cycleRange{}, refusal.Invalidf("%s", err)
	}
	r := cycleRange{group: group, scheduled: scheduled, onlyExisting: request.Existing || definition.Watch() != nil}
	if r.onlyExisting {
		r.scheduled = slices.Values([]calendar.Cycle{})
	}
	// None of these can fail, since EachCycleBetween has read them all.
	r.calendar, _ = version.Project.Calendar(group)
	r.first, _ = r.calendar.Parse(request.From)
	r.last, _ = r.calendar.Parse(request.To)
	if after != "" {
		done, _ := r.calendar.Parse(after)
		r.first = r.calendar.At(done.End)
	}
	return r, nil
}

// cyclesIn lists the range of a request in order, and refuses one that is empty or too long.
func cyclesIn(
	ctx context.Context, records *state.Store, newest *state.Version, group string, request BackfillRequest,
) ([]state.RunSummary, error) {
	r, err := rangeOf(newest, group, request, "")
	if err != nil {
		return nil, err
	}
	var cycles []state.RunSummary
	for run, err := range r.all(ctx, records) {
		if err != nil {
			return nil, err
		}
		cycles = append(cycles, run)
		if len(cycles) > maxRange {
			return nil, refusal.Invalidf("a range may hold %d cycles, and this one has more", maxRange)
		}
	}
	if len(cycles) > 0 {
		return cycles, nil
	}
	if newest.Project.Groups[group].Watch() != nil {
		return nil, refusal.Invalidf("%s runs when files arrive, so it has no past cycles to fill, "+
			"and it has no run from %s to %s to carry on", group, request.From, request.To)
	}
	return nil, refusal.Invalidf("%s has no run from %s to %s to carry on", group, request.From, request.To)
}

// hasNoRun tells whether an item of a range stands for a cycle whose run has yet to be created.
func hasNoRun(cycle state.RunSummary) bool { return cycle.Pass == 0 }

// all merges the scheduled cycles with the runs that exist, in order. It ends after an error.
func (r cycleRange) all(ctx context.Context, records *state.Store) iter.Seq2[state.RunSummary, error] {
	return func(yield func(state.RunSummary, error) bool) {
		nextCycle, stop := iter.Pull(r.scheduled)
		defer stop()
		cycle, more := nextCycle()
		runs := store.Query{Partition: state.GroupPartition(r.group), After: state.AfterAll(r.first.Begin)}
		for run, err := range state.Scan[state.RunSummary](ctx, records, runs) {
			if err != nil {
				yield(run, err)
				return
			}
			if run.Ends.After(r.last.End) {
				break
			}
			for ; more && cycle.End.Before(run.Ends); cycle, more = nextCycle() {
				if !yield(r.withoutRun(cycle), nil) {
					return
				}
			}
			if more && cycle.Name == run.ID.Cycle {
				cycle, more = nextCycle()
			} else if !r.holdsUnscheduled(run) {
				continue
			}
			if !yield(run, nil) {
				return
			}
		}
		for ; more; cycle, more = nextCycle() {
			if !yield(r.withoutRun(cycle), nil) {
				return
			}
		}
	}
}

func (r cycleRange) withoutRun(cycle calendar.Cycle) state.RunSummary {
	return state.RunSummary{ID: jobs.RunID{Group: r.group, Cycle: cycle.Name}, Begins: cycle.Begin, Ends: cycle.End}
}

// holdsUnscheduled tells whether the range holds a run that is not among its scheduled cycles.
func (r cycleRange) holdsUnscheduled(run state.RunSummary) bool {
	// A run from before the group changed its kind of cycle cannot be started.
	if r.calendar.At(run.Begins).Name != run.ID.Cycle {
		return false
	}
	return run.Outcome == "" || run.Outcome == state.Failed || r.onlyExisting && run.Outcome == state.Succeeded
}
