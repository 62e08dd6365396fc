package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// A run is stale if a step of it may have read an earlier cycle's rows, and those have been corrected since.

// recentRedos is how many of a group's redone runs are looked at, and how many runs after one may be called stale.
const recentRedos = 100

// staleness is the stale runs of one group, in order.
type staleness struct {
	runs []*view
	// corrected is the first run whose correction they may lack.
	corrected jobs.RunID
}

// add takes a run that comes after the others.
func (s *staleness) add(v *view) {
	if !slices.Contains(s.runs, v) {
		s.runs = append(s.runs, v)
	}
}

// describeStale ends with the rerun that makes the runs right.
func (e *Engine) describeStale(ctx context.Context, s staleness) (advice.Message, error) {
	names := make([]string, len(s.runs))
	for i, v := range s.runs {
		names[i] = v.run.ID.Cycle
	}
	first, last := s.runs[0], s.runs[len(s.runs)-1]
	through, err := e.lastReplacer(ctx, first, last.run.summary())
	rerun := advice.Rerun(first.run.ID.String(), advice.RerunOptions{Through: through.ID.Cycle})
	return advice.Sprintf("the runs of %s for %s may be stale, since Weir cannot tell whether they read the rows of %s. To redo them: %s",
		first.run.ID.Group, nameSome(names), s.corrected, rerun), err
}

// staleNeeds says which of the runs that one was built on are stale, a sentence for each group.
func (e *Engine) staleNeeds(ctx context.Context, w *claimed) (sentences advice.Remarks, err error) {
	for _, group := range w.version.Project.Groups[w.id.Group].Needs {
		if !w.version.graphs[group].looksBack() {
			continue
		}
		corrected, err := e.correctedSince(ctx, group, w.run.Begins, w.run.Ends)
		if err != nil {
			return sentences, err
		}
		var found staleness
		for _, name := range slices.Sorted(maps.Keys(w.run.Built)) {
			id, _ := jobs.ParseID(name) // it was written from a RunID
			if id.Group != group || len(corrected) == 0 {
				continue
			}
			v, err := e.viewAlone(ctx, id.RunID)
			if err != nil {
				return sentences, err
			}
			if at := slices.IndexFunc(corrected, v.mayLack); at >= 0 {
				found.add(v)
				if len(found.runs) == 1 {
					found.corrected = corrected[at].run.ID
				}
			}
		}
		if len(found.runs) > 0 {
			sentence, err := e.describeStale(ctx, found)
			sentences.Remark("%s", sentence)
			if err != nil {
				return sentences, err
			}
		}
	}
	return sentences, nil
}

// correctedSince lists a group's runs up to end that have been redone since begin, the earliest first.
func (e *Engine) correctedSince(ctx context.Context, group string, begin, end time.Time) (views []*view, err error) {
	changed, err := list[runSummary](ctx, e, store.Query{Partition: changedPartition(group), After: afterAll(end), Descending: true, Limit: recentRedos})
	for _, run := range slices.Backward(changed) {
		if run.Redone.Before(begin) {
			continue
		}
		v, err := e.viewAlone(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		views = append(views, v)
	}
	return views, err
}

// mayLack tells whether a step of the run may have read rows that an earlier run has changed since.
func (v *view) mayLack(earlier *view) bool {
	own, err := v.altered(nil)
	if err != nil || earlier.run.place() >= v.run.place() {
		return false
	}
	for _, writer := range earlier.graph.names() {
		record := earlier.step(writer)
		changed := record.Published
		if record.Latest.Rollback {
			changed = record.Latest.Ended
		}
		altered, _ := earlier.altered([]string{writer}) // its calendar is the run's
		sure, unsure := own.readersOf(altered)
		if slices.ContainsFunc(append(sure, unsure...), func(name string) bool {
			attempt := v.step(name).Latest
			return v.hasBegun(name) && attempt.Status == Succeeded && attempt.Started.Before(changed)
		}) {
			return true
		}
	}
	return false
}
