package console

import (
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/engine/gates"
)

// inboxLength is how many of the oldest gates each list shows. The next move up as those are decided.
const inboxLength = 200

type inboxView struct {
	Auditor      bool
	Mine, Others gateList
}

type gateList struct {
	Gates []waitingGate
	Total int
}

type waitingGate struct{ gates.Gate }

var checkLead = regexp.MustCompile(`(^|; )check \S+ failed: `)

// plainReason words why an audit waits. It leaves out the names of the checks, whose messages say more.
func plainReason(reason string) string {
	return prose.Sentence(strings.ReplaceAll(checkLead.ReplaceAllString(prose.Shorten(reason, 400), "$1"), ".; ", ". "))
}

func (g waitingGate) Why() string { return plainReason(g.Reason) }

// Barred says why the visitor cannot approve.
func (g waitingGate) Barred() string {
	switch g.Bar {
	case gates.BarRole:
		return "Only an auditor can decide."
	case gates.BarApprovers:
		return "This is for its approvers to decide: " + strings.NewReplacer("user:", "", "group:",
			"the group ").Replace(strings.Join(g.Approvers, ", ")) + "."
	case gates.BarOwnRun:
		return "You started or reran this run, so someone else must approve it."
	case gates.BarApproved:
		return "You have approved this. It waits for someone else’s approval too."
	}
	return ""
}

// MayRefuse tells whether the visitor may reject, or send back.
func (g waitingGate) MayRefuse() bool { return g.Bar != gates.BarRole && g.Bar != gates.BarApprovers }

func inboxPage(v *visit) error {
	gates, err := api.ListGates.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	page := inboxView{Auditor: v.caller.May(api.Auditor)}
	for _, gate := range gates {
		list := &page.Mine
		if gate.Bar != "" {
			list = &page.Others
		}
		list.Total++
		if list.Total <= inboxLength {
			list.Gates = append(list.Gates, waitingGate{gate})
		}
	}
	return v.show("inbox", "Inbox", page)
}
