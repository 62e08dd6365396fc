package engine

import (
	"cmp"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
)

// A pass or an approval covers the rows as the evidence found them. Their fingerprint is taken again before anything
// follows an approval, and whenever a person lets a step that reads them start later.

// toConfirm tells whether an audit's rows must be looked at, or published, before its readers start.
func (v *view) toConfirm(name string) bool {
	step := v.step(name)
	if !v.hasBegun(name) || step.Latest.Status != Succeeded {
		return false
	}
	if step.Unconfirmed || step.Approved == "" || step.Confirmed >= v.run.Renewed || v.run.Closed != nil {
		return step.Unconfirmed
	}
	for reader, gates := range v.graph.gates() {
		if !slices.Contains(gates, name) || v.stopped(reader) {
			continue
		}
		record := v.step(reader)
		again := !v.hasBegun(reader) || record.Latest.Status == Stopped || record.Latest.Status == Failed && v.retriedByHand(reader)
		if v.graph.byName[reader].Audit == nil && again || v.graph.publishesFor(reader, name) && (again || record.Unconfirmed) {
			return true
		}
	}
	return false
}

// mayConfirm tells whether a step's standing can depend on an audit's readers, and so on the whole run.
func (v *view) mayConfirm(name string) bool {
	return v.run.Renewed > 0 && (v.graph.byName[name].Audit != nil || len(v.graph.gates()[name]) > 0)
}

// relied tells whether a step has been built on an audit's present attempt, or is being.
func (v *view) relied(audit string) bool {
	return slices.ContainsFunc(v.graph.followers[audit], func(name string) bool {
		return v.hasBegun(name) && v.step(name).Latest.Status != Stopped && (v.step(name).Latest.Status != Failed || !v.retriedByHand(name))
	})
}

// needs adds to a step's own those gates further back that may have to be confirmed again.
func (v *view) needs(name string) []string {
	needs := v.graph.byName[name].Needs
	if v.run.Renewed == 0 {
		return needs
	}
	for _, gate := range v.graph.gates()[name] {
		needs = appendNew(slices.Clip(needs), gate)
	}
	return needs
}

// letsEarlierRowsGo tells whether approving an audit lets steps go on with rows that another audit has passed before.
func (v *view) letsEarlierRowsGo(audit string) bool {
	for step := range v.graph.after(audit) {
		if slices.ContainsFunc(v.graph.gates()[step], func(gate string) bool { return gate != audit && v.step(gate).Approved != "" }) {
			return true
		}
	}
	return slices.ContainsFunc(v.graph.gates()[audit], func(gate string) bool { return v.step(gate).Approved != "" })
}

// endConfirmation records whether the rows are still as the evidence found them.
func (w *claimed) endConfirmation(end ending) []Entry {
	step, attempt := w.record, &w.record.Latest
	approved, release := attempt.Decision != nil, cmp.Or(end.result.Release, &jobs.Release{})
	outcome := "passed"
	if approved {
		outcome = "approved"
	}
	switch {
	case end.status == Stopped:
		return nil
	// After a commit whose reply was lost, the receipts tell the next try what happened.
	case (end.interrupted || end.unsettled) && step.Interruptions+1 < maxInterruptions:
		step.Interruptions++
		return nil
	case end.status == Failed && end.result.Release != nil:
		attempt.Reason = clip(outcome + ", but the rows could not be published: " + end.reason)
	case end.status == Failed:
		attempt.Reason = clip(outcome + ", but the rows could not be read again: " + end.reason)
	case end.result.Findings != nil && end.result.Findings.Fingerprint == step.Approved:
		step.Unconfirmed, step.Interruptions, step.Approved = false, 0, cmp.Or(release.Fingerprint, step.Approved)
		entry := attempt.entry("confirmed")
		entry.Detail = "the " + outcome + " rows are unchanged"
		return []Entry{entry}
	default:
		attempt.Reason = outcome + ", but the audited rows have changed since the evidence was taken"
		if !approved || !step.Relied {
			step.RetryAt = now()
		}
	}
	attempt.Next = end.next
	attempt.Status, step.Unconfirmed, step.Unread = Failed, false, end.status == Failed
	step.Reopened, step.Rechecked = approved, !approved
	if approved {
		step.Rule = step.Rule.tightened(w.version.Project, w.definition.Audit)
	}
	// Finished steps may have made the change themselves, so a person chooses what to redo.
	if approved && step.Relied {
		rerun := advice.Rerun(w.id.String(), advice.RerunOptions{})
		attempt.Reason += ". Other steps were built on it, so rerun it, or the step that made the rows: " + rerun.Text
		attempt.Next = append(attempt.Next, rerun)
	}
	return []Entry{attempt.entry(string(Failed))}
}
