package seals

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// SealStatus is what a run's status says of its seals.
type SealStatus struct {
	Seal *ledger.Decision `json:"seal,omitempty" doc:"Set if the run is sealed. It is on this run, or on one that needed it."`
	// Verified is the last check of all the rows under that seal.
	Verified *DataCheck `json:"verified,omitempty"`
	Sealing  string     `json:"sealing,omitempty" doc:"The run whose seal, which covers this one, is still being made."`
	// Reopened is set from the lifting of a seal until the next.
	Reopened *ledger.Decision `json:"reopened,omitempty"`
}

// Locked tells whether whatever would change the run is refused.
func (s SealStatus) Locked() bool { return s.Seal != nil || s.Sealing != "" }

// Altered tells whether the last check found that rows under the seal had been changed.
func (s SealStatus) Altered() bool { return s.Verified != nil && s.Verified.Altered > 0 }

// StatusOf reads nothing for a run that is not sealed.
func StatusOf(ctx context.Context, records *state.Store, run *state.Run) (SealStatus, error) {
	status := SealStatus{Seal: run.Seal()}
	if len(run.Reserved) > 0 {
		status.Sealing = run.Reserved[0].On
	}
	if reopening := run.Restating(); reopening != nil && status.Seal == nil {
		status.Reopened = &reopening.Reopened
	}
	if status.Seal == nil {
		return status, nil
	}
	var seal record
	if err := records.Get(ctx, recordKey(status.Seal.On), &seal); err != nil || !seal.Exists() {
		return status, err
	}
	status.Verified = &seal.Checked
	return status, nil
}

// VerdictPage has the verdicts on some of a run's slices.
type VerdictPage struct {
	Verdicts []jobs.Verdict `json:"verdicts"`
	Total    int            `json:"total"`
	Next     int            `json:"next,omitempty" doc:"The offset to go on from, if there are more."`
}

// VerifyRun compares the warehouse with what a run has published or audited, whether or not it is sealed. It goes from
// the slice at an offset for as long as it has time, and records nothing.
func (s *Sealer) VerifyRun(ctx context.Context, id jobs.RunID, offset int) (VerdictPage, error) {
	v, err := s.records.View(ctx, id)
	if err != nil {
		return VerdictPage{}, err
	}
	all := v.Slices()
	jobs.SortByTable(all)
	offset = min(offset, len(all))
	verdicts, err := s.data.Verify(ctx, all[offset:])
	if err != nil {
		return VerdictPage{}, refusal.Conflictf("the data of %s cannot be verified: %s", id, err)
	}
	page := VerdictPage{Verdicts: append([]jobs.Verdict{}, verdicts...), Total: len(all)}
	if next := offset + len(verdicts); next < len(all) {
		page.Next = next
	}
	return page, nil
}
