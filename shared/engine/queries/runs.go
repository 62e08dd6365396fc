package queries

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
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
func (r *Reader) Runs(ctx context.Context, filter RunFilter) ([]RunStatus, error) {
	query := store.Query{Partition: state.AgePartition, Descending: true}
	if filter.Group != "" {
		query.Partition = state.GroupPartition(filter.Group)
	}
	if filter.Before != "" {
		v, err := r.records.ViewOfRun(ctx, jobs.RunID{Group: filter.Group, Cycle: filter.Before})
		if err != nil {
			return nil, err
		}
		query.After = v.Run.Place()
	}
	var ids []jobs.RunID
	for run, err := range state.Scan[state.RunSummary](ctx, r.records, query) {
		if err != nil {
			return nil, err
		}
		if len(ids) == filter.Limit {
			break
		}
		if !run.Deleted() {
			ids = append(ids, run.ID)
		}
	}
	return parallel.Gather(ids, func(id jobs.RunID) (*RunStatus, error) {
		status, err := r.Status(ctx, id)
		status.Steps = nil
		if refusal.Is(err) {
			return nil, nil
		}
		return &status, err
	})
}

// Audits returns the runs that the audit tree shows, with only their audits: each group's latest, and every one that
// is unfinished. If cycle is set, it returns those of that name instead.
func (r *Reader) Audits(ctx context.Context, cycle string) ([]RunStatus, error) {
	runs := []RunStatus{}
	head, err := r.records.Head(ctx)
	if err != nil || head.Version == "" {
		return runs, err
	}
	newest, err := r.records.Version(ctx, head.Version)
	if err != nil {
		return nil, err
	}
	for _, group := range slices.Sorted(maps.Keys(newest.Project.Groups)) {
		ids, err := r.toShow(ctx, group, cycle)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			status, err := r.Status(ctx, id)
			status.Steps = slices.DeleteFunc(status.Steps, func(step StepStatus) bool { return step.Kind != spec.KindAudit })
			if err == nil {
				runs = append(runs, status)
			} else if !refusal.Is(err) {
				return nil, err
			}
		}
	}
	return runs, nil
}

// shownUnfinished keeps a backlog from burying the tree. The oldest are the ones that hold up the rest.
const shownUnfinished = 10

func (r *Reader) toShow(ctx context.Context, group, cycle string) (ids []jobs.RunID, err error) {
	if cycle != "" {
		return []jobs.RunID{{Group: group, Cycle: cycle}}, nil
	}
	unfinished, err := state.List[state.RunSummary](ctx, r.records, store.Query{Partition: state.UnfinishedPartition(group), Limit: shownUnfinished})
	if err != nil {
		return nil, err
	}
	for _, run := range unfinished {
		ids = append(ids, run.ID)
	}
	for run, err := range state.Scan[state.RunSummary](ctx, r.records, store.Query{Partition: state.GroupPartition(group), Descending: true}) {
		if err != nil || slices.Contains(ids, run.ID) {
			return ids, err
		}
		if !run.Dropped {
			return append(ids, run.ID), nil
		}
	}
	return ids, nil
}

// AuditHistory returns each group's latest runs with only their audits, the latest first. If cycle is set, it returns
// that cycle and those before it, for the groups that have run it.
func (r *Reader) AuditHistory(ctx context.Context, cycle string, limit int) ([]RunStatus, error) {
	head, err := r.records.Head(ctx)
	if err != nil || head.Version == "" {
		return []RunStatus{}, err
	}
	newest, err := r.records.Version(ctx, head.Version)
	if err != nil {
		return nil, err
	}
	groups := slices.DeleteFunc(slices.Sorted(maps.Keys(newest.Project.Groups)), func(group string) bool {
		return !slices.ContainsFunc(newest.Project.Groups[group].Steps, func(step *spec.Step) bool { return step.Audit != nil })
	})
	ids, err := parallel.Map(groups, func(group string) ([]jobs.RunID, error) {
		return r.latestRuns(ctx, jobs.RunID{Group: group, Cycle: cycle}, limit)
	})
	if err != nil {
		return nil, err
	}
	return parallel.Map(slices.Concat(ids...), func(id jobs.RunID) (RunStatus, error) {
		v, err := r.records.View(ctx, id)
		if err != nil {
			return RunStatus{}, err
		}
		status := RunStatus{Run: id.String(), Status: v.Status(), Active: v.Active(), Version: v.Run.Version, Created: v.Run.Created, Frequency: v.Group().Cycle}
		for _, step := range v.Graph.Steps {
			if step.Audit != nil {
				status.Steps = append(status.Steps, StatusOfStep(v, step.Name))
			}
		}
		return status, nil
	})
}

// latestRuns lists a group's runs from one back, the latest first. With no cycle, it starts at the group's latest.
func (r *Reader) latestRuns(ctx context.Context, last jobs.RunID, limit int) (ids []jobs.RunID, err error) {
	query := store.Query{Partition: state.GroupPartition(last.Group), Descending: true, Limit: limit}
	if last.Cycle != "" {
		run, err := r.records.ReadRun(ctx, last)
		if err != nil || !run.Exists() {
			return nil, err
		}
		query.After = state.AfterAll(run.Ends)
	}
	runs, err := state.List[state.RunSummary](ctx, r.records, query)
	for _, run := range runs {
		if !run.Dropped {
			ids = append(ids, run.ID)
		}
	}
	return ids, err
}

// Ledger returns a run's entries in order of time, having checked that every chain is whole.
func (r *Reader) Ledger(ctx context.Context, id jobs.RunID) ([]ledger.Entry, error) {
	v, err := r.records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.records.ReadLedger(ctx, v)
}
