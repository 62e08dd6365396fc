package wide

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// clauses are the words that can follow a column or a table, and are not its alias.
var clauses = strings.Fields(`from where group having window order limit union intersect except returning set
	on using join natural left right full inner cross indexed not`)

func isAlias(t *token) bool { return t.isName() && !slices.Contains(clauses, t.word) }

func (r *rewriter) alias() (name string, given bool) {
	if r.take("as") || isAlias(r.peek(0)) {
		return r.next().name(), true
	}
	return "", false
}

func (r *rewriter) seesQuery() bool { return r.sees("select", "values", "with") }

// query parses a whole SELECT, and returns its columns.
func (r *rewriter) query(outer *scope) []*value { return r.compound(r.with(outer), nil) }

// with notes where each table of a WITH is defined. It is parsed at its first use, since it may use a later one.
func (r *rewriter) with(outer *scope) *scope {
	if !r.take("with") {
		return outer
	}
	r.take("recursive")
	in := &scope{outer: outer, defined: map[string]*definition{}}
	r.list(func() {
		name := r.next().name()
		table := &definition{in: in, names: r.names()}
		r.skipTo("(")
		table.position = r.at + 1
		r.skip()
		in.defined[strings.ToLower(name)] = table
	})
	return in
}

// definition is a table of a WITH.
type definition struct {
	in       *scope
	position int
	names    []string
	// columns are set once its first SELECT has been parsed, so that a recursive one can use them.
	columns []*value
	// open is set while it is being parsed, and recursive if it was used in that time.
	open, recursive bool
}

func (r *rewriter) defined(table *definition) []*value {
	if table.open || table.columns != nil {
		table.recursive = table.recursive || table.open
		return table.columns
	}
	table.open = true
	r.revisit(table.position, func() {
		final := outputs(r.compound(r.with(table.in), func(sofar []*value) {
			if !table.recursive {
				table.columns = outputs(sofar, table.names)
			}
		}), table.names)
		if table.recursive && !slices.EqualFunc(final, table.columns, func(a, b *value) bool { return a.wide == b.wide }) {
			r.fail(errRecursive)
		}
		table.columns = final
		r.expect(")")
	})
	table.open = false
	return table.columns
}

// outputs describes the columns of a query to the one that selects from it. names, if given, renames them.
func outputs(columns []*value, names []string) []*value {
	described := make([]*value, len(columns))
	seen := map[string]int{}
	for i, column := range columns {
		name := column.column
		if i < len(names) {
			name = names[i]
		}
		// SQLite calls a second column id id:1.
		earlier := seen[strings.ToLower(name)]
		seen[strings.ToLower(name)]++
		if earlier > 0 {
			name += ":" + strconv.Itoa(earlier)
		}
		described[i] = &value{column: name, wide: column.wide, declared: column.declared, indexed: column.indexed}
	}
	return described
}

// compound parses SELECTs with UNION and the like between them, and any ORDER BY and LIMIT. It tells progress, if that
// is set, of the columns after each.
func (r *rewriter) compound(outer *scope, progress func([]*value)) []*value {
	columns, in := r.selection(outer)
	united, distinct := false, false
	for r.sees("union", "intersect", "except") {
		if progress != nil {
			progress(columns)
		}
		r.next()
		distinct = !r.take("all") || distinct
		more, _ := r.selection(outer)
		columns, united = r.unite(columns, more), true
	}
	if distinct || united && r.sees("order") {
		r.collateAll(columns)
	}
	if united && r.take("order", "by") {
		// Each key stands for one of the columns, and takes its collation.
		r.skipTo("limit", "on", "returning")
	}
	r.orderBy(in, columns)
	if r.take("limit") {
		r.expressions(outer)
		if r.take("offset") {
			r.expression(outer)
		}
	}
	return columns
}

// unite adds to some columns the arms of others.
func (r *rewriter) unite(columns, more []*value) []*value {
	for i := range min(len(columns), len(more)) {
		column, joint := columns[i], value{}
		r.choose(&joint, column, more[i])
		column.arms = append(column.arms, more[i].arms...)
		column.wide, column.declared = joint.wide, joint.declared
		column.indexed = column.indexed && more[i].indexed
		column.null, column.collated = column.null && more[i].null, false
	}
	return columns
}

func (r *rewriter) collateAll(values []*value) {
	for _, v := range values {
		r.collate(v)
	}
}

