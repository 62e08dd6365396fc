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
func (q *inquiry) groupNeeds(ctx context.Context, v *state.View) (map[string]int, *state.Wait, error) {
	built := map[string]int{}
	var unmet []state.RunSummary
	for _, group := range v.Group().Needs {
		needed, err := q.neededRuns(ctx, v, group)
		if err != nil {
			return nil, nil, err
		}
		for _, run := range needed {
			if meetsNeed(run, v.Run) {
				built[run.ID.String()] = run.Pass
			} else {
				unmet = append(unmet, run)
			}
		}
	}
	if len(unmet) == 0 {
		return built, nil, nil
	}
	wait, err := q.waitForNeeds(ctx, unmet)
	return nil, wait, err
}

// neededRuns lists the runs of a needed group that cover a run's cycle. One that has yet to be created has only its ID.
func (q *inquiry) neededRuns(ctx context.Context, v *state.View, group string) ([]state.RunSummary, error) {
	cycles, err := v.Version.Project.Covering(group, v.Run.Begins, v.Run.Ends)
	if err != nil {
		return nil, err
	}
	existing, err := q.records.RunsWithin(ctx, group, v.Run.Begins, v.Run.Ends)
	if err != nil {
		return nil, err
	}
	byCycle := map[string]state.RunSummary{}
	for _, cycle := range cycles {
		byCycle[cycle.Name] = state.RunSummary{ID: jobs.RunID{Group: group, Cycle: cycle.Name}}
	}
	for _, run := range existing {
		_, scheduled := byCycle[run.ID.Cycle]
		// A run that was started outside the schedule holds data for the period too.
		if scheduled || run.MayHaveRows() {
			byCycle[run.ID.Cycle] = run
		}
	}
	var needed []state.RunSummary
	for _, cycle := range slices.Sorted(maps.Keys(byCycle)) {
		needed = append(needed, byCycle[cycle])
	}
	return needed, nil
}

// meetsNeed tells whether a run may be built on. An early one may only by another that is early, and so will be redone.
func meetsNeed(needed state.RunSummary, by *state.Run) bool {
	finished := needed.Outcome == state.Succeeded || needed.Outcome == state.Skipped
	return finished && !needed.Dropped && (!needed.Early || by.Early)
}

// waitForNeeds names all the unmet needs, and watches the first.
func (q *inquiry) waitForNeeds(ctx context.Context, unmet []state.RunSummary) (*state.Wait, error) {
	names := make([]string, len(unmet))
	for i, run := range unmet {
		names[i] = run.ID.String() + describeUnmet(run)
	}
	reason := "waits for " + lists.Some(names)
	first := unmet[0]
	if first.Pass == 0 {
		return &state.Wait{Reason: reason, On: []jobs.RunID{first.ID}, Cause: first.ID}, nil
	}
	wait, err := q.waitForRun(ctx, first.ID, reason)
	if err != nil {
		return nil, err
	}
	// A run whose last step has just ended has yet to record its outcome.
	if needed := q.views[first.ID]; !needed.Run.Ended() && needed.Status() == state.Succeeded {
		wait.Brief = q.driven(needed.Run)
	}
	return wait, nil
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

// Admit records that a run's needs are met, and by which pass of each needed run. built is a Clearance's Admit.
func Admit(ctx context.Context, records *state.Store, v *state.View, built map[string]int) error {
	v.Run.Admitted = true
	v.Run.Built = built
	needed := slices.Sorted(maps.Keys(built))
	var c state.Change
	c.PutRun(v.Run, ledger.Entry{Actor: ledger.Weir, Event: "needs met", Detail: lists.Some(needed)})
	return records.Commit(ctx, &c)
}
