package exceptions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// inLedger looks at all that was ever decided in the run.
func (f *finder) inLedger() {
	skippedByHand := false
	for i, entry := range f.Entries {
		switch decision := entry.Decision; {
		case decision != nil:
			f.inDecision(*decision, entry.Detail)
			skippedByHand = skippedByHand || decision.Choice == ledger.ChoiceSkip && f.stepOf(*decision) == ""
		case entry.Event == seals.FoundAltered:
			f.inAlteration(entry, f.Entries[i+1:])
		// The setting overlap: skip leaves no decision, but only the end of a pass.
		case entry.Step == "" && entry.Event == string(state.Skipped) && !skippedByHand:
			about := Exception{Who: entry.Actor.Name, When: entry.At, Stands: f.Run.ClosedBy(ledger.ChoiceSkip)}
			f.add(about, Skip, "skip: the run was left out (%s)", entry.Detail)
		}
	}
}

// inAlteration lists what the daily check of a seal once found, even if the rows have been put back.
func (f *finder) inAlteration(found ledger.Entry, later []ledger.Entry) {
	mended := slices.ContainsFunc(later, func(entry ledger.Entry) bool {
		return entry.Event == seals.FoundMended || entry.Decision != nil && entry.Decision.Choice == ledger.ChoiceSeal
	})
	f.add(Exception{When: found.At, Stands: !mended}, Altered, "altered: the sealed data was found changed: %s", found.Detail)
}

// inDecision looks at one decision. detail is Weir's account of it in the ledger.
func (f *finder) inDecision(decision ledger.Decision, detail string) {
	about := Exception{
		Step: f.stepOf(decision), Who: decision.Actor.Name, Why: decision.Note, Verdict: decision.Verdict,
		When: decision.At, Stands: f.Stands(decision),
	}
	subject := cmp.Or(about.Step, "the run")
	switch decision.Choice {
	case ledger.ChoiceApprove:
		f.inApproval(about, decision)
	case ledger.ChoiceReject:
		f.add(about, Rejection, "rejection: %s was %s", subject, decision.Account())
	case ledger.ChoiceSendBack:
		f.add(about, SendBack, "send-back: %s, to redo %s, was %s", subject, decision.To, decision.Account())
	case ledger.ChoiceSkip:
		f.add(about, Skip, "skip: %s was not run (%s)", cmp.Or(about.Step, detail), decision.Account())
	case ledger.ChoiceRerun:
		f.add(about, Rerun, "rerun: %s (%s) was %s", subject, detail, decision.Account())
	case ledger.ChoiceStop:
		f.add(about, Stop, "stop: %s was %s", subject, decision.Account())
	case ledger.ChoiceRollback:
		f.add(about, Rollback, "rollback: %s was %s", subject, decision.Account())
	case ledger.ChoiceDelete:
		if about.Stands && f.Run.LeftRows && about.Step == "" && slices.ContainsFunc(f.Graph.Names(), f.Wrote) {
			subject += ", whose rows are still published,"
		}
		f.add(about, Deletion, "deletion: %s was %s", subject, decision.Account())
	}
	if !decision.Actor.Verified {
		f.add(about, Unverified, "unverified: %s was %s by someone who gave the name %s",
			decision.On, decision.Choice.Past(), decision.Actor.Name)
	}
}

// inApproval looks at one person's approval, of however many the gate needed.
func (f *finder) inApproval(about Exception, approval ledger.Decision) {
	evidence := f.Evidence[approval.Evidence]
	if overridden := evidence.Overrides(); len(overridden) > 0 {
		f.add(about, Override, "override: %s approved %s, although %s (verdict: %s)",
			about.Who, about.Step, strings.Join(overridden, "; "), approval.Verdict)
	}
	if approval.Verdict == ledger.Anomaly {
		f.add(about, Anomaly, "anomaly: %s approved %s as a data anomaly", about.Who, about.Step)
	}
	if evidence.FollowsChange() {
		f.add(about, Reaudit, "the rows of %s changed after an earlier approval, and were audited and approved again",
			about.Step)
	}
	if !about.Stands {
		f.add(about, Voided, "voided: the approval of %s by %s no longer counts", about.Step, about.Who)
	}
}

// stepOf names the step that a decision is on. It is empty for one on a whole run.
func (h *History) stepOf(decision ledger.Decision) string {
	id, _ := jobs.ParseID(decision.On) // it was written from an ID
	return id.Name
}

// Stands tells whether a decision in the run's ledger is still in force. A rerun is, since nothing takes one back.
func (h *History) Stands(decision ledger.Decision) bool {
	name := h.stepOf(decision)
	is := func(other ledger.Decision) bool { return other.Signature == decision.Signature }
	var latest state.Attempt
	if tries := h.Tries[name]; len(tries) > 0 {
		latest = tries[len(tries)-1]
	}
	settled := h.Counts(name, latest) && latest.Decision != nil && is(*latest.Decision)
	closed := h.Run.Closed != nil && is(*h.Run.Closed)
	switch decision.Choice {
	case ledger.ChoiceApprove:
		given := settled || h.Counts(name, latest) && slices.ContainsFunc(latest.Approvals, is)
		return given && latest.Status != state.Failed
	case ledger.ChoiceReject:
		return settled
	case ledger.ChoiceSendBack:
		// It voids its own gate, and is carried out once that has a new attempt.
		return latest.Decision != nil && is(*latest.Decision)
	case ledger.ChoiceSkip:
		return settled || closed || slices.ContainsFunc(h.Run.Skips[name], is)
	case ledger.ChoiceSeal:
		return slices.ContainsFunc(h.Run.Seals, is)
	case ledger.ChoiceStop, ledger.ChoiceRollback, ledger.ChoiceDelete:
		return closed || h.Stopped(name) && !h.restartedSince(decision)
	}
	return true
}

// restartedSince tells whether anyone has set the whole run going again since a decision.
func (h *History) restartedSince(decision ledger.Decision) bool {
	return slices.ContainsFunc(h.Entries, func(entry ledger.Entry) bool {
		rerun := entry.Decision != nil && entry.Decision.Choice == ledger.ChoiceRerun && h.stepOf(*entry.Decision) == ""
		return entry.At.After(decision.At) && (rerun || entry.Event == "restarted")
	})
}

// Approver is someone whose approval of a step still stands.
type Approver struct {
	Name    string         `json:"name"`
	Verdict ledger.Verdict `json:"verdict"`
	At      time.Time      `json:"at"`
}

// Approvers lists those of a step, in the order in which they approved.
func (h *History) Approvers(step string) (all []Approver) {
	for _, entry := range h.Entries {
		decision := entry.Decision
		if entry.Step == step && decision != nil && decision.Choice == ledger.ChoiceApprove && h.Stands(*decision) {
			all = append(all, Approver{Name: decision.Actor.Name, Verdict: decision.Verdict, At: decision.At})
		}
	}
	return all
}
