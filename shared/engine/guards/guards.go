// Package guards keeps a change of definitions from leading round a gate. When a run takes a version that may weaken an
// audit which has held it, that audit must be approved, and goes on holding the steps and the rows that it held.
package guards

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// For compares each audit that has held the run, or may be about to, with its form in next.
func For(ctx context.Context, records *state.Store, v *state.View, next state.Basis) ([]graphs.Guard, error) {
	group := v.Run.ID.Group
	newest, err := records.Version(ctx, next.Version)
	if err != nil {
		return nil, err
	}
	var guards []graphs.Guard
	graph := newest.Graph(group)
	for _, name := range v.Recorded() {
		step := v.Step(name)
		held := step.BlockedUnder
		if step.Latest.Status == state.Running {
			held = append(slices.Clone(held), step.Latest.Basis())
		}
		current := graphs.Guard{Audit: name}
		for _, under := range held {
			earlier, err := records.Version(ctx, under.Version)
			if err != nil {
				return nil, err
			}
			if was := earlier.Graph(group).Step(name); under.Equal(next) || was == nil || was.Audit == nil {
				continue
			}
			reasons := weakenings(definedAudit{earlier, v.Run.ID.Step(name), under.Params}, definedAudit{newest, v.Run.ID.Step(name), next.Params})
			if err := keepFollowers(&current, earlier.Graph(group), graph); err != nil {
				return nil, refusal.Conflictf("%s cannot take the newest version: %s", v.Run.ID, err)
			}
			reasons = append(reasons, keepRows(&current, earlier.Graph(group), graph)...)
			for _, reason := range reasons {
				current.Reasons = lists.AppendNew(current.Reasons, "since this audit held the run, "+reason)
			}
		}
		if len(current.Holds) > 0 && !current.Removed {
			current.Reasons = append(current.Reasons, "since this audit held the run, these steps were set to run without it: "+lists.Some(current.Holds))
		}
		if len(current.Reasons) > 0 {
			guards = append(guards, current)
			graph = graph.Guarded(current)
		}
	}
	return guards, nil
}

// keepFollowers holds each step that followed the audit in was and does not in is. It also holds the new steps that
// may be such a follower under another name: all of them if one has gone, and otherwise those that read what the audit
// reads.
func keepFollowers(g *graphs.Guard, was, is *graphs.Graph) error {
	g.Removed = !is.Has(g.Audit)
	if !g.Removed && is.Step(g.Audit).Audit == nil {
		return fmt.Errorf("%s held it as an audit and is now a %s step: give that step another name", g.Audit, is.Step(g.Audit).Kind())
	}
	followed, follows, precedes := was.After(g.Audit), is.After(g.Audit), is.Before(g.Audit)
	beside := is.After(slices.Collect(maps.Keys(precedes))...)
	vanished := slices.ContainsFunc(was.Steps, func(step *spec.Step) bool {
		return followed[step.Name] && *step.Enabled && (!is.Has(step.Name) || !*is.Step(step.Name).Enabled)
	})
	for _, step := range is.Steps {
		name := step.Name
		fresh := !was.Has(name) || *step.Enabled && !*was.Step(name).Enabled
		switch {
		case precedes[name] && (followed[name] || vanished && fresh && beside[name] && step.ChangesData()):
			return fmt.Errorf("%s would run before %s, the audit that held it: put it back after the audit", name, g.Audit)
		case follows[name] || precedes[name] || name == g.Audit:
		case followed[name] || fresh && (g.Removed || vanished || beside[name] && step.ChangesData()):
			g.Holds = lists.AppendNew(g.Holds, name)
		}
	}
	return nil
}

// keepRows keeps out of their tables the rows that the audit held in was, and that is would publish without it. The audit
// goes on holding those that come before it, and other steps wait for it. It returns the reasons.
func keepRows(g *graphs.Guard, was, is *graphs.Graph) (reasons []string) {
	var tables spec.Tables
	for _, step := range was.Steps {
		if slices.Contains(step.HeldBy, g.Audit) {
			tables = append(tables, was.AccessOf(step.Name).Writes...)
		}
	}
	precedes, follows := is.Before(g.Audit), is.After(g.Audit)
	for _, step := range is.Steps {
		old := was.Step(step.Name)
		// A new step that writes to one of the tables may be the old one under another name.
		wasHeld := old != nil && slices.Contains(old.HeldBy, g.Audit) || old == nil && tables.Overlap(is.AccessOf(step.Name).Writes)
		publisher := cmp.Or(step.Publisher(), step.Name)
		switch {
		case !wasHeld || !step.CanBeHeld() || !*step.Enabled || slices.Contains(step.HeldBy, g.Audit) || follows[publisher]:
			continue
		case precedes[publisher]:
			g.Rows = lists.AppendNew(g.Rows, step.Name)
		default:
			g.Holds = lists.AppendNew(g.Holds, publisher)
		}
		if is.Has(g.Audit) && step.FillsTable() {
			reasons = append(reasons, "the rows of "+step.Name+" were set to be published without it")
		}
	}
	return reasons
}
