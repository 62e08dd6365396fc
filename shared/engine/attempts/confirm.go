package attempts

import (
	"cmp"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// A pass or an approval covers the rows as the evidence found them. Their fingerprint is taken again before anything
// follows an approval, and whenever a person lets a step that reads them start later.

// endConfirmation records whether the rows are still as the evidence found them.
func endConfirmation(w *state.Work, end ending) []ledger.Entry {
	step, attempt := w.Record, &w.Record.Latest
	approved, release := attempt.Decision != nil, cmp.Or(end.result.Release, &jobs.Release{})
	outcome := "passed"
	if approved {
		outcome = "approved"
	}
	switch {
	case end.status == state.Stopped:
		return nil
	// After a commit whose reply was lost, the receipts tell the next try what happened.
	case (end.interrupted || end.unsettled) && step.Interruptions+1 < maxInterruptions:
		step.Interruptions++
		return nil
	case end.status == state.Failed && end.result.Release != nil:
		attempt.Reason = state.Clip(outcome + ", but the rows could not be published: " + end.reason)
	case end.status == state.Failed:
		attempt.Reason = state.Clip(outcome + ", but the rows could not be read again: " + end.reason)
	case end.result.Findings != nil && end.result.Findings.Fingerprint == step.Fingerprint:
		step.Unconfirmed, step.Interruptions, step.Fingerprint = false, 0, cmp.Or(release.Fingerprint, step.Fingerprint)
		entry := attempt.Entry("confirmed")
		entry.Detail = "the " + outcome + " rows are unchanged"
		return []ledger.Entry{entry}
	default:
		attempt.Reason = outcome + ", but the audited rows have changed since the evidence was taken"
		if !approved || !step.Relied {
			step.RetryAt = state.Now()
		}
	}
	attempt.Next = end.next
	attempt.Status, step.Unconfirmed, step.Unread = state.Failed, false, end.status == state.Failed
	step.Reopened, step.Rechecked = approved, !approved
	if approved {
		step.Rule = step.Rule.Tightened(w.Version.Project, w.Definition.Audit)
	}
	// Finished steps may have made the change themselves, so a person chooses what to redo.
	if approved && step.Relied {
		rerun := advice.Rerun(w.ID.String(), advice.RerunOptions{})
		attempt.Reason += ". Other steps were built on it, so rerun it, or the step that made the rows: " + rerun.Text
		attempt.Next = append(attempt.Next, rerun)
	}
	return []ledger.Entry{attempt.Entry(string(state.Failed))}
}
