package spec

import "github.com/weir-etl/weir/shared/spec/decode"

// resolveParts checks a step that stands for several and, if it is sound, resolves those.
func (g *groupResolver) resolveParts(c Checker, n *decode.Node, step *Step, expander Expander, sound bool) {
	kind := step.Kind()
	for _, key := range []string{"task", "checks", "monitor", "optional"} {
		if n.Has(key) {
			n.Key(key).Fault("a %s step stands for several steps, so it takes no %s; "+
				"write it in the group, and give that to each under settings", kind, key)
			sound = false
		}
	}
	g.parts[step] = []flatStep{}
	if !sound || n.Get(string(kind)).Faulty() {
		return
	}
	for _, part := range expander.Expand(c, n.Get(string(kind))) {
		if g.report.TooLarge() || g.report.Full() || !c.Charge(n, part.Written.Size()) {
			return
		}
		inner := part.Step
		checkTags(part.Written, inner.Tags, false)
		addMissing(&inner.Tags, step.Tags)
		c.Macros = stepMacros(c.Macros.Calendar, c.Macros.Cycle, c.Macros.Group, inner, c.Macros.Params)
		g.resolveStep(c, part.Written, inner)

		flat := alone(part.Written, inner)
		flat.Name, flat.Needs = inner.Name, inner.Needs
		flat.byTables, flat.furtherNeeds = true, part.Needs
		g.parts[step] = append(g.parts[step], flat)
		if audit, has := g.ownAudits[inner]; has {
			audit.Name, audit.Needs = joinNames(inner.Name, audit.Name), []string{inner.Name}
			audit.byTables = true
			g.parts[step] = append(g.parts[step], audit)
		}
	}
}
