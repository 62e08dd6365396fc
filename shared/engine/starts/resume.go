package starts

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// resume carries an existing run on, as far as a person can without asking for a rerun.
func (s *Starter) resume(
	ctx context.Context, actor ledger.Actor, id jobs.RunID, request StartRequest, plan *StartPlan,
) error {
	v, err := s.records.View(ctx, id)
	if err != nil {
		return err
	}
	if v.Run.CarriedOut(request.Previewed) {
		return nil
	}
	entry, err := planResume(ctx, s.records, actor, v, request)
	if err != nil {
		return err
	}
	v.Run.Previewed = cmp.Or(request.Previewed, v.Run.Previewed)
	if v.Run.DueAgain(state.Now()) {
		return s.redoEarly(ctx, actor, v, plan)
	}
	if entry != nil {
		if err := commitStart(ctx, s.records, &state.Change{}, v, *entry, plan); err != nil {
			return err
		}
	}
	s.launch(ctx, id)
	return nil
}

// planResume changes the view's run, and stores nothing. It returns the ledger entry that explains the change, or nil
// if there is nothing to change.
func planResume(
	ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, request StartRequest,
) (*ledger.Entry, error) {
	var renewal redos.Renewal
	// A deleted run starts afresh, so it may take other parameters.
	if v.Run.ClosedBy(ledger.ChoiceDelete) {
		renewal.NewParams = request.Params
	} else if err := checkSameParams(v, request.Params); err != nil {
		return nil, err
	}
	if v.Run.Locked() {
		return nil, nil
	}
	head, err := records.Head(ctx)
	if err != nil {
		return nil, err
	}
	reopened := false
	if mayReopen(v.Run, request) {
		reopened, err = redos.Reopen(v)
		if err != nil {
			return nil, err
		}
	}
	if v.Run.Closed != nil {
		return nil, nil
	}

	failures := retriable(v)
	interrupted := v.StepsThatAre(state.StepLost)
	entry := ledger.Entry{Actor: actor, Event: "continued"}
	switch {
	case len(failures) > 0 || reopened:
		entry.Event = "retried"
		if reopened {
			entry.Event = "restarted"
		}
		entry.Detail = lists.Some(failures)
		renewal.Retry = slices.Concat(failures, interrupted)
		renewal.Redo = optionalWithFollowers(v, failures)
		if err := renewBy(ctx, records, actor, v, renewal); err != nil {
			return nil, err
		}
	case redoHasNotBegun(v) && head.Version != v.Run.Version:
		// On one machine, the definitions are often put right after a send-back or rerun, and before this start.
		if err := renewBy(ctx, records, actor, v, renewal); err != nil {
			return nil, err
		}
	case len(interrupted) > 0:
		entry.Detail = "after an interruption of " + lists.Some(interrupted)
		v.Run.NextPass()
		v.Run.Retry = redos.Marked(v.Run.Retry, interrupted, v.Run.Pass)
	case v.Run.Ended() && v.Has(state.StepReady):
		v.Run.NextPass()
	default:
		return nil, nil
	}
	entry.Version = v.Run.Version
	return &entry, nil
}

// mayReopen tells whether a start lifts what has closed or stopped a run. A backfill runs what overlap: skip dropped,
// and leaves what people have stopped. Any other start reopens a run unless it was skipped.
func mayReopen(run *state.Run, request StartRequest) bool {
	dropped := run.Closed != nil && run.Closed.Actor == ledger.Weir
	if request.Backfill {
		return dropped
	}
	return !dropped && !run.ClosedBy(ledger.ChoiceSkip)
}

// renewBy moves a run to a new pass on the newest version, and counts the actor among those who started it.
func renewBy(ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, wanted redos.Renewal) error {
	v.Run.AddStarter(actor)
	_, err := redos.Renew(ctx, records, v, wanted)
	return err
}

// optionalWithFollowers picks the failed steps that must be redone and not just retried, since a follower may be
// starting without them at this moment.
func optionalWithFollowers(v *state.View, failures []string) []string {
	return slices.DeleteFunc(slices.Clone(failures), func(name string) bool {
		return !v.Graph.Step(name).Optional || len(v.Graph.FollowersOf(name)) == 0
	})
}

// checkSameParams refuses parameters that differ from the run's, since only a rerun may change them.
func checkSameParams(v *state.View, given map[string]string) error {
	group := v.Group()
	had, err := group.BindParams(v.Run.Params)
	if err != nil {
		return err
	}
	wanted, err := group.BindParams(state.Merged(v.Run.Params, given))
	if err != nil {
		return refusal.Invalidf("%s", err)
	}
	if !maps.Equal(had, wanted) {
		return refusal.Conflictf("run %s has %s. To redo it with other parameters: %s",
			v.Run.ID, state.DescribeParams(had), advice.Rerun(v.Run.ID.String(), advice.RerunOptions{Params: given}))
	}
	return nil
}

// retriable names the failed steps that may be tried again: no rejection, and no optional step that a follower has
// already gone on without. A gate whose approval lapsed may be, unless steps were built on that.
func retriable(v *state.View) []string {
	return slices.DeleteFunc(v.StepsThatAre(state.StepFailed, state.StepDone), func(name string) bool {
		step := v.Step(name)
		unused := step.MayRunAgainAlone()
		builtOn := !unused && slices.ContainsFunc(v.Graph.FollowersOf(name), v.HasBegun)
		return step.Latest.Status != state.Failed || step.Latest.Rejected() || builtOn
	})
}

// redoHasNotBegun tells whether the present pass is a redo in which no step has had an attempt yet.
func redoHasNotBegun(v *state.View) bool {
	redone := slices.Contains(slices.Collect(maps.Values(v.Run.Redo)), v.Run.Pass)
	return redone && !slices.ContainsFunc(v.Version.Graph(v.Run.ID.Group).Names(), func(name string) bool {
		return v.Step(name).Latest.Pass == v.Run.Pass
	})
}
