// Package guards keeps a change of definitions from leading round a gate. When a run takes a version that may weaken
// an audit which has held it, that audit must be approved, and goes on holding the steps and the rows that it held.
package guards

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// For returns the guards that a run needs if it is to take the next version and parameters. It compares each audit
// that has held the run, or may be about to, with the form that it would then have.
func For(ctx context.Context, records *state.Store, v *state.View, next state.Basis) ([]graphs.Guard, error) {
	newest, err := records.Version(ctx, next.Version)
	if err != nil {
		return nil, err
	}
	var guards []graphs.Guard
	graph := newest.Graph(v.Run.ID.Group)
	for _, name := range v.Recorded() {
		id := v.Run.ID.Step(name)
		earlier, err := earlierForms(ctx, records, id, v.Step(name), next)
		if err != nil {
			return nil, err
		}
		guard, err := guardOf(earlier, definedAudit{version: newest, id: id, params: next.Params}, graph)
		if err != nil {
			return nil, refusal.Conflictf("%s cannot take the newest version: %s", v.Run.ID, err)
		}
		if len(guard.Reasons) > 0 {
			guards = append(guards, guard)
			graph = graph.Guarded(guard)
		}
	}
	return guards, nil
}

// earlierForms returns the forms, other than next, in which a step has held the run as an audit. That of a running
// attempt counts, since it may be about to.
func earlierForms(
	ctx context.Context, records *state.Store, id jobs.StepID, record *state.Step, next state.Basis,
) ([]definedAudit, error) {
	bases := record.BlockedUnder
	if record.Latest.Status == state.Running {
		bases = append(slices.Clone(bases), record.Latest.Basis())
	}
	var forms []definedAudit
	for _, basis := range bases {
		version, err := records.Version(ctx, basis.Version)
		if err != nil {
			return nil, err
		}
		form := definedAudit{version: version, id: id, params: basis.Params}
		if form.isAudit() && !basis.Equal(next) {
			forms = append(forms, form)
		}
	}
	return forms, nil
}

// guardOf compares an audit's earlier forms with its next one. graph is the next version's, with the guards found so
// far. If the result has no reasons, no guard is needed.
func guardOf(earlier []definedAudit, next definedAudit, graph *graphs.Graph) (graphs.Guard, error) {
	const since = "since this audit held the run, "
	guard := graphs.Guard{Audit: next.id.Name}
	for _, form := range earlier {
		reasons := weakenings(form, next)
		if err := keepFollowers(&guard, form.graph(), graph); err != nil {
			return graphs.Guard{}, err
		}
		reasons = append(reasons, keepRows(&guard, form.graph(), graph)...)
		for _, reason := range reasons {
			guard.Reasons = lists.AppendNew(guard.Reasons, since+reason)
		}
	}
	if len(guard.Holds) > 0 && !guard.Removed {
		guard.Reasons = append(guard.Reasons, since+"these steps were set to run without it: "+lists.Some(guard.Holds))
	}
	return guard, nil
}

// keepFollowers has the guard hold each step that followed the audit in the old graph and does not in the next. It also
// holds the new steps that may be such a follower under another name: all of them if the audit or a follower has gone,
// and otherwise those that change data after a step that the audit waits for.
func keepFollowers(guard *graphs.Guard, old, next *graphs.Graph) error {
	audit := guard.Audit
	guard.Removed = !next.Has(audit)
	if !guard.Removed && next.Step(audit).Audit == nil {
		return fmt.Errorf("%s held it as an audit and is now a %s step: give that step another name",
			audit, next.Step(audit).Kind())
	}
	followed := old.After(audit)
	follows, precedes := next.After(audit), next.Before(audit)
	sharesNeeds := next.After(slices.Collect(maps.Keys(precedes))...)
	followerGone := slices.ContainsFunc(old.Steps, func(step *spec.Step) bool {
		return followed[step.Name] && *step.Enabled && (!next.Has(step.Name) || !*next.Step(step.Name).Enabled)
	})
	for _, step := range next.Steps {
		name := step.Name
		isNew := !old.Has(name) || *step.Enabled && !*old.Step(name).Enabled
		mayUseRows := sharesNeeds[name] && step.ChangesData()
		switch {
		case precedes[name] && (followed[name] || followerGone && isNew && mayUseRows):
			return fmt.Errorf("%s would run before %s, the audit that held it: put it back after the audit",
				name, audit)
		case follows[name] || precedes[name] || name == audit:
			// The next graph orders this step and the audit by itself.
		case followed[name] || isNew && (guard.Removed || followerGone || mayUseRows):
			guard.Holds = lists.AppendNew(guard.Holds, name)
		}
	}
	return nil
}

// keepRows keeps out of their tables the rows that the audit held in the old graph, and that the next would publish
// without it. The audit goes on holding those that are published before it, and any other publisher waits for it.
// It returns the reasons to tell the approver.
func keepRows(guard *graphs.Guard, old, next *graphs.Graph) (reasons []string) {
	audit := guard.Audit
	var heldTables spec.Tables
	for _, step := range old.Steps {
		if slices.Contains(step.HeldBy, audit) {
			heldTables = append(heldTables, old.AccessOf(step.Name).Writes...)
		}
	}
	wasHeld := func(name string) bool {
		if old.Has(name) {
			return slices.Contains(old.Step(name).HeldBy, audit)
		}
		// A new step that writes to one of the tables may be the old one under another name.
		return heldTables.Overlap(next.AccessOf(name).Writes)
	}
	precedes, follows := next.Before(audit), next.After(audit)
	for _, step := range next.Steps {
		if !wasHeld(step.Name) || !step.CanBeHeld() || !*step.Enabled {
			continue
		}
		publisher := cmp.Or(step.Publisher(), step.Name)
		if slices.Contains(step.HeldBy, audit) || follows[publisher] {
			continue
		}
		if precedes[publisher] {
			guard.Rows = lists.AppendNew(guard.Rows, step.Name)
		} else {
			guard.Holds = lists.AppendNew(guard.Holds, publisher)
		}
		if next.Has(audit) && step.FillsTable() {
			reasons = append(reasons, "the rows of "+step.Name+" were set to be published without it")
		}
	}
	return reasons
}
