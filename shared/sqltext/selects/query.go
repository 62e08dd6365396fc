package selects

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// scope is what the names in one part of a query may stand for.
type scope struct {
	outer *scope
	// queries are those that WITH names, in lower case.
	queries map[string]Result
	// sources are the tables after FROM, and all their joined result.
	sources []source
	all     Result
	windows map[string]nodes
}

var setOperators = []string{"union", "intersect", "except", "minus"}

func (r *reader) query(n nodes, outer *scope) Result {
	if n.is(0, "with") {
		outer = &scope{outer: outer, queries: map[string]Result{}}
		n = r.with(n[1:], outer)
	}
	end := n.index(setOperators...)
	result, subtracting := r.term(n[:end], outer), false
	for end < len(n) && r.spend(len(result.Columns)) {
		// The rows of an EXCEPT are only taken away, and so are those of an INTERSECT that binds to it.
		subtracting = n.is(end, "except", "minus") || subtracting && n.is(end, "intersect")
		if n = n[end+1:]; n.is(0, "all", "distinct") {
			n = n[1:]
		}
		end = n.index(setOperators...)
		term := r.term(n[:end], outer)
		r.noteCrossing(result, term)
		if !subtracting {
			result = r.union(result, term)
		}
	}
	return result
}

// with puts the named queries in the scope, and gives what follows them.
func (r *reader) with(n nodes, s *scope) nodes {
	recursive := n.is(0, "recursive")
	if recursive {
		n = n[1:]
	}
	// Only these two engines need the word.
	recursive = recursive || r.engine != sqltext.Postgres && r.engine != sqltext.MySQL
	for {
		name, i := strings.ToLower(n.at(0).name()), 1
		var columns []string
		if n.is(i, "(") {
			columns, i = n[i].inner.names(), i+1
		}
		for n.is(i, "as", "not", "materialized") {
			i++
		}
		if !n.is(i, "(") {
			r.fail("Weir does not know this form of WITH")
			return nil
		}
		body := n[i].inner
		if anchor := body.index(setOperators...); recursive && anchor < len(body) && r.mentions(body[anchor:], name) {
			// Each round may carry a value into a further column.
			s.queries[name] = renamed(r.query(body[:anchor], s), columns)
			for before := -1; before < s.queries[name].size() && r.fault == ""; {
				before = s.queries[name].size()
				s.queries[name] = renamed(r.query(body, s), columns)
			}
		} else {
			s.queries[name] = renamed(r.query(body, s), columns)
		}
		if !n.is(i+1, ",") {
			return n[i+1:]
		}
		n = n[i+2:]
	}
}

func (r *reader) mentions(n nodes, name string) bool {
	return r.spend(len(n)) && slices.ContainsFunc(n, func(one node) bool {
		return strings.EqualFold(one.name(), name) || r.mentions(one.inner, name)
	})
}

func (r Result) size() (size int) {
	for _, column := range r.Columns {
		size += column.size()
	}
	return size
}

// renamed gives names to the first columns.
func renamed(result Result, names []string) Result {
	if len(names) == 0 {
		return result
	}
	if len(result.Rest) > 0 || len(names) > len(result.Columns) {
		const why = "columns are renamed by their places, which are not known"
		result = Result{Tables: result.Tables, Rest: []Rest{{Doubt: why}}}
		for _, name := range names {
			result.Columns = append(result.Columns, Column{Name: name, Value: doubt(why)})
		}
		return result
	}
	result.Columns = slices.Clone(result.Columns)
	for i, name := range names {
		result.Columns[i].Name = name
	}
	return result
}

// union pairs the columns by their places.
func (r *reader) union(first, second Result) Result {
	const why = "a union pairs columns by their places, which are not known"
	r.spend(len(first.Tables) + len(second.Tables))
	result := Result{Tables: distinct(slices.Concat(first.Tables, second.Tables))}
	paired := len(first.Rest)+len(second.Rest) == 0 && len(first.Columns) == len(second.Columns)
	for i, column := range first.Columns {
		other := doubt(why)
		if paired {
			other = second.Columns[i].Value
		}
		var both Value
		if column.Kind != Copy || other.Kind != Copy {
			// Or else one part's expression would seem to be the whole.
			both.Expressions = []Expression{{SQL: "… union …"}}
		}
		result.Columns = append(result.Columns, Column{column.Name, r.merged(both, column.Value, other), column.ofTable})
	}
	if len(first.Rest) > 0 {
		result.Rest = []Rest{{Doubt: why}}
	}
	return result
}

// term reads one part of a union.
func (r *reader) term(n nodes, outer *scope) Result {
	switch {
	case !r.spend(len(n)):
	case n.is(0, "select"):
		return r.selection(n[1:], outer)
	case n.is(0, "("):
		return r.query(n[0].inner, outer)
	case n.is(0, "table"):
		return r.joined(n[1:], &scope{outer: outer})
	case n.is(0, "values"):
		return r.values(n[1:], outer)
	default:
		r.fail("it is not a SELECT that Weir can read")
	}
	return Result{}
}

