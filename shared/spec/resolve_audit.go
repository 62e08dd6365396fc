package spec

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
)

func (p *parser) resolveAudit(n *node, audit *Audit) {
	if len(audit.Checks) == 0 && len(audit.Reports) == 0 && !n.has("review") {
		p.fault(n.get("checks"), "an audit needs checks, or review: always")
	}
	if n.has("where") && !n.has("table") {
		p.fault(n.key("where"), "where confines the audit's table, but this audit has none; add table, or give each check its where")
	}
	p.checkGate(n, audit)
	p.checkHide(n, audit.Hide)
	seen := nameSet{}
	for i := range audit.Checks {
		check, at := &audit.Checks[i], n.get("checks").item(i)
		if at.has("name") {
			p.title(at.get("name"), "check", check.Name)
			p.distinct(seen, at.get("name"), "check", check.Name)
		}
		p.resolveCheck(at, check.Category, check.Hide, check.Test)
		p.applySharedCheck(at, check)
		check.Severity = cmp.Or(check.Severity, SeverityReview)
		setDefault(&check.Enabled, true)
		switch whole := p.checkNode(at, *check); {
		case check.Kind() == "" || whole.has("table") || n.has("table"):
		case check.ReadsTable():
			p.fault(at, "this check needs a table; give one to it or to its audit")
		case whole.has("where"):
			p.fault(whole.key("where"), "where names the audited rows of a table, and does not filter a %s check; add table, or remove where", check.Kind())
		}
	}
	nameChecks(audit.Checks, seen)
	p.resolveReports(n, audit)
}

// resolveCheck reads what is written in one place: in an audit, or under the project's checks.
func (p *parser) resolveCheck(n *node, category string, hide []string, test Test) {
	if n.has("category") {
		p.title(n.get("category"), "category", category)
	}
	p.checkHide(n, hide)
	if test.Metric != nil {
		resolveMetric(test.Metric)
	}
	if test.Shell != nil {
		p.inline(n.get("shell"), &test.Shell.Run, &test.Shell.File)
	}
	if program := n.get(test.Kind()); (test.Shell != nil || test.Call != nil) && program.has("undo") {
		p.fault(program.key("undo"), "a check changes nothing, so it has no undo")
	} else if test.Call != nil && test.Call.Repeatable {
		p.fault(program.key("repeatable"), "a check changes nothing, so it needs no repeatable")
	}
}

func (p *parser) checkHide(parent *node, hide []string) {
	for i, name := range hide {
		if at := parent.get("hide").item(i); p.filled(at, "a column's name", name) {
			p.noMacros(at, "hide", Scalar(name))
		}
	}
}

var approverPattern = regexp.MustCompile(`^(user|group):\S(.*\S)?$`)

// checkGate refuses a gate that nobody could open, and a reminder that would never come.
func (p *parser) checkGate(n *node, audit *Audit) {
	seen, open := nameSet{}, !n.has("approvers")
	if !open && len(audit.Approvers) == 0 {
		p.refuse(n.get("approvers"), "approvers is empty, so nobody could decide; leave it out to let every auditor")
		open = true
	}
	for i, approver := range audit.Approvers {
		at := n.get("approvers").item(i)
		if !approverPattern.MatchString(approver) {
			p.refuse(at, `an approver is written user:NAME or group:NAME, with no space after the ":", not %q`, approver)
		}
		p.noMacros(at, "an approver", Scalar(approver))
		p.distinct(seen, at, "approver", approver)
		open = open || !strings.HasPrefix(approver, "user:")
	}
	switch at := n.get("approvals"); {
	case !n.has("approvals"):
	case audit.Approvals < 1 || audit.Approvals > maxApprovals:
		p.fault(at, "approvals needs a number from 1 to %d", maxApprovals)
	case !open && audit.Approvals > len(audit.Approvers):
		p.fault(at, "%d different people must approve, but approvers names only %d", audit.Approvals, len(audit.Approvers))
	}
	if audit.Expires > 0 && audit.Remind >= audit.Expires {
		p.fault(n.get("remind"), "the gate expires before its first reminder; make remind shorter than expires")
	}
}

const maxApprovals = 10

var notInName = regexp.MustCompile(`[^\pL\pM\pN]+`)

// nameChecks names those that have no name after what they check, so that adding a check seldom renames another.
func nameChecks(checks []Check, taken nameSet) {
	uses := map[string]int{}
	for i := range checks {
		check := &checks[i]
		if check.Name != "" {
			continue
		}
		words := strings.Join(nameWords(*check), "_")
		runes := []rune(strings.Trim(notInName.ReplaceAllString(words, "_"), "_"))
		base := string(runes[:min(len(runes), maxName-len("_999999"))])
		for check.Name = base; taken[strings.ToLower(check.Name)] != nil; {
			uses[base]++
			check.Name = fmt.Sprintf("%s_%d", base, uses[base]+1)
		}
		taken[strings.ToLower(check.Name)] = &node{}
	}
}

// nameWords tells metrics apart by what they measure, since a name is what finds a baseline.
func nameWords(check Check) []string {
	if check.Use != "" {
		words := []string{check.Use}
		for _, name := range slices.Sorted(maps.Keys(check.With)) {
			words = append(words, string(check.With[name]))
		}
		return words
	}
	words := append([]string{check.Kind(), check.Table}, check.Columns()...)
	if check.Call != nil {
		words = append(words, check.Call.Routine())
	}
	if check.Metric != nil {
		words = append(append(words, check.Metric.Value.String()), check.Metric.By...)
	}
	return words
}

