package jobs

import (
	"time"

	"github.com/weir-etl/weir/shared/spec"
)

// Hold is the part of a result that says what became of a step's held rows.
type Hold struct {
	// By names the audits that the rows wait for. The last of them publishes.
	By []string `json:"by"`
	// Published is when the rows entered their table, and Discarded when they were given up. Both start as zero.
	Published time.Time `json:"published,omitzero"`
	Discarded time.Time `json:"discarded,omitzero"`
	// TableChange is known once the rows are published.
	TableChange
}

// TableChange counts what publishing does to a table.
type TableChange struct {
	Inserted int64 `json:"inserted,omitempty"`
	Updated  int64 `json:"updated,omitempty"`
	Deleted  int64 `json:"deleted,omitempty"`
}

// HeldChange is the evidence of what one step's held rows would change.
type HeldChange struct {
	Step string `json:"step"`
	// Target is the connection and the table.
	Target   string `json:"target"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	// Altered says how the columns of the table would change.
	Altered []string `json:"altered,omitempty"`
	// Sample has the first changes of each kind that a merge would make. Columns gives the order of their values, and
	// Hidden names the columns that were left out.
	Sample  []RowChange `json:"sample,omitempty"`
	Columns []string    `json:"columns,omitempty"`
	Hidden  []string    `json:"hidden,omitempty"`
}

// RowChange is a row before and after a merge. An insert has no Old, and a delete no New. A nil value is NULL.
type RowChange struct {
	Old map[string]*string `json:"old,omitempty"`
	New map[string]*string `json:"new,omitempty"`
}

// Release is what an audit attempt did with the rows that it held.
type Release struct {
	// Published has the final result of each step whose rows are now in their table.
	Published map[string]Result `json:"published,omitempty"`
	// Refused names a step whose table would not take its rows, so that it has to be done again.
	Refused string `json:"refused,omitempty"`
	// Fingerprint, if set, is a digest of the rows as they were published. It replaces the one in the findings.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Publishes tells whether a job is that of the audit which publishes a held step.
func (j Job) Publishes(held Job) bool { return held.publisher() == j.ID.Name }

// HeldWith tells whether two held steps are published together.
func (j Job) HeldWith(other Job) bool { return j.publisher() == other.publisher() }

func (j Job) publisher() string { return (&spec.Step{HeldBy: j.HeldBy}).Publisher() }
