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
)

// Cycles that replace the same rows must take their turns in order. A step may neither replace what a later cycle has
// loaded, nor read rows that another cycle has put in place of its own.

// clash is another run's load that stands in a step's way.
type clash struct {
	load   string
	other  jobs.RunID
	reason string
}

// explain gives the reason, and then the rerun of target, a run or a step, through as many cycles as it takes.
func (c *clash) explain(
	ctx context.Context, records *state.Store, v *state.View, target string, options advice.RerunOptions,
) (advice.Message, error) {
	last, err := LastReplacer(ctx, records, v, v.Run.Summary())
	if err != nil {
		return advice.Message{}, err
	}
	purpose := "To redo the later cycles too"
	if last.ID == v.Run.ID {
		purpose = "To load it again"
	}
	options.Through = last.ID.Cycle
	return advice.Sprintf("%s. %s: %s", c.reason, purpose, advice.Rerun(target, options)), nil
}

// WaitToOverwrite returns nil unless another cycle's rows are in a step's way. The step then waits for a person to
// rerun it through that cycle.
func WaitToOverwrite(ctx context.Context, records *state.Store, v *state.View, name string) (*state.Wait, error) {
	found, err := findClash(ctx, records, v, name, time.Time{})
	if err != nil || found == nil {
		return nil, err
	}
	reason, err := found.explain(ctx, records, v, v.Run.ID.Step(found.load).String(), advice.RerunOptions{})
	if err != nil {
		return nil, err
	}
	return &state.Wait{Reason: reason.Text, Next: reason.Next, On: []jobs.RunID{found.other}}, nil
}

// CheckOrder refuses the rerun of target, a run or a step, if the steps that it has voided would come out of turn.
// The refusal names the same rerun, made to go through as many cycles as it has to.
func CheckOrder(
	ctx context.Context, records *state.Store, v *state.View, steps []string, target string, asked advice.RerunOptions,
) error {
	found, err := firstClash(ctx, records, v, steps)
	if err != nil || found == nil {
		return err
	}
	reason, err := found.explain(ctx, records, v, target, asked)
	if err != nil {
		return err
	}
	return refusal.Conflictf("%s", reason)
}

// RerunToSuggest returns the rerun of a step or, with no step name, of a run. It goes through later cycles if it would
// otherwise be refused.
func RerunToSuggest(ctx context.Context, records *state.Store, id jobs.StepID) (advice.Action, error) {
	v, err := records.View(ctx, id.RunID)
	if err != nil {
		return advice.Action{}, err
	}
	steps := v.Graph.Names()
	if id.Name != "" {
		steps = v.Graph.WithFollowers(id.Name)
	}
	// The plain rerun is tried out on the view, which is not stored.
	MarkVoid(v, steps)
	v.Run.Through = time.Time{}
	found, err := firstClash(ctx, records, v, steps)
	if err != nil {
		return advice.Action{}, err
	}
	var options advice.RerunOptions
	if found != nil {
		last, err := LastReplacer(ctx, records, v, v.Run.Summary())
		if err != nil {
			return advice.Action{}, err
		}
		options.Through = last.ID.Cycle
	}
	return advice.Rerun(strings.TrimSuffix(id.String(), "/"), options), nil
}

// firstClash finds what stands in the way of voided steps, given that the runs up to the run's Through are redone too.
func firstClash(ctx context.Context, records *state.Store, v *state.View, steps []string) (*clash, error) {
	for _, name := range steps {
		if found, err := findClash(ctx, records, v, name, v.Run.Through); err != nil || found != nil {
			return found, err
		}
	}
	return nil, nil
}

// findClash returns nil if a step may take its turn. It counts the later runs up to voidedThrough as voided already.
func findClash(
	ctx context.Context, records *state.Store, v *state.View, name string, voidedThrough time.Time,
) (*clash, error) {
	if found, err := findOverwrite(ctx, records, v, name, voidedThrough); err != nil || found != nil {
		return found, err
	}
	return findWrongRead(ctx, records, v, name)
}

// findOverwrite finds a later run whose rows a step would replace, by its own load or by one that it publishes.
func findOverwrite(
	ctx context.Context, records *state.Store, v *state.View, name string, voidedThrough time.Time,
) (*clash, error) {
	for _, load := range v.Graph.Replacing(append(v.Graph.PublishedBy(name), name)) {
		if load != name {
			if err := records.FillStep(ctx, v, load); err != nil {
				return nil, err
			}
			if !v.Holds(load) {
				continue
			}
		}
		inTheWay := func(other *state.View) bool {
			if !other.Run.Ends.After(voidedThrough) {
				return false
			}
			if other.Stopped(load) {
				// A stopped load will not be redone, so only going through its cycle lets its rows be replaced.
				return other.Run.Ends.After(v.Run.Through)
			}
			return other.HasBegun(load)
		}
		later, err := newLoadSearch(records, v, load, inTheWay).amongLater(ctx)
		if err != nil {
			return nil, err
		}
		if later != nil {
			reason := fmt.Sprintf("%s would overwrite the rows that %s has loaded", load, later.ID)
			return &clash{load: load, other: later.ID, reason: reason}, nil
		}
	}
	return nil, nil
}

// findWrongRead finds a run that has replaced the rows which a step is to read.
func findWrongRead(ctx context.Context, records *state.Store, v *state.View, name string) (*clash, error) {
	if v.Group().Overlap == spec.OverlapAllow || !slices.ContainsFunc(v.Graph.Steps, (*spec.Step).ReplacesRows) {
		return nil, nil
	}
	for _, load := range replacingLoadsReadBy(v, name) {
		other, err := replacedSince(ctx, records, v, load)
		if err != nil {
			return nil, err
		}
		if other != nil {
			reason := fmt.Sprintf("%s would read the rows of %s, which have replaced this cycle's", name, other.ID)
			return &clash{load: load, other: other.ID, reason: reason}, nil
		}
	}
	return nil, nil
}

func replacingLoadsReadBy(v *state.View, name string) []string {
	return v.Graph.Replacing(slices.Sorted(maps.Keys(v.Graph.Writers(name))))
}

// WithReplaced adds, to the steps that are to be redone, the loads whose rows they read and another cycle has replaced.
func WithReplaced(ctx context.Context, records *state.Store, v *state.View, redo []string) ([]string, error) {
	if v.Group().Overlap == spec.OverlapAllow {
		return redo, nil
	}
	seen := map[string]bool{}
	// Each load that is added brings its followers, which may read other such loads.
	for grew := true; grew; {
		grew = false
		steps := v.Graph.WithFollowers(redo...)
		for _, name := range steps {
			for _, load := range replacingLoadsReadBy(v, name) {
				if seen[load] || slices.Contains(steps, load) {
					continue
				}
				seen[load] = true
				other, err := replacedSince(ctx, records, v, load)
				if err != nil {
					return nil, err
				}
				if other != nil {
					redo = append(redo, load)
					grew = true
				}
			}
		}
	}
	return redo, nil
}
