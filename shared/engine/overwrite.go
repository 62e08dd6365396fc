package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Cycles that replace the same rows must take their turns in order. A step may neither replace what a later cycle has
// loaded, nor read rows that another cycle has put in place of its own.

// replaces is false of an incremental load, whose redo brings the source's rows as they are now.
func replaces(step *spec.Step) bool {
	load := step.AsLoad()
	return load != nil && load.Mode != spec.Append && load.Incremental == nil && *step.Enabled
}

func (s *survey) overwrite(ctx context.Context, v *view, name string) (*wait, error) {
	return s.outOfTurn(ctx, v, name, func(runSummary) bool { return false })
}

// outOfTurn takes the runs for which toBeRedone is true as if they had been voided already.
func (e *Engine) outOfTurn(ctx context.Context, v *view, name string, toBeRedone func(runSummary) bool) (*wait, error) {
	for _, load := range append(v.graph.publishedBy(name), name) {
		if !replaces(v.graph.byName[load]) {
			continue
		}
		if load != name {
			if err := e.readStep(ctx, v, load); err != nil {
				return nil, err
			}
			if !v.holds(load) {
				continue
			}
		}
		later, err := e.otherLoad(ctx, v, load, groupPartition(v.run.ID.Group), func(other *view) bool {
			// A closed run's load will not be redone, so only going through it lets its rows be replaced.
			stands := other.hasBegun(load) || other.stopped(load)
			waived := other.stopped(load) && !other.run.Ends.After(v.run.Through)
			return stands && !waived && !toBeRedone(other.run.summary())
		})
		if err != nil || later != nil {
			return v.waitThrough(load, later, load+" would overwrite the rows that %s has loaded"), err
		}
	}
	if v.group().Overlap == spec.OverlapAllow || !slices.ContainsFunc(v.graph.steps, replaces) {
		return nil, nil
	}
	for _, load := range slices.Sorted(maps.Keys(v.graph.writers(name))) {
		if !replaces(v.graph.byName[load]) {
			continue
		}
		if other, err := e.replacedSince(ctx, v, load); err != nil || other != nil {
			return v.waitThrough(load, other, name+" would read the rows of %s, which have replaced this cycle's"), err
		}
	}
	return nil, nil
}

// replacedSince finds a run whose load has come after this run's.
func (e *Engine) replacedSince(ctx context.Context, v *view, load string) (*runSummary, error) {
	if err := e.readStep(ctx, v, load); err != nil {
		return nil, err
	}
	own := v.step(load)
	if !v.hasBegun(load) || own.Latest.Status != Succeeded || v.holds(load) {
		return nil, nil
	}
	since := func(other *view) bool { return other.step(load).publishedAt().After(own.publishedAt()) }
	later, err := e.otherLoad(ctx, v, load, groupPartition(v.run.ID.Group), since)
	if err != nil || later != nil {
		return later, err
	}
	// An earlier cycle can have loaded since only by being redone.
	return e.otherLoad(ctx, v, load, changedPartition(v.run.ID.Group), since)
}

// otherLoad returns the latest run in a list whose rows from the same load, of the same slice, have not been rolled
// back, and that counts. Of all the group's runs, it looks only at later ones.
func (e *Engine) otherLoad(ctx context.Context, v *view, name, partition string, counts func(other *view) bool) (*runSummary, error) {
	onlyLater, target := partition == groupPartition(v.run.ID.Group), v.targetIn(name, v.run.ID.Cycle)
	for run, err := range scan[runSummary](ctx, e, store.Query{Partition: partition, Descending: true}) {
		if err != nil || onlyLater && run.place() <= v.run.place() {
			return nil, err
		}
		if run.ID == v.run.ID || !onlyLater && run.Redone.Before(v.run.Created) || v.targetIn(name, run.ID.Cycle) != target {
			continue
		}
		var load stepRecord
		if err := e.get(ctx, stepKey(run.ID.Step(name)), &load); err != nil {
			return nil, err
		}
		if !load.Undo {
			continue
		}
		other, err := e.viewRun(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if other.steps[name] = &load; counts(other) {
			return &run, nil
		}
	}
	return nil, nil
}

func (v *view) waitThrough(load string, other *runSummary, format string) *wait {
	if other == nil {
		return nil
	}
	reason := fmt.Sprintf(format, other.ID) + ". To load it again: weir rerun " + v.run.ID.Step(load).String()
	if other.Ends.After(v.run.Ends) {
		reason = fmt.Sprintf(format+". To redo the later cycles too: weir rerun %s --through %s", other.ID, v.run.ID.Step(load), other.ID.Cycle)
	}
	return &wait{reason: reason, on: []RunID{other.ID}}
}

// targetIn describes the slice that a load writes in a cycle. If the macros do not expand, cycles count as the same.
func (v *view) targetIn(name, cycle string) string {
	macros, _ := macrosOf(v.version.Project, RunID{Group: v.run.ID.Group, Cycle: cycle}.Step(name), v.run.Params)
	to := v.graph.byName[name].AsLoad().To
	target, _ := macros.Text(to.Table + "\n" + to.Where)
	return target
}

// publishedAt falls back on the end of the attempt, for a record that has not been written since version 1 of the state.
func (s *stepRecord) publishedAt() time.Time { return cmp.Or(s.Published, s.Latest.Ended) }
