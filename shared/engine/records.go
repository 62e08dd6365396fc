package engine

import (
	"encoding/json"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Status is the state of a run, a step or an attempt.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Stopped   Status = "stopped"
	Skipped   Status = "skipped"
)

// stored remembers the revision at which a record was read, which is the condition for writing it.
type stored struct{ revision store.Revision }

func (s *stored) setRevision(revision store.Revision) { s.revision = revision }
func (s *stored) exists() bool                        { return s.revision != store.Absent }

// basis is everything that decides what a run's steps do.
type basis struct {
	Version string `json:"version"`
	// Params are those that were given, without defaults.
	Params map[string]string `json:"params,omitempty"`
}

// runRecord changes when a person acts or a pass ends. Steps never write it, so they do not contend.
type runRecord struct {
	stored
	ID jobs.RunID `json:"id"`
	// Project is the name under which the run leaves its receipts, whatever the project is called later.
	Project string `json:"project"`
	basis
	Machine string    `json:"machine,omitempty"`
	Created time.Time `json:"created"`
	// Begins and Ends bound the cycle.
	Begins time.Time `json:"begins"`
	Ends   time.Time `json:"ends"`
	// Due starts the clock of the group's deadline. Late is set once that has raised its alert.
	Due  time.Time `json:"due"`
	Late bool      `json:"late,omitempty"`
	// Early is set if the run began before its cycle had ended, and has not been redone since that did.
	Early bool `json:"early,omitempty"`
	// Admitted is set once the group's needs are met. Built then gives the pass of each run that met them.
	Admitted bool           `json:"admitted,omitempty"`
	Built    map[string]int `json:"built,omitempty"`
	// Starters created, retried or reran the run. Four-eyes bars them from approving it.
	Starters []Actor `json:"starters,omitempty"`

	Pass        int       `json:"pass"`
	PassStarted time.Time `json:"pass_started"`
	// Outcome is empty until the pass has ended.
	Outcome Status    `json:"outcome,omitempty"`
	Redone  time.Time `json:"redone,omitzero"`
	// RedoneFor names the last notice from an earlier cycle to have voided steps.
	RedoneFor string `json:"redone_for,omitempty"`
	// Renewed is the last pass in which a person let steps start that read rows approved before.
	Renewed int `json:"renewed,omitempty"`
	// Through is the end of the last cycle that the latest rerun went through.
	Through time.Time `json:"through,omitzero"`
	// Redo voids each named step's attempts from before the given pass.
	Redo map[string]int `json:"redo,omitempty"`
	// Retry lets each named step try again if it failed before the given pass.
	Retry map[string]int `json:"retry,omitempty"`
	// Guards are the audits that Version weakens or removes after they held the run.
	Guards []guard `json:"guards,omitempty"`

	// Arrivals are the watched files that the run took.
	Arrivals []jobs.Input `json:"arrivals,omitempty"`
	// Files holds the corrected file that each named load reads in place of its own.
	Files map[string]string `json:"files,omitempty"`

	// Closed is the stop, skip, rollback or delete that keeps the whole run from going on.
	Closed *Decision `json:"closed,omitempty"`
	// LeftRows is set if the run had written rows when it was deleted.
	LeftRows bool `json:"left_rows,omitempty"`
	// Stopped names the steps that were stopped by themselves.
	Stopped []string `json:"stopped,omitempty"`
	// Skips holds the decisions to skip each step when its turn comes.
	Skips map[string][]Decision `json:"skips,omitempty"`
	// Undoing names the steps to roll back, in order.
	Undoing []string `json:"undoing,omitempty"`
	// Previewed identifies the last request that was to be done only once. See preview.go.
	Previewed string `json:"previewed,omitempty"`

	Ledger chain `json:"ledger"`
}

func (r *runRecord) pass() Pass { return Pass{RunID: r.ID, Number: r.Pass} }

func (r *runRecord) ended() bool   { return r.Outcome != "" }
func (r *runRecord) place() string { return place(r.ID, r.Ends) }

func (r *runRecord) closedBy(choice Choice) bool {
	return r.Closed != nil && r.Closed.Choice == choice
}

// runSummary is a run's entry in its group's lists.
type runSummary struct {
	ID       jobs.RunID `json:"id"`
	Begins   time.Time  `json:"begins"`
	Ends     time.Time  `json:"ends"`
	Pass     int        `json:"pass"`
	Outcome  Status     `json:"outcome,omitempty"`
	LeftRows bool       `json:"left_rows,omitempty"`
	Early    bool       `json:"early,omitempty"`
	// Dropped runs were deleted, or skipped by overlap: skip.
	Dropped bool `json:"dropped,omitempty"`
	// Undoing is set if the run has been rolled back, or is being.
	Undoing bool      `json:"undoing,omitempty"`
	Redone  time.Time `json:"redone,omitzero"`
}

