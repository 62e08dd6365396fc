package report

import (
	"fmt"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/evidence"
)

// Seal says who has sealed or reopened a run, and what the last verification of its rows found.
func Seal(to *screen.Screen, run string, status seals.SealStatus) {
	if status.Reopened != nil {
		to.Print(screen.Yellow, "%s", decided(run, *status.Reopened))
	}
	if status.Seal != nil {
		to.Print(screen.Green, "%s", decided(run, *status.Seal))
	}
	check := status.Verified
	if check == nil {
		return
	}
	style := screen.Plain
	if status.Altered() {
		style = screen.Red
	}
	to.Print(style, "The sealed data was last verified at %s. %s.", Clock(check.At), capital(check.Summary()))
	for _, line := range check.AlteredLines() {
		to.Print(screen.Red, "  ALTERED      %s", line)
	}
	for _, line := range check.GapLines() {
		to.Print(screen.Yellow, "  Not covered  %s", line)
	}
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// decided tells of a seal or a reopening, which may be that of a run which needed this one.
func decided(run string, decision ledger.Decision) string {
	text := fmt.Sprintf("%s was %s by %s at %s", run, decision.Choice.Past(), evidence.ActorName(decision.Actor),
		Clock(decision.At))
	if decision.On != run {
		text += ", with " + decision.On
	}
	if decision.Note == "" {
		return text + "."
	}
	return text + ": " + decision.Note
}

// sealDetail says in a few words how a run's seal stands. It is empty for a run that has had none.
func sealDetail(run string, status seals.SealStatus) string {
	brief := func(decision *ledger.Decision) string {
		if decision.On != run {
			return decision.Choice.Past() + " with " + decision.On
		}
		return decision.Choice.Past() + " by " + decision.Actor.Name
	}
	switch {
	case status.Altered():
		return brief(status.Seal) + "; data under that seal has been ALTERED"
	case status.Seal != nil:
		return brief(status.Seal)
	case status.Sealing != "":
		return "being sealed"
	case status.Reopened != nil:
		return brief(status.Reopened)
	}
	return ""
}
