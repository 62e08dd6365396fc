package report

import (
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/jobs"
)

// Operated prints what an operation did, or would do.
func Operated(term *terminal.Terminal, to *screen.Screen, done operations.Operated) {
	if done.Operation == ledger.ChoiceRerun {
		Redo(term, to, append([]redos.Affected{done.Affected}, done.Redo...), done.DryRun)
		return
	}
	what := done.Operation.Past()
	if done.DryRun {
		what = "would be " + what
	}
	printAffected(term, to, strings.ToUpper(what[:1])+what[1:], done.Affected, done.DryRun)
	Redo(term, to, done.Redo, done.DryRun)
}

// Redo prints the runs that are done again, or would be.
func Redo(term *terminal.Terminal, to *screen.Screen, runs []redos.Affected, dryRun bool) {
	for _, run := range runs {
		if dryRun {
			printAffected(term, to, "Would be done again", run, dryRun)
		} else {
			printAffected(term, to, "To be done again", run, dryRun)
		}
	}
}

func printAffected(term *terminal.Terminal, to *screen.Screen, what string, run redos.Affected, dryRun bool) {
	to.Print(screen.Plain, "%s in %s: %s.", what, run.Run, strings.Join(run.Steps, ", "))
	if len(run.NoUndo) > 0 {
		to.Print(screen.Yellow, "With no undo, these commands run on top of what they did before: %s.",
			strings.Join(run.NoUndo, ", "))
	}
	term.PrintRemarks(to, run.Remarks)
	switch {
	case len(run.Approvals) == 0:
	case dryRun:
		to.Print(screen.Yellow, "Approvals that would be voided: %s.", strings.Join(run.Approvals, ", "))
	default:
		to.Print(screen.Yellow, "Approvals voided: %s.", strings.Join(run.Approvals, ", "))
	}
}

// RunsOf gives the ids of some affected runs.
func RunsOf(affected []redos.Affected) (runs []jobs.RunID) {
	for _, run := range affected {
		id, _ := jobs.ParseID(run.Run) // the API wrote it
		runs = append(runs, id.RunID)
	}
	return runs
}
