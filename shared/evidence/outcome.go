package evidence

import (
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
)

// outcome says what became of the audit. Its last line is the one that the reasons follow.
func (l layout) outcome() (lines []Text) {
	if !l.Current {
		lines = append(lines, Text{
			Text: "This evidence no longer counts: the audit has been redone, or is to be.", Tone: Doubt,
		})
	}
	if len(l.Leftovers) > 0 {
		lines = append(lines, Text{
			Text: "An approval also covers the rows left by these stopped cycles: " + strings.Join(l.Leftovers, ", "),
			Tone: Doubt,
		})
	}
	for _, approval := range l.Approvals {
		lines = append(lines, Text{Text: "One approval was given by " + l.signed(approval)})
	}
	switch {
	case l.Decision != nil:
		lines = append(lines, l.decision(*l.Decision))
		if len(l.Reasons) > 0 {
			lines = append(lines, Text{Text: "It had waited because:"})
		}
	case OnlyPublished(l.Evidence):
		lines = append(lines, Text{
			Text: "This audit has no checks of its own. It published the rows that were held.", Tone: Good,
		})
	case l.Status == state.Succeeded:
		lines = append(lines, Text{Text: "The audit passed.", Tone: Good})
	case l.Status == state.Waiting && l.Current && l.ApprovalsNeeded > 1:
		waiting := fmt.Sprintf("Waiting for a decision, with %d of %d approvals, because:", len(l.Approvals),
			l.ApprovalsNeeded)
		lines = append(lines, Text{Text: waiting, Tone: Doubt})
	case l.Status == state.Waiting && l.Current:
		lines = append(lines, Text{Text: "Waiting for a decision, because:", Tone: Doubt})
	default:
		lines = append(lines, Text{Text: "The audit did not pass, because:", Tone: Bad})
	}
	return lines
}

func (l layout) decision(d ledger.Decision) Text {
	line := Text{Tone: Bad}
	if d.Choice == ledger.ChoiceApprove {
		line.Tone = Good
	}
	line.Text = fmt.Sprintf("This was %s by %s", d.Choice.Past(), l.signed(d))
	return line
}

func (l layout) signed(d ledger.Decision) string {
	assessed := map[ledger.Verdict]string{ledger.Normal: ", as normal",
		ledger.Anomaly: ", as a data anomaly"}[d.Verdict]
	return strings.TrimSpace(fmt.Sprintf("%s at %s%s. %s", ActorName(d.Actor), l.clock(d.At), assessed, d.Note))
}

// ActorName marks a name that was taken on trust.
func ActorName(actor ledger.Actor) string {
	if actor.Verified {
		return actor.Name
	}
	return actor.Name + " (unverified)"
}
