// Package exceptions decides what a reader of a run's record should not miss. Certificates, reports and the console all
// take their exceptions from here.
package exceptions

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
)

// Exception is one departure from a clean run. Certificates and reports hold it, so it is a stored format.
type Exception struct {
	Kind Kind `json:"kind"`
	// Run is empty for what was done to a whole Group.
	Run   string `json:"run,omitempty"`
	Group string `json:"group,omitempty"`
	Step  string `json:"step,omitempty"`
	// Who, Why and Verdict are those of the person who decided, if anyone did.
	Who     string         `json:"who,omitempty"`
	Why     string         `json:"why,omitempty"`
	Verdict ledger.Verdict `json:"verdict,omitempty"`
	When    time.Time      `json:"when,omitzero"`
	// Stands is false once later work has taken the place of what the exception is about.
	Stands bool `json:"stands"`
	// Text says what happened, within its run.
	Text string `json:"text"`
}

// Line words the exception for a reader of a run, which is the exception's own or one that needed that.
func (e Exception) Line(readersRun string) string {
	text := e.Text
	if !e.Stands && e.Kind != Voided {
		text += " (no longer stands)"
	}
	if e.Run == readersRun {
		return text
	}
	if status, ok := strings.CutPrefix(text, statusWords); ok {
		return "the needed run " + e.Run + " is " + status
	}
	return "in the needed run " + e.Run + ": " + text
}

// Kind sorts exceptions.
type Kind string

// The kinds. docs/reports.md says what each means.
const (
	Damaged      Kind = "damaged"
	Altered      Kind = "altered"
	Restatement  Kind = "restatement"
	Override     Kind = "override"
	Anomaly      Kind = "anomaly"
	Deletion     Kind = "deletion"
	Rollback     Kind = "rollback"
	Skip         Kind = "skip"
	Rejection    Kind = "rejection"
	SendBack     Kind = "send_back"
	Voided       Kind = "voided"
	Reaudit      Kind = "reaudit"
	Rerun        Kind = "rerun"
	Adoption     Kind = "adoption"
	Pause        Kind = "pause"
	Stop         Kind = "stop"
	Failure      Kind = "failure"
	Unfinished   Kind = "unfinished"
	Unpublished  Kind = "unpublished"
	RejectedRows Kind = "rejected_rows"
	Check        Kind = "check"
	Warning      Kind = "warning"
	Unverified   Kind = "unverified"
)

// Meaning explains a kind to someone who does not know Weir.
type Meaning struct {
	Kind            Kind
	Title, Sentence string
	// Grave is set if a person has set a control aside, or changed what had been accepted.
	Grave bool
}

// Meanings has every kind, the worst first.
var Meanings = []Meaning{
	{Damaged, "Damaged records", "A run's ledger or evidence has been altered, or cannot be read.", true},
	{Altered, "Alterations", "Sealed data was found changed by something other than Weir.", true},
	{Restatement, "Restated runs", "An auditor reopened a sealed run, or one that needed it.", true},
	{Override, "Overrides", "Someone approved data although a check or a rule objected.", true},
	{Anomaly, "Anomalies", "Someone approved data, and marked it as abnormal.", true},
	{Deletion, "Deletions", "A run or a step was deleted. That leaves its rows in their tables.", true},
	{Rollback, "Rollbacks", "Published rows were taken back.", true},
	{Skip, "Skips", "A run or a step was left out.", true},
	{Rejection, "Rejections", "An auditor refused the data.", true},
	{SendBack, "Send-backs", "An auditor had earlier work done again.", false},
	{Voided, "Voided approvals", "Work was redone or withdrawn after it had been approved.", true},
	{Reaudit, "Repeated audits", "Rows changed after their audit, and were audited again.", false},
	{Rerun, "Reruns", "Someone had a run or a step done again.", false},
	{Adoption, "Adoptions", "A group took over rows that another writer had published.", false},
	{Pause, "Pauses", "A schedule was switched off.", false},
	{Stop, "Stops", "A run or a step was stopped.", false},
	{Failure, "Failed steps", "A step has failed, and has not been put right.", false},
	{Unfinished, "Runs without success", "A run has not succeeded, for whatever reason, or began before its cycle had ended.", false},
	{Unpublished, "Unpublished rows", "Rows were loaded, and have not reached their table.", false},
	{RejectedRows, "Rejected rows", "A load left out rows that it could not take.", false},
	{Check, "Checks without effect", "A check only warned, was switched off, or had nothing to compare with.", false},
	{Warning, "Warnings", "A step went on despite something, such as a column whose type had changed.", false},
	{Unverified, "Unverified names", "Nothing vouches for the name under which a decision was made.", false},
}

// Rank is lower for a worse kind. One that only a later Weir knows comes before all.
func (k Kind) Rank() int {
	return slices.IndexFunc(Meanings, func(m Meaning) bool { return m.Kind == k })
}

// Meaning explains the kind.
func (k Kind) Meaning() Meaning {
	if rank := k.Rank(); rank >= 0 {
		return Meanings[rank]
	}
	return Meaning{Kind: k, Title: string(k)}
}

// SortWorstFirst orders exceptions by kind, and keeps their order within each.
func SortWorstFirst(all []Exception) {
	slices.SortStableFunc(all, func(a, b Exception) int { return a.Kind.Rank() - b.Kind.Rank() })
}
