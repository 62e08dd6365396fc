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
	if n.Has("for_each") && step.Traits().ListsTables {
		n.Key("for_each").Fault("a %s step takes no for_each; write one for each connection", kind)
		sound = false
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
		if inner.Name == "" {
			inner.Enabled = new(true)
		} else {
			g.resolveStep(c, part.Written, inner)
		}
		if part.OnlyChecked {
			continue
		}

		flat := alone(part.Written, inner)
		flat.sample = part.Unlisted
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