func (p *parser) checkAudit(n *node, audit *Audit, macros calendar.Macros) {
	engines := p.database(n.get("connection"), audit.Connection)
	p.checkSubject(n, audit.Table, audit.Where, engines, macros)
	for i, check := range audit.Checks {
		at := n.get("checks").item(i)
		p.checkCheck(p.checkNode(at, check), check, audit, engines, p.checkArguments(at, check, check.macros(macros)))
	}
	for i, report := range audit.Reports {
		p.checkReport(n.get("reports").item(i), report, audit.Hide, engines, macros)
	}
}

// checkCheck is given an empty audit for a check that none uses.
func (p *parser) checkCheck(n *node, check Check, audit *Audit, engines []string, macros calendar.Macros) {
	p.checkSubject(n, check.Table, check.Where, engines, macros)
	p.template(n.get("message"), check.Message, macros.Text)
	p.template(n.get("pass_message"), check.PassMessage, macros.Text)
	p.checkTest(n, check.Test, engines, macros)
	hide := slices.Concat(audit.Hide, check.Hide)
	switch {
	case check.Metric != nil:
		p.checkMetric(n.get("metric"), check.Metric, hide, engines, macros)
	case check.Reconcile != nil:
		p.checkReconcile(n.get("reconcile"), check.Reconcile, engines, macros)
	case check.Codes != nil:
		p.checkShown(n.get("codes", "column"), check.Codes.Column, hide)
	case check.Call != nil:
		call := *check.Call
		if call.Connection = cmp.Or(call.Connection, audit.Connection); call.Connection != "" {
			p.checkCall(n.get("call"), &call, macros)
		}
	case check.Shell != nil:
		p.checkShell(n.get("shell"), check.Shell, macros)
	}
}

func (p *parser) checkSubject(n *node, table, where string, engines []string, macros calendar.Macros) {
	if n.has("table") && p.filled(n, "table", table) {
		p.template(n.get("table"), table, macros.Name)
	}
	if n.has("where") {
		p.sql(n.get("where"), where, engines, macros, oneStatement)
	}
}

func (p *parser) checkTest(check *node, test Test, engines []string, macros calendar.Macros) {
	name := func(parent *node, key, text string) {
		if p.filled(parent, key, text) {
			p.template(parent.get(key), text, macros.Name)
		}
	}
	for key, columns := range map[string][]string{"not_null": test.NotNull, "unique": test.Unique} {
		if check.has(key) && len(columns) == 0 {
			p.fault(check.get(key), "%s needs at least one column", key)
		}
		for i, column := range columns {
			name(check.get(key).item(i), "a column's name", column)
		}
	}
	if check.has("rows") {
		p.sql(check.get("rows"), test.Rows, engines, macros, oneStatement)
	}
	if n, accepted := check.get("accepted_values"), test.AcceptedValues; accepted != nil {
		name(n, "column", accepted.Column)
		if len(accepted.Values) == 0 {
			p.fault(n.get("values"), "accepted_values needs at least one value")
		}
		for i, value := range accepted.Values {
			p.template(n.get("values").item(i), string(value), macros.Text)
		}
	}
	if n, related := check.get(test.Kind()), cmp.Or(test.Relationships, test.Codes); related != nil {
		name(n, "column", related.Column)
		name(n, "to", related.To)
		name(n, "field", related.Field)
	}
	if n := check.get("range"); test.Range != nil {
		name(n, "column", test.Range.Column)
		p.checkBounds(n, test.Range.Min, test.Range.Max, macros, "a number, a date or a timestamp", func(text string) bool {
			_, numberErr := calendar.NewValue("float", text)
			_, timeErr := calendar.NewValue("timestamp", text)
			return numberErr == nil || timeErr == nil
		})
	}
	if test.RowCount != nil {
		p.checkBounds(check.get("row_count"), test.RowCount.Min, test.RowCount.Max, macros, "a whole number, 0 or more", func(text string) bool {
			_, err := strconv.ParseUint(text, 10, 63)
			return err == nil
		})
	}
}

func (p *parser) checkBounds(n *node, least, most *Scalar, macros calendar.Macros, want string, valid func(string) bool) {
	if !n.has("min") && !n.has("max") {
		p.fault(n, "this check needs min, max or both")
	}
	// fixed returns a bound that is the same in every run.
	fixed := func(key string, bound *Scalar) *big.Float {
		if bound == nil {
			return nil
		}
		text, ok := p.template(n.get(key), string(*bound), macros.Text)
		if !ok || paramMacro.MatchString(string(*bound)) {
			return nil
		}
		if !valid(text) {
			p.fault(n.get(key), "%s needs %s, not %q", key, want, text)
			return nil
		}
		number, _ := new(big.Float).SetString(string(*bound))
		return number
	}
	if low, high := fixed("min", least), fixed("max", most); low != nil && high != nil && low.Cmp(high) > 0 {
		p.fault(n.get("max"), "max (%s) is less than min (%s)", *most, *least)
	}
}
