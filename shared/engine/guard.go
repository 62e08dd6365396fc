package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// guard keeps a gate shut when a run takes a version that weakens or removes an audit which has held it.
// The audit then waits for an approval whatever it finds.
type guard struct {
	Audit   string   `json:"audit"`
	Reasons []string `json:"reasons"`
	// Removed audits stay in the run's graph, as gates with no needs and no checks.
	Removed bool `json:"removed,omitempty"`
	// Holds names the steps that wait for the audit although the version does not say so.
	Holds []string `json:"holds,omitempty"`
	// Rows names the steps whose rows the audit holds although the version does not say so.
	Rows []string `json:"rows,omitempty"`
}

func (r *runRecord) guard(audit string) *guard {
	if i := slices.IndexFunc(r.Guards, func(g guard) bool { return g.Audit == audit }); i >= 0 {
		return &r.Guards[i]
	}
	return nil
}

// guarded returns the graph with the steps and edges that guards add.
func (g *graph) guarded(guards ...guard) *graph {
	for _, guard := range guards {
		var steps []*spec.Step
		if guard.Removed {
			steps = append(steps, removedAudit(guard.Audit))
		}
		for _, step := range g.steps {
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
		g = newGraph(steps, g.accounts)
	}
	return g
}

func removedAudit(name string) *spec.Step {
	return &spec.Step{Name: name, Enabled: new(false), Action: spec.Action{Audit: &spec.Audit{}}}
}

// guards compares each audit that has held the run, or may be about to, with its form in next.
func (e *Engine) guards(ctx context.Context, v *view, next basis) ([]guard, error) {
	group := v.run.ID.Group
	newest, err := e.version(ctx, next.Version)
	if err != nil {
		return nil, err
	}
	var guards []guard
	graph := newest.graphs[group]
	for _, name := range slices.Sorted(maps.Keys(v.steps)) {
		step := v.steps[name]
		held := step.Held
		if step.Latest.Status == Running {
			held = append(slices.Clone(held), step.Latest.basis())
		}
		current := guard{Audit: name}
		for _, under := range held {
			earlier, err := e.version(ctx, under.Version)
			if err != nil {
				return nil, err
			}
			if was := earlier.graphs[group].byName[name]; under.equal(next) || was == nil || was.Audit == nil {
				continue
			}
			reasons := weakenings(definedAudit{earlier, v.run.ID.Step(name), under.Params}, definedAudit{newest, v.run.ID.Step(name), next.Params})
			if err := current.keepFollowers(earlier.graphs[group], graph); err != nil {
				return nil, refuse(Conflict, "%s cannot take the newest version: %s", v.run.ID, err)
			}
			reasons = append(reasons, current.keepRows(earlier.graphs[group], graph)...)
			for _, reason := range reasons {
				current.Reasons = appendNew(current.Reasons, "since this audit held the run, "+reason)
			}
		}
		if len(current.Holds) > 0 && !current.Removed {
			current.Reasons = append(current.Reasons, "since this audit held the run, these steps were set to run without it: "+nameSome(current.Holds))
		}
		if len(current.Reasons) > 0 {
			guards = append(guards, current)
			graph = graph.guarded(current)
		}
	}
	return guards, nil
}

// keepFollowers holds each step that followed the audit in was and does not in is. It also holds the new steps that
// may be such a follower under another name: all of them if one has gone, and otherwise those that read what the audit
// reads.
func (g *guard) keepFollowers(was, is *graph) error {
	g.Removed = !is.has(g.Audit)
	if !g.Removed && is.byName[g.Audit].Audit == nil {
		return fmt.Errorf("%s held it as an audit and is now a %s step: give that step another name", g.Audit, is.byName[g.Audit].Kind())
	}
	followed, follows, precedes := was.after(g.Audit), is.after(g.Audit), is.before(g.Audit)
	beside := is.after(slices.Collect(maps.Keys(precedes))...)
	vanished := slices.ContainsFunc(was.steps, func(step *spec.Step) bool {
		return followed[step.Name] && *step.Enabled && (!is.has(step.Name) || !*is.byName[step.Name].Enabled)
	})
	for _, step := range is.steps {
		name := step.Name
		fresh := !was.has(name) || *step.Enabled && !*was.byName[name].Enabled
		switch {
		case precedes[name] && (followed[name] || vanished && fresh && beside[name] && step.ChangesData()):
			return fmt.Errorf("%s would run before %s, the audit that held it: put it back after the audit", name, g.Audit)
		case follows[name] || precedes[name] || name == g.Audit:
		case followed[name] || fresh && (g.Removed || vanished || beside[name] && step.ChangesData()):
			g.Holds = appendNew(g.Holds, name)
		}
	}
	return nil
}

// keepRows keeps out of their tables the rows that the audit held in was, and that is would publish without it. The audit
// goes on holding those that come before it, and other steps wait for it. It returns the reasons.
func (g *guard) keepRows(was, is *graph) (reasons []string) {
	var tables spec.Tables
	for _, step := range was.steps {
		if slices.Contains(step.HeldBy, g.Audit) {
			tables = append(tables, was.access()[step.Name].Writes...)
		}
	}
	precedes, follows := is.before(g.Audit), is.after(g.Audit)
	for _, step := range is.steps {
		old := was.byName[step.Name]
		// A new step that writes to one of the tables may be the old one under another name.
		wasHeld := old != nil && slices.Contains(old.HeldBy, g.Audit) || old == nil && tables.Overlap(is.access()[step.Name].Writes)
		publisher := cmp.Or(step.Publisher(), step.Name)
		switch {
		case !wasHeld || !step.CanBeHeld() || !*step.Enabled || slices.Contains(step.HeldBy, g.Audit) || follows[publisher]:
			continue
		case precedes[publisher]:
			g.Rows = appendNew(g.Rows, step.Name)
		default:
			g.Holds = appendNew(g.Holds, publisher)
		}
		if is.has(g.Audit) && step.FillsTable() {
			reasons = append(reasons, "the rows of "+step.Name+" were set to be published without it")
		}
	}
	return reasons
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
