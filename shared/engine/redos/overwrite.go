package redos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Cycles that replace the same rows must take their turns in order. A step may neither replace what a later cycle has
// loaded, nor read rows that another cycle has put in place of its own.

// clash is another run's load that stands in a step's way.
type clash struct {
	load  string
	other state.RunSummary
	// format says so, given the other run.
	format string
}

// explain ends with the rerun of a run or step, made to go through the last run that it has to.
func (c *clash) explain(v *state.View, target string, options advice.RerunOptions, last state.RunSummary) advice.Message {
	way := "To redo the later cycles too"
	if last.ID == v.Run.ID {
		way = "To load it again"
	}
	options.Through = last.ID.Cycle
	return advice.Sprintf("%s. %s: %s", fmt.Sprintf(c.format, c.other.ID), way, advice.Rerun(target, options))
}

// LastReplacer returns the last run whose rows any load of this one would replace, or atLeast if that comes later.
func LastReplacer(ctx context.Context, records *state.Store, v *state.View, atLeast state.RunSummary) (state.RunSummary, error) {
	for _, load := range v.Graph.Replacing(v.Graph.Names()) {
		later, err := otherLoad(ctx, records, v, load, state.GroupPartition(v.Run.ID.Group), func(*state.View) bool { return true })
		if err != nil {
			return atLeast, err
		}
		if later != nil && later.Ends.After(atLeast.Ends) {
			atLeast = *later
		}
	}
	return atLeast, nil
}

