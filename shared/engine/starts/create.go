package starts

import (
	"context"
	"strings"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/arrivals"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// create stores and launches a new run, and tells whether it did. It does nothing if the run exists.
func (s *Starter) create(
	ctx context.Context, actor ledger.Actor, newest *state.Version, run *state.Run, request StartRequest,
	plan *StartPlan,
) (bool, error) {
	existing, err := s.records.ReadRun(ctx, run.ID)
	if err != nil || existing.Exists() {
		return false, err
	}
	group := newest.Project.Groups[run.ID.Group]
	if _, err := group.BindParams(run.Params); err != nil {
		return false, refusal.Invalidf("%s", err)
	}
	if run.Early {
		if err := CheckEarly(newest, run.ID, run.Ends, request.Early); err != nil {
			return false, err
		}
	}
	run.AddStarter(actor)
	run.Previewed = request.Previewed

	var c state.Change
	if group.Watch() != nil {
		var resent arrivals.Resent
		err := s.watcher.Take(ctx, &c, newest, run, &resent)
		// Files that were sent again have been dealt with even if none is new.
		plan.Redo = resent.Redo
		plan.Remarks = resent.Remarks
		if err != nil {
			return false, err
		}
	}
	// Files are taken once, so their run is never dropped.
	if group.Overlap == spec.OverlapSkip && !request.Backfill && len(run.Arrivals) == 0 {
		if err := dropIfOverlapped(ctx, s.records, run); err != nil {
			return false, err
		}
	}

	detail := strings.TrimSpace(state.DescribeParams(run.Params) + " " + arrivals.Describe(run.Arrivals))
	entry := ledger.Entry{Actor: actor, Event: "created", Version: run.Version, Detail: detail}
	if err := commitStart(ctx, s.records, &c, s.records.NewView(run, newest), entry, plan); err != nil {
		return false, err
	}
	s.records.Observe(ctx, state.Event{
		Kind: state.EventRunCreated, ID: run.ID.Step(""), Status: state.Pending, Message: "by " + actor.Name,
	})
	s.launch(ctx, run.ID)
	return true, nil
}

// dropIfOverlapped carries out overlap: skip. It closes a new run as skipped if an earlier one has not ended.
func dropIfOverlapped(ctx context.Context, records *state.Store, run *state.Run) error {
	earlier, err := admission.Overlapped(ctx, records, run)
	if err != nil || earlier == nil {
		return err
	}
	run.Closed = &ledger.Decision{
		Choice: ledger.ChoiceSkip,
		On:     run.ID.String(),
		Actor:  ledger.Weir,
		At:     state.Now(),
		Note:   earlier.String() + " had not ended, and the group has overlap: skip",
	}
	return nil
}
