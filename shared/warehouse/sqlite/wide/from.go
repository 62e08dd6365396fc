package wide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// scope has the names that an expression can use.
type scope struct {
	outer   *scope
	defined map[string]*definition
	sources []*source
	// aliases are the columns of the SELECT, whose names count after those of the sources.
	aliases []*value
}

// source is one table of a FROM.
type source struct {
	name    string
	columns []*value
	// hidden has the names of the columns that any * leaves out. merged has those that a join has made one with an
	// earlier table's.
	hidden, merged []string
	// first and last are its tokens, up to any alias. unnamed is set if it has none, and needs one once it is replaced.
	first, last *token
	unnamed     bool
	// hint is any INDEXED BY or NOT INDEXED, which a subquery cannot have.
	hint []*token
	// replaced is set if a subquery stands in the place of a table or a view.
	replaced bool
}

func named(columns []*value, name string) *value {
	for _, column := range columns {
		if strings.EqualFold(column.column, name) {
			return column
		}
	}
	return nil
}

// reference parses the name of a column.
func (r *rewriter) reference(in *scope, first *token) *value {
	table, name := "", first.name()
	for r.take(".") {
		table, name = name, r.next().name()
	}
	v := r.since(first)
	for ; in != nil; in = in.outer {
		for _, from := range in.sources {
			column := named(from.columns, name)
			if column == nil || table != "" && !strings.EqualFold(table, from.name) {
				continue
			}
			if from.replaced && v.last.index-first.index == 4 {
				// A subquery has no schema.
				first.text, r.tokens[first.index+1].text = "", ""
			}
			return r.like(v, column)
		}
		if column := named(in.aliases, name); column != nil && table == "" {
			r.useAlias(first, column.arms[0])
			return r.like(v, column)
		}
	}
	return v
}

func (r *rewriter) like(v, column *value) *value {
	v.column, v.wide, v.declared, v.indexed = column.column, column.wide, column.declared, column.indexed
	if v.wide {
		r.note(v.column)
	}
	return v
}

// useAlias sees to it that a use of an alias keeps its meaning, should a UNION or an INSERT later make its column wide.
func (r *rewriter) useAlias(use *token, of *value) {
	if of.wide || of.first.index < 0 {
		return
	}
	sql := r.current(of)
	of.aliased = append(of.aliased, func() { use.text = "(" + sql + ")" })
}

// star parses * or table.*, and returns the columns that it stands for.
func (r *rewriter) star(in *scope) (columns []*value) {
	start, table := r.at, ""
	if !r.take("*") {
		table = r.next().name()
		r.expect(".", "*")
	}
	star := r.tokens[start]
	star.text = written(r.tokens[start:r.at])
	erase(r.tokens[start+1 : max(r.at, start+1)])
	for i, from := range in.sources {
		for _, column := range from.columns {
			name := column.column
			if slices.Contains(from.hidden, name) || table == "" && slices.Contains(from.merged, name) ||
				table != "" && !strings.EqualFold(table, from.name) {
				continue
			}
			t := &token{index: -1, text: quote(from.name) + "." + quote(name), alias: " as " + quote(name)}
			if table == "" && slices.ContainsFunc(in.sources[i:], func(s *source) bool { return s.merges(name) }) {
				t.text = quote(name)
			}
			star.columns = append(star.columns, t)
			columns = append(columns, columnOf(r.like(&value{first: t, last: t}, column), name))
		}
	}
	return columns
}

func (s *source) merges(name string) bool {
	return slices.ContainsFunc(s.merged, func(merged string) bool { return strings.EqualFold(merged, name) })
}

var joinWords = []string{"natural", "left", "right", "full", "outer", "inner", "cross"}

// from parses tables and their joins. It returns where each ON is, since one may name a later table.
func (r *rewriter) from(in *scope) (conditions []int) {
	for natural := false; ; {
		before := len(in.sources)
		conditions = append(conditions, r.joined(in)...)
		if r.sees("on") && r.peek(1).word != "conflict" {
			r.next()
			conditions = append(conditions, r.at)
			r.skipTo(",", "on", "join", "natural", "left", "right", "full", "inner", "cross",
				"where", "group", "having", "window", "order", "limit", "union", "intersect", "except", "returning")
		} else if r.take("using") || natural {
			r.using(in.sources[:before], in.sources[before:], r.names())
		}
		natural = false
		for r.sees(joinWords...) {
			natural = r.next().word == "natural" || natural
		}
		if !r.take(",") && !r.take("join") {
			return conditions
		}
	}
}

func (r *rewriter) conditions(in *scope, positions []int) {
	for _, position := range positions {
		r.revisit(position, func() { r.expression(in) })
	}
}

