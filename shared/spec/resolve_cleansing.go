package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
)

func (p *parser) checkCleansing(n *node, load *Load, macros calendar.Macros) {
	if n.faulty {
		return
	}
	for _, key := range []string{"filter", "rules", "summary"} {
		if n.has(key) && !n.has("columns") {
			p.refuse(n.key(key), "%s needs columns, which gives each value its type", key)
		}
	}
	if len(load.Columns) == 0 || slices.ContainsFunc(load.Columns, func(c Column) bool {
		declared, err := rows.ParseType(c.Type)
		return err != nil || rows.CheckFormat(declared, c.Format) != nil
	}) {
		return
	}
	if load.Summary != nil {
		p.checkSummary(n.get("summary"), load, macros)
	}
	if !load.Cleanses() {
		return
	}
	p.charge(n, n.size())
	if p.tooLarge {
		return
	}
	for _, column := range load.Columns {
		p.checkRecipe(n.get("columns", column.Name), column, load, macros)
	}
	_, mistakes := load.Compile(macros)
	for _, mistake := range mistakes {
		at := n.get(mistake.Path...).item(mistake.Item)
		if inside, ok := errors.AsType[*expr.Error](mistake.Err); ok && !at.faulty {
			p.add(p.locate(at, inside.Offset), "%v", inside)
		} else {
			p.fault(at, "%v", mistake.Err)
		}
	}
}

func (p *parser) checkRecipe(n *node, column Column, load *Load, macros calendar.Macros) {
	for _, key := range []string{"map", "format"} {
		if n.has(key) && !column.readsCell() {
			p.fault(n.key(key), "%s is for a cell, but this expr does not read one: it does not name %s", key, column.Name)
		}
	}
	lookup := column.Lookup
	if lookup == nil || n.get("lookup").faulty {
		return
	}
	if column.Default != nil {
		p.fault(n.key("default"), "a lookup gives -2 for NULL; to look up a default in its place, write expr: coalesce(%s, ...)", column.Name)
	}
	if declared, _ := rows.ParseType(column.Type); declared.Kind != rows.Text && !declared.Kind.Numeric() {
		p.fault(n.get("type"), "a lookup may give -1 or -2, so its column needs to be text or a number, not %s", declared)
	}
	n = n.get("lookup")
	engines := p.database(n.get("connection"), cmp.Or(lookup.Connection, load.To.Connection))
	for key, name := range map[string]string{"table": lookup.Table, "key": lookup.Key, "value": lookup.Value} {
		if p.filled(n, key, name) {
			p.template(n.get(key), name, macros.Name)
		}
	}
	if n.has("where") {
		p.sql(n.get("where"), lookup.Where, engines, macros, oneStatement)
	}
}

func (p *parser) checkSummary(n *node, load *Load, macros calendar.Macros) {
	summary := load.Summary
	if n.faulty {
		return
	}
	if to := n.get("to"); p.filled(to, "table", summary.To.Table) {
		p.template(to.get("table"), summary.To.Table, macros.Name)
		if strings.EqualFold(summary.To.Table, load.To.Table) {
			p.fault(to, "the summary needs a table of its own")
		}
		if cmp.Or(summary.To.Connection, load.To.Connection) != load.To.Connection {
			p.fault(to.get("connection"), "a summary changes in one transaction with its rows, so it needs their connection, %s", load.To.Connection)
		}
	}
	if len(summary.By) == 0 {
		p.fault(n.get("by"), "by needs a column; for one row a cycle, write by: [etl_cycle]")
	}
	if len(summary.Values) == 0 {
		p.fault(n.get("values"), "values needs an entry, such as calls: count(*)")
	}
	seen := nameSet{}
	for i, name := range summary.By {
		at := n.get("by").item(i)
		p.distinct(seen, at, "column", name)
		if load.ColumnNamed(name) < 0 && !strings.EqualFold(name, "etl_cycle") {
			p.fault(at, "%s", load.noColumn(name))
		}
	}
	for _, a := range summary.Aggregates() {
		key, at := n.get("values").key(a.Name), n.get("values", a.Name)
		p.noMacros(key, "a column's name", Scalar(a.Name))
		p.distinct(seen, key, "column", a.Name)
		p.checkAggregate(at, a, load)
	}
}

func (p *parser) checkAggregate(n *node, a Aggregate, load *Load) {
	switch at := load.ColumnNamed(a.Column); {
	case a.Function == "":
		p.fault(n, "%s needs to be count(*), or the count, sum, min or max of one column, as in sum(charge)", a.Name)
	case a.Column == "":
	case at < 0:
		p.fault(n, "%s", load.noColumn(a.Column))
	default:
		t, _ := rows.ParseType(load.Columns[at].Type)
		if a.Function == "sum" && t.Kind != rows.Int && t.Kind != rows.Decimal {
			p.fault(n, "sum needs an int or decimal column, but %s is %s", a.Column, t)
		} else if a.Function != "count" && !t.Kind.Numeric() && !t.Kind.Temporal() {
			p.fault(n, "%s needs a number, date or time, but %s is %s", a.Function, a.Column, t)
		}
	}
}
