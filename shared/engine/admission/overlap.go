package admission

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// The rules here make a step wait only for runs whose cycles end earlier, and across groups only for runs that no
// longer wait for a group's needs. docs/architecture.md shows why that cannot deadlock.

// turnRule returns what a step must wait for in another run, or nil.
type turnRule func(ctx context.Context, v *state.View, name string) (*state.Wait, error)

// waitForTurn returns the wait of the first rule that keeps a step behind another run, or nil if none does.
func (q *inquiry) waitForTurn(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	rules := []turnRule{q.overwrite, q.earlierRuns, q.laterRollbacks, q.exclusiveTask}
	if v.Run.RedoneFor != "" {
		// When many cycles are redone, most wait for an earlier one. Finding that out first spares each of them
		// a look at all the later ones.
		rules = []turnRule{q.earlierRuns, q.overwrite, q.laterRollbacks, q.exclusiveTask}
	}
	for _, rule := range rules {
		if wait, err := rule(ctx, v, name); err != nil || wait != nil {
			return wait, err
		}
	}
	return nil, nil
}

// overwrite keeps a cycle from replacing, or reading, the rows of another.
func (q *inquiry) overwrite(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	return redos.WaitToOverwrite(ctx, q.records, v, name)
}

// earlierRuns carries out overlap: wait. A step waits until the group's earlier runs have done the same step, those
// whose rows it looks back on, and the readers of all these.
func (q *inquiry) earlierRuns(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	// A rerun through several cycles keeps their order whatever the rule.
	if v.Group().Overlap == spec.OverlapAllow && v.Run.Through.IsZero() {
		return nil, nil
	}
	goesFirst := func(step *spec.Step) bool { return step.Name == name || v.Graph.LooksBackOn(name, step.Name) }
	wait, err := q.unfinishedBefore(ctx, v, v.Run.ID.Group, goesFirst)
	if err != nil || wait == nil {
		return nil, err
	}
	// The first run in the way is the one to tell people of. The last is the one to watch, so that in a backlog each
	// change wakes one run and not all.
	previous, err := q.previousUnfinished(ctx, v.Run)
	if err != nil {
		return nil, err
	}
	if previous != nil && !previous.Abandoned() && firstNotDone(previous, goesFirst) != "" {
		wait.On = []jobs.RunID{previous.Run.ID}
	}
	return wait, nil
}

// previousUnfinished returns the group's last unfinished run before this one, or nil if there is none.
func (q *inquiry) previousUnfinished(ctx context.Context, run *state.Run) (*state.View, error) {
	items, err := q.listOnce(ctx, store.Query{
		Partition: state.UnfinishedPartition(run.ID.Group), After: run.Place(), Descending: true, Limit: 1,
	})
	if err != nil || len(items) == 0 {
		return nil, err
	}
	var previous state.RunSummary
	if err := state.Decode(items[0], &previous); err != nil {
		return nil, err
	}
	return q.viewOnce(ctx, previous.ID)
}

// laterRollbacks keeps a rerun through several cycles from loading over rows that a rollback has yet to take back.
func (q *inquiry) laterRollbacks(ctx context.Context, v *state.View, _ string) (*state.Wait, error) {
	if !v.Run.Through.After(v.Run.Ends) {
		return nil, nil
	}
	unfinished := store.Query{Partition: state.UnfinishedPartition(v.Run.ID.Group), After: v.Run.Place()}
	for run, err := range state.ScanWith[state.RunSummary](ctx, q.listOnce, unfinished) {
		if err != nil {
			return nil, err
		}
		if run.Ends.After(v.Run.Through) {
			break
		}
		if !run.Undoing {
			continue
		}
		later, err := q.viewOnce(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if later.NextUndo() != "" {
			return q.waitForRollback(ctx, run.ID)
		}
	}
	return nil, nil
}

// exclusiveTask has the step of an exclusive task wait for earlier runs of every group that uses the task.
func (q *inquiry) exclusiveTask(ctx context.Context, v *state.View, name string) (*state.Wait, error) {
	project := v.Version.Project
	task := v.Graph.Step(name).Task
	if !project.Tasks[task].Exclusive {
		return nil, nil
	}
	usesTask := func(step *spec.Step) bool { return step.Task == task }
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		if !slices.ContainsFunc(project.Groups[group].Steps, usesTask) {
			continue
		}
		if wait, err := q.unfinishedBefore(ctx, v, group, usesTask); err != nil || wait != nil {
			return wait, err
		}
	}
	return nil, nil
}

// unfinishedBefore looks through a group's earlier runs for a matching step, or a reader of one, that is not done.
func (q *inquiry) unfinishedBefore(
	ctx context.Context, v *state.View, group string, matches func(*spec.Step) bool,
) (*state.Wait, error) {
	ownGroup := group == v.Run.ID.Group
	unfinished := store.Query{Partition: state.UnfinishedPartition(group)}
	for run, err := range state.ScanWith[state.RunSummary](ctx, q.listOnce, unfinished) {
		if err != nil {
			return nil, err
		}
		if run.Place() >= v.Run.Place() {
			break
		}
		earlier, err := q.viewOnce(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		switch {
		case ownGroup && earlier.NextUndo() != "":
			return q.waitForRollback(ctx, run.ID)
		case earlier.Abandoned():
			continue
		case !ownGroup && !earlier.Run.Admitted:
			// That run, and those behind it, may be waiting for this one.
			return nil, nil
		}
		if name := firstNotDone(earlier, matches); name != "" {
			reason := fmt.Sprintf("waits for %s, which %s", run.ID.Step(name), describeStanding(earlier.Standing(name)))
			return q.waitForRun(ctx, run.ID, reason)
		}
	}
	return nil, nil
}

func (q *inquiry) waitForRollback(ctx context.Context, id jobs.RunID) (*state.Wait, error) {
	return q.waitForRun(ctx, id, "waits for the rollback of "+id.String())
}

func describeStanding(standing state.Standing) string {
	switch standing {
	case state.StepFailed:
		return "has failed"
	case state.StepAtGate:
		return "waits for a decision"
	case state.StepRunning:
		return "is running"
	case state.StepStopped:
		return "was stopped"
	}
	return "is unfinished"
}

// firstNotDone names the first step that is not done, among those that match and their readers. It is empty if all are.
func firstNotDone(v *state.View, matches func(*spec.Step) bool) string {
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

// Overlapped returns the group's latest earlier run that has not ended, or nil. Under overlap: skip, such a run is the
// reason to skip this one.
func Overlapped(ctx context.Context, records *state.Store, run *state.Run) (*jobs.RunID, error) {
	unfinished := store.Query{Partition: state.UnfinishedPartition(run.ID.Group), After: run.Place(), Descending: true}
	for earlier, err := range state.Scan[state.RunSummary](ctx, records, unfinished) {
		if err != nil {
			return nil, err
		}
		if earlier.Outcome == "" {
			return &earlier.ID, nil
		}
	}
	return nil, nil
}