// columnOf makes an expression a column of a query.
func columnOf(v *value, name string) *value {
	return &value{arms: []*value{v}, column: name, wide: v.wide, declared: v.declared, null: v.null, indexed: v.indexed}
}

// selection parses one SELECT or VALUES, without what applies to a whole compound.
func (r *rewriter) selection(outer *scope) (columns []*value, in *scope) {
	in = &scope{outer: outer}
	if r.take("values") {
		return r.values(in), in
	}
	r.expect("select")
	distinct := r.take("distinct")
	r.take("all")
	// The names in the columns are those of the FROM that follows them.
	start := r.at
	r.skipToFrom()
	var conditions []int
	if r.take("from") {
		conditions = r.from(in)
		r.revisit(start, func() {
			columns = r.columns(in)
			r.expect("from")
		})
	} else {
		r.at = start
		columns = r.columns(in)
	}
	in.aliases = columns
	r.conditions(in, conditions)
	if distinct {
		r.collateAll(columns)
	}
	r.grouping(in, columns)
	return columns, in
}

// skipToFrom stops at the FROM of the statement, if it has one, and not at that of IS DISTINCT FROM.
func (r *rewriter) skipToFrom() {
	r.skipTo("from", "union", "intersect", "except")
	if r.previous().word == "distinct" && r.take("from") {
		r.skipToFrom()
	}
}

func (r *rewriter) values(in *scope) (columns []*value) {
	r.list(func() {
		var row []*value
		r.expect("(")
		for i, v := range r.expressions(in) {
			row = append(row, columnOf(v, fmt.Sprint("column", i+1)))
		}
		r.expect(")")
		if columns == nil {
			columns = row
		} else {
			columns = r.unite(columns, row)
		}
	})
	return columns
}

// columns parses the list of a SELECT or a RETURNING.
func (r *rewriter) columns(in *scope) (columns []*value) {
	r.list(func() {
		if r.sees("*") || r.peek(1).word == "." && r.peek(2).word == "*" {
			columns = append(columns, r.star(in)...)
			return
		}
		v := r.expression(in)
		name, given := r.alias()
		if !given && r.err == nil {
			name = v.column
			if name == "" {
				name = r.source(v)
			}
			// Without an alias, SQLite would name the column after its new SQL.
			v.last.alias = " as " + quote(name)
		}
		columns = append(columns, columnOf(v, name))
	})
	return columns
}

// grouping parses from WHERE to WINDOW.
func (r *rewriter) grouping(in *scope, columns []*value) {
	if r.take("where") {
		r.expression(in)
	}
	if r.take("group", "by") {
		r.list(func() { r.key(in, columns, false) })
	}
	if r.take("having") {
		r.expression(in)
	}
	if r.take("window") {
		r.list(func() {
			r.next()
			r.expect("as")
			r.window(in)
		})
	}
}

// orderBy parses an ORDER BY, if there is one, and tells whether it has a wide key.
func (r *rewriter) orderBy(in *scope, columns []*value) (wide bool) {
	if !r.take("order", "by") {
		return false
	}
	r.list(func() {
		wide = r.key(in, columns, true).wide || wide
		_ = r.take("asc") || r.take("desc")
		_ = r.take("nulls", "first") || r.take("nulls", "last")
	})
	return wide
}

// key parses a term of ORDER BY or GROUP BY, which may be the number of a column. In the first, a column's alias hides
// a table's column of that name.
func (r *rewriter) key(in *scope, columns []*value, byAlias bool) *value {
	start := r.at
	for r.take("(") {
		continue
	}
	term := r.next()
	for depth := term.index - start; depth > 0 && r.sees(")"); depth-- {
		r.next()
	}
	alone := r.at-term.index-1 == term.index-start && (r.sees("collate") || precedence[r.peek(0).word] == 0) && !r.sees("(", ".")
	position, _ := strconv.Atoi(term.word)
	if byAlias && (term.kind == sqltext.Word || term.kind == sqltext.QuotedName) {
		position = 1 + slices.IndexFunc(columns, func(c *value) bool { return strings.EqualFold(c.column, term.name()) })
	}
	if !alone || position < 1 || position > len(columns) {
		r.at = start
		key := r.expression(in)
		r.collate(key)
		return key
	}
	column := columns[position-1]
	r.collate(column)
	if r.take("collate") {
		name := r.next()
		if column.wide {
			name.text = Collation
		}
	}
	return column
}
