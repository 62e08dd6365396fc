package redos

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/store"
)

// A run is stale if a step of it may have read an earlier cycle's rows, and those have been corrected since.

// staleLimit is how many of a group's redone runs are looked at, and how many runs after one may be called stale.
const staleLimit = 100

// staleRuns is the stale runs of one group, in order.
type staleRuns struct {
	runs []*state.View
	// corrected is the first run whose correction they may lack.
	corrected jobs.RunID
}

// add takes a run that comes after the others.
func (s *staleRuns) add(v *state.View) {
	if !slices.Contains(s.runs, v) {
		s.runs = append(s.runs, v)
	}
}

// describe names the runs, and ends with the rerun that makes them right.
func (s *staleRuns) describe(ctx context.Context, records *state.Store) (advice.Message, error) {
	cycles := make([]string, len(s.runs))
	for i, v := range s.runs {
		cycles[i] = v.Run.ID.Cycle
	}
	first, last := s.runs[0], s.runs[len(s.runs)-1]
	through, err := LastReplacer(ctx, records, first, last.Run.Summary())
	if err != nil {
		return advice.Message{}, err
	}
	rerun := advice.Rerun(first.Run.ID.String(), advice.RerunOptions{Through: through.ID.Cycle})
	return advice.Sprintf("the runs of %s for %s may be stale, "+
		"since Weir cannot tell whether they read the rows of %s. To redo them: %s",
		first.Run.ID.Group, lists.Some(cycles), s.corrected, rerun), nil
}

// StaleNeeds says which of the runs that a step's run was built on are stale, in one sentence for each group.
func StaleNeeds(ctx context.Context, records *state.Store, w *state.Work) (advice.Remarks, error) {
	var remarks advice.Remarks
	for _, group := range w.Version.Project.Groups[w.ID.Group].Needs {
		if !w.Version.Graph(group).LooksBack() {
			continue
		}
		stale, err := staleNeedsIn(ctx, records, w.Run, group)
		if err != nil {
			return advice.Remarks{}, err
		}
		if len(stale.runs) == 0 {
			continue
		}
		sentence, err := stale.describe(ctx, records)
		if err != nil {
			return advice.Remarks{}, err
		}
		remarks.Remark("%s", sentence)
	}
	return remarks, nil
}

// staleNeedsIn finds the stale runs of one group among those that a run was built on.
func staleNeedsIn(ctx context.Context, records *state.Store, run *state.Run, group string) (staleRuns, error) {
	corrected, err := correctedSince(ctx, records, group, run.Begins, run.Ends)
	if err != nil || len(corrected) == 0 {
		return staleRuns{}, err
	}
	var stale staleRuns
	for _, name := range slices.Sorted(maps.Keys(run.Built)) {
		id, _ := jobs.ParseID(name) // it was written from a RunID
		if id.Group != group {
			continue
		}
		needed, err := records.View(ctx, id.RunID)
		if err != nil {
			return staleRuns{}, err
		}
		i := slices.IndexFunc(corrected, func(earlier *state.View) bool { return mayLackCorrection(needed, earlier) })
		if i < 0 {
			continue
		}
		if len(stale.runs) == 0 {
			stale.corrected = corrected[i].Run.ID
		}
		stale.add(needed)
	}
	return stale, nil
}

// redoneBefore lists the last of a group's redone runs that sort before a place, the earliest first.
func redoneBefore(ctx context.Context, records *state.Store, group, place string) ([]state.RunSummary, error) {
	runs, err := state.List[state.RunSummary](ctx, records, store.Query{
		Partition: state.RedonePartition(group), After: place, Descending: true, Limit: staleLimit,
	})
	slices.Reverse(runs)
	return runs, err
}

// correctedSince lists a group's runs up to end that have been redone since begin, the earliest first.
func correctedSince(
	ctx context.Context, records *state.Store, group string, begin, end time.Time,
) ([]*state.View, error) {
	redone, err := redoneBefore(ctx, records, group, state.AfterAll(end))
	if err != nil {
		return nil, err
	}
	var views []*state.View
	for _, run := range redone {
		if run.Redone.Before(begin) {
			continue
		}
		v, err := records.View(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		views = append(views, v)
	}
	return views, nil
}

// mayLackCorrection tells whether a step of the run may have read rows that an earlier run has changed since.
func mayLackCorrection(v, earlier *state.View) bool {
	own, err := newCycleRedo(v, nil)
	if err != nil || earlier.Run.Place() >= v.Run.Place() {
		return false
	}
	for _, writer := range earlier.Graph.Names() {
		record := earlier.Step(writer)
		changed := record.Published
		if record.Latest.Rollback {
			changed = record.Latest.Ended
		}
		ranBeforeChange := func(reader string) bool {
			attempt := v.Step(reader).Latest
			return v.HasBegun(reader) && attempt.Status == state.Succeeded && attempt.Started.Before(changed)
		}
		correction, _ := newCycleRedo(earlier, []string{writer}) // its calendar is the run's
		sure, unsure := own.readersOf(correction)
		if slices.ContainsFunc(append(sure, unsure...), ranBeforeChange) {
			return true
		}
	}
	return false
}

// ChangedSince names the earlier cycles that were redone after this run had begun.
func ChangedSince(ctx context.Context, records *state.Store, v *state.View) ([]string, error) {
	begun := v.At
	for _, name := range v.Graph.Names() {
		started := v.Step(name).Latest.Started
		if v.HasBegun(name) && started.Before(begun) {
			begun = started
		}
	}
	redone, err := redoneBefore(ctx, records, v.Run.ID.Group, v.Run.Place())
	if err != nil {
		return nil, err
	}
	var cycles []string
	for _, run := range redone {
		if run.Redone.After(begun) && run.Redone.After(v.Run.Redone) {
			cycles = append(cycles, run.ID.Cycle)
		}
	}
	return cycles, nil
}
