package console

import (
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/evidence"
)

// gateSamples is how many merges' samples the gate page shows. The downloads have them all.
const gateSamples = 5

// heldRows is the part of a gate's page that says what publishing changes.
type heldRows struct {
	Title, Note string
	Steps       []evidence.HeldStep
	// Changes counts the inserts, updates and deletes of all the steps.
	Changes     int64
	Samples     []reportView
	MoreSamples int
}

// layHeld lays out what publishing would change. It returns nil if the audit saw no held rows.
func layHeld(found gates.Evidence, run []queries.StepStatus) *heldRows {
	if len(found.Held) == 0 {
		return nil
	}
	h := &heldRows{Steps: evidence.HeldSteps(found, run)}
	h.Title, h.Note = evidence.HeldHeading(h.Steps)
	for _, step := range h.Steps {
		counts := step.Counts()
		h.Changes += counts.Inserted + counts.Updated + counts.Deleted
		switch {
		case len(step.Sample) == 0:
		case len(h.Samples) == gateSamples:
			h.MoreSamples++
		default:
			sample := evidence.MergeSample(step)
			h.Samples = append(h.Samples, reportView{Title: sample.Title, Grids: grids(sample, evidence.BriefMerge)})
		}
	}
	return h
}

// Pending tells whether any of the rows are still held.
func (h *heldRows) Pending() bool {
	return h != nil && slices.ContainsFunc(h.Steps, func(step evidence.HeldStep) bool {
		return step.Fate() == evidence.Held
	})
}

// Fate is that of the rows as a whole.
func (h *heldRows) Fate() evidence.Fate {
	if fate := h.Steps[0].Fate(); fate != "" && !h.Pending() {
		return fate
	}
	return evidence.Held
}
