// Package jobs is what the engine and the step kinds have in common: the job that a step is given, the result that it
// returns, and the supervision of one attempt between the two.
package jobs

import (
	"encoding/json"
	"io"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
)

// Job is everything that a step kind is given for one attempt.
type Job struct {
	ID      StepID
	Attempt int
	// FirstAttempt is the earliest attempt at this same piece of work. A receipt from it or a later one means that
	// the work is done; a receipt from before it belongs to a result that is being redone.
	FirstAttempt int
	// Undo is set when an earlier attempt finished and has not been undone.
	Undo bool
	// Rollback asks only for the step's finished work to be taken back: a load restores its table, and any other
	// step runs its undo. Work that has been taken back already is no error.
	Rollback bool
	// TakeBack describes, last first, the void work of other steps and cycles that lies on this step's tables. The
	// step's transaction first takes back whatever of it still stands. For a step with no transaction, Supervise has
	// already run their undos.
	TakeBack []Job
	// OnlyOnce is set if the step has no undo, and must fail rather than build on its own earlier work.
	OnlyOnce bool
	// Trial is set if all that the job does will be taken back. It then waits for no file, and keeps no digests.
	Trial bool
	// State identifies the store. A new store numbers attempts from 1 again, so another's receipts settle nothing.
	State string
	// Adoption decides the job's Writer.
	Adoption Adoption
	// Groups names the groups of the newest definitions, which may be later than the job's own.
	Groups []string

	Project *spec.Project
	Step    *spec.Step
	Macros  calendar.Macros
	// UndoMacros are those of the attempt that is being undone, if that is known.
	UndoMacros calendar.Macros

	// Started is when the attempt began, before any pause.
	Started time.Time
	// File, if set, is what a load reads in place of its own file. An absolute path is on the local disk, and any
	// other is a name in the load's connection. It holds no macro or pattern.
	File string
	// Arrivals are the watched files that the run took.
	Arrivals []Input
	// Layouts are what a load compares its source with.
	Layouts EarlierLayouts
	// Reads, for a transfer that removes files, are those of the steps before it from the same connection.
	Reads []Read
	// Delivered, for a transfer that only copies, is the result of its last attempt that succeeded and only copied.
	Delivered *Result

	// HeldBy, if set, names the audits that the step's rows wait for. The step then changes no table.
	HeldBy []string
	// Held describes the steps before this one whose rows are held, in the order in which they are to be published.
	Held []Job
	// Discard asks only for the rows that the attempt holds to be dropped.
	Discard bool
	// Unchecked has an audit publish without running a check, since a person has skipped it or approved it as it is.
	Unchecked bool
	// Previous and LastYear are an audit's baselines. Each is nil if its cycle has no accepted attempt.
	Previous, LastYear *Baseline
	// Hidden names the columns that any audit of the project hides in an audit's database.
	Hidden []string
	// FailedBefore names the tests of dbt's that have held an audit in this run, by the Definition of each.
	FailedBefore map[string]string
	// Gated is set if the audit will wait for a person whatever it finds.
	Gated bool
	// Approved is the fingerprint of findings that have passed or been approved. If set, the audit runs no check. It
	// returns Findings with only the Fingerprint that the same rows have now, and publishes if that is the same.
	Approved string

	// Log is the attempt's log. It is safe for concurrent use.
	Log io.Writer
	// Reject keeps a bad row.
	Reject func(Reject) error
	// Progress reports how far the work has come. It is cheap, and safe for concurrent use.
	Progress func(Progress)
	// unsettled is set by Unsettle. It is a pointer, so that every copy of the job shares it.
	unsettled *atomic.Bool

	// PauseAt, unless zero, is when a step that can continue elsewhere should return a Result with a Checkpoint.
	PauseAt time.Time
	// Checkpoint is what this attempt returned when it last paused.
	Checkpoint json.RawMessage
}

// Unsettle says that a failure from now on may leave something for a rollback to take back, as when the reply to a
// commit is lost.
func (j Job) Unsettle() {
	if j.unsettled != nil {
		j.unsettled.Store(true)
	}
}

// Read is what a load or a transfer asked of a location, and what it got. Its paths have their macros expanded.
type Read struct {
	Step    string `json:"step"`
	Pattern string `json:"pattern"`
	// Ready and Control name the marker and the control file that go with a file.
	Ready   string `json:"ready,omitempty"`
	Control string `json:"control,omitempty"`
	// Files is empty unless the step succeeded.
	Files []Input `json:"files,omitempty"`
}
