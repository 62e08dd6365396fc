package seals

import (
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// stage is how far a seal has come.
type stage string

// The stages, in order. A seal that is given up goes from any of the first three to releasing.
const (
	// reserving keeps each run from changing, those that were needed first.
	reserving stage = "reserving"
	// locking has the warehouse guard each table's rows, and verifying then compares them with their digests.
	locking   stage = "locking"
	verifying stage = "verifying"
	// marking seals each run, and last the one that the auditor named. There is no way back from here.
	marking stage = "marking"
	// standing lasts until an auditor reopens the run.
	standing stage = "standing"
	// releasing and unlocking take all that back, and then the record is removed.
	releasing stage = "releasing"
	unlocking stage = "unlocking"
)

// tentative tells whether the seal may yet be given up, and lifted whether it has been, or has been reopened.
func (s stage) tentative() bool { return s == reserving || s == locking || s == verifying }
func (s stage) lifted() bool    { return s == releasing || s == unlocking }

// record is one seal, under the name of the run that the auditor sealed.
type record struct {
	state.Stored
	Run    jobs.RunID      `json:"run"`
	Sealed ledger.Decision `json:"sealed"`
	// Reopened is set while the seal is being lifted, unless it never stood.
	Reopened *ledger.Decision `json:"reopened,omitempty"`
	// Cover is the digest of what the seal covers.
	Cover string `json:"cover"`

	Stage stage `json:"stage"`
	// Done counts the runs, or the slices, that the stage has dealt with.
	Done int `json:"done,omitempty"`
	// InWarehouse is set once the warehouse may have been told of the seal.
	InWarehouse bool `json:"in_warehouse,omitempty"`

	// Checking is the verification that is under way, and Checked the last to have ended.
	Checking DataCheck `json:"checking,omitzero"`
	Checked  DataCheck `json:"checked,omitzero"`
	// Alerted has a digest of each finding that has raised its alert, for as long as it is found.
	Alerted []string `json:"alerted,omitempty"`
	// Due is when a tick should next see to the seal.
	Due time.Time `json:"due"`
}

// duePartition lists the seals in the order in which ticks see to them.
const duePartition = "seals due"

// dueEntry is a seal's place in duePartition.
type dueEntry struct {
	Run jobs.RunID `json:"run"`
	Due time.Time  `json:"due"`
}

func recordKey(run string) store.Key { return store.Key{Partition: "seals", Sort: run} }

func (r *record) dueKey() store.Key {
	return store.Key{Partition: duePartition, Sort: state.SortableTime(r.Due) + "/" + r.Run.String()}
}

func (r *record) enter(next stage) { r.Stage, r.Done = next, 0 }

// put writes the record, on condition that no one else has, and moves it to its new place among those that are due.
func (r *record) put(c *state.Change, due time.Time) {
	old := r.dueKey()
	r.Due = due
	if r.Exists() && old != r.dueKey() {
		c.Remove(old)
	}
	c.Put(r.dueKey(), store.Any, dueEntry{Run: r.Run, Due: due})
	c.Put(recordKey(r.Run.String()), r.Revision(), r)
}

func (r *record) remove(c *state.Change) {
	c.Remove(r.dueKey())
	c.RemoveAt(recordKey(r.Run.String()), r.Revision())
}
