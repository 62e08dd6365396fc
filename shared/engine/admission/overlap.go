package admission

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// The rules here make a step wait only for runs with an earlier place, and across groups only for runs that no longer
// wait for a group's needs. docs/architecture.md shows why that cannot deadlock.

// earlierRuns is overlap: wait, within a group.
func (s *inquiry) earlierRuns(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	// A rerun through several cycles keeps their order whatever the rule.
	if v.Group().Overlap == spec.OverlapAllow && v.Run.Through.IsZero() {
		return nil, nil
	}
	same := func(step *spec.Step) bool { return step.Name == name || v.Graph.LooksBackOn(name, step.Name) }
	w, err := s.unfinishedBefore(ctx, v, v.Run.ID.Group, same)
	if err != nil || w == nil {
		return nil, err
	}
	// The first run in the way is the one to tell people of. The last is the one to watch, so that in a backlog each
	// change wakes one run and not all.
	before, err := s.listOnce(ctx, store.Query{Partition: state.UnfinishedPartition(v.Run.ID.Group), After: v.Run.Place(), Descending: true, Limit: 1})
	if err != nil || len(before) == 0 {
		return w, err
	}
	var summary state.RunSummary
	if err := state.Decode(before[0], &summary); err != nil {
		return nil, err
	}
	last, err := s.other(ctx, summary.ID)
	if err == nil && !last.Abandoned() && firstUndone(last, same) != "" {
		w.On = []jobs.RunID{last.Run.ID}
	}
	return w, err
}

// exclusiveTask extends that rule to every group that uses the step's task.
func (s *inquiry) exclusiveTask(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	project, task := v.Version.Project, v.Graph.Step(name).Task
	if !project.Tasks[task].Exclusive {
		return nil, nil
	}
	uses := func(step *spec.Step) bool { return step.Task == task }
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		if !slices.ContainsFunc(project.Groups[group].Steps, uses) {
			continue
		}
		if w, err := s.unfinishedBefore(ctx, v, group, uses); err != nil || w != nil {
			return w, err
		}
	}
	return nil, nil
}

// unfinishedBefore looks through a group's earlier runs for a matching step, or a reader of one, that is not done.
func (s *inquiry) unfinishedBefore(ctx context.Context, v *state.View, group string, matches func(*spec.Step) bool) (*state.Wait, error) {
	for run, err := range state.ScanWith[state.RunSummary](ctx, s.listOnce, store.Query{Partition: state.UnfinishedPartition(group)}) {
		if err != nil || run.Place() >= v.Run.Place() {
			return nil, err
		}
		earlier, err := s.other(ctx, run.ID)
		switch {
		case err != nil:
			return nil, err
		case earlier.NextUndo() != "" && group == v.Run.ID.Group:
			return s.waitFor(ctx, run.ID, "waits for the rollback of %s", run.ID)
		case earlier.Abandoned():
			continue
		case group != v.Run.ID.Group && !earlier.Run.Admitted:
			return nil, nil
		}
		if name := firstUndone(earlier, matches); name != "" {
			state := map[state.Standing]string{state.StepFailed: "has failed", state.StepAtGate: "waits for a decision", state.StepRunning: "is running", state.StepStopped: "was stopped"}[earlier.Standing(name)]
			if state == "" {
				state = "is unfinished"
			}
			return s.waitFor(ctx, run.ID, "waits for %s, which %s", run.ID.Step(name), state)
		}
	}
	return nil, nil
}

func firstUndone(v *state.View, matches func(*spec.Step) bool) string {
	watched := map[string]bool{}
	for _, step := range v.Graph.Steps {
		if matches(step) {
			watched[step.Name] = true
			maps.Copy(watched, v.Graph.Readers(step.Name))
		}
	}
	for _, step := range v.Graph.Steps {
		if watched[step.Name] && v.Standing(step.Name) != state.StepDone {
			return step.Name
		}
	}
	return ""
}

// Overlapped names an earlier run that has not ended, for overlap: skip.
func Overlapped(ctx context.Context, records *state.Store, run *state.Run) (*jobs.RunID, error) {
	for earlier, err := range state.Scan[state.RunSummary](ctx, records, store.Query{Partition: state.UnfinishedPartition(run.ID.Group), After: run.Place(), Descending: true}) {
		if err != nil || earlier.Outcome == "" {
			return &earlier.ID, err
		}
	}
	return nil, nil
}

// laterRollbacks keeps a rerun through several cycles from loading over rows that a rollback has yet to take off.
func (s *inquiry) laterRollbacks(ctx context.Context, v *state.View, _ string) (*state.Wait, error) {
	if !v.Run.Through.After(v.Run.Ends) {
		return nil, nil
	}
	for run, err := range state.ScanWith[state.RunSummary](ctx, s.listOnce, store.Query{Partition: state.UnfinishedPartition(v.Run.ID.Group), After: v.Run.Place()}) {
		if err != nil || run.Ends.After(v.Run.Through) {
			return nil, err
		}
		if !run.Undoing {
			continue
		}
		later, err := s.other(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if later.NextUndo() != "" {
			return s.waitFor(ctx, run.ID, "waits for the rollback of %s", run.ID)
		}
	}
	return nil, nil
}

// overwrite keeps a cycle from replacing, or reading, the rows of another.
func (s *inquiry) overwrite(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	return redos.WaitToOverwrite(ctx, s.records, v, name)
}
