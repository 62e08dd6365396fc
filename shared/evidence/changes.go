package evidence

import (
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/steps"
)

const maxChanges = 200

// Changes say how evidence differs from that of an earlier attempt.
type Changes struct {
	// Since is that attempt, or zero if there is none.
	Since    int              `json:"since"`
	Decision *ledger.Decision `json:"decision,omitempty"`
	// Redone names the audit's needs that have been done again. Redefined is set if the definitions have changed.
	Redone    []string `json:"redone,omitempty"`
	Redefined bool     `json:"redefined,omitempty"`
	// List holds the first of Total.
	List  []Change `json:"list,omitempty"`
	Total int      `json:"total"`
}

// Change is a result or a figure that differs. Before or After is empty if that attempt lacks it.
type Change struct {
	What   string `json:"what"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Compare lists the checks first, and then the figures.
func Compare(before, after gates.Evidence) Changes {
	changes := Changes{Since: before.Attempt, Decision: before.Decision, Redefined: before.Version != after.Version}
	for _, need := range slices.Sorted(maps.Keys(after.Needed)) {
		if before.Needed[need] != after.Needed[need] {
			changes.Redone = append(changes.Redone, need)
		}
	}
	for _, pair := range figures.Pairs(figures.OfFindings(before.Findings), figures.OfFindings(after.Findings)) {
		if was, is := inWords(pair.Before), inWords(pair.After); was != is {
			changes.List = append(changes.List, Change{pair.What, was, is})
		}
	}
	changes.Total = len(changes.List)
	changes.List = changes.List[:min(changes.Total, maxChanges)]
	return changes
}

func inWords(reading figures.Reading) string {
	number := steps.Grouped(reading.Number)
	switch {
	case reading.Outcome == "":
		return number
	case number == "":
		return Outcomes[reading.Outcome]
	}
	return Outcomes[reading.Outcome] + " (" + number + ")"
}