func (r *runRecord) summary() runSummary {
	dropped := r.closedBy(ChoiceDelete) || r.closedBy(ChoiceSkip) && r.Closed.Actor == weir
	return runSummary{ID: r.ID, Begins: r.Begins, Ends: r.Ends, Pass: r.Pass, Outcome: r.Outcome, LeftRows: r.LeftRows, Dropped: dropped, Early: r.Early && !r.closedBy(ChoiceSkip), Undoing: len(r.Undoing) > 0, Redone: r.Redone}
}

func (s runSummary) place() string { return place(s.ID, s.Ends) }

// stepRecord holds a step's latest attempt. Earlier ones are items of their own.
type stepRecord struct {
	stored
	Latest Attempt `json:"latest"`
	Lease  *lease  `json:"lease,omitempty"`
	// Checkpoint is set while the attempt is paused, with no lease.
	Checkpoint json.RawMessage `json:"checkpoint,omitempty"`
	// FirstAttempt and Undo are as in Job.
	FirstAttempt int  `json:"first_attempt"`
	Undo         bool `json:"undo,omitempty"`
	// Vetted is set if that work was held until it had passed.
	Vetted bool `json:"vetted,omitempty"`
	// Unsettled is set if an attempt was cut short, and only its receipt can tell whether it committed.
	Unsettled bool `json:"unsettled,omitempty"`
	// Done is what the work to undo was done under, and Published when that work reached its table.
	Done      basis     `json:"done,omitzero"`
	Published time.Time `json:"published,omitzero"`

	// Failures and Interruptions count since the last time that a person retried or redid the step.
	Failures      int `json:"failures,omitempty"`
	Interruptions int `json:"interruptions,omitempty"`
	// RetryAt is set if the failed attempt is to be followed by another.
	RetryAt time.Time `json:"retry_at,omitzero"`

	// Held lists the definitions under which this audit has waited or failed. An approval leaves only its own.
	Held []basis `json:"held,omitempty"`
	// Rule is the strictest under which the audit has held since it was last approved.
	Rule gateRule `json:"rule,omitzero"`
	// Approved is the fingerprint of the evidence that passed or was approved. Unconfirmed is set until the rows are
	// found to have it still, and those that the audit holds are published. Confirmed is the pass that last looked.
	Approved    string `json:"approved,omitempty"`
	Unconfirmed bool   `json:"unconfirmed,omitempty"`
	Confirmed   int    `json:"confirmed,omitempty"`
	// Relied is set if steps had been built on an approval by then.
	Relied bool `json:"relied,omitempty"`
	// If the rows were not confirmed, the audit runs again. Reopened is set if it had been approved, and must therefore
	// open its gate; Rechecked, if it had passed by itself. Unread is set if the rows could not be read at all.
	Reopened  bool `json:"reopened,omitempty"`
	Rechecked bool `json:"rechecked,omitempty"`
	Unread    bool `json:"unread,omitempty"`

	RemindAt time.Time `json:"remind_at,omitzero"`
	// Alerted names the alerts that the latest attempt has raised while it ran.
	Alerted []spec.AlertKind `json:"alerted,omitempty"`

	Ledger chain `json:"ledger"`
}

type lease struct {
	// ID fences the writes of the lease before it.
	ID    string `json:"id"`
	Owner string `json:"owner"`
	// Remote leases are a worker's, and always expire by the clock.
	Remote   bool          `json:"remote,omitempty"`
	Until    time.Time     `json:"until"`
	Progress jobs.Progress `json:"progress,omitzero"`
	// Stirred is when the attempt last showed output or progress.
	Stirred time.Time `json:"stirred"`
	// Received numbers the last part of a worker's output to be stored.
	Received int `json:"received,omitempty"`
}

// Attempt is one try of a step.
type Attempt struct {
	Number  int               `json:"attempt"`
	Pass    int               `json:"pass"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty"`
	// Needed gives the attempt of each step that this one was built on.
	Needed map[string]int `json:"needed,omitempty"`
	// Rollback attempts take the step's work back.
	Rollback bool `json:"rollback,omitempty"`
	// Worker is set if one ran the attempt.
	Worker  string    `json:"worker,omitempty"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Reason says why the attempt failed, waits or was skipped.
	Reason string `json:"reason,omitempty"`
	// Next holds the actions that the reason, or the evidence, names.
	Next []advice.Action `json:"next,omitempty"`
	jobs.Result
	// Evidence is the digest of an audit's evidence.
	Evidence string `json:"evidence,omitempty"`
	// Expires is when the gate fails, if it has not been decided.
	Expires time.Time `json:"expires,omitzero"`
	// Decision settled the gate, or skipped the step. Approvals are those given before it.
	Decision  *Decision  `json:"decision,omitempty"`
	Approvals []Decision `json:"approvals,omitempty"`
}

func (a Attempt) basis() basis { return basis{Version: a.Version, Params: a.Params} }

func (a Attempt) rejected() bool { return a.Decision != nil && a.Decision.Choice == ChoiceReject }
