package exceptions

import (
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
)

// OfGroups lists what was done to whole groups in a period, from the project's ledger: each adoption, and each pause
// that lasted into it.
func OfGroups(entries []ledger.Entry, begin, end time.Time) (found []Exception) {
	for _, pause := range Pauses(entries) {
		if !pause.When.Before(end) || !pause.Stands && pause.Until.Before(begin) {
			continue
		}
		found = append(found, pause.Exception)
	}
	for _, entry := range entries {
		if entry.Event == "adopted" && !entry.At.Before(begin) && entry.At.Before(end) {
			group, steps, _ := strings.Cut(entry.Detail, ": ")
			found = append(found, ofGroup(entry, Adoption, group,
				"adoption: "+entry.Actor.Name+" had "+group+" take over the rows of "+steps))
		}
	}
	return found
}

// Paused is a time during which a group's schedule was off.
type Paused struct {
	Exception
	// Until is zero while the pause stands.
	Until time.Time
}

// Covers tells whether the schedule was off at a time.
func (p Paused) Covers(at time.Time) bool {
	return !at.Before(p.When) && (p.Stands || at.Before(p.Until))
}

// Pauses lists all that the project's ledger has, the earliest first.
func Pauses(entries []ledger.Entry) (all []Paused) {
	last := map[string]int{}
	for _, entry := range entries {
		group := entry.Detail
		i, paused := last[group]
		switch {
		case entry.Event == "paused":
			last[group] = len(all)
			text := "pause: " + entry.Actor.Name + " switched off the schedule of " + group
			all = append(all, Paused{Exception: ofGroup(entry, Pause, group, text)})
		case entry.Event == "resumed" && paused:
			all[i].Stands = false
			all[i].Until = entry.At
			all[i].Text += ", and " + entry.Actor.Name + " resumed it at " + entry.At.Format(time.DateTime+" MST")
		}
	}
	return all
}

func ofGroup(entry ledger.Entry, kind Kind, group, text string) Exception {
	return Exception{
		Kind: kind, Group: group, Who: entry.Actor.Name, Why: entry.Note, When: entry.At, Stands: true, Text: text,
	}
}
