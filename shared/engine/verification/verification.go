// Package verification compares the warehouse with the slices that runs have published, a part at a time, so that the
// work can outlast a call or a tick.
package verification

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Warehouse is where the rows are. Each call is given slices of one table. All have a digest, but for
// those of jobs.NoDigest that are to be locked or unlocked.
type Warehouse interface {
	// VerifySlices gives a verdict on each slice, in order. It only reads.
	VerifySlices(ctx context.Context, project *spec.Project, ofTable []jobs.Slice) ([]jobs.Verdict, error)
	// LockSlices has steps refuse to change the slices, unless they are of the later cycles that the seal lets go on.
	// Doing so twice is harmless.
	LockSlices(ctx context.Context, project *spec.Project, ofTable []jobs.Slice, seal jobs.Seal) error
	// UnlockSlices lifts the seal of one run from the slices. Doing so twice is harmless.
	UnlockSlices(ctx context.Context, project *spec.Project, ofTable []jobs.Slice, run string) error
}

// Verifier reaches the warehouse by the connections of the newest version.
type Verifier struct {
	records   *state.Store
	warehouse Warehouse
}

// New returns a verifier.
func New(records *state.Store, warehouse Warehouse) *Verifier {
	return &Verifier{records: records, warehouse: warehouse}
}

// batchSize is the most slices of one table that are read at once. It bounds the work that a time limit can waste.
const batchSize = 32

// Verify gives a verdict on each slice, in order. jobs.SortByTable makes that quicker.
//
// If ctx has a deadline, it begins nothing new once half of the time has gone, and may return verdicts on only the
// first slices: always at least one. Call it again with the rest.
func (v *Verifier) Verify(ctx context.Context, all []jobs.Slice) ([]jobs.Verdict, error) {
	_, newest, err := v.records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	return In(ctx, v.warehouse, newest.Project, all)
}

// In is Verify by the connections of any project. It needs no state.
func In(
	ctx context.Context, warehouse Warehouse, project *spec.Project, all []jobs.Slice,
) (verdicts []jobs.Verdict, err error) {
	deadline, limited := ctx.Deadline()
	lastStart := time.Now().Add(time.Until(deadline) / 2)
	for len(all) > 0 && (len(verdicts) == 0 || !limited || time.Now().Before(lastStart)) {
		if why := outOfReach(project, all[0]); why != "" {
			verdicts = append(verdicts, all[0].Verdict(jobs.DataUncovered, why))
			all = all[1:]
			continue
		}
		batch := firstBatch(project, all)
		found, err := warehouse.VerifySlices(ctx, project, batch)
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, found...)
		all = all[len(batch):]
	}
	return verdicts, nil
}

// Lock has the warehouse guard the slices that it can reach.
func (v *Verifier) Lock(ctx context.Context, all []jobs.Slice, seal jobs.Seal) error {
	return v.eachTable(ctx, all, func(project *spec.Project, ofTable []jobs.Slice) error {
		return v.warehouse.LockSlices(ctx, project, ofTable, seal)
	})
}

// Unlock takes back what Lock did for the seal of a run.
func (v *Verifier) Unlock(ctx context.Context, all []jobs.Slice, run string) error {
	return v.eachTable(ctx, all, func(project *spec.Project, ofTable []jobs.Slice) error {
		return v.warehouse.UnlockSlices(ctx, project, ofTable, run)
	})
}

func (v *Verifier) eachTable(ctx context.Context, all []jobs.Slice, do func(*spec.Project, []jobs.Slice) error) error {
	_, newest, err := v.records.Newest(ctx)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(slices.Clone(all), func(s jobs.Slice) bool {
		if s.Uncovered == jobs.NoDigest && s.Table != "" {
			s.Uncovered = ""
		}
		return outOfReach(newest.Project, s) != ""
	})
	jobs.SortByTable(all)
	for len(all) > 0 {
		end := 1
		for end < len(all) && all[end].SameTable(all[0]) {
			end++
		}
		if err := do(newest.Project, all[:end]); err != nil {
			return err
		}
		all = all[end:]
	}
	return nil
}

// firstBatch returns the first slice, and those of the same table that follow it.
func firstBatch(project *spec.Project, all []jobs.Slice) []jobs.Slice {
	end := 1
	for end < min(len(all), batchSize) && all[end].SameTable(all[0]) && outOfReach(project, all[end]) == "" {
		end++
	}
	return all[:end]
}

// outOfReach says why the server cannot look at a slice. It is empty if it can.
func outOfReach(project *spec.Project, slice jobs.Slice) string {
	switch {
	case slice.Uncovered != "":
		return slice.Uncovered
	case slice.Host != "":
		return "its step ran on the host " + slice.Host + ", whose database the server does not read"
	case project.Connections[slice.Connection] == "":
		return "the connection " + slice.Connection + " is no longer defined"
	}
	return ""
}
