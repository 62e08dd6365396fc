package redos

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// TargetIn describes the rows that a load writes in a cycle, as its table and condition. If its macros do not expand,
// all cycles get the same description.
func TargetIn(v *state.View, load, cycle string) string {
	id := jobs.RunID{Group: v.Run.ID.Group, Cycle: cycle}.Step(load)
	macros, _ := jobs.MacrosOf(v.Version.Project, id, v.Run.Params)
	table, where := v.Graph.Step(load).Filled()
	target, _ := macros.Text(table + "\n" + where)
	return target
}

// LastReplacer returns the last run whose rows any load of this one would replace, or atLeast if that comes later.
func LastReplacer(
	ctx context.Context, records *state.Store, v *state.View, atLeast state.RunSummary,
) (state.RunSummary, error) {
	last := atLeast
	anyRun := func(*state.View) bool { return true }
	for _, load := range v.Graph.Replacing(v.Graph.Names()) {
		later, err := newLoadSearch(records, v, load, anyRun).amongLater(ctx)
		if err != nil {
			return last, err
		}
		if later != nil && later.Ends.After(last.Ends) {
			last = *later
		}
	}
	return last, nil
}

// replacedSince returns a run that has replaced the rows which this run's load published, or nil.
func replacedSince(ctx context.Context, records *state.Store, v *state.View, load string) (*state.RunSummary, error) {
	if err := records.FillStep(ctx, v, load); err != nil {
		return nil, err
	}
	own := v.Step(load)
	if !v.HasBegun(load) || own.Latest.Status != state.Succeeded || v.Holds(load) {
		return nil, nil
	}
	search := newLoadSearch(records, v, load, func(other *state.View) bool {
		return other.Step(load).PublishedAt().After(own.PublishedAt())
	})
	if later, err := search.amongLater(ctx); err != nil || later != nil {
		return later, err
	}
	// An earlier cycle can have loaded since only by being redone.
	return search.amongRedone(ctx)
}

// loadSearch looks for another run in which one of this run's loads has written to the same target, and has not been
// rolled back.
type loadSearch struct {
	records *state.Store
	own     *state.View
	load    string
	target  string
	// accepts has the last word on such a run. Its view has no step's record but the load's.
	accepts func(other *state.View) bool
}

func newLoadSearch(records *state.Store, v *state.View, load string, accepts func(*state.View) bool) loadSearch {
	return loadSearch{records: records, own: v, load: load, target: TargetIn(v, load, v.Run.ID.Cycle), accepts: accepts}
}

// amongLater returns the last such run that comes after this one, or nil.
func (s loadSearch) amongLater(ctx context.Context) (*state.RunSummary, error) {
	lastFirst := store.Query{Partition: state.GroupPartition(s.own.Run.ID.Group), Descending: true}
	for run, err := range state.Scan[state.RunSummary](ctx, s.records, lastFirst) {
		if err != nil {
			return nil, err
		}
		if run.Place() <= s.own.Run.Place() {
			break
		}
		found, err := s.matches(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if found {
			return &run, nil
		}
	}
	return nil, nil
}

// amongRedone returns the last such run that has been redone since this one was created, or nil.
func (s loadSearch) amongRedone(ctx context.Context) (*state.RunSummary, error) {
	lastFirst := store.Query{Partition: state.RedonePartition(s.own.Run.ID.Group), Descending: true}
	for run, err := range state.Scan[state.RunSummary](ctx, s.records, lastFirst) {
		if err != nil {
			return nil, err
		}
		if run.Redone.Before(s.own.Run.Created) {
			continue
		}
		found, err := s.matches(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if found {
			return &run, nil
		}
	}
	return nil, nil
}

func (s loadSearch) matches(ctx context.Context, id jobs.RunID) (bool, error) {
	if id == s.own.Run.ID || TargetIn(s.own, s.load, id.Cycle) != s.target {
		return false, nil
	}
	record, err := s.records.ReadStep(ctx, id.Step(s.load))
	if err != nil {
		return false, err
	}
	if !record.Undo {
		return false, nil
	}
	other, err := s.records.ViewOfRun(ctx, id)
	if err != nil {
		return false, err
	}
	other.SetStep(s.load, record)
	return s.accepts(other), nil
}
