package spec

import (
	"maps"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// resolveOwnChecks turns the checks on a load into the audit that they are short for.
func (g *groupResolver) resolveOwnChecks(c Checker, n *decode.Node, step *Step) {
	fill := step.Traits().Fills
	if fill == nil {
		if step.Audit != nil {
			n.Key("checks").Fault("indent checks under audit")
		} else if step.Kind() != "" || n.Has("group") {
			n.Key("checks").Fault("only a load or a match has checks of its own; follow this step with an audit")
		}
		return
	}
	if step.Optional {
		n.Get("optional").Fault("a step with checks cannot be optional, since an audit cannot be")
	}
	// The load has its own allow_empty, and a merge writes no row on a quiet day.
	audit := &Audit{Connection: fill.Connection, Table: fill.Table, Checks: step.Checks, AllowEmpty: true, OfLoad: true}
	own := &Step{
		Name: "checks", Needs: []string{""}, Layer: step.Layer, Tags: step.Tags, Enabled: step.Enabled, Host: step.Host,
		Timeout: step.Timeout, Retries: step.Retries, RetryDelay: step.RetryDelay, Action: Action{Audit: audit},
	}
	definition := n
	if step.Task != "" {
		params := g.project.Tasks[step.Task].Params
		definition, own.Scopes = g.tasks.Get(step.Task), []Scope{bind(params, step.With)}
		c.Macros.Params = maps.Clone(c.Macros.Params)
		maps.Copy(c.Macros.Params, sampleParams(params))
	}
	to := definition.Get(string(step.Kind()), "to")
	written := decode.Mapping(n.Key("checks"), map[string]*decode.Node{
		"connection": to.Get("connection"), "table": to.Get("table"), "checks": n.Get("checks"),
	})
	asStep := decode.Mapping(n, map[string]*decode.Node{"audit": written})
	if len(step.Checks) == 0 {
		n.Get("checks").Fault("checks is empty; list a check, such as not_null: [id], or leave it out")
	}
	c.resolveAction(asStep, own.Action)
	c.checkAction(asStep, own.Action)
	g.ownAudits[step] = flatStep{Step: own, written: asStep, ownRetries: n.Has("retries")}
}
