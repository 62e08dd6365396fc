package assignments

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// BasisRequest names the audits of other cycles that a trial of a group compares with.
type BasisRequest struct {
	Group  string        `json:"group"`
	Audits []jobs.StepID `json:"audits,omitempty" maxItems:"4000"`
}

// Basis is what a trial needs to know of a group's past.
type Basis struct {
	Adoption jobs.Adoption `json:"adoption,omitzero"`
	// Baselines has those of the audits that were accepted, by their ids.
	Baselines map[string]*jobs.Baseline `json:"baselines"`
}

// BasisOf reads a trial's basis. It stores nothing.
func BasisOf(ctx context.Context, records *state.Store, request BasisRequest) (Basis, error) {
	basis := Basis{Baselines: map[string]*jobs.Baseline{}}
	if head, _, err := records.Newest(ctx); err == nil {
		basis.Adoption = head.Adopted[request.Group]
	}
	for _, id := range request.Audits {
		baseline, err := gates.Accepted(ctx, records, id)
		if err != nil {
			return basis, err
		}
		if baseline != nil {
			basis.Baselines[id.String()] = baseline
		}
	}
	return basis, nil
}
