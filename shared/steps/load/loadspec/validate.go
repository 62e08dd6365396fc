package loadspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats/delimited"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/suggest"
)

// Resolve implements spec.Resolver.
func (load *Load) Resolve(c spec.Checker, n *decode.Node) {
	if from := n.Get("from"); from.Has("query_file") && !from.Has("query") {
		load.From.Query = c.File(from.Get("query_file")).Text
	}
	resolveIncremental(n, load)
	load.Mode = cmp.Or(load.Mode, spec.Append)
	resolveEnds(n.Get("from"), &load.From)
	checkSource(c, n, load)
	if load.From.ByPlace() && !n.Has("columns") {
		n.Get("from", "header").Fault("a file without a header needs columns, in the order of its fields")
	}
	if load.To.Where != "" && load.Mode == spec.Append && !n.Get("mode").Faulty() {
		n.Get("to", "where").Fault("where confines replace, upsert and sync to a slice of the table, " +
			"but this load appends")
	}
	resolveMerge(n, load)
	checkShare(n, "max_rejects", load.MaxRejects)
	for i, column := range load.Columns {
		resolveAlternatives(n.Get("columns", column.Name), &load.Columns[i], load.From)
	}
	checkTotals(n, load, checkColumns(n.Get("columns"), load.Listed()))
}

// fileKeys are the keys of a source that say how to read a file.
var fileKeys = []string{
	"wait", "ready", "format", "encoding", "delimiter", "quote", "header", "footer", "unended", "pick", "member", "sheet",
	"record", "fields", "unit", "control",
}

func checkSource(c spec.Checker, n *decode.Node, load *Load) {
	if !n.Has("from") {
		return
	}
	from := n.Get("from")
	given := slices.DeleteFunc([]string{"file", "table", "query", "query_file"}, func(key string) bool { return !from.Has(key) })
	switch {
	case len(given) == 0:
		from.Fault("from needs a file, a table or a query")
	case len(given) > 1:
		from.Key(given[1]).Fault("from has both %s and %s; keep one", given[0], given[1])
	case given[0] == "file":
		checkFileSource(c, from, load.From)
	default:
		checkDatabaseSource(from, load)
	}
}

func checkDatabaseSource(n *decode.Node, load *Load) {
	for _, key := range fileKeys {
		if n.Has(key) {
			n.Key(key).Fault("%s is for a file, but this load reads from a database", key)
		}
	}
	if !n.Has("connection") {
		n.Fault("from needs the connection that holds the table or runs the query")
	}
}

func checkFileSource(c spec.Checker, n *decode.Node, from Source) {
	if n.Has("where") {
		n.Key("where").Fault("where picks rows of a table or query, but this load reads a file")
	}
	if n.Has("row_security") {
		n.Key("row_security").Fault("row_security is for a table or query, but this load reads a file")
	}
	c.Location(n, from.Connection)
	checkFormat(n, from)
	if _, err := rows.Encoding(from.Encoding); err != nil {
		n.Get("encoding").Fault("%v", err)
	}
	if _, err := delimited.Delimiter(from.Delimiter); err != nil && n.Has("delimiter") {
		n.Get("delimiter").Fault("%v", err)
	}
}

// checkColumns returns the columns' types by lower-case name. One that is faulty has no kind.
func checkColumns(n *decode.Node, columns Columns) map[string]rows.Type {
	types, seen := map[string]rows.Type{}, decode.Distinct{}
	for _, column := range columns {
		key, at := n.Key(column.Name), n.Get(column.Name)
		if strings.TrimSpace(column.Name) == "" {
			key.Fault("a column needs a name")
		}
		spec.RefuseMacros(key, "a column's name", column.Name)
		seen.Add(key, "column", column.Name)
		parsed, err := rows.ParseType(column.Type)
		if err != nil {
			at.Get("type").Fault("%v", err)
		}
		for i, format := range column.Format {
			if unfit := rows.CheckFormat(parsed, format); unfit != nil && err == nil {
				at.Get("format").Item(i).Fault("%v", unfit)
			}
		}
		types[strings.ToLower(column.Name)] = parsed
	}
	return types
}

func checkTotals(n *decode.Node, load *Load, types map[string]rows.Type) {
	if len(load.Listed()) == 0 {
		return
	}
	names := make([]string, len(load.Columns))
	for i, column := range load.Columns {
		names[i] = column.Name
	}
	for i, name := range load.Totals {
		at := n.Get("totals").Item(i)
		if found, ok := types[strings.ToLower(name)]; !ok {
			at.Fault("%q is not one of this load's columns%s", name, suggest.Hint(name, names))
		} else if found.Kind != rows.Other && found.Kind != rows.Int && found.Kind != rows.Decimal {
			at.Fault("totals needs an int or decimal column, but %s is %s", name, found)
		}
	}
}

// Check implements spec.Definition.
func (load *Load) Check(c spec.Checker, n *decode.Node) {
	checkPlaces(c, n, load)
	checkLayout(c, n, load)
	checkCleansing(c, n, load)
	c.TableConventions(n.Get("to", "table"), load.To.Table)
}

// checkPlaces checks the names and the SQL of the source and the target.
func checkPlaces(c spec.Checker, n *decode.Node, load *Load) {
	if !n.Has("from") {
		return
	}
	from, to := n.Get("from"), n.Get("to")
	if from.Has("file") && from.Filled("file", load.From.File) {
		c.Template(from.Get("file"), load.From.File, c.Macros.Path)
	}
	c.Path(from, "ready", load.From.Ready)
	if control := load.From.Control; control != nil && control.File != "" {
		c.Template(from.Get("control", "file"), control.File, c.Macros.Path)
	}
	engines := c.Database(to.Get("connection"), load.To.Connection)
	source := engines
	if load.From.InDatabase() && from.Has("connection") && load.From.Connection != load.To.Connection {
		source = c.Database(from.Get("connection"), load.From.Connection)
	}
	c.Name(from, "table", load.From.Table)
	if from.Has("query") && from.Filled("query", load.From.Query) {
		c.Query(from.Get("query"), load.From.Query, source)
	}
	if from.Has("query_file") {
		CheckQueryFile(c, from.Get("query_file"), source)
	}
	if from.Has("where") {
		c.Query(from.Get("where"), load.From.Where, source)
	}
	c.Name(to, "table", load.To.Table)
	if to.Has("where") {
		c.Query(to.Get("where"), load.To.Where, engines)
	}
}

// CheckQueryFile checks that the file which a node names holds one query, and reports each fault at its place there.
func CheckQueryFile(c spec.Checker, n *decode.Node, engines []string) {
	if file := c.File(n); !file.Faulty() && strings.TrimSpace(file.Text) == "" {
		file.Fault("the file is empty, and should hold one SELECT")
	} else {
		c.Query(file, file.Text, engines)
	}
}
