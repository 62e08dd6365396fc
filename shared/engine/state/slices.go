package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Slices lists the rows that the run has published or audited, each as the last step to touch it left it. Work that
// has no digest is listed too, with the reason. The view must have all the steps.
func (v *View) Slices() []jobs.Slice {
	all := []jobs.Slice{}
	for _, step := range v.Graph.Steps {
		attempt := v.Step(step.Name).Latest
		if !v.HasBegun(step.Name) || attempt.Status != Succeeded || attempt.Holds() {
			continue
		}
		if why := whyNoSlices(step, attempt); why != "" {
			all = append(all, jobs.Slice{Run: v.Run.ID.String(), Step: step.Name, Uncovered: why})
		}
		for _, slice := range attempt.Slices {
			i := slices.IndexFunc(all, slice.SameRows)
			if i < 0 {
				all = append(all, slice)
			} else if slice.Changes > all[i].Changes {
				// The rows stay those of the step that published them, whichever has changed or audited them since.
				slice.Step = all[i].Step
				slice.Audited = slice.Audited && all[i].Audited
				all[i] = slice
			}
		}
	}
	return all
}

func whyNoSlices(step *spec.Step, attempt Attempt) string {
	switch {
	case attempt.Digested:
		return ""
	case step.FillsTable() || step.Audit != nil && step.Audit.Connection != "":
		return "it ran before Weir took digests of the rows that it publishes and audits"
	}
	return ""
}
