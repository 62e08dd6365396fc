package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/formats/delimited"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/suggest"
)

func (p *parser) resolveLoad(n *node, load *Load) {
	p.resolveIncremental(n, load)
	load.Mode = cmp.Or(load.Mode, Append)
	p.checkSource(n, load)
	if !load.From.InDatabase() && load.From.Header != nil && !*load.From.Header && len(load.From.Fields) == 0 && !n.has("columns") {
		p.fault(n.get("from", "header"), "a file without a header needs columns, in the order of its fields")
	}
	if load.To.Where != "" && load.Mode == Append && !n.get("mode").faulty {
		p.fault(n.get("to", "where"), "where confines replace, upsert and sync to a slice of the table, but this load appends")
	}
	p.resolveMerge(n, load)
	p.checkShare(n, "max_rejects", load.MaxRejects)
	p.checkTotals(n, load, p.checkColumns(n.get("columns"), load.Columns))
}

// fileKeys are the keys of a source that say how to read a file.
var fileKeys = []string{"wait", "ready", "format", "encoding", "delimiter", "header", "pick", "member", "sheet", "record", "fields", "unit", "control"}

func (p *parser) checkSource(n *node, load *Load) {
	if !n.has("from") {
		return
	}
	from := n.get("from")
	given := slices.DeleteFunc([]string{"file", "table", "query"}, func(key string) bool { return !from.has(key) })
	switch {
	case len(given) == 0:
		p.fault(from, "from needs a file, a table or a query")
	case len(given) > 1:
		p.fault(from.key(given[1]), "from has both %s and %s; keep one", given[0], given[1])
	case given[0] == "file":
		p.checkFileSource(from, load.From)
	default:
		p.checkDatabaseSource(from, load)
	}
}

func (p *parser) checkDatabaseSource(n *node, load *Load) {
	for _, key := range fileKeys {
		if n.has(key) {
			p.fault(n.key(key), "%s is for a file, but this load reads from a database", key)
		}
	}
	if !n.has("connection") {
		p.fault(n, "from needs the connection that holds the table or runs the query")
	}
}

func (p *parser) checkFileSource(n *node, from Source) {
	if n.has("where") {
		p.fault(n.key("where"), "where picks rows of a table or query, but this load reads a file")
	}
	if n.has("row_security") {
		p.fault(n.key("row_security"), "row_security is for a table or query, but this load reads a file")
	}
	p.location(n, from.Connection)
	p.checkFormat(n, from)
	if _, err := rows.Encoding(from.Encoding); err != nil {
		p.fault(n.get("encoding"), "%v", err)
	}
	if _, err := delimited.Delimiter(from.Delimiter); err != nil && n.has("delimiter") {
		p.fault(n.get("delimiter"), "%v", err)
	}
}

// checkColumns returns the columns' types by lower-case name. One that is faulty has no kind.
func (p *parser) checkColumns(n *node, columns Columns) map[string]rows.Type {
	types, seen := map[string]rows.Type{}, nameSet{}
	for _, column := range columns {
		key, at := n.key(column.Name), n.get(column.Name)
		if strings.TrimSpace(column.Name) == "" {
			p.fault(key, "a column needs a name")
		}
		p.noMacros(key, "a column's name", Scalar(column.Name))
		p.distinct(seen, key, "column", column.Name)
		parsed, err := rows.ParseType(column.Type)
		if err != nil {
			p.fault(at.get("type"), "%v", err)
		} else if err := rows.CheckFormat(parsed, column.Format); err != nil {
			p.fault(at.get("format"), "%v", err)
		}
		types[strings.ToLower(column.Name)] = parsed
	}
	return types
}

func (p *parser) checkTotals(n *node, load *Load, types map[string]rows.Type) {
	if len(load.Columns) == 0 {
		return
	}
	names := make([]string, len(load.Columns))
	for i, column := range load.Columns {
		names[i] = column.Name
	}
	for i, name := range load.Totals {
		at := n.get("totals").item(i)
		if found, ok := types[strings.ToLower(name)]; !ok && !p.full() {
			p.fault(at, "%q is not one of this load's columns%s", name, suggest.Hint(name, names))
		} else if found.Kind != rows.Other && found.Kind != rows.Int && found.Kind != rows.Decimal {
			p.fault(at, "totals needs an int or decimal column, but %s is %s", name, found)
		}
	}
}

func (p *parser) checkLoad(n *node, load *Load, macros calendar.Macros) {
	if !n.has("from") {
		return
	}
	from, to := n.get("from"), n.get("to")
	if from.has("file") && p.filled(from, "file", load.From.File) {
		p.template(from.get("file"), load.From.File, macros.Path)
	}
	p.checkPath(from, "ready", load.From.Ready, macros)
	if c := load.From.Control; c != nil && c.File != "" {
		p.template(from.get("control", "file"), c.File, macros.Path)
	}
	engines := p.database(to.get("connection"), load.To.Connection)
	source := engines
	if load.From.InDatabase() && from.has("connection") && load.From.Connection != load.To.Connection {
		source = p.database(from.get("connection"), load.From.Connection)
	}
	if from.has("table") && p.filled(from, "table", load.From.Table) {
		p.template(from.get("table"), load.From.Table, macros.Name)
	}
	if from.has("query") && p.filled(from, "query", load.From.Query) {
		p.sql(from.get("query"), load.From.Query, source, macros, oneStatement)
	}
	if from.has("where") {
		p.sql(from.get("where"), load.From.Where, source, macros, oneStatement)
	}
	if p.filled(to, "table", load.To.Table) {
		p.template(to.get("table"), load.To.Table, macros.Name)
	}
	if to.has("where") {
		p.sql(to.get("where"), load.To.Where, engines, macros, oneStatement)
	}
}
