package audit

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Metric measures a number, and compares it with bounds and with earlier cycles. With no bound, it only records.
type Metric struct {
	// Value is an aggregate over the audited rows, such as sum(charge), or a mapping of names to several.
	// On a form: An aggregate over the audited rows, such as sum(charge).
	Value Formulas `json:"value,omitempty" yaml:"oneof,named,single,notnull"`
	// SQL is a query, in place of Value. Each of its columns that is not in By is an indicator.
	SQL string `json:"sql,omitempty" yaml:"oneof"`
	// By names columns. Each combination of their values is measured and judged by itself.
	By []string `json:"by,omitempty" form:"common,columns"`
	// Min is the least value allowed.
	Min *spec.Scalar `json:"min,omitempty" form:"common"`
	// Max is the greatest value allowed.
	Max *spec.Scalar `json:"max,omitempty" form:"common"`
	// Change bounds the difference from an earlier cycle. A list can bound it from both.
	Change []Change `json:"change,omitempty" yaml:"single,notnull" entry:"change" form:"common"`
}

// Formulas are a metric's aggregates, in the order written.
type Formulas []Formula

// Formula has no name if it is written by itself.
type Formula struct {
	Name string `json:"name,omitempty" yaml:"name"`
	SQL  string `json:"sql"`
}

func (f Formulas) String() string {
	parts := make([]string, len(f))
	for i, one := range f {
		parts[i] = one.SQL
		if one.Name != "" {
			parts[i] += " as " + one.Name
		}
	}
	return strings.Join(parts, ", ")
}

// Change bounds how far a metric moves.
type Change struct {
	// Vs is previous or last_year. Default: previous.
	Vs spec.Baseline `json:"vs,omitempty" choices:"previous|last_year" form:"common"`
	// Within is the greatest rise or fall allowed: a percentage such as 5%, or an amount. Without it, the change is
	// only recorded.
	Within spec.Scalar `json:"within,omitempty" form:"common"`
}

var queryPattern = regexp.MustCompile(`(?i)^\s*(select|with)\s`)

// Resolve implements spec.Resolver. It takes a value that is a whole query for sql.
func (m *Metric) Resolve(spec.Checker, *decode.Node) {
	if len(m.Value) == 1 && m.Value[0].Name == "" && queryPattern.MatchString(m.Value[0].SQL) {
		m.Value, m.SQL = nil, m.Value[0].SQL
	}
	for i := range m.Change {
		m.Change[i].Vs = cmp.Or(m.Change[i].Vs, spec.Previous)
	}
}

// Check implements spec.TestDefinition.
func (m *Metric) Check(c spec.Checker, n *decode.Node, in spec.Audited) {
	for _, key := range []string{"value", "sql"} {
		if at := n.Get(key); n.Has(key) && !at.IsMapping() {
			c.Query(at, at.Text, in.Engines)
		} else if n.Has(key) && !at.Faulty() {
			seen := decode.Distinct{}
			for i, name := range at.Keys {
				spec.CheckTitle(name, "indicator", name.Text)
				seen.Add(name, "indicator", name.Text)
				c.Query(at.Items[i], at.Items[i].Text, in.Engines)
			}
		}
	}
	c.Dimensions(n, "by", m.By, in.Hide)
	if n.Has("min") || n.Has("max") {
		checkBounds(c, n, m.Min, m.Max, "a number", func(text string) bool {
			_, err := calendar.NewValue("float", text)
			return err == nil
		})
	}
	seen := decode.Distinct{}
	for i, change := range m.Change {
		at := n.Get("change").Item(i)
		seen.Add(at, "change vs", string(change.Vs))
		c.Tolerance(at, "within", change.Within)
	}
}

// Kind implements spec.TestDefinition.
func (*Metric) Kind() string { return "metric" }

// Traits implements spec.TestDefinition. A metric finds its baselines by its check's name, so it may not be renamed.
func (m *Metric) Traits() spec.TestTraits {
	return spec.TestTraits{OwnSource: m.SQL != "", NameWords: append([]string{m.Value.String()}, m.By...)}
}

// Uses implements spec.TestDefinition.
func (m *Metric) Uses() spec.Uses {
	if m.SQL != "" {
		return spec.Uses{Tables: []spec.TableUse{{SQL: m.SQL}}}
	}
	return spec.Uses{Tables: []spec.TableUse{{SQL: m.Value.String(), Listing: spec.Unlisted}}}
}

// metric is nil unless the check is one.
func (c *check) metric() *Metric {
	m, _ := c.Definition.(*Metric)
	return m
}
