package attempts

import (
	"cmp"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
)

// A pass or an approval covers the rows as the evidence found them. Their fingerprint is taken again before anything
// follows an approval, and whenever a person lets a step that reads them start later.

func beginConfirmation(v *state.View, audit string) {
	step := v.Step(audit)
	step.Unconfirmed = true
	step.ConfirmedIn = v.Run.Pass
	step.Relied = slices.ContainsFunc(v.Graph.FollowersOf(audit), func(name string) bool {
		return !v.StartsAgain(name)
	})
}

// endConfirmation records whether the rows are still as the evidence found them.
func endConfirmation(w *state.Work, end ending) []ledger.Entry {
	step, found := w.Record, end.result.Findings
	switch {
	case end.status == state.Stopped:
		return nil
	// After a commit whose reply was lost, the receipts tell the next try what happened.
	case (end.interrupted || end.unsettled) && step.Interruptions+1 < maxInterruptions:
		step.Interruptions++
		return nil
	case end.status != state.Failed && found != nil && found.Fingerprint == step.Fingerprint:
		return []ledger.Entry{confirm(step, end)}
	}
	return []ledger.Entry{lapse(w, end)}
}

func confirm(step *state.Step, end ending) ledger.Entry {
	step.Unconfirmed = false
	step.Interruptions = 0
	// The audit takes its digests once the rows that it held are published.
	if len(step.Latest.Slices) == 0 {
		step.Latest.Slices = end.result.Slices
		step.Latest.Digested = end.result.Digested
	}
	// From now on the rows are compared with themselves as they were published.
	if release := end.result.Release; release != nil {
		step.Fingerprint = cmp.Or(release.Fingerprint, step.Fingerprint)
	}
	entry := step.Latest.Entry("confirmed")
	entry.Detail = "the " + passedOrApproved(step.Latest) + " rows are unchanged"
	return entry
}

// lapse fails an audit whose rows could not be confirmed. If they have changed it runs again at once, unless steps
// were built on its approval.
func lapse(w *state.Work, end ending) ledger.Entry {
	step, attempt := w.Record, &w.Record.Latest
	approved := attempt.Decision != nil
	step.Unconfirmed = false
	step.Lapse = state.Lapse{ApprovalLapsed: approved, PassLapsed: !approved, RowsUnread: end.status == state.Failed}
	attempt.Status = state.Failed
	attempt.Reason = state.Clip(passedOrApproved(*attempt) + ", but " + whyUnconfirmed(end))
	attempt.Next = end.next
	if approved {
		step.Rule = step.Rule.Tightened(w.Version.Project, w.Definition.Audit)
	}
	if approved && step.Relied {
		// Finished steps may have made the change themselves, so a person chooses what to redo.
		rerun := advice.Rerun(w.ID.String(), advice.RerunOptions{})
		attempt.Reason += ". Other steps were built on it, so rerun it, or the step that made the rows: " + rerun.Text
		attempt.Next = append(attempt.Next, rerun)
	} else if !step.RowsUnread {
		step.RetryAt = state.Now()
	}
	return attempt.Entry(string(state.Failed))
}

func whyUnconfirmed(end ending) string {
	switch {
	case end.status != state.Failed:
		return "the audited rows have changed since the evidence was taken"
	case end.result.Release != nil:
		return "the rows could not be published: " + end.reason
	}
	return "the rows could not be read again: " + end.reason
}

func passedOrApproved(attempt state.Attempt) string {
	if attempt.Decision != nil {
		return "approved"
	}
	return "passed"
}
