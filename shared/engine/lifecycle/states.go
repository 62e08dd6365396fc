// Package lifecycle names the states of a step and of its gate, and lists the transitions between them.
//
// A state is never stored: state.Step derives it from the record. A write of that record is refused unless the table
// has its transition, and docs/architecture.md draws the same table.
package lifecycle

// State is how far a step's latest attempt has come.
type State string

// Any step can be in these states.
const (
	// NotStarted steps have had no attempt, and so have no record.
	NotStarted State = "not_started"
	// Running attempts have a lease. If their process has died, they stay so until another records the loss.
	Running State = "running"
	// Paused attempts have given up their lease, to wait for a file or to go on in another function.
	Paused State = "paused"
	// Held attempts have done their work, which waits out of sight for an audit to publish it.
	Held State = "held"
	// Discarded attempts were held, and their rows have been dropped unpublished.
	Discarded State = "discarded"
	// Succeeded attempts have their work in place. For an audit, that means its rows are published.
	Succeeded State = "succeeded"
	// Skipped attempts did no work: the step is disabled, has no file to load, or was skipped by a person.
	Skipped State = "skipped"
	// Failed attempts may be followed by another, as the step's retries or a person decide.
	Failed State = "failed"
	// Stopped attempts were stopped by a person, or have rolled the step's work back.
	Stopped State = "stopped"
)

// Only an audit can be in these states, which are those of its gate.
const (
	// Waiting gates hold the data until people decide.
	Waiting State = "waiting"
	// Unconfirmed audits have passed or been approved. Their rows have yet to be compared with the evidence.
	Unconfirmed State = "unconfirmed"
	// Confirming audits have a lease, to compare their rows with the evidence and to publish those that are held.
	Confirming State = "confirming"
	// Rejected gates stay shut until the run is redone.
	Rejected State = "rejected"
	// SentBack gates wait for an earlier step to be redone.
	SentBack State = "sent_back"
	// Expired gates were not decided in time.
	Expired State = "expired"
	// Lapsed gates were approved, but the rows then differed from the evidence, or could not be read or published.
	Lapsed State = "lapsed"
)

// Any stands for every state, as the start of a transition.
const Any State = "any_state"
