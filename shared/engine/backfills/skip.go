package backfills

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// maxSkipped is the most cycles that one request may skip, so that it ends in time.
const maxSkipped = 400

// SkipRangeRequest asks for the cycles that a backfill would go through to be skipped.
type SkipRangeRequest struct {
	From      string `json:"from" maxLength:"200"`
	To        string `json:"to" maxLength:"200"`
	Note      string `json:"note" maxLength:"4000"`
	DryRun    bool   `json:"dry_run,omitempty"`
	Version   string `json:"version,omitempty" maxLength:"16" doc:"As in the request for an operation."`
	Previewed string `json:"previewed,omitempty" maxLength:"64" doc:"The preview of a dry run. The request is then refused if that no longer holds."`
}

// SkippedRange is the result of SkipRange, or what it would be.
type SkippedRange struct {
	Skip []string `json:"skip"`
	// Begun names those of Skip that have a run.
	Begun []string `json:"begun"`
	// Leave names the cycles that have succeeded or been skipped already.
	Leave   []string `json:"leave"`
	DryRun  bool     `json:"dry_run,omitempty"`
	Preview string   `json:"preview,omitempty"`
}

// SkipRange skips each cycle of a range that has neither succeeded nor been skipped. It tries every skip out before it
// carries out any, so that a refusal changes nothing.
func (f *Filler) SkipRange(
	ctx context.Context, who ledger.Requester, group string, request SkipRangeRequest,
) (SkippedRange, error) {
	if request.DryRun {
		ctx = f.records.Supposing(ctx, request.Version)
	}
	result, err := planSkipRange(ctx, f.records, group, request)
	if err != nil {
		return SkippedRange{}, err
	}
	skip := func(cycle string, dryRun bool) (operations.Operated, error) {
		run := jobs.RunID{Group: group, Cycle: cycle}.Step("")
		details := operations.OperationRequest{Note: request.Note, DryRun: dryRun}
		return f.operator.Operate(ctx, who, ledger.ChoiceSkip, run, details)
	}
	tryOut := func(cycle string) (operations.Operated, error) { return skip(cycle, true) }
	if _, err := parallel.Map(result.Skip, tryOut); err != nil {
		return result, err
	}
	preview := previews.Digest(group, result.Skip, result.Begun, who.Actor)
	if request.DryRun {
		result.Preview = preview
		return result, nil
	}
	if request.Previewed != "" && request.Previewed != preview {
		return result, previews.Outdated(group)
	}
	// The last goes first, since to skip a run lets those behind it start.
	for _, cycle := range slices.Backward(result.Skip) {
		if _, err := skip(cycle, false); err != nil {
			return result, fmt.Errorf("the cycles after %s were skipped, but not that one or those before it: %w",
				cycle, err)
		}
	}
	return result, nil
}

// planSkipRange sorts the cycles of a range into those to skip and those to leave.
func planSkipRange(
	ctx context.Context, records *state.Store, group string, request SkipRangeRequest,
) (SkippedRange, error) {
	_, newest, err := records.Newest(ctx)
	if err != nil {
		return SkippedRange{}, err
	}
	cycles, err := cyclesIn(ctx, records, newest, group, BackfillRequest{From: request.From, To: request.To})
	if err != nil {
		return SkippedRange{}, err
	}
	plan := SkippedRange{Skip: []string{}, Begun: []string{}, Leave: []string{}, DryRun: request.DryRun}
	for _, run := range cycles {
		if run.Outcome == state.Succeeded || run.Outcome == state.Skipped && !run.Dropped {
			plan.Leave = append(plan.Leave, run.ID.Cycle)
			continue
		}
		plan.Skip = append(plan.Skip, run.ID.Cycle)
		if !hasNoRun(run) {
			plan.Begun = append(plan.Begun, run.ID.Cycle)
		}
	}
	if len(plan.Skip) > maxSkipped {
		return SkippedRange{}, refusal.Invalidf("at most %d cycles can be skipped at once, and this range has %d",
			maxSkipped, len(plan.Skip))
	}
	return plan, nil
}
