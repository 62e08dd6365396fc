// Package report words the API's answers for the terminal: how a run stands, what a redo affects, what an audit
// found, and what to type next.
package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Explain says how a run stands, why, and what to type next.
func Explain(term *terminal.Terminal, to *screen.Screen, s *session.Session, id jobs.RunID, status queries.RunStatus) {
	reason := term.Word(status.Reason, status.Next)
	if status.Rollback != "" && status.Status != state.Running {
		to.Print(screen.Red, "The rollback is unfinished: %s\n  Finish it:  %s\n  Give it up: %s", reason,
			term.Command("rollback", status.Rollback), term.Command("stop", id.String()))
		return
	}
	term.PrintRemarks(to, status.Remarks)
	if len(status.ChangedSince) > 0 {
		first := jobs.RunID{Group: id.Group, Cycle: status.ChangedSince[0]}
		to.Print(screen.Yellow, "An earlier cycle has changed since this run began: %s. "+
			"To redo those that follow it: %s",
			strings.Join(status.ChangedSince, ", "),
			term.RerunCommand(first.String(), cmp.Or(status.Through, id.Cycle)))
	}
	for _, step := range status.Steps {
		for _, warning := range step.Warnings {
			to.Print(screen.Yellow, "Warning from %s: %s", step.Name, warning)
		}
		if step.Status == state.Succeeded && step.Rows != nil && step.Rows.Rejected > 0 {
			to.Print(screen.Yellow, "%s rejected rows: %s", step.Name,
				term.Command("rejects", id.Step(step.Name).String()))
		}
		if step.Status == state.Failed && step.Optional {
			to.Print(screen.Yellow, "%s failed, but is optional: %s", step.Name, term.Word(step.Reason, step.Next))
		}
	}
	explainHeld(to, status)
	for _, step := range status.Steps {
		if step.Status == state.Waiting {
			to.Print(screen.Yellow, "%s is waiting for a decision: %s", id.Step(step.Name),
				term.Word(step.Reason, step.Next))
			to.Print(screen.Plain, "  See why:    %s", term.Command("evidence", id.Step(step.Name).String()))
			OfferDecisions(term, to, id.Step(step.Name), status)
		}
	}
	for _, step := range status.Steps {
		if step.Status == state.Failed && !step.Optional {
			explainFailure(term, to, id.Step(step.Name), step, term.RerunCommand(status.Run, status.Through))
		}
	}
	switch status.Status {
	case state.Succeeded:
		to.Print(screen.Green, "%s succeeded.", id)
	case state.Running:
		to.Print(screen.Cyan, "%s is running.", id)
	case state.Pending:
		to.Print(screen.Yellow, "%s is pending: %s", id, reason)
		if other, err := jobs.ParseID(status.WaitsFor); err == nil {
			to.Print(screen.Plain, "  See to it:  %s", term.RunCommand(other.RunID))
			if other.Group == id.Group {
				to.Print(screen.Plain, "  Or drop it: %s", term.Command("stop", status.WaitsFor))
			}
		}
		if s.Embedded() && (status.Active || status.WaitsFor != "") {
			to.Print(screen.Plain, "  Carry on:   %s", term.RunCommand(id))
		}
	case state.Stopped:
		to.Print(screen.Yellow, "%s is stopped: %s\n  Restart:    %s", id, reason, term.RunCommand(id))
	case state.Deleted:
		to.Print(screen.Yellow, "%s was %s\n  Run afresh: %s", id, reason, term.RunCommand(id))
		if status.RowsRemain {
			to.Print(screen.Plain, "  Roll back:  %s", term.Command("rollback", id.String()))
		}
	case state.Skipped:
		to.Print(screen.Yellow, "%s was %s", id, reason)
		if !status.Locked() {
			to.Print(screen.Yellow, "  Run it:     %s", term.RerunCommand(status.Run, status.Through))
		}
	}
	Seal(to, status.Run, status.SealStatus)
}

// OfferDecisions prints the commands that decide at a gate, each with some further flags.
func OfferDecisions(
	term *terminal.Terminal, to *screen.Screen, id jobs.StepID, run queries.RunStatus, flags ...string,
) {
	line := func(words ...string) string {
		return term.Command(slices.Concat(words, flags, []string{"--note", "WHY"})...)
	}
	if _, holds := heldBy(run, id.Name); holds {
		to.Print(screen.Plain, "  Held rows:  %s", term.Command("query", id.String(), "SQL"))
	}
	to.Print(screen.Plain, "  Approve:    %s", line("approve", id.String()))
	to.Print(screen.Plain, "  Send back:  %s", line("send-back", id.String(), "--to", origin(run, id.Name)))
	to.Print(screen.Plain, "  Reject:     %s", line("reject", id.String()))
}

// origin guesses the step to send an audit back to: the first on the way that its data came.
func origin(run queries.RunStatus, audit string) string {
	firstNeed := map[string]string{}
	for _, step := range run.Steps {
		if len(step.Needs) > 0 {
			firstNeed[step.Name] = step.Needs[0]
		}
	}
	name := audit
	for firstNeed[name] != "" {
		name = firstNeed[name]
		i := slices.IndexFunc(run.Steps, func(step queries.StepStatus) bool { return step.Name == name })
		if len(run.Steps[i].Inputs) > 0 {
			break
		}
	}
	return name
}

func explainFailure(term *terminal.Terminal, to *screen.Screen, id jobs.StepID, step queries.StepStatus, rerun string) {
	if step.Decision != nil && step.Decision.Choice == ledger.ChoiceReject {
		to.Print(screen.Red, "%s was %s", id, term.Word(step.Reason, step.Next))
		to.Print(screen.Plain, "  Once the data is put right:  %s", rerun)
		return
	}
	to.Print(screen.Red, "%s failed: %s", id, term.Word(step.Reason, step.Next))
	look := "logs"
	again := term.RunCommand(id.RunID)
	switch {
	case step.Kind == spec.KindAudit && step.Evidence != "":
		look = "evidence"
		again += "\n  Redo all:   " + rerun
	case step.Rows != nil && step.Rows.Rejected > 0:
		look = "rejects"
	}
	to.Print(screen.Plain, "  See more:   %s\n  Try again:  %s", term.Command(look, id.String()), again)
}
