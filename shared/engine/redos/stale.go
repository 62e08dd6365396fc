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

// recentRedos is how many of a group's redone runs are looked at, and how many runs after one may be called stale.
const recentRedos = 100

// staleness is the stale runs of one group, in order.
type staleness struct {
	runs []*state.View
	// corrected is the first run whose correction they may lack.
	corrected jobs.RunID
}

// add takes a run that comes after the others.
func (s *staleness) add(v *state.View) {
	if !slices.Contains(s.runs, v) {
		s.runs = append(s.runs, v)
	}
}

// describeStale ends with the rerun that makes the runs right.
func describeStale(ctx context.Context, records *state.Store, s staleness) (advice.Message, error) {
	names := make([]string, len(s.runs))
	for i, v := range s.runs {
		names[i] = v.Run.ID.Cycle
	}
	first, last := s.runs[0], s.runs[len(s.runs)-1]
	through, err := LastReplacer(ctx, records, first, last.Run.Summary())
	rerun := advice.Rerun(first.Run.ID.String(), advice.RerunOptions{Through: through.ID.Cycle})
	return advice.Sprintf("the runs of %s for %s may be stale, since Weir cannot tell whether they read the rows of %s. To redo them: %s",
		first.Run.ID.Group, lists.Some(names), s.corrected, rerun), err
}

// StaleNeeds says which of the runs that one was built on are stale, a sentence for each group.
func StaleNeeds(ctx context.Context, records *state.Store, w *state.Work) (sentences advice.Remarks, err error) {
	for _, group := range w.Version.Project.Groups[w.ID.Group].Needs {
		if !w.Version.Graph(group).LooksBack() {
			continue
		}
		corrected, err := correctedSince(ctx, records, group, w.Run.Begins, w.Run.Ends)
		if err != nil {
			return sentences, err
		}
		var found staleness
		for _, name := range slices.Sorted(maps.Keys(w.Run.Built)) {
			id, _ := jobs.ParseID(name) // it was written from a RunID
			if id.Group != group || len(corrected) == 0 {
				continue
			}
			v, err := records.View(ctx, id.RunID)
			if err != nil {
				return sentences, err
			}
			if at := slices.IndexFunc(corrected, func(earlier *state.View) bool { return mayLack(v, earlier) }); at >= 0 {
				found.add(v)
				if len(found.runs) == 1 {
					found.corrected = corrected[at].Run.ID
				}
			}
		}
		if len(found.runs) > 0 {
			sentence, err := describeStale(ctx, records, found)
			sentences.Remark("%s", sentence)
			if err != nil {
				return sentences, err
			}
		}
	}
	return sentences, nil
}

// correctedSince lists a group's runs up to end that have been redone since begin, the earliest first.
func correctedSince(ctx context.Context, records *state.Store, group string, begin, end time.Time) (views []*state.View, err error) {
	changed, err := state.List[state.RunSummary](ctx, records, store.Query{Partition: state.RedonePartition(group), After: state.AfterAll(end), Descending: true, Limit: recentRedos})
	for _, run := range slices.Backward(changed) {
		if run.Redone.Before(begin) {
			continue
		}
		v, err := records.View(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		views = append(views, v)
	}
	return views, err
}

// mayLack tells whether a step of the run may have read rows that an earlier run has changed since.
func mayLack(v *state.View, earlier *state.View) bool {
	own, err := alterationOf(v, nil)
	if err != nil || earlier.Run.Place() >= v.Run.Place() {
		return false
	}
	for _, writer := range earlier.Graph.Names() {
		record := earlier.Step(writer)
		changed := record.Published
		if record.Latest.Rollback {
			changed = record.Latest.Ended
		}
		altered, _ := alterationOf(earlier, []string{writer}) // its calendar is the run's
		sure, unsure := own.readersOf(altered)
		if slices.ContainsFunc(append(sure, unsure...), func(name string) bool {
			attempt := v.Step(name).Latest
			return v.HasBegun(name) && attempt.Status == state.Succeeded && attempt.Started.Before(changed)
		}) {
			return true
		}
	}
	return false
}

// ChangedSince names the earlier cycles that were redone after this run had begun.
func ChangedSince(ctx context.Context, records *state.Store, v *state.View) (cycles []string, err error) {
	begun := v.At
	for _, name := range v.Graph.Names() {
		if started := v.Step(name).Latest.Started; v.HasBegun(name) && started.Before(begun) {
			begun = started
		}
	}
	changed, err := state.List[state.RunSummary](ctx, records, store.Query{Partition: state.RedonePartition(v.Run.ID.Group), After: v.Run.Place(), Descending: true, Limit: recentRedos})
	for _, run := range slices.Backward(changed) {
		if run.Redone.After(begun) && run.Redone.After(v.Run.Redone) {
			cycles = append(cycles, run.ID.Cycle)
		}
	}
	return cycles, err
}
