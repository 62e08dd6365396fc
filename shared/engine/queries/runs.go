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
	// Group, if set, selects that group's runs in order of cycle. Otherwise all runs come in order of creation.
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
		ids = append(ids, run.ID)
	}
	return parallel.Gather(ids, func(id jobs.RunID) (*RunStatus, error) {
		status, err := r.Status(ctx, id)
		status.Steps = nil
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
		ids, err := r.runsInTree(ctx, group, cycle)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			status, err := r.Status(ctx, id)
			if refusal.Is(err) {
				// The group has no such run.
				continue
			}
			if err != nil {
				return nil, err
			}
			status.Steps = slices.DeleteFunc(status.Steps, func(step StepStatus) bool {
				return step.Kind != spec.KindAudit
			})
			runs = append(runs, status)
		}
	}
	return runs, nil
}

// shownUnfinished keeps a backlog from burying the tree. The oldest are the ones that hold up the rest.
const shownUnfinished = 10

// runsInTree names the runs of one group that Audits returns.
func (r *Reader) runsInTree(ctx context.Context, group, cycle string) (ids []jobs.RunID, err error) {
	if cycle != "" {
		return []jobs.RunID{{Group: group, Cycle: cycle}}, nil
	}
	oldestUnfinished := store.Query{Partition: state.UnfinishedPartition(group), Limit: shownUnfinished}
	unfinished, err := state.List[state.RunSummary](ctx, r.records, oldestUnfinished)
	if err != nil {
		return nil, err
	}
	for _, run := range unfinished {
		ids = append(ids, run.ID)
	}
	latestFirst := store.Query{Partition: state.GroupPartition(group), Descending: true}
	for run, err := range state.Scan[state.RunSummary](ctx, r.records, latestFirst) {
		if err != nil || slices.Contains(ids, run.ID) {
			return ids, err
		}
		if !run.Dropped {
			return append(ids, run.ID), nil
		}
		// A deleted run does not hide the latest that stands, but is shown beside it while its rows are published.
		if run.LeftRows && len(ids) < 2*shownUnfinished {
			ids = append(ids, run.ID)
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
	ids, err := parallel.Map(auditedGroups(newest.Project), func(group string) ([]jobs.RunID, error) {
		return r.latestRuns(ctx, jobs.RunID{Group: group, Cycle: cycle}, limit)
	})
	if err != nil {
		return nil, err
	}
	return parallel.Map(slices.Concat(ids...), func(id jobs.RunID) (RunStatus, error) { return r.auditsOf(ctx, id) })
}

// auditedGroups names the groups that have an audit, in alphabetical order.
func auditedGroups(project *spec.Project) (names []string) {
	for name, group := range project.Groups {
		if slices.ContainsFunc(group.Steps, func(step *spec.Step) bool { return step.Audit != nil }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// auditsOf returns a run with only its audits. It reads no other run, and so does not say what this one waits for.
func (r *Reader) auditsOf(ctx context.Context, id jobs.RunID) (RunStatus, error) {
	v, err := r.records.View(ctx, id)
	if err != nil {
		return RunStatus{}, err
	}
	status := RunStatus{
		Run:       id.String(),
		Status:    shownStatus(v),
		Active:    v.Active(),
		Version:   v.Run.Version,
		Created:   v.Run.Created,
		Frequency: v.Group().Cycle,
	}
	for _, step := range v.Graph.Steps {
		if step.Audit != nil {
			status.Steps = append(status.Steps, StatusOfStep(v, step.Name))
		}
	}
	return status, nil
}

// latestRuns lists a group's runs, going back from last. If last has no cycle, it starts at the group's latest run.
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
		if run.MayHaveRows() {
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
