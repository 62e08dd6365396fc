package lifecycle

import (
	"fmt"
	"slices"
)

// Transition is one way in which a step's state can change.
type Transition struct {
	From, To State
	// When labels the transition in the drawing.
	When string
}

// Transitions is the whole table. If it changes, a test prints the new drawing for docs/architecture.md.
var Transitions = []Transition{
	{NotStarted, Running, "its needs are met"},
	{Any, Running, "a retry, redo or rollback"},

	{Running, Paused, "no file yet, or no time left"},
	{Paused, Running, "it goes on"},
	{Running, Succeeded, "work done, or checks pass"},
	{Running, Skipped, "disabled, or skipped"},
	{Running, Failed, "an error, or a lost lease"},
	{Running, Stopped, "stopped, or rolled back"},

	{Running, Held, "work staged"},
	{Held, Succeeded, "its audit publishes"},
	{Held, Discarded, "no longer of use"},
	{Discarded, Succeeded, "a receipt shows it was published"},

	{Running, Waiting, "a doubt"},
	{Running, Unconfirmed, "checks pass, rows still held"},
	{Waiting, Unconfirmed, "approved"},
	{Waiting, Succeeded, "approved, with no rows to compare"},
	{Waiting, Rejected, "rejected"},
	{Waiting, SentBack, "sent back"},
	{Waiting, Expired, "time is up"},

	{Unconfirmed, Confirming, "its turn comes"},
	{Succeeded, Confirming, "a reader starts late"},
	{Confirming, Succeeded, "rows unchanged"},
	{Confirming, Unconfirmed, "interrupted"},
	{Confirming, Lapsed, "approved rows not confirmed"},
	{Confirming, Failed, "passed rows not confirmed"},
}

// Check refuses a change of state that is not in the table. To stay in a state is always allowed.
func Check(from, to State) error {
	listed := slices.ContainsFunc(Transitions, func(t Transition) bool {
		return t.To == to && (t.From == from || t.From == Any)
	})
	if !listed && from != to {
		return fmt.Errorf("a step cannot go from %s to %s, so nothing was stored; this is a fault in Weir", from, to)
	}
	return nil
}
