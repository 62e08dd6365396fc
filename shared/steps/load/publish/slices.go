package publish

import (
	"context"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// A load answers for these slices of its table, and takes a digest of each:
//
//   - The rows that have its stamp.
//   - In a replace or a sync, the whole of to.where. So also in the other modes, if the table has no etl_load.
//   - In a table that a load created, the rows that have no load's stamp, of which there should be none. An upsert
//     there answers for the whole of to.where too, as the rows that it found unchanged keep their old stamps.

// claim has the step answer for a slice from now on.
func (t *openTable) claim(ctx context.Context, claim digests.Claim) error {
	uncovered, err := t.book.Take(ctx, claim)
	t.slices = append(t.slices, uncovered...)
	return err
}

// stamp is the value of etl_load in the load's rows. It is empty if the table has no such column.
func (t *openTable) stamp() string {
	if !hasLoadStamp(t.target) {
		return ""
	}
	return strconv.FormatInt(receipts.LoadOf(t.job), 10)
}

// claimStamped claims the rows that have the load's stamp, before it adds any. none is set if it has just deleted them.
func (t *openTable) claimStamped(ctx context.Context, none bool) error {
	if t.stamp() == "" {
		return nil
	}
	appends := t.job.Step.Traits().Fills.Mode == spec.Append
	from := digests.FromRows
	if none || t.created || !t.redone {
		from = digests.FromNothing
	}
	return t.claim(ctx, digests.Claim{Pick: digests.Pick{Stamp: t.stamp()}, From: from, Final: appends})
}

// claimSlice claims all of to.where.
func (t *openTable) claimSlice(ctx context.Context, from digests.Start) error {
	table, where := t.job.Step.Filled()
	final := digests.OfOneCycle(t.job.Macros, table+where)
	return t.claim(ctx, digests.Claim{Pick: digests.Pick{Where: t.where}, From: from, Final: final})
}

// claimBeforeMerge claims the whole slice too while that is empty, so that one reading of the new rows serves both.
func (t *openTable) claimBeforeMerge(ctx context.Context) error {
	if err := t.claimStamped(ctx, false); err != nil || !t.created {
		return err
	}
	return t.claimSlice(ctx, digests.FromNothing)
}

// carriedOn is where the sum comes from of a slice that is larger than the load's work. A redo takes the rows as they
// are, which is the way to accept a change that was made by hand.
func (t *openTable) carriedOn() digests.Start {
	if t.redone {
		return digests.FromRows
	}
	return digests.FromEntry
}

// claimRest claims, once the rows are in, those slices that the load's mode has not, and gathers them all.
func (t *openTable) claimRest(ctx context.Context, mode spec.Mode) error {
	ofNoRun := digests.Claim{Pick: digests.Pick{Stamp: jobs.NoRun}, From: t.carriedOn(), Shared: true}
	slice := digests.Claim{Pick: digests.Pick{Where: t.where}, From: t.carriedOn()}
	var claims []digests.Claim
	createdByLoad, err := t.book.Has(ctx, jobs.NoRun)
	switch {
	case err != nil:
		return err
	case t.created:
		ofNoRun.From = digests.FromNothing
		claims = append(claims, ofNoRun)
	case createdByLoad:
		claims = append(claims, ofNoRun)
	}
	switch {
	case mode == spec.Replace || mode == spec.Sync:
	case t.stamp() == "":
		claims = append(claims, slice)
	case mode.Merges() && (createdByLoad || t.created):
		slice.Shared = true
		claims = append(claims, slice)
	}
	for _, claim := range claims {
		if err := t.claim(ctx, claim); err != nil {
			return err
		}
	}
	own, err := t.book.Slices(ctx, t.stamp())
	t.slices = append(t.slices, own...)
	return err
}
