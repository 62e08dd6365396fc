package selects

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// source is a table or subquery after FROM, with the name by which the query refers to it.
type source struct {
	path []string
	Result
}

func (r *reader) from(n nodes, s *scope) {
	for _, item := range n.list() {
		s.all = r.beside(s.all, r.joined(item, s))
	}
}

func (r *reader) beside(left, right Result) Result {
	if !r.spend(len(left.Columns) + len(right.Columns) + len(left.Tables) + len(left.Rest)) {
		return Result{}
	}
	return Result{
		Columns: slices.Concat(left.Columns, right.Columns), Rest: slices.Concat(left.Rest, right.Rest),
		Tables: distinct(slices.Concat(left.Tables, right.Tables)),
	}
}

var (
	joinWords     = []string{"join", "apply", "straight_join"}
	joinModifiers = []string{"natural", "left", "right", "full", "inner", "outer", "cross"}
	// notAliases may follow a table that has no alias.
	notAliases = slices.Concat(joinModifiers, []string{
		"on", "using", "with", "for", "use", "force", "ignore", "tablesample", "partition", "indexed", "not", "option",
	})
)

// joined reads tables with JOIN between them, and adds each to the scope's sources.
func (r *reader) joined(n nodes, s *scope) Result {
	end := n.index(joinWords...)
	left := r.factor(n[:end], s, false)
	for end < len(n) && r.fault == "" {
		start := end
		for n.keyword(start-1, joinModifiers...) {
			start--
		}
		how := n[start : end+1]
		n = n[end+1:]
		end = n.index(joinWords...)
		before := s.all
		s.all = r.beside(before, left) // for a lateral subquery
		right := r.factor(n[:end], s, how.is(len(how)-1, "apply"))
		s.all = before
		var shared []string
		if using := n[:end].index("using"); using < end {
			shared = n.at(using + 1).inner.names()
		} else if how.is(0, "natural") {
			shared = r.sharedNames(left, right)
		}
		left = r.join(left, right, shared, how)
	}
	return left
}

