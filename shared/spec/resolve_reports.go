package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// maxDimensions bounds a metric's by and a report's rows.
const maxDimensions = 5

func resolveReports(n *decode.Node, audit *Audit) {
	seen := decode.Distinct{}
	for i := range audit.Reports {
		report, at := &audit.Reports[i], n.Get("reports").Item(i)
		CheckTitle(at.Get("name"), "report", report.Name)
		seen.Add(at.Get("name"), "report", report.Name)
		report.Value = cmp.Or(report.Value, "count(*)")
		report.Outliers = Outliers{Previous: cmp.Or(report.Outliers.Previous, "5%"), LastYear: cmp.Or(report.Outliers.LastYear, "20%")}
		if !at.Has("table") && !n.Has("table") {
			at.Fault("this report needs a table; give one to it or to its audit")
		}
	}
}

func checkReport(c Checker, n *decode.Node, report Report, hide, engines []string) {
	c.TableAndWhere(n, report.Table, report.Where, engines)
	c.Dimensions(n, "rows", report.Rows, hide)
	if len(report.Columns) > 1 {
		n.Get("columns").Fault("a report has one column across the top; move the others to rows")
	} else {
		c.Dimensions(n, "columns", report.Columns, hide)
	}
	if n.Has("value") {
		c.Query(n.Get("value"), report.Value, engines)
	}
	if n.Has("outliers") {
		c.Tolerance(n.Get("outliers"), "previous", report.Outliers.Previous)
		c.Tolerance(n.Get("outliers"), "last_year", report.Outliers.LastYear)
	}
}

// Dimensions checks the columns under a key by whose values a check or report groups its rows.
func (c Checker) Dimensions(parent *decode.Node, key string, names, hide []string) {
	if len(names) > maxDimensions {
		parent.Get(key).Fault("%s may name at most %d columns", key, maxDimensions)
	}
	seen := decode.Distinct{}
	for i, name := range names {
		if at := parent.Get(key).Item(i); at.Filled("a column's name", name) {
			c.Template(at, name, c.Macros.Name)
			seen.Add(at, "column", name)
			RefuseHidden(at, name, hide)
		}
	}
}

// RefuseHidden refuses a hidden column in a place whose purpose is to show its values.
func RefuseHidden(n *decode.Node, name string, hide []string) {
	if Hides(hide, name) {
		n.Fault("%s is hidden, but here the evidence would list its values", name)
	}
}

// Hides tells whether a list of hidden columns has a name, whatever its case or quotes.
func Hides(hide []string, name string) bool {
	return slices.ContainsFunc(hide, func(hidden string) bool {
		return strings.EqualFold(strings.Trim(hidden, `" `), strings.Trim(name, `" `))
	})
}

// Tolerance checks the percentage or amount under a key, unless the mapping lacks that key.
func (c Checker) Tolerance(parent *decode.Node, key string, given Scalar) {
	if !parent.Has(key) {
		return
	}
	if text, ok := c.Constant(parent.Get(key), string(given)); ok {
		if _, err := ParseTolerance(text); err != nil {
			parent.Get(key).Fault("%s: %v", key, err)
		}
	}
}
