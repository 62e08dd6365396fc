package spec

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// sharedChecks are those that a project defines for its audits to use.
type sharedChecks struct {
	defined map[string]SharedCheck
	// nodes maps their names to where they are written.
	nodes *decode.Node
	// incomplete is set if a file could not be read, so that a check which seems missing may be in it.
	incomplete bool
	used       map[string]bool
}

// resolve reads the project's checks, once each however many audits use them.
func (s *sharedChecks) resolve(c Checker) {
	checkNames(s.nodes, "check")
	for i, name := range s.nodes.Keys {
		shared, n := s.defined[name.Text], s.nodes.Items[i]
		checkParams(n, shared.Params)
		resolveCheck(c, n, shared.Category, shared.Hide, shared.Test)
	}
}

// apply fills in what an audit's check leaves to the check that it names.
func (s *sharedChecks) apply(c Checker, n *decode.Node, check *Check) {
	if !n.Has("check") {
		if n.Has("with") {
			n.Key("with").Fault("with gives the parameters of a check that the project defines, " +
				"but none is named with check")
		}
		return
	}
	shared, ok := s.defined[check.Use]
	if !ok {
		if !s.incomplete {
			n.Get("check").Fault("%v", unknown("check", check.Use, s.defined))
		}
		return
	}
	s.used[check.Use] = true
	c.Charge(n, s.nodes.Get(check.Use).Size())
	if check.Kind() == "" {
		shared.fill(check)
	}
	for name := range check.With {
		if _, declared := shared.Params[name]; !declared {
			n.Get("with").Key(name).Fault("the check %s has no parameter %q%s",
				check.Use, name, hint(name, shared.Params))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shared.Params)) {
		if byDefault := shared.Params[name].Default; byDefault != nil {
			addMissing(&check.With, map[string]Scalar{name: *byDefault})
		} else if _, given := check.With[name]; !given && !n.Get("with").Faulty() {
			n.Get("check").Fault("the check %s needs a value for %s; give it as with: {%s: ...}", check.Use, name, name)
		}
	}
}

func (s SharedCheck) fill(check *Check) {
	check.Test = s.Test
	check.Hide = slices.Concat(s.Hide, check.Hide)
	check.Severity = cmp.Or(check.Severity, s.Severity)
	check.Category = cmp.Or(check.Category, s.Category)
	check.Enabled = cmp.Or(check.Enabled, s.Enabled)
	check.Message = cmp.Or(check.Message, s.Message)
	check.PassMessage = cmp.Or(check.PassMessage, s.PassMessage)
	check.Table = cmp.Or(check.Table, s.Table)
	check.Where = cmp.Or(check.Where, s.Where)
}

// writtenOut returns a check's mapping as if the check that it names were written out in it.
func (s *sharedChecks) writtenOut(n *decode.Node, check Check) *decode.Node {
	if !s.nodes.Has(check.Use) {
		return n
	}
	whole := decode.Mapping(n, nil)
	for _, part := range []*decode.Node{n, s.nodes.Get(check.Use)} {
		for i, key := range part.Keys {
			if !whole.Has(key.Text) {
				whole.Put(key, part.Items[i])
			}
		}
	}
	return whole
}

// checkArguments checks a check's with, and returns its values together with the parameters of the step.
func (s *sharedChecks) checkArguments(c Checker, n *decode.Node, check Check) map[string]calendar.Value {
	params := s.defined[check.Use].Params
	values := sampleParams(params)
	for name, param := range params {
		given, ok := check.With[name]
		at := n.Get("with", name)
		if !n.Get("with").Has(name) {
			at = s.nodes.Get(check.Use, "params", name, "default")
		}
		if !ok {
			continue
		}
		if value, ok := checkArgument(c, at, name, param, given); ok {
			values[name] = value
		}
	}
	addMissing(&values, c.Macros.Params)
	return values
}

// checkUnused checks those that no audit has, taking on trust the tags that a step would give them.
func (s *sharedChecks) checkUnused(c Checker) {
	for i, name := range s.nodes.Keys {
		if s.used[name.Text] {
			continue
		}
		shared, check := s.defined[name.Text], Check{Name: name.Text}
		shared.fill(&check)
		everything, _ := json.Marshal(shared)
		c.Macros = check.macros(macrosOnTrust(shared.Params, everything))
		checkCheck(c, s.nodes.Items[i], check, Audited{Engines: anyEngine})
	}
}
