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

// PreviewStart says what Start would do with a request, or why it would refuse. It changes nothing. If the request
// quotes a preview that has been carried out, it returns previews.ErrRepeated and a plan that only names the run.
func (s *Starter) PreviewStart(ctx context.Context, actor ledger.Actor, request StartRequest) (StartPlan, error) {
	head, newest, err := s.records.Newest(ctx)
	if err != nil {
		return StartPlan{}, err
	}
	run, err := newest.NewRun(head, request.Group, request.Cycle, request.Params)
	if err != nil {
		return StartPlan{}, err
	}
	plan := StartPlan{Run: run.ID.String()}
	passBefore := 0
	v, err := s.records.View(ctx, run.ID)
	switch {
	case refusal.Is(err):
		// There is no such run yet.
		v = s.records.NewView(run, newest)
		if err := previewCreate(ctx, s.records, v, request, &plan); err != nil {
			return plan, err
		}
	case err != nil:
		return plan, err
	case v.Run.CarriedOut(request.Previewed):
		return plan, previews.ErrRepeated
	default:
		passBefore = v.Run.Pass
		if err := previewResume(ctx, s.records, actor, v, request, &plan); err != nil {
			return plan, err
		}
	}
	plan.Params, err = v.Group().BindParams(v.Run.Params)
	if err != nil {
		return plan, refusal.Invalidf("%s", err)
	}
	plan.Version = v.Run.Version
	plan.Preview = previews.Digest(plan, passBefore, actor)
	return plan, nil
}

func previewCreate(
	ctx context.Context, records *state.Store, v *state.View, request StartRequest, plan *StartPlan,
) error {
	if v.Run.Early {
		if err := CheckEarly(v.Version, v.Run.ID, v.Run.Ends, request.Early); err != nil {
			return err
		}
	}
	remarks, err := noticesOfNew(ctx, records, v)
	if err != nil {
		return err
	}
	plan.Create = true
	plan.Steps = v.Graph.Names()
	plan.Remarks = remarks
	_, err = foreseeStart(ctx, records, v, plan)
	return err
}

func previewResume(
	ctx context.Context, records *state.Store, actor ledger.Actor, v *state.View, request StartRequest, plan *StartPlan,
) error {
	approved := redos.ApprovedAudits(v)
	statusBefore := v.Status()
	entry, err := planResume(ctx, records, actor, v, request)
	if err != nil {
		return err
	}
	if v.Run.DueAgain(state.Now()) {
		_, err = planEarlyRedo(ctx, records, actor, v, plan)
		return err
	}
	if entry == nil {
		plan.Steps = []string{}
		plan.Notices = []string{
			fmt.Sprintf("This run exists, with the status %s, and has nothing to try again.", statusBefore),
		}
		plan.AddRemarks(sealNotices(v.Run))
		return nil
	}
	v.Refresh()
	plan.Steps = v.StepsThatAre(state.StepReady, state.StepAwaitingNeeds, state.StepLost)
	plan.Approvals = slices.DeleteFunc(approved, func(name string) bool { return !v.Void(name) })
	_, err = foreseeStart(ctx, records, v, plan)
	return err
}

// foreseeStart checks a run that is about to be created, or to go on, as a redo is checked, and tells plan what it
// finds. It returns a notice to store if later cycles may have gone without the rows that the run has yet to write.
func foreseeStart(ctx context.Context, records *state.Store, v *state.View, plan *StartPlan) (*redos.Notice, error) {
	if err := redos.CheckPeriodsUnsealed(ctx, records, v.Version, v.Run.Summary()); err != nil {
		return nil, err
	}
	unpublished := slices.DeleteFunc(v.Graph.Names(), func(name string) bool {
		return v.Standing(name) == state.StepDone && !v.Holds(name)
	})
	own := redos.Affected{Steps: unpublished}
	hasLaterReaders, err := redos.HasLaterReaders(ctx, records, v)
	if err != nil {
		return nil, err
	}
	if !hasLaterReaders {
		if err := redos.Examine(ctx, records, v, &own, v.Run.Renewed > 0); err != nil {
			return nil, err
		}
		plan.AddRemarks(own.Remarks)
		return nil, nil
	}
	notice := redos.NewNotice(v, nil, own.Steps)
	others, err := redos.Foresee(ctx, records, v, notice, &own)
	if err != nil {
		return nil, err
	}
	plan.Redo = append(plan.Redo, others...)
	plan.AddRemarks(own.Remarks)
	return &notice, nil
}
