package main

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// summaryOf adds when held rows were published or discarded. The summary itself says if they are still held.
func summaryOf(result jobs.Result) string {
	switch evidence.FateOf(result.Held) {
	case evidence.Published:
		return result.Summary + "; " + evidence.DescribeHold(result.Held, clock)
	case evidence.Discarded:
		return result.Summary + " (at " + clock(result.Held.Discarded) + ")"
	}
	return result.Summary
}

// heldBy finds the steps whose rows wait for an audit.
func heldBy(run engine.RunStatus, audit string) (evidence.Batch, bool) {
	for _, batch := range evidence.StillHeld(run.Steps) {
		if slices.Contains(batch.Audits, audit) {
			return batch, true
		}
	}
	return evidence.Batch{}, false
}

// explainHeld says which rows no reader can see yet.
func explainHeld(to *screen.Screen, run engine.RunStatus) {
	passed := map[string]bool{}
	for _, step := range run.Steps {
		passed[step.Name] = step.Status == engine.Succeeded || step.Status == engine.Skipped
	}
	for _, batch := range evidence.StillHeld(run.Steps) {
		if slices.ContainsFunc(batch.Audits, func(audit string) bool { return !passed[audit] }) {
			to.Print(screen.Plain, "%s", batch)
		} else {
			to.Print(screen.Plain, "The rows of %s have been let through, and are published when the run carries on.", evidence.NameSome(batch.Steps))
		}
	}
}

// sayWhoPublishes follows an approval or a skip, which on one machine only records the decision.
func (a *app) sayWhoPublishes(ctx context.Context, s *session, id jobs.StepID) {
	if s.runtime == nil {
		return
	}
	// The decision stands even if the run cannot be read.
	run, _ := api.GetRun.Call(ctx, s, api.Run(id.RunID))
	batch, holds := heldBy(run, id.Name)
	names := evidence.NameSome(batch.Steps)
	switch {
	case holds && len(batch.Audits) > 1:
		a.err.Print(screen.Plain, "The rows of %s are still held. The next weir run publishes them, if their other audits pass too.", names)
	case holds:
		a.err.Print(screen.Plain, "The rows of %s are still held. The next weir run publishes them.", names)
	}
}
