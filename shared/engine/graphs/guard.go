package graphs

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// Guard keeps a gate shut when a run takes a version that weakens or removes an audit which has held it.
// The audit then waits for an approval whatever it finds.
type Guard struct {
	Audit string `json:"audit"`
	// Reasons tell the approver what has changed.
	Reasons []string `json:"reasons"`
	// Removed is set if the version lacks the audit. It stays in the run's graph, as a gate with no needs or checks.
	Removed bool `json:"removed,omitempty"`
	// Holds names the steps that wait for the audit although the version does not say so.
	Holds []string `json:"holds,omitempty"`
	// Rows names the steps whose rows the audit holds although the version does not say so.
	Rows []string `json:"rows,omitempty"`
}

// Guarded returns the graph with the steps and edges that guards add.
func (g *Graph) Guarded(guards ...Guard) *Graph {
	for _, guard := range guards {
		var steps []*spec.Step
		if guard.Removed {
			steps = append(steps, RemovedAudit(guard.Audit))
		}
		for _, step := range g.Steps {
			if slices.Contains(guard.Holds, step.Name) {
				step = new(*step)
				step.Needs = append(slices.Clone(step.Needs), guard.Audit)
			}
			if slices.Contains(guard.Rows, step.Name) {
				step = new(*step)
				step.HeldBy = append(slices.Clone(step.HeldBy), guard.Audit)
			}
			steps = append(steps, step)
		}
		g = newGraph(steps, g.analyses)
	}
	return g
}

// RemovedAudit returns the step that stands in for an audit which the version no longer has.
func RemovedAudit(name string) *spec.Step {
	return &spec.Step{Name: name, Enabled: new(false), Action: spec.Action{Audit: &spec.Audit{}}}
}
