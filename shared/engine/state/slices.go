package state

import (
	"slices"
	"strings"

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
			slice := jobs.Slice{Run: v.Run.ID.String(), Step: step.Name, Host: step.Host, Uncovered: why}
			if step.FillsTable() {
				slice.Connection, slice.Table, _ = strings.Cut(attempt.Target, ":")
			}
			all = append(all, slice)
		}
		for _, slice := range attempt.Slices {
			if i := slices.IndexFunc(all, slice.SameRows); i < 0 {
				all = append(all, slice)
			} else if slice.Changes >= all[i].Changes {
				all[i] = slice
			}
		}
	}
	// SQL names each table that it writes, in case no load or audit of the run covers it.
	return slices.DeleteFunc(slices.Clone(all), func(slice jobs.Slice) bool {
		covers := func(other jobs.Slice) bool { return other.SameTable(slice) && other.Uncovered != jobs.OnlyWritten }
		return slice.Uncovered == jobs.OnlyWritten && slices.ContainsFunc(all, covers)
	})
}

func whyNoSlices(step *spec.Step, attempt Attempt) string {
	switch {
	case step.MayWriteAnyTable():
		return "Weir cannot tell which tables it writes, so it covers only those that the run loads or audits"
	case attempt.Digested:
		return ""
	case step.FillsTable() || step.Audit != nil && step.Audit.Connection != "":
		return jobs.NoDigest
	}
	return ""
}
