package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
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

// Gates returns those that wait, the oldest first.
func (e *Engine) Gates(ctx context.Context, who Requester) ([]Gate, error) {
	ids, err := list[jobs.StepID](ctx, e, store.Query{Partition: openGates})
	if err != nil {
		return nil, err
	}
	gates, err := gather(ids, func(id jobs.StepID) (*Gate, error) { return e.waitingGate(ctx, who, id) })
	slices.SortStableFunc(gates, func(a, b Gate) int { return a.Since.Compare(b.Since) })
	return gates, err
}

// Gate returns one that waits.
func (e *Engine) Gate(ctx context.Context, who Requester, id jobs.StepID) (Gate, error) {
	gate, err := e.waitingGate(ctx, who, id)
	if err != nil {
		return Gate{}, err
	}
	if gate == nil {
		return Gate{}, refuse(NotFound, "%s is not waiting for a decision", id)
	}
	return *gate, nil
}

func (e *Engine) waitingGate(ctx context.Context, who Requester, id jobs.StepID) (*Gate, error) {
	v, standing, err := e.gateView(ctx, id)
	if err != nil || standing != atGate {
		return nil, err
	}
	attempt, definition := v.step(id.Name).Latest, v.graph.byName[id.Name]
	return &Gate{
		Run: id.RunID.String(), Step: id.Name, Layer: definition.Layer, Tags: definition.Tags, Evidence: attempt.Evidence,
		Summary: attempt.Summary, Reason: attempt.Reason, Since: attempt.Ended, Expires: attempt.Expires,
		Approvers: v.rule(id.Name).Approvers, Missing: v.approvalsMissing(id.Name), Bar: v.bar(who, id.Name),
	}, nil
}