// WithReplaced adds, to the steps that are to be redone, the loads whose rows they read and another cycle has replaced.
func WithReplaced(ctx context.Context, records *state.Store, v *state.View, redo []string) ([]string, error) {
	for seen := map[string]bool{}; ; {
		steps, known := v.Graph.WithFollowers(redo...), len(redo)
		for _, name := range steps {
			for _, load := range v.Graph.Replacing(slices.Sorted(maps.Keys(v.Graph.Writers(name)))) {
				if seen[load] || slices.Contains(steps, load) || v.Group().Overlap == spec.OverlapAllow {
					continue
				}
				seen[load] = true
				if other, err := replacedSince(ctx, records, v, load); err != nil {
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
func outOfTurn(ctx context.Context, records *state.Store, v *state.View, name string, toBeRedone func(state.RunSummary) bool) (*clash, error) {
	for _, load := range append(v.Graph.PublishedBy(name), name) {
		if !v.Graph.Step(load).ReplacesRows() {
			continue
		}
		if load != name {
			if err := records.FillStep(ctx, v, load); err != nil {
				return nil, err
			}
			if !v.Holds(load) {
				continue
			}
		}
		later, err := otherLoad(ctx, records, v, load, state.GroupPartition(v.Run.ID.Group), func(other *state.View) bool {
			// A closed run's load will not be redone, so only going through it lets its rows be replaced.
			stands := other.HasBegun(load) || other.Stopped(load)
			waived := other.Stopped(load) && !other.Run.Ends.After(v.Run.Through)
			return stands && !waived && !toBeRedone(other.Run.Summary())
		})
		if err != nil || later != nil {
			return clashWith(load, later, load+" would overwrite the rows that %s has loaded"), err
		}
	}
	if v.Group().Overlap == spec.OverlapAllow || !slices.ContainsFunc(v.Graph.Steps, (*spec.Step).ReplacesRows) {
		return nil, nil
	}
	for _, load := range slices.Sorted(maps.Keys(v.Graph.Writers(name))) {
		if !v.Graph.Step(load).ReplacesRows() {
			continue
		}
		if other, err := replacedSince(ctx, records, v, load); err != nil || other != nil {
			return clashWith(load, other, name+" would read the rows of %s, which have replaced this cycle's"), err
		}
	}
	return nil, nil
}

// replacedSince finds a run whose load has come after this run's.
func replacedSince(ctx context.Context, records *state.Store, v *state.View, load string) (*state.RunSummary, error) {
	if err := records.FillStep(ctx, v, load); err != nil {
		return nil, err
	}
	own := v.Step(load)
	if !v.HasBegun(load) || own.Latest.Status != state.Succeeded || v.Holds(load) {
		return nil, nil
	}
	since := func(other *state.View) bool { return other.Step(load).PublishedAt().After(own.PublishedAt()) }
	later, err := otherLoad(ctx, records, v, load, state.GroupPartition(v.Run.ID.Group), since)
	if err != nil || later != nil {
		return later, err
	}
	// An earlier cycle can have loaded since only by being redone.
	return otherLoad(ctx, records, v, load, state.RedonePartition(v.Run.ID.Group), since)
}

// otherLoad returns the latest run in a list whose rows from the same load, of the same slice, have not been rolled
// back, and that counts. Of all the group's runs, it looks only at later ones.
func otherLoad(ctx context.Context, records *state.Store, v *state.View, name, partition string, counts func(other *state.View) bool) (*state.RunSummary, error) {
	onlyLater, target := partition == state.GroupPartition(v.Run.ID.Group), TargetIn(v, name, v.Run.ID.Cycle)
	for run, err := range state.Scan[state.RunSummary](ctx, records, store.Query{Partition: partition, Descending: true}) {
		if err != nil || onlyLater && run.Place() <= v.Run.Place() {
			return nil, err
		}
		if run.ID == v.Run.ID || !onlyLater && run.Redone.Before(v.Run.Created) || TargetIn(v, name, run.ID.Cycle) != target {
			continue
		}
		load, err := records.ReadStep(ctx, run.ID.Step(name))
		if err != nil {
			return nil, err
		}
		if !load.Undo {
			continue
		}
		other, err := records.ViewOfRun(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		other.SetStep(name, load)
		if counts(other) {
			return &run, nil
		}
	}
	return nil, nil
}

func clashWith(load string, other *state.RunSummary, format string) *clash {
	if other == nil {
		return nil
	}
	return &clash{load: load, other: *other, format: format}
}

// TargetIn describes the slice that a load writes in a cycle. If the macros do not expand, cycles count as the same.
func TargetIn(v *state.View, name, cycle string) string {
	macros, _ := jobs.MacrosOf(v.Version.Project, jobs.RunID{Group: v.Run.ID.Group, Cycle: cycle}.Step(name), v.Run.Params)
	table, where := v.Graph.Step(name).Filled()
	target, _ := macros.Text(table + "\n" + where)
	return target
}

// firstClash finds what stands in the way of voided steps, if the later runs up to through are redone too.
func firstClash(ctx context.Context, records *state.Store, v *state.View, steps []string, through time.Time) (*clash, error) {
	for _, name := range steps {
		if c, err := outOfTurn(ctx, records, v, name, func(later state.RunSummary) bool { return !later.Ends.After(through) }); c != nil || err != nil {
			return c, err
		}
	}
	return nil, nil
}

// RerunToSuggest is that of a step or, with no step name, a run. It goes through later cycles if it has to.
func RerunToSuggest(ctx context.Context, records *state.Store, id jobs.StepID) (advice.Action, error) {
	v, err := records.View(ctx, id.RunID)
	if err != nil {
		return advice.Action{}, err
	}
	target := strings.TrimSuffix(id.String(), "/")
	steps := v.Graph.Names()
	if id.Name != "" {
		steps = v.Graph.WithFollowers(id.Name)
	}
	MarkVoid(v, steps)
	v.Run.Through = time.Time{}
	if c, err := firstClash(ctx, records, v, steps, time.Time{}); c == nil || err != nil {
		return advice.Rerun(target, advice.RerunOptions{}), err
	}
	last, err := LastReplacer(ctx, records, v, v.Run.Summary())
	return advice.Rerun(target, advice.RerunOptions{Through: last.ID.Cycle}), err
}

// WaitToOverwrite is nil unless a step must wait for a person to rerun it through the cycles whose rows are in its way.
func WaitToOverwrite(ctx context.Context, records *state.Store, v *state.View, name string) (*state.Wait, error) {
	c, err := outOfTurn(ctx, records, v, name, func(state.RunSummary) bool { return false })
	if c == nil || err != nil {
		return nil, err
	}
	last, err := LastReplacer(ctx, records, v, v.Run.Summary())
	reason := c.explain(v, v.Run.ID.Step(c.load).String(), advice.RerunOptions{}, last)
	return &state.Wait{Reason: reason.Text, Next: reason.Next, On: []jobs.RunID{c.other.ID}}, err
}

// CheckOrder refuses the rerun of a target, a run or a step, whose voided steps would come out of turn. The refusal names
// the same rerun, made to go through as many cycles as it has to.
func CheckOrder(ctx context.Context, records *state.Store, v *state.View, steps []string, target string, asked advice.RerunOptions) error {
	c, err := firstClash(ctx, records, v, steps, v.Run.Through)
	if c == nil || err != nil {
		return err
	}
	last, err := LastReplacer(ctx, records, v, v.Run.Summary())
	if err != nil {
		return err
	}
	return refusal.Conflictf("%s", c.explain(v, target, asked, last))
}
