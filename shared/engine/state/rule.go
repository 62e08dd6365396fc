package state

import "github.com/weir-etl/weir/shared/spec"

// GateRule says who may let data through a gate.
type GateRule struct {
	FourEyes  bool     `json:"four_eyes,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	Approvals int      `json:"approvals,omitempty"`
}

// Tightened keeps whichever is stricter, the rule or the definitions, so that an edit opens no gate that has held.
func (r GateRule) Tightened(project *spec.Project, audit *spec.Audit) GateRule {
	r.FourEyes = r.FourEyes || *project.FourEyes
	r.Approvals = max(r.Approvals, audit.Approvals, 1)
	if len(r.Approvers) == 0 {
		r.Approvers = audit.Approvers
	}
	return r
}

// Rule is the one that applies to a step now. A step that is no audit can be skipped by one person.
func (v *View) Rule(name string) GateRule {
	audit := v.Graph.Step(name).Audit
	if audit == nil {
		return GateRule{Approvals: 1}
	}
	return v.Step(name).Rule.Tightened(v.Version.Project, audit)
}
