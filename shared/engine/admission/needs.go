package admission

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
)

// groupNeeds returns the pass of each run that the group needs for this cycle, or else what it waits for.
func (s *inquiry) groupNeeds(ctx context.Context, v *state.View) (map[string]int, *state.Wait, error) {
	built := map[string]int{}
	var unmet []jobs.RunID
	var names []string
	var firstExists bool
	for _, group := range v.Group().Needs {
		cycles, err := v.Version.Project.Covering(group, v.Run.Begins, v.Run.Ends)
		if err != nil {
			return nil, nil, err
		}
		existing, err := s.records.RunsWithin(ctx, group, v.Run.Begins, v.Run.Ends)
		if err != nil {
			return nil, nil, err
		}
		// A run that was started outside the schedule holds data for the period too.
		needed := map[string]state.RunSummary{}
		for _, cycle := range cycles {
			needed[cycle.Name] = state.RunSummary{}
		}
		for _, run := range existing {
			if _, scheduled := needed[run.ID.Cycle]; scheduled || run.MayHaveRows() {
				needed[run.ID.Cycle] = run
			}
		}
		for _, cycle := range slices.Sorted(maps.Keys(needed)) {
			id, run := jobs.RunID{Group: group, Cycle: cycle}, needed[cycle]
			if !run.Dropped && (!run.Early || v.Run.Early) && (run.Outcome == state.Succeeded || run.Outcome == state.Skipped) {
				built[id.String()] = run.Pass
				continue
			}
			firstExists = firstExists || len(unmet) == 0 && run.Pass > 0
			unmet, names = append(unmet, id), append(names, id.String()+describeUnmet(run))
		}
	}
	reason := "waits for " + lists.Some(names)
	switch {
	case len(unmet) == 0:
		return built, nil, nil
	case !firstExists:
		return nil, &state.Wait{Reason: reason, On: unmet[:1], Cause: unmet[0]}, nil
	default:
		w, err := s.waitFor(ctx, unmet[0], "%s", reason)
		// A run whose last step has just ended has yet to record its outcome.
		if first := s.views[unmet[0]]; err == nil && !first.Run.Ended() && first.Status() == state.Succeeded {
			w.Brief = s.driven(first.Run)
		}
		return nil, w, err
	}
}

func describeUnmet(run state.RunSummary) string {
	switch {
	case run.Pass == 0:
		return " (not started)"
	case run.Dropped:
		return " (dropped)"
	case run.Early && run.Outcome == state.Succeeded:
		return " (early, and yet to be redone)"
	case run.Outcome != "":
		return " (" + string(run.Outcome) + ")"
	}
	return ""
}

func Admit(ctx context.Context, records *state.Store, v *state.View, built map[string]int) error {
	v.Run.Admitted, v.Run.Built = true, built
	var c state.Change
	c.PutRun(v.Run, ledger.Entry{Actor: ledger.Weir, Event: "needs met", Detail: lists.Some(slices.Sorted(maps.Keys(built)))})
	return records.Commit(ctx, &c)
}
