package spec

import (
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
)

// resolveOwnChecks turns the checks on a load into the audit that they are short for.
func (p *parser) resolveOwnChecks(n *node, step *Step, macros calendar.Macros) {
	load := step.AsLoad()
	if load == nil {
		if step.Audit != nil {
			p.fault(n.key("checks"), "indent checks under audit")
		} else if step.Kind() != "" || n.has("group") {
			p.fault(n.key("checks"), "only a load or a match has checks of its own; follow this step with an audit")
		}
		return
	}
	if step.Optional {
		p.fault(n.get("optional"), "a step with checks cannot be optional, since an audit cannot be")
	}
	// The load has its own allow_empty, and a merge writes no row on a quiet day.
	audit := &Audit{Connection: load.To.Connection, Table: load.To.Table, Checks: step.Checks, AllowEmpty: true, OfLoad: true}
	own := &Step{
		Name: "checks", Needs: []string{""}, Layer: step.Layer, Tags: step.Tags, Enabled: step.Enabled, Host: step.Host,
		Timeout: step.Timeout, Retries: step.Retries, RetryDelay: step.RetryDelay, Action: Action{Audit: audit},
	}
	definition := n
	if step.Task != "" {
		params := p.project.Tasks[step.Task].Params
		definition, own.Scopes = p.tasks.get(step.Task), []Scope{bind(params, step.With)}
		macros.Params = maps.Clone(macros.Params)
		maps.Copy(macros.Params, sampleParams(params))
	}
	to := definition.get(string(step.Kind()), "to")
	written := mapping(n.key("checks"), map[string]*node{"connection": to.get("connection"), "table": to.get("table"), "checks": n.get("checks")})
	if len(step.Checks) == 0 {
		p.fault(n.get("checks"), "checks is empty; list a check, such as not_null: [id], or leave it out")
	}
	p.resolveAudit(written, audit)
	p.checkAction(mapping(written, map[string]*node{"audit": written}), own.Action, macros)
	p.ownAudits[step] = flatStep{Step: own, written: mapping(n, map[string]*node{"audit": written}), ownRetries: n.has("retries")}
}

// mapping makes a node that the user did not write, at the place of one that they did.
func mapping(at *node, values map[string]*node) *node {
	made := &node{position: at.position, kind: mapNode}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		made.put(&node{position: at.position, text: key}, values[key])
	}
	return made
}