// joined parses one side of a join.
func (r *rewriter) joined(in *scope) (conditions []int) {
	var from *source
	first := r.peek(0)
	switch {
	case !r.take("("):
		from = r.table(in)
	case r.seesQuery():
		from = &source{name: fmt.Sprint("weir_query_", r.at), columns: outputs(r.query(in.outer), nil), unnamed: true}
		r.expect(")")
	default:
		inner := &scope{outer: in.outer}
		conditions = r.from(inner)
		r.expect(")")
		if len(inner.sources) == 1 {
			// SQLite takes one table in brackets for that table, and heeds only an alias outside them.
			from, inner.sources[0].unnamed = inner.sources[0], true
			break
		}
		in.sources = append(in.sources, inner.sources...)
		if name, given := r.alias(); given {
			whole := &source{name: name}
			for _, part := range inner.sources {
				whole.columns = append(whole.columns, part.columns...)
			}
			for _, column := range whole.columns {
				whole.hidden = append(whole.hidden, column.column)
			}
			in.sources = append(in.sources, whole)
		}
		return conditions
	}
	from.first, from.last = first, r.previous()
	if name, given := r.alias(); given {
		from.name, from.unnamed = name, false
	} else if from.unnamed || from.replaced {
		from.last.alias = " as " + quote(from.name)
	} else {
		from.unnamed = true
	}
	start := r.at
	if r.take("indexed", "by") {
		r.next()
	}
	r.take("not", "indexed")
	from.hint = r.tokens[start:r.at]
	if from.replaced {
		erase(from.hint)
	}
	in.sources = append(in.sources, from)
	return nil
}

// using joins by some columns or, if none are named, by all that both sides have.
func (r *rewriter) using(left, right []*source, names []string) {
	for _, from := range right {
		for _, column := range from.columns {
			name := column.column
			at := slices.IndexFunc(left, func(s *source) bool { return named(s.columns, name) != nil })
			if at < 0 || slices.Contains(from.hidden, name) ||
				names != nil && !slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
				continue
			}
			from.merged = append(from.merged, name)
			other := named(left[at].columns, name)
			if !column.wide && !other.wide {
				continue
			}
			r.note(name)
			if column.wide != other.wide || left[at].first == nil || from.first == nil {
				r.fail(errUsing)
				return
			}
			r.collateColumn(left[at], other)
			r.collateColumn(from, column)
		}
	}
}

// collateColumn puts a source inside a subquery that gives one of its columns the collation. Its LIMIT makes SQLite
// index the rows anew, which it will not do for a column that has an index by its text.
func (r *rewriter) collateColumn(from *source, wide *value) {
	var columns []string
	for _, column := range from.columns {
		sql := quote(column.column)
		if column == wide {
			sql += " collate " + Collation + " as " + sql
		}
		columns = append(columns, sql)
	}
	r.wrap(&value{first: from.first, last: from.last}, "(select "+strings.Join(columns, ", ")+" from ", " limit -1)")
	if from.unnamed {
		from.last.alias = " as " + quote(from.name)
	}
	from.replaced = true
	erase(from.hint)
}

// tableName parses a name that may have a schema.
func (r *rewriter) tableName() (schema, name string) {
	name = r.next().name()
	if r.take(".") {
		return name, r.next().name()
	}
	return "", name
}

// table parses the name of a table or a view, or a call that gives rows. It replaces a view that has to be rewritten.
func (r *rewriter) table(in *scope) *source {
	first := r.peek(0)
	schema, name := r.tableName()
	last := r.previous()
	for s := in; s != nil && schema == ""; s = s.outer {
		if table := s.defined[strings.ToLower(name)]; table != nil {
			return &source{name: name, columns: r.defined(table)}
		}
	}
	if r.sees("(") {
		r.arguments(in)
	}
	relation, err := r.catalogue(cmp.Or(schema, r.schema), name)
	if err != nil {
		r.fail(err)
	}
	from, subquery := r.columnsOf(relation, name)
	switch {
	case subquery != "":
		erase(r.tokens[first.index:last.index])
		last.text, from.replaced, r.changed = subquery, true, true
	case r.inView && schema == "" && relation.Schema != "":
		last.text = " " + quote(relation.Schema) + "." + last.text
	}
	return from
}

// columnsOf describes a relation. For a view that SQLite would get wrong, it also gives a subquery to use in its place.
func (r *rewriter) columnsOf(relation Relation, name string) (from *source, subquery string) {
	from = &source{name: name}
	var names, quoted []string
	for _, column := range relation.Columns {
		from.columns = append(from.columns, &value{
			column: column.Name, declared: column.Declared, wide: Is(column.Declared), indexed: column.Indexed,
		})
		names, quoted = append(names, column.Name), append(quoted, quote(column.Name))
		if column.Hidden {
			from.hidden = append(from.hidden, column.Name)
		}
	}
	if relation.View == "" {
		return from, ""
	}
	view := newRewriter(relation.View, r.catalogue)
	view.inView = true
	if relation.Schema != "temp" {
		view.schema = relation.Schema
	}
	view.skipTo("as")
	view.expect("as")
	start := view.at
	columns := view.query(nil)
	end := view.at
	view.take(";")
	view.expect("")
	if view.err != nil {
		if view.refusal() != nil {
			r.note(view.cause)
			r.fail(fmt.Errorf("in the view %s, %w", name, view.err))
		}
		return from, ""
	}
	if view.cause == "" {
		return from, ""
	}
	r.note(view.cause)
	from.columns = outputs(columns, names)
	if !view.changed {
		return from, ""
	}
	return from, fmt.Sprintf(" (with weir_view (%s) as (%s) select * from weir_view) ",
		strings.Join(quoted, ", "), render(view.tokens[start:end]))
}
