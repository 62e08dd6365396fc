package redos

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// CheckPeriodsUnsealed refuses to start some of a group's cycles, given in order, if a sealed run has needed that group
// for the period of one. It would then lack some of its data.
func CheckPeriodsUnsealed(
	ctx context.Context, records *state.Store, newest *state.Version, cycles ...state.RunSummary,
) error {
	if len(cycles) == 0 {
		return nil
	}
	span := cycles[0]
	span.Ends = cycles[len(cycles)-1].Ends
	dependents, err := dependentsOf(ctx, records, newest, span)
	if err != nil {
		return err
	}
	for _, dependent := range dependents {
		within := slices.IndexFunc(cycles, func(cycle state.RunSummary) bool {
			return cycle.Begins.Before(dependent.Ends) && cycle.Ends.After(dependent.Begins)
		})
		if !dependent.Locked || within < 0 {
			continue
		}
		v, err := records.ViewOfRun(ctx, dependent.ID)
		if err != nil {
			return err
		}
		// The need may be newer than the sealed run.
		if v.Run.Locked() && slices.Contains(v.Group().Needs, span.ID.Group) {
			return refusal.Conflictf("nothing was changed, since %s is in the period of %s, and %s",
				cycles[within].ID, dependent.ID, v.Run.DescribeLock())
		}
	}
	return nil
}

// refuseToSpread is the refusal of a redo that would void a sealed run.
func refuseToSpread(from jobs.RunID, sealed *state.Run) error {
	return refusal.Conflictf("nothing was changed, since %s would have to be redone after %s, and %s",
		sealed.ID, from, sealed.DescribeLock())
}

// spare leaves a sealed run as it is when a stored notice reaches it, and says so once. That happens only if the redo
// was foreseen before the run was sealed.
func spare(ctx context.Context, records *state.Store, run *state.Run, notice Notice) error {
	if run.Spared == notice.id() {
		return nil
	}
	run.Spared = notice.id()
	var c state.Change
	subject := fmt.Sprintf("%s is sealed, so it was not redone after %s, and may be out of date", run.ID, notice.Run.ID)
	rerun := advice.Rerun(run.ID.String(), advice.RerunOptions{})
	outbox.Add(&c, spec.AlertAltered, run.ID.Step(""), subject, advice.Sprintf("%s\nThen: %s", run.DescribeLock(), rerun))
	c.PutRun(run, ledger.Entry{
		Actor: ledger.Weir, Event: "not redone", Detail: fmt.Sprintf("it is sealed, but %s is being redone", notice.Run.ID),
	})
	return records.Commit(ctx, &c)
}
