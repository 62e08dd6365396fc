package exceptions

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

const statusWords = "the run's status is "

// Exceptions lists the run's own, the worst first. What people decided stays listed after the work has been redone.
func (h *History) Exceptions() []Exception {
	f := &finder{History: h}
	if status := h.ShownStatus(); status != state.Succeeded {
		f.add(Exception{Stands: true}, Unfinished, "%s%s", statusWords, status)
	}
	if h.Run.Early && h.Run.Closed == nil {
		f.add(Exception{Stands: true, When: h.Run.Created}, Unfinished,
			"the run began before its cycle had ended, and has not been redone since")
	}
	for _, name := range h.Graph.Names() {
		if h.ShowsAttempt(name) {
			f.inResult(name, h.Step(name).Latest)
		}
	}
	for _, name := range h.Recorded() {
		f.inWarnings(name)
	}
	f.inLedger()
	for _, restatement := range h.Restatements {
		f.inRestatement(restatement)
	}
	SortWorstFirst(f.found)
	return f.found
}

// finder gathers the exceptions of one run.
type finder struct {
	*History
	found []Exception
}

// add lists an exception that has the step, the person, the time and the standing of about.
func (f *finder) add(about Exception, kind Kind, format string, args ...any) {
	about.Kind = kind
	about.Run = f.Run.ID.String()
	about.Text = fmt.Sprintf(format, args...)
	f.found = append(f.found, about)
}

// inResult looks at the attempt that counts for a step now.
func (f *finder) inResult(name string, attempt state.Attempt) {
	about := Exception{Step: name, When: attempt.Ended, Stands: true}
	switch {
	// A person's skip is found in the ledger.
	case attempt.Status == state.Skipped && attempt.Decision == nil:
		f.add(about, Skip, "skip: %s was not run (%s)", name, attempt.Reason)
	case attempt.Status == state.Failed:
		f.add(about, Failure, "%s failed", name)
	case attempt.Rows != nil && attempt.Rows.Rejected > 0:
		f.add(about, RejectedRows, "%s rejected %d of %d rows", name, attempt.Rows.Rejected, attempt.Rows.Read)
	}
	if attempt.Held != nil && attempt.Held.Published.IsZero() {
		f.add(about, Unpublished, "the rows of %s have not been published", name)
	}
	if attempt.Evidence != "" {
		f.inEvidence(about, f.Evidence[attempt.Evidence])
	}
}

func (f *finder) inEvidence(about Exception, evidence gates.FrozenEvidence) {
	for _, check := range evidence.Checks {
		cannotHold := !check.Status.Tried() || check.Severity == spec.SeverityWarn
		if cannotHold && check.Status != jobs.CheckPassed {
			f.add(about, Check, "check %s of %s has the status %s, and held nothing back",
				check.Name, about.Step, check.Status)
		}
		if check.Uncompared != "" {
			f.add(about, Check, "check %s of %s was %s", check.Name, about.Step, check.Uncompared)
		}
	}
	// Where a table's columns change at once, only the audit that first saw its held rows has met the change.
	for _, change := range evidence.LayoutChanges {
		if !slices.Contains(f.Step(change.Step).Latest.Warnings, change.Text) {
			f.add(about, Warning, "warning: %s: %s", change.Step, change.Text)
		}
	}
	if evidence.Rechecked {
		f.add(about, Reaudit, "the rows of %s changed after it had passed, and were audited again", about.Step)
	}
}

// inWarnings looks at every attempt that succeeded, since only the first to meet a changed source warns of it.
func (f *finder) inWarnings(name string) {
	var listed []string
	for _, attempt := range slices.Backward(f.Tries[name]) {
		// An audit warns of its checks, which its evidence has.
		if attempt.Status != state.Succeeded || attempt.Evidence != "" {
			continue
		}
		about := Exception{Step: name, When: attempt.Ended, Stands: f.Counts(name, attempt)}
		for _, warning := range attempt.Warnings {
			if !slices.Contains(listed, warning) {
				listed = append(listed, warning)
				f.add(about, Warning, "warning: %s: %s", name, warning)
			}
		}
	}
}

func (f *finder) inRestatement(restatement gates.Restatement) {
	reopened := restatement.Reopened
	closing := "it has not been sealed again"
	if restatement.Resealed != nil {
		closing = fmt.Sprintf("%d of this run's own %d figures changed, and %s sealed it again",
			restatement.Changed(), len(restatement.Figures), restatement.Resealed.Actor.Name)
	}
	f.add(Exception{Who: reopened.Actor.Name, Why: reopened.Note, When: reopened.At, Stands: true}, Restatement,
		"restatement: %s was %s; %s", reopened.On, reopened.Account(), closing)
}

// OfDamage is the only exception of a run whose history cannot be read.
func OfDamage(id jobs.RunID, fault error) Exception {
	return Exception{Kind: Damaged, Run: id.String(), Stands: true, Text: fault.Error()}
}

// Counts tells whether an attempt is the one that gives a step its result now.
func (h *History) Counts(step string, attempt state.Attempt) bool {
	return h.Graph.Has(step) && h.HasBegun(step) && attempt.Number == h.Step(step).Latest.Number
}

// LastChange is the time of the last entry in the run's ledger.
func (h *History) LastChange() time.Time {
	if len(h.Entries) == 0 {
		return h.Run.Created
	}
	return h.Entries[len(h.Entries)-1].At
}
