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

// resume carries an existing run on, as far as a person can without redoing anything.
func (s *Starter) resume(ctx context.Context, actor ledger.Actor, id jobs.RunID, request StartRequest, plan *StartPlan) error {
	v, err := s.records.View(ctx, id)
	if err != nil || v.Run.CarriedOut(request.Previewed) {
		return err
	}
	entry, err := planResume(ctx, s.records, actor, v, request)
	if err == nil && v.Run.DueAgain(state.Now()) {
		v.Run.Previewed = cmp.Or(request.Previewed, v.Run.Previewed)
		return s.redoEarly(ctx, actor, v, plan)
	}
	if err == nil && entry != nil {
		v.Run.Previewed = cmp.Or(request.Previewed, v.Run.Previewed)
		err = commitStart(ctx, s.records, &state.Change{}, v, *entry, plan)
	}
	if err == nil {
		s.launch(ctx, id)
	}
	return err
}

// planResume changes the view's run, and stores nothing. It returns no entry if there is nothing to change.
func planResume(ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, request StartRequest) (*ledger.Entry, error) {
	wanted, deleted := redos.Renewal{}, v.Run.ClosedBy(ledger.ChoiceDelete)
	if deleted {
		wanted.NewParams = request.Params
	} else if err := checkSameParams(v, request.Params); err != nil {
		return nil, err
	}
	head, err := records.Head(ctx)
	if err != nil {
		return nil, err
	}
	// A skipped run stays skipped. A backfill runs what overlap: skip dropped, and leaves what people have stopped.
	var reopened bool
	if dropped := v.Run.Closed != nil && v.Run.Closed.Actor == ledger.Weir; request.Backfill == dropped && (dropped || !v.Run.ClosedBy(ledger.ChoiceSkip)) {
		if reopened, err = redos.Reopen(v); err != nil {
			return nil, err
		}
	}
	failures, interrupted := retriable(v), v.StepsThatAre(state.StepLost)
	entry := ledger.Entry{Actor: actor, Event: "continued"}
	switch {
	case v.Run.Closed == nil && (len(failures) > 0 || reopened):
		entry.Event, entry.Detail, wanted.Retry = "retried", lists.Some(failures), slices.Concat(failures, interrupted)
		// A follower may be starting without an optional step at this moment.
		wanted.Redo = slices.DeleteFunc(slices.Clone(failures), func(name string) bool {
			return !v.Graph.Step(name).Optional || len(v.Graph.FollowersOf(name)) == 0
		})
		if reopened {
			entry.Event = "restarted"
		}
		fallthrough
	case v.Run.Closed == nil && redoHasNotBegun(v) && head.Version != v.Run.Version:
		// On one machine, the definitions are often put right after a send-back or rerun, and before this.
		v.Run.AddStarter(actor)
		_, err = redos.Renew(ctx, records, v, wanted)
	case v.Run.Closed == nil && len(interrupted) > 0:
		entry.Detail = "after an interruption of " + lists.Some(interrupted)
		v.Run.NextPass()
		v.Run.Retry = redos.Marked(v.Run.Retry, interrupted, v.Run.Pass)
	case v.Run.Closed == nil && v.Run.Ended() && v.Has(state.StepReady):
		v.Run.NextPass()
	default:
		return nil, nil
	}
	entry.Version = v.Run.Version
	return &entry, err
}

func checkSameParams(v *state.View, given map[string]string) error {
	group := v.Version.Project.Groups[v.Run.ID.Group]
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
		return step.Latest.Status != state.Failed || step.Latest.Rejected() || !unused && slices.ContainsFunc(v.Graph.FollowersOf(name), v.HasBegun)
	})
}

func redoHasNotBegun(v *state.View) bool {
	redone := slices.Contains(slices.Collect(maps.Values(v.Run.Redo)), v.Run.Pass)
	return redone && !slices.ContainsFunc(v.Version.Graph(v.Run.ID.Group).Names(), func(name string) bool {
		return v.Step(name).Latest.Pass == v.Run.Pass
	})
}
