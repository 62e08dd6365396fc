package gates

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// Gate is an audit that waits for a decision.
type Gate struct {
	Run      string                 `json:"run"`
	Step     string                 `json:"step"`
	Layer    string                 `json:"layer,omitempty"`
	Tags     map[string]spec.Scalar `json:"tags,omitempty"`
	Evidence string                 `json:"evidence"`
	Summary  string                 `json:"summary,omitempty"`
	Reason   string                 `json:"reason"`
	Since    time.Time              `json:"since"`
	Expires  time.Time              `json:"expires,omitzero"`
	// Approvers is empty if any auditor may decide. Missing is how many more must approve.
	Approvers []string `json:"approvers,omitempty"`
	Missing   int      `json:"missing"`
	Bar       Bar      `json:"bar,omitempty" enum:"role,approvers,own_run,approved" doc:"What keeps the caller from approving."`
}

// Gate describes a gate, or refuses if it is not waiting for a decision.
func (d *Desk) Gate(ctx context.Context, who ledger.Requester, id jobs.StepID) (Gate, error) {
	gate, err := waitingGate(ctx, d.records, who, id)
	if err != nil {
		return Gate{}, err
	}
	if gate == nil {
		return Gate{}, refusal.NotFoundf("%s is not waiting for a decision", id)
	}
	return *gate, nil
}

// waitingGate returns nil if the step is not waiting for a decision.
func waitingGate(ctx context.Context, records *state.Store, who ledger.Requester, id jobs.StepID) (*Gate, error) {
	v, standing, err := View(ctx, records, id)
	if err != nil || standing != state.StepAtGate {
		return nil, err
	}
	attempt, definition := v.Step(id.Name).Latest, v.Graph.Step(id.Name)
	return &Gate{
		Run: id.RunID.String(), Step: id.Name, Layer: definition.Layer, Tags: definition.Tags,
		Evidence: attempt.Evidence, Summary: attempt.Summary, Reason: attempt.Reason,
		Since: attempt.Ended, Expires: attempt.Expires,
		Approvers: v.Rule(id.Name).Approvers, Missing: ApprovalsMissing(v, id.Name), Bar: barOf(v, who, id.Name),
	}, nil
}

// Evidence returns an audit attempt's evidence, having checked it against its digest. Attempt zero is the latest.
func (d *Desk) Evidence(ctx context.Context, id jobs.StepID, attempt int) (Evidence, error) {
	return ReadEvidence(ctx, d.records, id, attempt)
}

// Waiting returns the gates that wait, the oldest first.
func (d *Desk) Waiting(ctx context.Context, who ledger.Requester) ([]Gate, error) {
	return AllWaiting(ctx, d.records, who)
}

// AllWaiting is Desk.Waiting for the other parts of the engine.
func AllWaiting(ctx context.Context, records *state.Store, who ledger.Requester) ([]Gate, error) {
	ids, err := Listed(ctx, records)
	if err != nil {
		return nil, err
	}
	gates, err := parallel.Gather(ids, func(id jobs.StepID) (*Gate, error) {
		return waitingGate(ctx, records, who, id)
	})
	slices.SortStableFunc(gates, func(a, b Gate) int { return a.Since.Compare(b.Since) })
	return gates, err
}
