package report

import (
	"slices"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// Summary is a step's own, with when its held rows were published or discarded. It already says if they are still
// held.
func Summary(result jobs.Result) string {
	switch evidence.FateOf(result.Held) {
	case evidence.Published:
		return result.Summary + "; " + evidence.DescribeHold(result.Held, Clock)
	case evidence.Discarded:
		return result.Summary + " (at " + Clock(result.Held.Discarded) + ")"
	}
	return result.Summary
}

// heldBy finds the steps whose rows wait for an audit.
func heldBy(run queries.RunStatus, audit string) (evidence.Batch, bool) {
	for _, batch := range evidence.StillHeld(run.Steps) {
		if slices.Contains(batch.Audits, audit) {
			return batch, true
		}
	}
	return evidence.Batch{}, false
}

// explainHeld says which rows no reader can see yet.
func explainHeld(to *screen.Screen, run queries.RunStatus) {
	passed := map[string]bool{}
	for _, step := range run.Steps {
		passed[step.Name] = step.Status == state.Succeeded || step.Status == state.Skipped
	}
	for _, batch := range evidence.StillHeld(run.Steps) {
		if slices.ContainsFunc(batch.Audits, func(audit string) bool { return !passed[audit] }) {
			to.Print(screen.Plain, "%s", batch)
		} else {
			to.Print(screen.Plain, "The rows of %s have been let through, and are published when the run carries on.",
				evidence.NameSome(batch.Steps))
		}
	}
}
