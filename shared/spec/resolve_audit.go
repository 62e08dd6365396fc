package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// Resolve implements Resolver.
func (a *Audit) Resolve(c Checker, n *decode.Node) {
	if len(a.Checks) == 0 && len(a.Reports) == 0 && !n.Has("review") {
		n.Get("checks").Fault("an audit needs checks, or review: always")
	}
	if n.Has("where") && !n.Has("table") {
		n.Key("where").Fault("where confines the audit's table, but this audit has none; add table, " +
			"or give each check its where")
	}
	checkGate(n, a)
	checkHide(n, a.Hide)
	seen := decode.Distinct{}
	for i := range a.Checks {
		check, at := &a.Checks[i], n.Get("checks").Item(i)
		if at.Has("name") {
			CheckTitle(at.Get("name"), "check", check.Name)
			seen.Add(at.Get("name"), "check", check.Name)
		}
		resolveCheck(c, at, check.Category, check.Hide, check.Test)
		c.shared.apply(c, at, check)
		check.Severity = cmp.Or(check.Severity, SeverityReview)
		setDefault(&check.Enabled, true)
		switch whole := c.shared.writtenOut(at, *check); {
		case check.Kind() == "" || whole.Has("table") || n.Has("table"):
		case check.ReadsTable():
			at.Fault("this check needs a table; give one to it or to its audit")
		case whole.Has("where"):
			whole.Key("where").Fault("where names the audited rows of a table, and does not filter a %s check; "+
				"add table, or remove where", check.Kind())
		}
	}
	nameChecks(a.Checks, seen)
	resolveReports(n, a)
}

// resolveCheck reads what is written in one place: in an audit, or under the project's checks.
func resolveCheck(c Checker, n *decode.Node, category string, hide []string, test Test) {
	if n.Has("category") {
		CheckTitle(n.Get("category"), "category", category)
	}
	checkHide(n, hide)
	for test := &test; test != nil; test = test.surplus {
		if resolver, ok := test.Definition.(Resolver); ok {
			resolver.Resolve(c, n.Get(test.Kind()))
		}
	}
}

func checkHide(parent *decode.Node, hide []string) {
	for i, name := range hide {
		if at := parent.Get("hide").Item(i); at.Filled("a column's name", name) {
			RefuseMacros(at, "hide", name)
		}
	}
}

var approverPattern = regexp.MustCompile(`^(user|group):\S(.*\S)?$`)

// checkGate refuses a gate that nobody could open, and a reminder that would never come.
func checkGate(n *decode.Node, a *Audit) {
	seen, open := decode.Distinct{}, !n.Has("approvers")
	if !open && len(a.Approvers) == 0 {
		n.Get("approvers").Refuse("approvers is empty, so nobody could decide; leave it out to let every auditor")
		open = true
	}
	for i, approver := range a.Approvers {
		at := n.Get("approvers").Item(i)
		if !approverPattern.MatchString(approver) {
			at.Refuse(`an approver is written user:NAME or group:NAME, with no space after the ":", not %q`, approver)
		}
		RefuseMacros(at, "an approver", approver)
		seen.Add(at, "approver", approver)
		open = open || !strings.HasPrefix(approver, "user:")
	}
	switch at := n.Get("approvals"); {
	case !n.Has("approvals"):
	case a.Approvals < 1 || a.Approvals > maxApprovals:
		at.Fault("approvals needs a number from 1 to %d", maxApprovals)
	case !open && a.Approvals > len(a.Approvers):
		at.Fault("%d different people must approve, but approvers names only %d", a.Approvals, len(a.Approvers))
	}
	if a.Expires > 0 && a.Remind >= a.Expires {
		n.Get("remind").Fault("the gate expires before its first reminder; make remind shorter than expires")
	}
}

const maxApprovals = 10

var notInName = regexp.MustCompile(`[^\pL\pM\pN]+`)

// nameChecks names those that have no name after what they check, so that adding a check seldom renames another.
func nameChecks(checks []Check, taken decode.Distinct) {
	uses := map[string]int{}
	for i := range checks {
		check := &checks[i]
		if check.Name != "" {
			continue
		}
		words := strings.Join(nameWords(*check), "_")
		runes := []rune(strings.Trim(notInName.ReplaceAllString(words, "_"), "_"))
		base := string(runes[:min(len(runes), MaxName-len("_999999"))])
		for check.Name = base; taken[strings.ToLower(check.Name)] != nil; {
			uses[base]++
			check.Name = fmt.Sprintf("%s_%d", base, uses[base]+1)
		}
		taken[strings.ToLower(check.Name)] = &decode.Node{}
	}
}

// nameWords gives the words of a default name. They tell checks apart by what they test, since a name is what finds a
// baseline.
func nameWords(check Check) []string {
	if check.Use != "" {
		words := []string{check.Use}
		for _, name := range slices.Sorted(maps.Keys(check.With)) {
			words = append(words, string(check.With[name]))
		}
		return words
	}
	traits := check.Traits()
	return slices.Concat([]string{check.Kind(), check.Table}, traits.Columns, traits.NameWords)
}

// Check implements Definition.
func (a *Audit) Check(c Checker, n *decode.Node) {
	in := Audited{Connection: a.Connection, Hide: a.Hide}
	in.Engines = c.Database(n.Get("connection"), a.Connection)
	c.TableAndWhere(n, a.Table, a.Where, in.Engines)
	for i, check := range a.Checks {
		at, ofCheck := n.Get("checks").Item(i), c
		ofCheck.Macros = check.macros(c.Macros)
		ofCheck.Macros.Params = c.shared.checkArguments(ofCheck, at, check)
		checkCheck(ofCheck, c.shared.writtenOut(at, check), check, in)
	}
	for i, report := range a.Reports {
		checkReport(c, n.Get("reports").Item(i), report, a.Hide, in.Engines)
	}
}

func checkCheck(c Checker, n *decode.Node, check Check, in Audited) {
	c.TableAndWhere(n, check.Table, check.Where, in.Engines)
	c.Text(n.Get("message"), check.Message)
	c.Text(n.Get("pass_message"), check.PassMessage)
	in.Hide = slices.Concat(in.Hide, check.Hide)
	for test := &check.Test; test != nil && test.Definition != nil; test = test.surplus {
		test.Definition.Check(c, n.Get(test.Kind()), in)
	}
}
