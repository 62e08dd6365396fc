package match

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

const maxRules = 100

// Resolve implements spec.Resolver.
func (m *Match) Resolve(_ spec.Checker, n *decode.Node) {
	if len(m.On) == 0 {
		n.Get("on").Fault("on needs a field that must agree, as in on: [phone]")
	}
	for _, pairs := range [][]Pair{m.On, m.Compare} {
		for i := range pairs {
			pairs[i].Against = cmp.Or(pairs[i].Against, pairs[i].From)
		}
	}
	if rules := m.Rules(); len(rules) > maxRules {
		n.Get("on").Fault("a match may have %d rules, and this one has %d", maxRules, len(rules))
	} else if len(rules) > 1 && slices.Contains(rules, "") {
		n.Get("on").Fault("some of these pairs have a rule and some have none; give each one")
	} else if len(rules) > 1 && (n.Has("report") || n.Has("merge")) {
		n.Get("on").Fault("several rules are only for screening; with report or merge, all pairs must agree")
	}
	if m.Merges() {
		resolveUnion(n, m)
	} else {
		resolveComparison(n, m)
	}
}

func resolveUnion(n *decode.Node, m *Match) {
	for _, key := range []string{"report", "compare", "incremental", "notify"} {
		if n.Has(key) && n.Has("merge") {
			n.Key(key).Fault("%s is for a match against a list, not for a merge", key)
		}
	}
	for i, pair := range m.On {
		if pair.Against != pair.From && n.Has("merge") {
			n.Get("on").Item(i).Fault("merged sources need the same names for their columns; rename them in a query")
		}
	}
	for i, side := range m.Merge {
		if len(side.Fields) > 0 {
			n.Get("merge").Item(i).Key("fields").Fault("a merge takes the fields of from, from every source")
		}
	}
}

func resolveComparison(n *decode.Node, m *Match) {
	m.From.Name, m.Against.Name = cmp.Or(m.From.Name, "source"), cmp.Or(m.Against.Name, "list")
	if strings.EqualFold(m.From.Name, m.Against.Name) {
		n.Get("against", "name").Fault("both sides are named %s", m.From.Name)
	}
	for key, side := range map[string]MatchSide{"from": m.From, "against": *m.Against} {
		if len(side.ID) == 0 {
			n.Get(key).Fault("%s needs id: the column, or columns, that tell one record from another", key)
		}
	}
	for i, finding := range m.Report {
		if !slices.Contains(allFindings, finding) {
			n.Get("report").Item(i).Fault("report cannot hold %q; choose from matched, only_source, "+
				"only_list and different", finding)
		}
	}
	for i, pair := range m.Compare {
		if pair.Rule != "" {
			n.Get("compare").Item(i).Key("rule").Fault("rule is for the pairs of on")
		}
	}
	switch {
	case m.Reports(Different) && len(m.Compare) == 0:
		n.Get("report").Fault("to report what is different, list the fields in compare")
	case n.Has("compare") && !m.Reports(Different):
		n.Key("compare").Fault("compare needs report: [different]")
	case m.Incremental && len(m.Report) > 0:
		n.Key("incremental").Fault("a report compares all rows, so it cannot be incremental; pick its rows with where")
	}
}

// Check implements spec.Definition.
func (m *Match) Check(c spec.Checker, n *decode.Node) {
	checkSide(c, n.Get("from"), m.From, m.To)
	if m.Against != nil {
		checkSide(c, n.Get("against"), *m.Against, m.To)
	}
	for i, side := range m.Merge {
		checkSide(c, n.Get("merge").Item(i), side, m.To)
	}
	to := n.Get("to")
	c.TableAndWhere(to, m.To.Table, "", c.Database(to.Get("connection"), m.To.Connection))
	for key, pairs := range map[string][]Pair{"on": m.On, "compare": m.Compare} {
		for i, pair := range pairs {
			at := n.Get(key).Item(i)
			at.Filled("from", pair.From)
			_, err := pair.Compile(c.Macros)
			if mistake, ok := errors.AsType[*expr.Error](err); ok && !at.Get("normalise").Faulty() {
				at.Get("normalise").FaultAt(mistake.Offset, "%v", mistake)
			}
		}
	}
}

func checkSide(c spec.Checker, n *decode.Node, side MatchSide, to MatchTarget) {
	engines := c.Database(n.Get("connection"), side.Connection)
	c.TableAndWhere(n, side.Table, side.Where, engines)
	if n.Has("query") && n.Filled("query", side.Query) {
		c.Query(n.Get("query"), side.Query, engines)
	}
	if side.Connection == to.Connection && side.Table != "" && strings.EqualFold(side.Table, to.Table) {
		n.Get("table").Fault("the results need a table of their own")
	}
	spec.RefuseMacros(n.Get("name"), "a side's name", side.Name)
}
