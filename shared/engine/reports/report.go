// Package reports makes the signed record of a period, a part at a time, and verifies one with no state.
package reports

import (
	"crypto/ecdsa"
	"time"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

// Format is the version of a report's JSON, and of its drafts.
const Format = 1

// DocumentKind tells a report from any other signed document.
const DocumentKind = "report"

// Report is the signed record of a period. It is a stored format.
type Report struct {
	Cover
	Contents
	Signature string `json:"signature,omitempty"`
}

// Cover is all that a report's first page needs.
type Cover struct {
	Format      int    `json:"format"`
	Kind        string `json:"kind"`
	Project     string `json:"project"`
	Environment string `json:"environment"`
	Period      Period `json:"period"`
	// Group is set if the report is of that one alone.
	Group   string  `json:"group,omitempty"`
	Summary Summary `json:"summary"`
	Issue
}

// Issue is what differs between two reports that say the same.
type Issue struct {
	// Hash is the SHA-256 of the report's canonical form, without the members of Issue and its signature.
	Hash string       `json:"hash,omitempty"`
	By   ledger.Actor `json:"by,omitzero"`
	// The state and the warehouse were read between Begun and Issued.
	Begun  time.Time `json:"begun,omitzero"`
	Issued time.Time `json:"issued,omitzero"`
	// Key is the id of the key that signed. It proves nothing by itself.
	Key string `json:"key,omitempty"`
}

// Period is some whole days in the project's time zone. A report has each cycle that overlaps them.
type Period struct {
	From     string    `json:"from"`
	To       string    `json:"to"`
	Timezone string    `json:"timezone"`
	Begins   time.Time `json:"begins"`
	Ends     time.Time `json:"ends"`
}

func (p Period) holds(at time.Time) bool { return !at.Before(p.Begins) && at.Before(p.Ends) }

// Contents are a report's lists.
type Contents struct {
	Cycles []Cycle `json:"cycles"`
	// Exceptions come the worst first.
	Exceptions   []exceptions.Exception `json:"exceptions"`
	Changes      []Change               `json:"changes"`
	Loads        []Load                 `json:"loads"`
	Seals        []Seal                 `json:"seals"`
	Restatements []Restatement          `json:"restatements"`
	// Tables has the result of the data check for each table, and Findings each slice that was not unchanged.
	Tables   []TableCheck   `json:"tables"`
	Findings []jobs.Verdict `json:"findings"`
	// Slices are the rows that the period's runs have published or audited, as in a certificate.
	Slices []jobs.Slice `json:"slices"`
}

// Outcome is what became of a cycle.
type Outcome string

// The outcomes. A run that has neither succeeded nor been given up is unfinished.
const (
	Done       Outcome = "done"
	Missing    Outcome = "missing"
	Unfinished Outcome = "unfinished"
	Skipped    Outcome = "skipped"
	RolledBack Outcome = "rolled_back"
	Deleted    Outcome = "deleted"
	Damaged    Outcome = "damaged"
)

// Cycle is one that has a run, or should have had.
type Cycle struct {
	Run     string    `json:"run"`
	Group   string    `json:"group"`
	Ends    time.Time `json:"ends"`
	Outcome Outcome   `json:"outcome"`
	// Detail says why a cycle is not done.
	Detail  string `json:"detail,omitempty"`
	Version string `json:"version,omitempty"`
	// Commits are the states in git under which the run's steps began.
	Commits []string `json:"commits,omitempty"`
	// Approvers names each person whose approval stands.
	Approvers  []string `json:"approvers,omitempty"`
	Sealed     bool     `json:"sealed,omitempty"`
	Exceptions int      `json:"exceptions,omitempty"`
}

// Change is a new version of the definitions, or a new state in git of the folder that holds them.
type Change struct {
	Version string `json:"version"`
	// Previous equals Version if only the folder changed.
	Previous string          `json:"previous,omitempty"`
	At       time.Time       `json:"at"`
	Author   ledger.Actor    `json:"author"`
	Edited   bool            `json:"edited,omitempty"`
	Note     string          `json:"note,omitempty"`
	Checkout ledger.Checkout `json:"checkout,omitzero"`
	Files    []FileChange    `json:"files,omitempty"`
}

// FileChange is how one file changed, as a unified diff.
type FileChange struct {
	File       string `json:"file"`
	Difference string `json:"difference"`
}

// Load is an attempt that read files, or took control totals.
type Load struct {
	Run     string `json:"run"`
	Step    string `json:"step"`
	Attempt int    `json:"attempt"`
	// Stands is false once the attempt has been redone, rolled back or deleted.
	Stands bool              `json:"stands"`
	Target string            `json:"target,omitempty"`
	Inputs []jobs.Input      `json:"inputs,omitempty"`
	Rows   *jobs.RowCounts   `json:"rows,omitempty"`
	Totals map[string]string `json:"totals,omitempty"`
}

// Seal is one that stands.
type Seal struct {
	Decision ledger.Decision `json:"decision"`
	// Runs are those of the report that it covers.
	Runs []string `json:"runs"`
}

// Restatement is one of a run.
type Restatement struct {
	Run string `json:"run"`
	gates.Restatement
}

// Verify checks a report's signature, which covers all that it holds. It needs no state.
func Verify(key *ecdsa.PublicKey, document []byte) (report Report, err error) {
	if err := proof.Check(key, document); err != nil {
		return report, err
	}
	if report, err = Decode(document); err == nil && report.Kind != DocumentKind {
		return report, refusal.Conflictf("it is signed, but it is not a report")
	}
	return report, err
}

// Decode reads a report, and does not check its signature.
func Decode(document []byte) (report Report, err error) {
	err = state.DecodeVersioned(document, "this report", Format, &report)
	return report, err
}
