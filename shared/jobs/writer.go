package jobs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// Writer is the name under which a step keeps its books in a warehouse: its receipts, watermarks and etl_load. It is
// the step's own, unless the step has adopted the rows of another.
type Writer struct {
	Project string `json:"project"`
	Env     string `json:"env"`
	Group   string `json:"group"`
	Step    string `json:"step"`
}

// String gives the writer as PROJECT/ENV/GROUP/STEP.
func (w Writer) String() string { return w.Project + "/" + w.Env + "/" + w.Group + "/" + w.Step }

// Run names the writer's run of a cycle.
func (w Writer) Run(cycle string) string { return RunID{Group: w.Group, Cycle: cycle}.String() }

// Adoption records the writers that a group's steps carry on from, and when the group last adopted any.
type Adoption struct {
	At time.Time `json:"at"`
	// Steps gives the writer of each step that writes under another name than its own.
	Steps map[string]Writer `json:"steps,omitempty"`
}

// Self is the job's step under its own name.
func (j Job) Self() Writer {
	return Writer{Project: j.Project.Name, Env: j.Macros.Env, Group: j.ID.Group, Step: j.ID.Name}
}

// Writer gives the name that every key in a warehouse is made from.
func (j Job) Writer() Writer {
	if adopted, ok := j.Adoption.Steps[j.ID.Name]; ok {
		return adopted
	}
	return j.Self()
}

// Counter identifies the sequence in which the job's attempts are numbered. That is usually its State. But a step that
// has adopted the name of another in the same store counts from 1 again, and so has a sequence of its own.
func (j Job) Counter() string {
	if w := j.Writer(); w.Group == j.ID.Group && w.Step == j.ID.Name {
		return j.State
	}
	own := sha256.Sum256([]byte(j.ID.Group + "/" + j.ID.Name))
	return j.State + "+" + hex.EncodeToString(own[:8])
}

// Claim says who owns the rows that were published under one name. It is a stored format.
type Claim struct {
	Writer Writer `json:"writer"`
	// Owner is the step that may write under that name, and State is its store. At is when that was last known.
	Owner Writer    `json:"owner"`
	State string    `json:"state"`
	At    time.Time `json:"at"`
	// Tables are named in full. Loads is set if a load or a match fills them.
	Tables []string `json:"tables,omitempty"`
	Loads  bool     `json:"loads,omitempty"`
}

// Describe names the owner, as seen from a state store.
func (c Claim) Describe(state string) string {
	text := fmt.Sprintf("project %s, environment %s, group %s, step %s",
		c.Owner.Project, c.Owner.Env, c.Owner.Group, c.Owner.Step)
	if c.State != state {
		text += ", of another state store"
	}
	return text + " (as of " + c.At.UTC().Format("2006-01-02 15:04 UTC") + ")"
}

// Claims are what a warehouse knows of the writers of one step's rows.
type Claims struct {
	// Named is set if the step names a table that it writes.
	Named bool
	// Known is set if there is a claim under the job's Writer.
	Known bool
	// Rivals are the claims of others, which keep the step from running. The latest comes first.
	Rivals []Claim
}
