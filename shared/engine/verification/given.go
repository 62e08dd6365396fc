package verification

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// VerifyGiven is Verify for slices that a caller has taken from a certificate or a report. A slice holds SQL, so unless
// the caller could read the warehouse anyway, each must be one that some attempt of its run has had.
func (v *Verifier) VerifyGiven(
	ctx context.Context, project *spec.Project, given []jobs.Slice, trusted bool,
) ([]jobs.Verdict, error) {
	recorded := map[string][]jobs.Slice{}
	for i, slice := range given {
		if trusted || slice.Uncovered != "" {
			continue
		}
		known, err := v.wasRecorded(ctx, slice, recorded)
		if err != nil {
			return nil, err
		}
		if !known {
			given[i].Uncovered = "this server has no record of it, so it can be verified only with the database's URL"
		}
	}
	return In(ctx, v.warehouse, project, given)
}

// wasRecorded keeps the slices of each run that it has read in recorded.
func (v *Verifier) wasRecorded(ctx context.Context, slice jobs.Slice, recorded map[string][]jobs.Slice) (bool, error) {
	if _, read := recorded[slice.Run]; !read {
		all, err := v.everSlicesOf(ctx, slice.Run)
		if err != nil && !refusal.Is(err) {
			return false, err
		}
		recorded[slice.Run] = all
	}
	return slices.ContainsFunc(recorded[slice.Run], slice.SameRows), nil
}

// everSlicesOf lists the slices of every attempt of a run, since a certificate may be from before a redo.
func (v *Verifier) everSlicesOf(ctx context.Context, run string) (all []jobs.Slice, err error) {
	id, err := jobs.ParseID(run)
	if err != nil {
		return nil, refusal.Invalidf("%s", err)
	}
	view, err := v.records.View(ctx, id.RunID)
	if err != nil {
		return nil, err
	}
	for _, name := range view.Recorded() {
		attempts, err := v.records.AllAttempts(ctx, id.Step(name), view.Step(name).Latest)
		if err != nil {
			return nil, err
		}
		for _, attempt := range attempts {
			all = append(all, attempt.Slices...)
		}
	}
	return all, nil
}
