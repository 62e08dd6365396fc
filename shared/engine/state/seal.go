package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/refusal"
)

// Sealing is the part of a run's record that auditors' seals write. Each decision is On the run that the auditor
// named, which is this one or one that needed it.
type Sealing struct {
	// Seals are those that the run is under.
	Seals []ledger.Decision `json:"seals,omitempty"`
	// Reserved are the seals that are still being made. They keep the run as it is while its rows are verified.
	Reserved []ledger.Decision `json:"reserved,omitempty"`
	// Reopenings has one entry for each seal that has been lifted from the run, the earliest first.
	Reopenings []Reopening `json:"reopenings,omitempty"`
	// Spared names the last notice of a redo that a seal kept from voiding the run. A redo clears it.
	Spared string `json:"spared,omitempty"`
}

// Reopening is the time between the lifting of a seal and the next seal. It names attempts, which never change and are
// never deleted, so the figures before and after can always be read again.
type Reopening struct {
	Sealed   ledger.Decision  `json:"sealed"`
	Reopened ledger.Decision  `json:"reopened"`
	Resealed *ledger.Decision `json:"resealed,omitempty"`
	// Before gives each step's attempt under the seal that was lifted, and After under the next.
	Before map[string]int `json:"before"`
	After  map[string]int `json:"after,omitempty"`
}

// Locked tells whether a seal, even one that is still being made, keeps the run from changing.
func (s Sealing) Locked() bool { return len(s.Seals) > 0 || len(s.Reserved) > 0 }

// Seal returns the run's own seal or else the first that it came under. It is nil if the run is not sealed.
func (r *Run) Seal() *ledger.Decision {
	if len(r.Seals) == 0 {
		return nil
	}
	return &r.Seals[max(0, slices.IndexFunc(r.Seals, r.isOwn))]
}

func (r *Run) isOwn(decision ledger.Decision) bool { return decision.On == r.ID.String() }

// Restating returns the reopening that no seal has yet closed, or nil. Of several, the run's own comes first.
func (r *Run) Restating() (open *Reopening) {
	for i, reopening := range r.Reopenings {
		if reopening.Resealed == nil && (open == nil || !r.isOwn(open.Reopened)) {
			open = &r.Reopenings[i]
		}
	}
	return open
}

// Attempts gives the number of each step's attempt that counts. The view must have all the steps.
func (v *View) Attempts() map[string]int {
	attempts := map[string]int{}
	for _, name := range v.Graph.Names() {
		if v.HasBegun(name) {
			attempts[name] = v.Step(name).Latest.Number
		}
	}
	return attempts
}

// DescribeLock says which seal keeps a locked run from changing, and how to lift it.
func (r *Run) DescribeLock() advice.Message {
	if len(r.Seals) == 0 {
		seal := r.Reserved[0]
		return advice.Sprintf("%s is being sealed by %s%s. An auditor can finish that: %s. Or give it up: %s",
			r.ID, seal.Actor.Name, r.through(seal), advice.Seal(seal.On), advice.Reopen(seal.On))
	}
	seal := *r.Seal()
	message := advice.Sprintf("%s was sealed by %s on %s%s. To change it, an auditor must first lift the seal: %s",
		r.ID, seal.Actor.Name, seal.At.Format("2006-01-02"), r.through(seal), advice.Reopen(seal.On))
	for _, other := range r.Seals {
		if other.On != seal.On {
			message = advice.Sprintf("%s, and also: %s", message, advice.Reopen(other.On))
		}
	}
	return message
}

func (r *Run) through(seal ledger.Decision) string {
	if r.isOwn(seal) {
		return ""
	}
	return ", with " + seal.On
}

// RefuseIfLocked returns the refusal of a change to the run's results, or nil if no seal stands in its way.
func (r *Run) RefuseIfLocked() error {
	if !r.Locked() {
		return nil
	}
	return refusal.Conflictf("nothing was changed, since %s", r.DescribeLock())
}

// RefusedBySeal tells whether an error is a refusal that a reopening would lift.
func RefusedBySeal(err error) bool {
	reopens := func(action advice.Action) bool { return action.Kind == advice.KindReopen }
	return refusal.Is(err) && slices.ContainsFunc(advice.Of(err).Next, reopens)
}

// checkLock is the last resort of every seal: a locked run is never stored with a new pass, or closed or reopened.
func (r *Run) checkLock() error {
	if r.Pass == r.passAsRead && r.Closed == r.closedAsRead {
		return nil
	}
	return r.RefuseIfLocked()
}
