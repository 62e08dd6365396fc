package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// explain says how a run stands, why, and what to type next.
func (a *app) explain(to *screen.Screen, s *session, id jobs.RunID, status engine.RunStatus) {
	reason := a.word(status.Reason, status.Next)
	if status.Rollback != "" && status.Status != engine.Running {
		to.Print(screen.Red, "The rollback is unfinished: %s\n  Finish it:  %s\n  Give it up: %s", reason,
			a.commandLine("rollback", status.Rollback), a.commandLine("stop", id.String()))
		return
	}
	a.printRemarks(to, status.Remarks)
	if len(status.ChangedSince) > 0 {
		first := jobs.RunID{Group: id.Group, Cycle: status.ChangedSince[0]}
		to.Print(screen.Yellow, "An earlier cycle has changed since this run began: %s. To redo those that follow it: %s",
			strings.Join(status.ChangedSince, ", "), a.rerunThrough(first.String(), cmp.Or(status.Through, id.Cycle)))
	}
	for _, step := range status.Steps {
		for _, warning := range step.Warnings {
			to.Print(screen.Yellow, "Warning from %s: %s", step.Name, warning)
		}
		if step.Status == engine.Succeeded && step.Rows != nil && step.Rows.Rejected > 0 {
			to.Print(screen.Yellow, "%s rejected rows: %s", step.Name, a.commandLine("rejects", id.Step(step.Name).String()))
		}
		if step.Status == engine.Failed && step.Optional {
			to.Print(screen.Yellow, "%s failed, but is optional: %s", step.Name, a.word(step.Reason, step.Next))
		}
	}
	explainHeld(to, status)
	for _, step := range status.Steps {
		if step.Status == engine.Waiting {
			to.Print(screen.Yellow, "%s is waiting for a decision: %s", id.Step(step.Name), a.word(step.Reason, step.Next))
			to.Print(screen.Plain, "  See why:    %s", a.commandLine("evidence", id.Step(step.Name).String()))
			a.offerDecisions(to, id.Step(step.Name), status)
		}
	}
	for _, step := range status.Steps {
		if step.Status == engine.Failed && !step.Optional {
			a.explainFailure(to, id.Step(step.Name), step, a.rerunThrough(status.Run, status.Through))
		}
	}
	switch status.Status {
	case engine.Succeeded:
		to.Print(screen.Green, "%s succeeded.", id)
	case engine.Running:
		to.Print(screen.Cyan, "%s is running.", id)
	case engine.Pending:
		to.Print(screen.Yellow, "%s is pending: %s", id, reason)
		if other, err := jobs.ParseID(status.WaitsFor); err == nil {
			to.Print(screen.Plain, "  See to it:  %s", a.runLine(other.RunID))
			if other.Group == id.Group {
				to.Print(screen.Plain, "  Or drop it: %s", a.commandLine("stop", status.WaitsFor))
			}
		}
		if s.runtime != nil && (status.Active || status.WaitsFor != "") {
			to.Print(screen.Plain, "  Carry on:   %s", a.runLine(id))
		}
	case engine.Stopped:
		to.Print(screen.Yellow, "%s is stopped: %s\n  Restart:    %s", id, reason, a.runLine(id))
	case engine.Skipped:
		to.Print(screen.Yellow, "%s was %s\n  Run it:     %s", id, reason, a.rerunThrough(status.Run, status.Through))
	}
}

func (a *app) rerunThrough(run, through string) string {
	return a.flags().For(advice.Rerun(run, advice.RerunOptions{Through: through}))
}

func (a *app) offerDecisions(to *screen.Screen, id jobs.StepID, run engine.RunStatus, flags ...string) {
	line := func(words ...string) string {
		return a.commandLine(slices.Concat(words, flags, []string{"--note", "WHY"})...)
	}
	if _, holds := heldBy(run, id.Name); holds {
		to.Print(screen.Plain, "  Held rows:  %s", a.commandLine("query", id.String(), "SQL"))
	}
	to.Print(screen.Plain, "  Approve:    %s", line("approve", id.String()))
	to.Print(screen.Plain, "  Send back:  %s", line("send-back", id.String(), "--to", origin(run, id.Name)))
	to.Print(screen.Plain, "  Reject:     %s", line("reject", id.String()))
}

// origin is the likeliest step to send an audit back to: the first on the way that its data came.
func origin(run engine.RunStatus, audit string) string {
	firstNeed := map[string]string{}
	for _, step := range run.Steps {
		if len(step.Needs) > 0 {
			firstNeed[step.Name] = step.Needs[0]
		}
	}
	name := audit
	for firstNeed[name] != "" {
		name = firstNeed[name]
		if i := slices.IndexFunc(run.Steps, func(step engine.StepStatus) bool { return step.Name == name }); len(run.Steps[i].Inputs) > 0 {
			break
		}
	}
	return name
}

func (a *app) explainFailure(to *screen.Screen, id jobs.StepID, step engine.StepStatus, rerun string) {
	if step.Decision != nil && step.Decision.Choice == engine.ChoiceReject {
		to.Print(screen.Red, "%s was %s", id, a.word(step.Reason, step.Next))
		to.Print(screen.Plain, "  Once the data is put right:  %s", rerun)
		return
	}
	to.Print(screen.Red, "%s failed: %s", id, a.word(step.Reason, step.Next))
	look, again := "logs", a.runLine(id.RunID)
	switch {
	case step.Kind == spec.KindAudit && step.Evidence != "":
		look = "evidence"
		again += "\n  Redo all:   " + rerun
	case step.Rows != nil && step.Rows.Rejected > 0:
		look = "rejects"
	}
	to.Print(screen.Plain, "  See more:   %s\n  Try again:  %s", a.commandLine(look, id.String()), again)
}