func (r *reader) sharedNames(left, right Result) (names []string) {
	if len(left.Rest)+len(right.Rest) > 0 {
		r.fail("a NATURAL JOIN is of a table whose columns are not known")
	}
	for _, column := range left.Columns {
		if r.spend(len(right.Columns)) && right.Has(column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// join makes one column of each name that USING lists.
func (r *reader) join(left, right Result, shared []string, how nodes) Result {
	result := r.beside(left, right)
	var columns []Column
	for _, name := range shared {
		if !r.spend(len(result.Columns) + len(result.Rest)) {
			break
		}
		column := Column{Name: name, Value: left.Value(name)}
		if how.index("right") < len(how) {
			column.Value = right.Value(name)
		} else if how.index("full") < len(how) {
			column.Value = r.merged(column.Value, right.Value(name))
		}
		same := func(other Column) bool { return strings.EqualFold(other.Name, name) }
		place := slices.IndexFunc(result.Columns, same)
		result.Columns = slices.DeleteFunc(result.Columns, same)
		// SQLite leaves it where the left table has it. The others put it first.
		if r.engine == sqltext.SQLite && place >= 0 {
			result.Columns = slices.Insert(result.Columns, place, column)
		} else {
			columns = append(columns, column)
		}
	}
	result.Columns = append(columns, result.Columns...)
	return result
}

// factor reads one table, subquery or function, with its alias. It ignores hints and the join's condition.
func (r *reader) factor(n nodes, s *scope, lateral bool) (result Result) {
	if n.is(0, "lateral", "only") {
		n, lateral = n[1:], lateral || n.is(0, "lateral")
	}
	path, i := n.path(0)
	var call nodes
	switch {
	case n.index("pivot", "unpivot", "match_recognize") < len(n):
		r.fail("Weir does not follow PIVOT, UNPIVOT or MATCH_RECOGNIZE")
	case n.is(0, "(") && n[0].inner.isQuery() && lateral:
		result = r.query(n[0].inner, s)
	case n.is(0, "(") && n[0].inner.isQuery():
		result = r.query(n[0].inner, s.outer)
	case n.is(0, "("):
		for _, item := range n[0].inner.list() {
			result = r.beside(result, r.joined(item, s))
		}
	case !n.at(0).isName() || n.is(i, "."):
		r.fail("FROM has something that Weir cannot read")
	case n.is(i, "("):
		call, i = n[:i+1], i+1
		result.Rest = []Rest{{Doubt: "Weir does not know the columns of the function " + strings.Join(path, ".")}}
		if n.is(i, "with") && n.is(i+1, "ordinality") {
			i += 2
		}
	default:
		result = r.lookUp(path, r.source(n[:i]), s)
	}
	if n.is(i, "as") {
		i++
	}
	if n.at(i).isName() && !n.is(i, notAliases...) {
		path = []string{n[i].name()}
		// On SQL Server, brackets after a table's alias hold hints.
		hinted := r.engine == sqltext.SQLServer && !n.is(0, "(") && call == nil
		if n.is(i+1, "(") && !hinted {
			names := n[i+1].inner.names()
			if call != nil {
				result = r.ofFunction(call, names, s)
			}
			result = renamed(result, names)
		}
	}
	s.sources = append(s.sources, source{path, result})
	return result
}

// ofFunction describes the rows of a call such as unnest(tags), whose columns the query names.
func (r *reader) ofFunction(call nodes, names []string, s *scope) (result Result) {
	arguments := r.read(call, s).value()
	for _, name := range names {
		own := Value{Kind: Computed, Expressions: []Expression{{name, r.source(call)}}}
		result.Columns = append(result.Columns, Column{Name: name, Value: r.merged(own, arguments)})
	}
	return result
}

// lookUp finds a query that WITH has named, or else a table.
func (r *reader) lookUp(path []string, written string, s *scope) Result {
	name := strings.ToLower(path[0])
	for ; s != nil && len(path) == 1; s = s.outer {
		if result, found := s.queries[name]; found {
			return result
		}
	}
	if len(path) == 1 && name == "dual" {
		return Result{}
	}
	result := r.table(written)
	r.spend(len(result.Columns))
	return result
}

// qualified finds the source that the t of t.id stands for.
func (r *reader) qualified(path []string, s *scope) Result {
	for ; s != nil && r.spend(len(s.sources)); s = s.outer {
		var found []Result
		for _, source := range s.sources {
			shared := min(len(path), len(source.path))
			if slices.EqualFunc(path[len(path)-shared:], source.path[len(source.path)-shared:], strings.EqualFold) {
				if len(path) == len(source.path) {
					return source.Result
				}
				found = append(found, source.Result)
			}
		}
		if len(found) == 1 {
			return found[0]
		} else if len(found) > 1 {
			break
		}
	}
	return Result{Rest: []Rest{{Doubt: "Weir cannot tell which table " + strings.Join(path, ".") + " is"}}}
}

// resolve finds the column that a name in an expression stands for.
func (r *reader) resolve(path []string, s *scope) Value {
	name := path[len(path)-1]
	if len(path) > 1 {
		source := r.qualified(path[:len(path)-1], s)
		r.spend(len(source.Columns) + len(source.Rest))
		return source.Value(name)
	}
	// An inner table whose columns are not known may have the name, or leave it to an outer one.
	var candidates Result
	for ; s != nil && r.spend(len(s.all.Columns)+len(s.all.Rest)+len(s.sources)); s = s.outer {
		isAlias := func(source source) bool { return strings.EqualFold(source.path[len(source.path)-1], name) }
		switch known := s.all.Has(name); {
		case known && len(candidates.Rest) == 0:
			return s.all.Value(name)
		case known:
			return doubt("%s may be a column of a subquery's table, or of the query around it", name)
		case r.engine == sqltext.Postgres && slices.ContainsFunc(s.sources, isAlias):
			return doubt("%s may be a column, or a whole row", name)
		}
		candidates.Rest = append(candidates.Rest, s.all.Rest...)
	}
	return candidates.Value(name)
}
