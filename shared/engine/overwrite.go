package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Cycles that replace the same rows must take their turns in order. A step may neither replace what a later cycle has
// loaded, nor read rows that another cycle has put in place of its own.

// replacing picks those of some steps that replace rows.
func (g *graph) replacing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !g.byName[name].ReplacesRows() })
}

// clash is another run's load that stands in a step's way.
type clash struct {
	load  string
	other runSummary
	// format says so, given the other run.
	format string
}

// explain ends with the rerun of a run or step, made to go through the last run that it has to.
func (c *clash) explain(v *view, target string, options advice.RerunOptions, last runSummary) advice.Message {
	way := "To redo the later cycles too"
	if last.ID == v.run.ID {
		way = "To load it again"
	}
	options.Through = last.ID.Cycle
	return advice.Sprintf("%s. %s: %s", fmt.Sprintf(c.format, c.other.ID), way, advice.Rerun(target, options))
}

func (s *survey) overwrite(ctx context.Context, v *view, name string) (*wait, error) {
	c, err := s.outOfTurn(ctx, v, name, func(runSummary) bool { return false })
	if c == nil || err != nil {
		return nil, err
	}
	last, err := s.lastReplacer(ctx, v, v.run.summary())
	reason := c.explain(v, v.run.ID.Step(c.load).String(), advice.RerunOptions{}, last)
	return &wait{reason: reason.Text, next: reason.Next, on: []jobs.RunID{c.other.ID}}, err
}

// laterRollbacks keeps a rerun through several cycles from loading over rows that a rollback has yet to take off.
func (s *survey) laterRollbacks(ctx context.Context, v *view, _ string) (*wait, error) {
	if !v.run.Through.After(v.run.Ends) {
		return nil, nil
	}
	for run, err := range scanWith[runSummary](ctx, s.listOnce, store.Query{Partition: unfinishedPartition(v.run.ID.Group), After: v.run.place()}) {
		if err != nil || run.Ends.After(v.run.Through) {
			return nil, err
		}
		if !run.Undoing {
			continue
		}
		later, err := s.other(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if later.nextUndo() != "" {
			return s.waitFor(ctx, run.ID, "waits for the rollback of %s", run.ID)
		}
	}
	return nil, nil
}

// lastReplacer returns the last run whose rows any load of this one would replace, or atLeast if that comes later.
func (e *Engine) lastReplacer(ctx context.Context, v *view, atLeast runSummary) (runSummary, error) {
	for _, load := range v.graph.replacing(v.graph.names()) {
		later, err := e.otherLoad(ctx, v, load, groupPartition(v.run.ID.Group), func(*view) bool { return true })
		if err != nil {
			return atLeast, err
		}
		if later != nil && later.Ends.After(atLeast.Ends) {
			atLeast = *later
		}
	}
	return atLeast, nil
}

// withReplaced adds, to the steps that are to be redone, the loads whose rows they read and another cycle has replaced.
func (e *Engine) withReplaced(ctx context.Context, v *view, redo []string) ([]string, error) {
	for seen := map[string]bool{}; ; {
		steps, known := v.graph.withFollowers(redo...), len(redo)
		for _, name := range steps {
			for _, load := range v.graph.replacing(slices.Sorted(maps.Keys(v.graph.writers(name)))) {
				if seen[load] || slices.Contains(steps, load) || v.group().Overlap == spec.OverlapAllow {
					continue
				}
				seen[load] = true
				if other, err := e.replacedSince(ctx, v, load); err != nil {
					return nil, err
				} else if other != nil {
					redo = append(redo, load)
				}
			}
		}
		if len(redo) == known {
			return redo, nil
		}
	}
}

// outOfTurn takes the runs for which toBeRedone is true as if they had been voided already.
func (e *Engine) outOfTurn(ctx context.Context, v *view, name string, toBeRedone func(runSummary) bool) (*clash, error) {
	for _, load := range append(v.graph.publishedBy(name), name) {
		if !v.graph.byName[load].ReplacesRows() {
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
			return clashWith(load, later, load+" would overwrite the rows that %s has loaded"), err
		}
	}
	if v.group().Overlap == spec.OverlapAllow || !slices.ContainsFunc(v.graph.steps, (*spec.Step).ReplacesRows) {
		return nil, nil
	}
	for _, load := range slices.Sorted(maps.Keys(v.graph.writers(name))) {
		if !v.graph.byName[load].ReplacesRows() {
			continue
		}
		if other, err := e.replacedSince(ctx, v, load); err != nil || other != nil {
			return clashWith(load, other, name+" would read the rows of %s, which have replaced this cycle's"), err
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
		other.steps[name] = &load
		if counts(other) {
			return &run, nil
		}
	}
	return nil, nil
}

func clashWith(load string, other *runSummary, format string) *clash {
	if other == nil {
		return nil
	}
	return &clash{load: load, other: *other, format: format}
}

// targetIn describes the slice that a load writes in a cycle. If the macros do not expand, cycles count as the same.
func (v *view) targetIn(name, cycle string) string {
	macros, _ := jobs.MacrosOf(v.version.Project, jobs.RunID{Group: v.run.ID.Group, Cycle: cycle}.Step(name), v.run.Params)
	table, where := v.graph.byName[name].Filled()
	target, _ := macros.Text(table + "\n" + where)
	return target
}

// publishedAt falls back on the end of the attempt, for a record that has not been written since version 1 of the state.
func (s *stepRecord) publishedAt() time.Time { return cmp.Or(s.Published, s.Latest.Ended) }
