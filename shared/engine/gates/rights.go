package gates

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// Bar is what keeps someone from approving at a gate.
type Bar string

const (
	// BarRole means that the person is no auditor.
	BarRole Bar = "role"
	// BarApprovers means that the audit names its approvers, and the person is not one.
	BarApprovers Bar = "approvers"
	// BarOwnRun means that four-eyes applies, and the person started the run. They may still reject or send back.
	BarOwnRun Bar = "own_run"
	// BarApproved means that the person has approved already. They may still reject or send back.
	BarApproved Bar = "approved"
)

func barOf(v *state.View, who ledger.Requester, name string) Bar {
	named := func(approver string) bool {
		if user, ok := strings.CutPrefix(approver, "user:"); ok {
			return strings.EqualFold(user, who.Name)
		}
		return slices.Contains(who.Groups, strings.TrimPrefix(approver, "group:"))
	}
	switch rule := v.Rule(name); {
	case !who.MayAudit:
		return BarRole
	case len(rule.Approvers) > 0 && !slices.ContainsFunc(rule.Approvers, named):
		return BarApprovers
	case rule.FourEyes && slices.ContainsFunc(v.Run.Starters, who.Is):
		return BarOwnRun
	case ledger.DecidedBy(v.Step(name).Latest.Approvals, who.Actor):
		return BarApproved
	}
	return ""
}

// CheckRight refuses someone who may not decide at an audit's gate. passing is set if the data would go through.
func CheckRight(v *state.View, who ledger.Requester, name string, passing bool) error {
	id := v.Run.ID.Step(name)
	switch bar := barOf(v, who, name); {
	case bar == BarRole:
		return refusal.Forbiddenf("this decides on the audit %s, and so needs the role auditor, which %s does not have",
			id, who.Name)
	case bar == BarApprovers:
		approvers := strings.Join(v.Rule(name).Approvers, ", ")
		return refusal.Forbiddenf("%s is not among the approvers of %s: %s", who.Name, id, approvers)
	case bar == BarOwnRun && passing:
		return ownRun(who, id.RunID)
	}
	return nil
}

func ownRun(who ledger.Requester, run jobs.RunID) error {
	wayOn := advice.Sprintf("To work alone, set four_eyes: false in weir.yaml, which applies from the next run.")
	if !who.Verified {
		wayOn = advice.Sprintf("Working alone? %s, which the ledger marks as unverified, "+
			"and set four_eyes: false in weir.yaml for later runs.", advice.AddName())
	}
	return refusal.Forbiddenf("four-eyes: %s started or reran %s, so someone else must approve it.\n%s",
		who.Name, run, wayOn)
}
