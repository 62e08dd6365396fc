package starts

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
)

// A dry run ends with a digest of what it showed. A request that quotes the digest is refused if a dry run would now
// give another. It is also done only once: the record that it changes keeps the digest.

// StartPlan is what a start would do.
type StartPlan struct {
	Run    string `json:"run"`
	Create bool   `json:"create"`
	// Steps are those that would be done. With none, the start changes nothing.
	Steps []string `json:"steps"`
	// Approvals names the audits whose approval would be voided.
	Approvals []string `json:"approvals,omitempty"`
	// Redo lists the other runs that would be done again, since they have read what this one is to write.
	Redo    []redos.Affected  `json:"redo,omitempty"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty" doc:"With the defaults."`
	advice.Remarks
	Preview string `json:"preview" doc:"For previewed, in the request to start."`
}

// PreviewStart changes nothing.
func (s *Starter) PreviewStart(ctx context.Context, actor ledger.Actor, request StartRequest) (plan StartPlan, err error) {
	head, newest, err := s.records.Newest(ctx)
	if err != nil {
		return plan, err
	}
	run, err := newest.NewRun(head, request.Group, request.Cycle, request.Params)
	if err != nil {
		return plan, err
	}
	plan.Run = run.ID.String()
	pass := 0
	v, err := s.records.View(ctx, run.ID)
	switch {
	case refusal.Is(err):
		v = s.records.NewView(run, newest)
		plan.Create, plan.Steps = true, v.Graph.Names()
		if plan.Remarks, err = noticesOfNew(ctx, s.records, v, request); err == nil {
			_, err = foreseeStart(ctx, s.records, v, &plan)
		}
	case err != nil:
	case v.Run.CarriedOut(request.Previewed):
		err = previews.ErrRepeated
	default:
		pass = v.Run.Pass
		err = previewResume(ctx, s.records, actor, v, request, &plan)
	}
	if err != nil {
		return plan, err
	}
	if plan.Params, err = v.Group().BindParams(v.Run.Params); err != nil {
		return plan, refusal.Invalidf("%s", err)
	}
	plan.Version = v.Run.Version
	plan.Preview = previews.Digest(plan, pass, actor)
	return plan, nil
}

func previewResume(ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, request StartRequest, plan *StartPlan) error {
	approved, was := redos.ApprovedAudits(v), v.Status()
	entry, err := planResume(ctx, records, actor, v, request)
	if err != nil {
		return err
	}
	if v.Run.DueAgain(state.Now()) {
		_, err = planEarlyRedo(ctx, records, actor, v, plan)
		return err
	}
	plan.Steps = []string{}
	if entry == nil {
		plan.Notices = []string{fmt.Sprintf("This run exists, with the status %s, and has nothing to try again.", was)}
		return nil
	}
	v.Refresh()
	plan.Steps = v.StepsThatAre(state.StepReady, state.StepAwaitingNeeds, state.StepLost)
	plan.Approvals = slices.DeleteFunc(approved, func(name string) bool { return !v.Void(name) })
	_, err = foreseeStart(ctx, records, v, plan)
	return err
}

// foreseeStart is foresee for a run that is about to be created, or to go on. It returns a notice if later cycles may have
// gone without the rows that the run has yet to write.
func foreseeStart(ctx context.Context, records *state.Store, v *state.View, plan *StartPlan) (notice *redos.Notice, err error) {
	own := redos.Affected{Steps: slices.DeleteFunc(v.Graph.Names(), func(name string) bool { return v.Standing(name) == state.StepDone && !v.Holds(name) })}
	if late, err := redos.HasLaterReaders(ctx, records, v); err != nil {
		return nil, err
	} else if late {
		notice = new(redos.NewNotice(v, nil, own.Steps))
		others, err := redos.Foresee(ctx, records, v, *notice, &own)
		plan.Redo = append(plan.Redo, others...)
		plan.AddRemarks(own.Remarks)
		return notice, err
	}
	err = redos.Examine(ctx, records, v, &own, v.Run.Renewed > 0)
	plan.AddRemarks(own.Remarks)
	return nil, err
}
