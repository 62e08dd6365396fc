package backfills

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// maxSkipped keeps a skip within one request's time.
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
	// Begun names those of Skip that have a run, and Leave the cycles that have succeeded or been skipped already.
	Begun   []string `json:"begun"`
	Leave   []string `json:"leave"`
	DryRun  bool     `json:"dry_run,omitempty"`
	Preview string   `json:"preview,omitempty"`
}

// SkipRange tries the skip of every cycle before it carries out any, so that a refusal changes nothing.
func (f *Filler) SkipRange(ctx context.Context, who ledger.Requester, group string, request SkipRangeRequest) (SkippedRange, error) {
	result := SkippedRange{Skip: []string{}, Begun: []string{}, Leave: []string{}, DryRun: request.DryRun}
	if request.DryRun {
		ctx = f.records.Supposing(ctx, request.Version)
	}
	_, newest, err := f.records.Newest(ctx)
	if err != nil {
		return result, err
	}
	cycles, err := cyclesIn(ctx, f.records, newest, group, BackfillRequest{From: request.From, To: request.To})
	if err != nil {
		return result, err
	}
	for _, run := range cycles {
		if run.Outcome == state.Succeeded || run.Outcome == state.Skipped && !run.Dropped {
			result.Leave = append(result.Leave, run.ID.Cycle)
			continue
		}
		result.Skip = append(result.Skip, run.ID.Cycle)
		if run.Pass > 0 {
			result.Begun = append(result.Begun, run.ID.Cycle)
		}
	}
	if len(result.Skip) > maxSkipped {
		return result, refusal.Invalidf("at most %d cycles can be skipped at once, and this range has %d", maxSkipped, len(result.Skip))
	}
	skip := func(cycle string, dryRun bool) error {
		_, err := f.operations.Operate(ctx, who, ledger.ChoiceSkip, jobs.RunID{Group: group, Cycle: cycle}.Step(""), operations.OperationRequest{Note: request.Note, DryRun: dryRun})
		return err
	}
	if _, err := parallel.Map(result.Skip, func(cycle string) (struct{}, error) { return struct{}{}, skip(cycle, true) }); err != nil {
		return result, err
	}
	switch preview := previews.Digest(group, result.Skip, result.Begun, who.Actor); {
	case request.DryRun:
		result.Preview = preview
		return result, nil
	case request.Previewed != "" && request.Previewed != preview:
		return result, previews.Outdated(group)
	}
	// The last goes first, since to skip a run lets those behind it start.
	for i := len(result.Skip) - 1; i >= 0; i-- {
		if err := skip(result.Skip[i], false); err != nil {
			return result, fmt.Errorf("the cycles after %s were skipped, but not that one or those before it: %w", result.Skip[i], err)
		}
	}
	return result, nil
}
