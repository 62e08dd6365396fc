package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// RunFilter selects runs.
type RunFilter struct {
	// Group, if set, gives its runs of the latest cycles. Otherwise they are those created last.
	Group string
	// Before, with Group, goes on from the run of that cycle.
	Before string
	Limit  int
}

// Runs returns runs without their steps, the newest first.
func (e *Engine) Runs(ctx context.Context, filter RunFilter) ([]RunStatus, error) {
	query := store.Query{Partition: runsByAge, Descending: true}
	if filter.Group != "" {
		query.Partition = groupPartition(filter.Group)
	}
	if filter.Before != "" {
		v, err := e.viewRun(ctx, jobs.RunID{Group: filter.Group, Cycle: filter.Before})
		if err != nil {
			return nil, err
		}
		query.After = v.run.place()
	}
	var ids []jobs.RunID
	for run, err := range scan[runSummary](ctx, e, query) {
		if err != nil {
			return nil, err
		}
		if len(ids) == filter.Limit {
			break
		}
		if !run.deleted() {
			ids = append(ids, run.ID)
		}
	}
	return gather(ids, func(id jobs.RunID) (*RunStatus, error) {
		status, err := e.Status(ctx, id)
		status.Steps = nil
		if refused(err) {
			return nil, nil
		}
		return &status, err
	})
}

// Audits returns the runs that the audit tree shows, with only their audits: each group's latest, and every one that
// is unfinished. If cycle is set, it returns those of that name instead.
func (e *Engine) Audits(ctx context.Context, cycle string) ([]RunStatus, error) {
	runs := []RunStatus{}
	head, err := e.head(ctx)
	if err != nil || head.Version == "" {
		return runs, err
	}
	newest, err := e.version(ctx, head.Version)
	if err != nil {
		return nil, err
	}
	for _, group := range slices.Sorted(maps.Keys(newest.Project.Groups)) {
		ids, err := e.toShow(ctx, group, cycle)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			status, err := e.Status(ctx, id)
			status.Steps = slices.DeleteFunc(status.Steps, func(step StepStatus) bool { return step.Kind != spec.KindAudit })
			if err == nil {
				runs = append(runs, status)
			} else if !refused(err) {
				return nil, err
			}
		}
	}
	return runs, nil
}

// shownUnfinished keeps a backlog from burying the tree. The oldest are the ones that hold up the rest.
const shownUnfinished = 10

func (e *Engine) toShow(ctx context.Context, group, cycle string) (ids []jobs.RunID, err error) {
	if cycle != "" {
		return []jobs.RunID{{Group: group, Cycle: cycle}}, nil
	}
	unfinished, err := list[runSummary](ctx, e, store.Query{Partition: unfinishedPartition(group), Limit: shownUnfinished})
	if err != nil {
		return nil, err
	}
	for _, run := range unfinished {
		ids = append(ids, run.ID)
	}
	for run, err := range scan[runSummary](ctx, e, store.Query{Partition: groupPartition(group), Descending: true}) {
		if err != nil || slices.Contains(ids, run.ID) {
			return ids, err
		}
		if !run.Dropped {
			return append(ids, run.ID), nil
		}
	}
	return ids, nil
}
