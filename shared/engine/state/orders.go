package state

import "slices"

// People's commands are stored in the run's record, and reach each step when its turn comes. These methods say what
// the commands so far mean for one step.

// Void tells whether a step's latest attempt no longer counts, since it is to be redone or is a rollback.
func (v *View) Void(name string) bool {
	attempt := v.Step(name).Latest
	return attempt.Pass < v.Run.Redo[name] || attempt.Rollback
}

// HasBegun tells whether a step has an attempt that counts.
func (v *View) HasBegun(name string) bool { return v.Step(name).Exists() && !v.Void(name) }

// RetriedByHand tells whether a person has asked for another attempt since the step's latest began.
func (v *View) RetriedByHand(name string) bool { return v.Step(name).Latest.Pass < v.Run.Retry[name] }

// Stopped tells whether a person has stopped the step, or closed its whole run.
func (v *View) Stopped(name string) bool {
	return v.Run.Closed != nil || slices.Contains(v.Run.Stopped, name)
}

// ToSkip tells whether enough people have decided to skip a step.
func (v *View) ToSkip(name string) bool {
	return len(v.Run.Skips[name]) > 0 && len(v.Run.Skips[name]) >= v.Rule(name).Approvals
}

// NextUndo names the step that a rollback has come to, if any.
func (v *View) NextUndo() string {
	for _, name := range v.Run.Undoing {
		if v.Step(name).ToTakeBack() {
			return name
		}
	}
	return ""
}

// NeedsNoWork tells whether a step will do no work when its turn comes, so that nothing outside the run can hold it up.
// That is so of one that is skipped and has no rows to publish, and of an audit that has been removed.
func (v *View) NeedsNoWork(name string) bool {
	if name == v.NextUndo() {
		return false
	}
	guard := v.Run.guard(name)
	return v.ToSkip(name) && !v.Graph.Publishes(name) || guard != nil && guard.Removed
}

// StartsAgain tells whether a step is to make a new attempt at a person's word, or has yet to make its first.
func (v *View) StartsAgain(name string) bool {
	status := v.Step(name).Latest.Status
	return !v.HasBegun(name) || status == Stopped || status == Failed && v.RetriedByHand(name)
}