// values leaves out the constants, which may be many, and are rows of data.
func (r *reader) values(n nodes, outer *scope) (result Result) {
	var cells [][]Value
	for _, row := range n.list() {
		for i, cell := range row.at(len(row) - 1).inner.list() {
			if i == len(cells) {
				cells = append(cells, []Value{{Kind: Computed, Expressions: []Expression{{SQL: "values (…)"}}}})
			}
			cells[i] = append(cells[i], r.read(cell, outer).value())
		}
	}
	for _, column := range cells {
		result.Columns = append(result.Columns, Column{Value: r.merged(column...)})
	}
	if r.engine == sqltext.Postgres || r.engine == sqltext.SQLite {
		for i := range result.Columns {
			result.Columns[i].Name = "column" + strconv.Itoa(i+1)
		}
	}
	return result
}

// clause gives the place of the first clause that follows a select list or its tables, or else the length.
func (n nodes) clause() int {
	for i := range n {
		switch {
		case n.keyword(i, "from") && !n.is(i-1, "distinct"), n.keyword(i, "where", "having", "into"),
			n.keyword(i, "group", "order", "connect") && n.is(i+1, "by"),
			n.keyword(i, "start") && n.is(i+1, "with"),
			n.keyword(i, "window") && n.is(i+2, "as"),
			n.keyword(i, "fetch") && n.is(i+1, "first", "next"),
			n.keyword(i, "limit", "offset") && i > 0 && !n.is(i-1, ",") && n.at(i+1).kind == sqltext.Word && !n.is(i+1, "from", "as"):
			return i
		}
	}
	return len(n)
}

// selection reads what follows the word SELECT.
func (r *reader) selection(n nodes, outer *scope) Result {
	n = r.withoutModifiers(n)
	s, end := &scope{outer: outer, windows: map[string]nodes{}}, n.clause()
	if rest := n[end:]; rest.is(0, "from") {
		r.from(rest[1:1+rest[1:].clause()], s)
		for i := rest.index("window") + 1; rest.is(i+1, "as"); i += 4 {
			s.windows[strings.ToLower(rest[i].name())] = rest.at(i + 2).inner
		}
	} else if rest.is(0, "into") {
		r.fail("it is not a SELECT that Weir can read")
	}
	result := Result{Tables: s.all.Tables}
	for _, item := range n[:end].list() {
		path, after := item.path(0)
		if after < len(item) || !item.is(after-1, "*") {
			result.Columns = append(result.Columns, r.column(item, s))
			continue
		}
		all := s.all
		if len(path) > 1 {
			all = r.qualified(path[:len(path)-1], s)
		}
		if !r.spend(len(all.Columns) + len(all.Rest)) {
			break
		}
		result.Columns, result.Rest = append(result.Columns, all.Columns...), append(result.Rest, all.Rest...)
	}
	return result
}

func (r *reader) withoutModifiers(n nodes) nodes {
	for {
		switch {
		case n.is(0, "distinct") && n.is(1, "on"):
			n = n.from(3)
		case r.engine == sqltext.SQLServer && (n.is(0, "top") || n.is(0, "with") && n.is(1, "ties")):
			n = n.from(2)
		case n.is(0, "distinct", "all", "unique"), r.engine == sqltext.SQLServer && n.is(0, "percent"),
			r.engine == sqltext.MySQL && n.is(0, "distinctrow", "high_priority", "straight_join", "sql_no_cache",
				"sql_cache", "sql_small_result", "sql_big_result", "sql_buffer_result", "sql_calc_found_rows"):
			n = n[1:]
		default:
			return n
		}
	}
}

// column reads one item of a select list.
func (r *reader) column(item nodes, s *scope) Column {
	name := ""
	if last := len(item) - 1; item.is(last-1, "as") {
		name, item = item[last].name(), item[:last-1]
	} else if r.engine == sqltext.SQLServer && item.is(1, "=") {
		name, item = item[0].name(), item[2:]
	}
	read := r.read(item, s)
	if name == "" && read.endsInAlias {
		name, item = item[len(item)-1].name(), item[:len(item)-1]
	}
	if len(item) == 0 || item.is(0, "*") {
		r.fail("a select list has an item that Weir cannot read")
		return Column{}
	}
	for len(item) == 1 && item.is(0, "(") && len(item[0].inner) > 0 && !item[0].inner.isQuery() {
		item = item[0].inner
	}
	path, end := item.path(0)
	if end == len(item) && read.columns == 1 && item[0].isName() {
		return Column{Name: cmp.Or(name, path[len(path)-1]), Value: read.value()}
	}
	if name == "" {
		// PostgreSQL names a call after its function, and a cast after its column. Others take the text.
		name = r.source(item)
		if r.engine == sqltext.Postgres && item[0].isName() && item.is(end, "(", ":") && !item.is(0, "cast", "case") &&
			(end == len(item)-1 || item.is(end+1, ":", "over", "filter")) {
			name = path[len(path)-1]
		}
	}
	own := Value{Kind: Computed, Expressions: []Expression{{name, r.source(item)}}}
	return Column{Name: name, Value: r.merged(own, read.value())}
}
