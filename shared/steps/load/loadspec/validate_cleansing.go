package loadspec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

func checkCleansing(c spec.Checker, n *decode.Node, load *Load) {
	if n.Faulty() {
		return
	}
	for _, key := range []string{"filter", "rules", "summary"} {
		if n.Has(key) && !n.Has("columns") {
			n.Key(key).Refuse("%s needs columns, which gives each value its type", key)
		}
	}
	if len(load.Columns) == 0 || slices.ContainsFunc(load.Columns, func(column Column) bool {
		declared, err := rows.ParseType(column.Type)
		if err == nil {
			_, err = rows.NewParserOfAny(declared, rows.Notation{}, column.Format)
		}
		return err != nil
	}) {
		return
	}
	if load.Summary != nil {
		checkSummary(c, n.Get("summary"), load)
	}
	if !load.Cleanses() {
		return
	}
	if !c.Charge(n, n.Size()) {
		return
	}
	for _, column := range load.Columns {
		checkRecipe(c, n.Get("columns", column.Name), column, load)
	}
	_, mistakes := load.Compile(c.Macros)
	for _, mistake := range mistakes {
		at := n.Get(mistake.Path...).Item(mistake.Item)
		if inside, ok := errors.AsType[*expr.Error](mistake.Err); ok && !at.Faulty() {
			at.FaultAt(inside.Offset, "%v", inside)
		} else {
			at.Fault("%v", mistake.Err)
		}
	}
}

func checkRecipe(c spec.Checker, n *decode.Node, column Column, load *Load) {
	for _, key := range []string{"map", "format"} {
		if n.Has(key) && !column.readsCell() {
			n.Key(key).Fault("%s is for a cell, but this expr does not read one: it does not name %s", key, column.Name)
		}
	}
	lookup := column.Lookup
	if lookup == nil || n.Get("lookup").Faulty() {
		return
	}
	if column.Default != nil {
		n.Key("default").Fault("a lookup gives -2 for NULL; to look up a default in its place, write expr: "+
			"coalesce(%s, ...)", column.Name)
	}
	if declared, _ := rows.ParseType(column.Type); declared.Kind != rows.Text && !declared.Kind.Numeric() {
		n.Get("type").Fault("a lookup may give -1 or -2, so its column needs to be text or a number, not %s", declared)
	}
	n = n.Get("lookup")
	engines := c.Database(n.Get("connection"), cmp.Or(lookup.Connection, load.To.Connection))
	for key, name := range map[string]string{"table": lookup.Table, "key": lookup.Key, "value": lookup.Value} {
		c.Name(n, key, name)
	}
	if n.Has("where") {
		c.Query(n.Get("where"), lookup.Where, engines)
	}
}

func checkSummary(c spec.Checker, n *decode.Node, load *Load) {
	summary := load.Summary
	if n.Faulty() {
		return
	}
	if to := n.Get("to"); to.Filled("table", summary.To.Table) {
		c.Template(to.Get("table"), summary.To.Table, c.Macros.Name)
		if strings.EqualFold(summary.To.Table, load.To.Table) {
			to.Fault("the summary needs a table of its own")
		}
		if cmp.Or(summary.To.Connection, load.To.Connection) != load.To.Connection {
			to.Get("connection").Fault("a summary changes in one transaction with its rows, "+
				"so it needs their connection, %s", load.To.Connection)
		}
	}
	if len(summary.By) == 0 {
		n.Get("by").Fault("by needs a column; for one row a cycle, write by: [etl_cycle]")
	}
	if len(summary.Values) == 0 {
		n.Get("values").Fault("values needs an entry, such as calls: count(*)")
	}
	seen := decode.Distinct{}
	for i, name := range summary.By {
		at := n.Get("by").Item(i)
		seen.Add(at, "column", name)
		if load.ColumnNamed(name) < 0 && !strings.EqualFold(name, "etl_cycle") {
			at.Fault("%s", load.noColumn(name))
		}
	}
	for _, a := range summary.Aggregates() {
		key, at := n.Get("values").Key(a.Name), n.Get("values", a.Name)
		spec.RefuseMacros(key, "a column's name", a.Name)
		seen.Add(key, "column", a.Name)
		checkAggregate(at, a, load)
	}
}

func checkAggregate(n *decode.Node, a Aggregate, load *Load) {
	switch at := load.ColumnNamed(a.Column); {
	case a.Function == "":
		n.Fault("%s needs to be count(*), or the count, sum, min or max of one column, as in sum(charge)", a.Name)
	case a.Column == "":
	case at < 0:
		n.Fault("%s", load.noColumn(a.Column))
	default:
		t, _ := rows.ParseType(load.Columns[at].Type)
		if a.Function == "sum" && t.Kind != rows.Int && t.Kind != rows.Decimal {
			n.Fault("sum needs an int or decimal column, but %s is %s", a.Column, t)
		} else if a.Function != "count" && !t.Kind.Numeric() && !t.Kind.Temporal() {
			n.Fault("%s needs a number, date or time, but %s is %s", a.Function, a.Column, t)
		}
	}
}
