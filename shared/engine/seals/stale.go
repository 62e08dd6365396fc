package seals

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// checkAuditsAreFresh refuses to close a restatement if another group has changed a reopened run's rows since their
// audit. The restatement would give the audit's old figures as the new ones.
func (t *turn) checkAuditsAreFresh(ctx context.Context, verdicts []jobs.Verdict) error {
	for i, verdict := range verdicts {
		if t.cover.Slices[t.record.Checking.Slices-len(verdicts)+i].Shared {
			continue
		}
		for _, name := range verdict.By {
			changer, _ := jobs.ParseID(name) // it was written from a RunID
			if _, under := t.cover.Seal.Ends[changer.Group]; under {
				continue
			}
			if err := t.checkAuditedSince(ctx, verdict, changer.RunID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *turn) checkAuditedSince(ctx context.Context, verdict jobs.Verdict, changer jobs.RunID) error {
	id, _ := jobs.ParseID(verdict.Run) // it was written from a RunID
	v, err := t.records.View(ctx, id.RunID)
	if err != nil || !slices.ContainsFunc(v.Run.Reopenings, func(r state.Reopening) bool { return r.Resealed == nil }) {
		return err
	}
	other, err := t.records.View(ctx, changer)
	if refusal.Is(err) {
		// The run is of another project, or another environment.
		return nil
	} else if err != nil {
		return err
	}
	var changed time.Time
	for _, name := range other.Recorded() {
		if ended := other.Step(name).Latest.Ended; ended.After(changed) {
			changed = ended
		}
	}
	for _, name := range v.Graph.WithFollowers(verdict.Step) {
		if attempt := v.Step(name).Latest; attempt.Evidence != "" && attempt.Started.Before(changed) {
			audit := id.Step(name).String()
			return refuseSeal(t.id, advice.Sprintf("%s has changed %s since %s audited it, so the restatement would "+
				"have the old figures. To audit it again: %s", changer, verdict.Slice, audit, advice.Rerun(audit, advice.RerunOptions{})))
		}
	}
	return nil
}
