package state

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Basis is everything that decides what a run's steps do.
type Basis struct {
	Version string `json:"version"`
	// Params are those that were given, without defaults.
	Params map[string]string `json:"params,omitempty"`
}

// Equal tells whether the same version and parameters were given.
func (b Basis) Equal(other Basis) bool {
	return b.Version == other.Version && maps.Equal(b.Params, other.Params)
}

// Run is the record of one cycle of one group. It changes when a person acts or a pass ends. Steps never write it, so
// they do not contend for it.
type Run struct {
	Stored
	// passAsRead and closedAsRead are what a seal keeps from changing.
	passAsRead   int
	closedAsRead *ledger.Decision

	ID jobs.RunID `json:"id"`
	// Project is the name under which the run leaves its receipts, whatever the project is called later.
	Project string `json:"project"`
	Basis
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
	// Starters are those who created, retried or reran the run. Four-eyes bars them from approving it.
	Starters []ledger.Actor `json:"starters,omitempty"`

	// Pass counts the times that the run has been set going.
	Pass        int       `json:"pass"`
	PassStarted time.Time `json:"pass_started"`
	// Outcome is empty until the pass has ended.
	Outcome Status `json:"outcome,omitempty"`
	// Redone is when steps of the run were last made void.
	Redone time.Time `json:"redone,omitzero"`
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
	Guards []graphs.Guard `json:"guards,omitempty"`

	// Arrivals are the watched files that the run took.
	Arrivals []jobs.Input `json:"arrivals,omitempty"`
	// Files holds the corrected file that each named load reads in place of its own.
	Files map[string]string `json:"files,omitempty"`

	// Closed is the stop, skip, rollback or delete that keeps the whole run from going on.
	Closed *ledger.Decision `json:"closed,omitempty"`
	// LeftRows is set if the run had written rows when it was deleted.
	LeftRows bool `json:"left_rows,omitempty"`
	// Stopped names the steps that were stopped by themselves.
	Stopped []string `json:"stopped,omitempty"`
	// Skips holds the decisions to skip each step when its turn comes.
	Skips map[string][]ledger.Decision `json:"skips,omitempty"`
	// Undoing names the steps to roll back, in order.
	Undoing []string `json:"undoing,omitempty"`
	// Previewed is the digest of the last preview that was carried out, so that its request is done only once.
	Previewed string `json:"previewed,omitempty"`

	Sealing

	Ledger ledger.Chain `json:"ledger"`
}

func (r *Run) noteRead(revision store.Revision) {
	r.Stored.noteRead(revision)
	r.passAsRead, r.closedAsRead = r.Pass, r.Closed
}

// CurrentPass names the run's latest pass.
func (r *Run) CurrentPass() jobs.Pass { return jobs.Pass{RunID: r.ID, Number: r.Pass} }

// Ended tells whether the latest pass has ended.
func (r *Run) Ended() bool { return r.Outcome != "" }

// Place orders the run among all others, by the end of its cycle.
func (r *Run) Place() string { return place(r.ID, r.Ends) }

// ClosedBy tells whether the run has been closed in one way, such as by a delete.
func (r *Run) ClosedBy(choice ledger.Choice) bool {
	return r.Closed != nil && r.Closed.Choice == choice
}

func (r *Run) guard(audit string) *graphs.Guard {
	if i := slices.IndexFunc(r.Guards, func(g graphs.Guard) bool { return g.Audit == audit }); i >= 0 {
		return &r.Guards[i]
	}
	return nil
}

// DueAgain tells whether the cycle of a run that began early has now ended, so that the run must be redone.
func (r *Run) DueAgain(at time.Time) bool {
	return r.Early && r.Closed == nil && !at.Before(r.Ends)
}

// NextPass begins a pass, which supersedes any that is open. After an ended one, the deadline starts afresh.
func (r *Run) NextPass() {
	if r.Ended() {
		r.Due = Now()
		r.Late = false
	}
	r.Pass++
	r.PassStarted = Now()
	r.Outcome = ""
}

// ResumePass makes sure that a pass is open, to act on a change that needs no new one.
func (r *Run) ResumePass() {
	if r.Ended() {
		r.NextPass()
	}
}

// AddStarter notes a person who has started or rerun the run.
func (r *Run) AddStarter(actor ledger.Actor) {
	if actor != ledger.Weir && !slices.Contains(r.Starters, actor) {
		r.Starters = append(r.Starters, actor)
	}
}

// BeganWithout is given a needed group's runs in this run's period, and names those that came too late for it.
func (r *Run) BeganWithout(needed []RunSummary) (late []string) {
	for _, run := range needed {
		_, builtOn := r.Built[run.ID.String()]
		if r.Admitted && !builtOn && run.MayHaveRows() {
			late = append(late, run.ID.String())
		}
	}
	return late
}

// CarriedOut tells whether the request with this preview's digest has been done already.
func (r *Run) CarriedOut(previewed string) bool {
	return previewed != "" && r.Previewed == previewed
}

// ReadRun returns a record that does not exist if there is no such run.
func (s *Store) ReadRun(ctx context.Context, id jobs.RunID) (*Run, error) {
	run := &Run{}
	return run, s.Get(ctx, runKey(id), run)
}
