package engine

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
	// TakeBack describes, last first, the void work of other steps and cycles that lies on this step's tables. The step's
	// transaction first takes back whatever of it still stands. For a step that has none, Supervise has done so.
	TakeBack []Job
	// OnlyOnce is set if the step has no undo, and must fail rather than build on its own earlier work.
	OnlyOnce bool
	// State identifies the store. A new store numbers attempts from 1 again, so another's receipts settle nothing.
	State string
	// Adoption decides the job's Writer. Groups names those of the newest definitions.
	Adoption Adoption
	Groups   []string

	Project *spec.Project
	Step    *spec.Step
	Macros  calendar.Macros
	// UndoMacros are those of the attempt that is being undone, if that is known.
	UndoMacros calendar.Macros

	// Started is when the attempt began, before any pause.
	Started time.Time
	// File, if set, is what a load reads in place of its own file. An absolute path is on the local disk, and any other
	// is a name in the load's connection. It holds no macro or pattern.
	File string
	// Arrivals are the watched files that the run took.
	Arrivals []Input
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
	Progress  func(Progress)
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

// Baseline is what an audit found in another cycle.
type Baseline struct {
	Cycle    string   `json:"cycle"`
	Findings Findings `json:"findings"`
}

// Result is what an attempt did. A step kind that fails returns as much of it as it knows.
type Result struct {
	Rows *RowCounts `json:"rows,omitempty"`
	// Totals holds the exact sum of each column named in a load's totals.
	Totals map[string]string `json:"totals,omitempty"`
	Inputs []Input           `json:"inputs,omitempty"`
	// Outputs are the files that an export wrote.
	Outputs []Input `json:"outputs,omitempty"`
	// Watermark is the value of its column up to which an incremental load has read.
	Watermark string `json:"watermark,omitempty"`
	// Lookups has the misses of each column that has a lookup.
	Lookups map[string]Misses `json:"lookups,omitempty"`
	// Source and Target name what was read and written, for the result log.
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
	// Changed is the number of rows that an sql or update step changed, or that a match wrote.
	Changed *int64 `json:"changed,omitempty"`
	// Rules has the share of each rule of an update.
	Rules []RuleCount  `json:"rules,omitempty"`
	Match *MatchCounts `json:"match,omitempty"`
	// Code and Message are what a call step's procedure or function returned.
	Code    *int64 `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	// Summary says in one line what was done.
	Summary string `json:"summary,omitempty"`
	// Warnings are what the user should see although the step went on, such as a new column in a file.
	Warnings []string `json:"warnings,omitempty"`

	// Alerts are each raised as an alert, whether or not the step fails. They quote no data.
	Alerts []string `json:"alerts,omitempty"`

	// Held is set if the step's rows waited, or still wait, for an audit.
	Held *Hold `json:"held,omitempty"`

	// Release is what an audit did with the rows that it held.
	Release *Release `json:"-"`
	// Findings are an audit's. The engine judges them and freezes them as evidence.
	Findings *Findings `json:"-"`
	// Undone is set once the step's undo has taken effect, even if the attempt then failed.
	Undone bool `json:"-"`
	// Checkpoint, if set, pauses the attempt. It holds at most 64 KB.
	Checkpoint json.RawMessage `json:"-"`
	// ResumeAt, with a Checkpoint, is the earliest time to go on. Summary then says what the step waits for.
	ResumeAt time.Time `json:"-"`
}

// RowCounts account for every row: Read = Loaded + Rejected + Filtered, once a load has succeeded.
type RowCounts struct {
	Read     int64 `json:"read"`
	Loaded   int64 `json:"loaded"`
	Rejected int64 `json:"rejected"`
	Filtered int64 `json:"filtered"`
	// Merged is set for an upsert or a sync.
	*Merged
}

// Merged says what became of the loaded rows of an upsert or a sync. Only the deletes of a change log are among them:
// those of a sync were never read.
type Merged struct {
	Inserted  int64 `json:"inserted" required:"false"`
	Updated   int64 `json:"updated" required:"false"`
	Unchanged int64 `json:"unchanged" required:"false"`
	Deleted   int64 `json:"deleted" required:"false"`
	// Superseded counts the rows that lost to another with their key.
	Superseded int64 `json:"superseded,omitempty"`
}

// RuleCount is what one rule of an update did.
type RuleCount struct {
	Name    string `json:"name"`
	Table   string `json:"table"`
	Changed int64  `json:"changed"`
}

// MatchCounts are what a match found.
type MatchCounts struct {
	// Compared and List count the records of each side. Blank counts those with nothing to be matched on.
	Compared int64 `json:"compared"`
	List     int64 `json:"list"`
	Blank    int64 `json:"blank"`
	// Matched counts pairs of records or, in a merge, the duplicates that were left out.
	Matched int64 `json:"matched"`
	// New counts the rows that were written.
	New        int64 `json:"new"`
	OnlySource int64 `json:"only_source,omitempty"`
	OnlyList   int64 `json:"only_list,omitempty"`
	// Different counts the matched pairs in which a field differs.
	Different int64 `json:"different,omitempty"`
}

// Misses count the loaded rows for which a lookup gave -1 and -2.
type Misses struct {
	Unmatched int64 `json:"unmatched"`
	Null      int64 `json:"null"`
}

// Add adds other to m.
func (m *Misses) Add(other Misses) {
	m.Unmatched, m.Null = m.Unmatched+other.Unmatched, m.Null+other.Null
}

// Input is a file that an attempt read.
type Input struct {
	// Connection is empty for a local file.
	Connection string `json:"connection,omitempty"`
	File       string `json:"file"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	// Stamp is the location's own mark of the file's version, which spares reading an unchanged file again.
	Stamp string `json:"stamp,omitempty"`
}

// Reject is a row that was not loaded.
type Reject struct {
	File string `json:"file"`
	Line int64  `json:"line"`
	// Key names a row of a table, as in "id = 7". Line is then its place in what was read.
	Key    string `json:"key,omitempty"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	// Record is the whole row as the file has it.
	Record string `json:"record"`
	// Raw is its bytes, if they are not UTF-8.
	Raw []byte `json:"raw,omitempty"`
	// Layout is set on a file's first reject, and perhaps on later ones.
	Layout *Layout `json:"layout,omitempty"`
}

// Layout is what a file needs besides its rows.
type Layout struct {
	Format string `json:"format"`
	// Heading is the header as the file has it, and Record the path that the step gives for an XML file's rows.
	Heading string `json:"heading,omitempty"`
	Record  string `json:"record,omitempty"`
	// Marked is set if the file starts with a byte-order mark.
	Encoding string `json:"encoding,omitempty"`
	Marked   bool   `json:"marked,omitempty"`
	// Controlled is set if the load checks the file against its sender's totals.
	Controlled bool `json:"controlled,omitempty"`
}

// Progress is how far a running attempt has come.
type Progress struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// TotalBytes is zero if it is not known.
	TotalBytes int64 `json:"total_bytes"`
}
