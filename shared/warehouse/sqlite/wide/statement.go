package wide

import (
	"cmp"
	"errors"
	"slices"
)

// statement parses a query or a change of rows, and returns the columns of its result. It passes over any other.
func (r *rewriter) statement(outer *scope) (result []*value, creates *Creation) {
	in := r.with(outer)
	switch {
	case r.seesQuery():
		result = r.compound(in, nil)
	case r.sees("insert", "replace"):
		result = r.insert(in)
	case r.sees("update", "delete"):
		result = r.update(in)
	case r.sees("create"):
		return r.create()
	default:
		return nil, nil
	}
	if !r.sees(";", "") {
		r.unexpected()
	}
	return result, nil
}

// create follows only CREATE TABLE AS. What other statements define is stored, and must suit other programs too.
func (r *rewriter) create() (result []*value, creates *Creation) {
	r.expect("create")
	temporary := r.take("temp") || r.take("temporary")
	if !r.take("table") {
		return nil, nil
	}
	optional := r.take("if", "not", "exists")
	schema, name := r.tableName()
	if temporary {
		schema = "temp"
	}
	schema = cmp.Or(schema, "main")
	head := written(r.tokens[:r.at])
	if !r.take("as") {
		return nil, nil
	}
	if existing, err := r.catalogue(schema, name); optional && err == nil && existing.Schema != "" {
		return nil, nil
	}
	start := r.at
	result = r.query(nil)
	query := render(r.tokens[start:r.at])
	return result, &Creation{Head: head, Table: quote(schema) + "." + quote(name), Query: query}
}

// target parses the table that a statement changes. It also returns the columns that an INSERT fills by default.
func (r *rewriter) target() (table *source, filled []*value) {
	schema, name := r.tableName()
	relation, err := r.catalogue(cmp.Or(schema, r.schema), name)
	if err != nil {
		r.fail(err)
	}
	table, subquery := r.columnsOf(relation, name)
	if subquery != "" {
		r.fail(errors.New("the view " + name + " is changed, and compares or computes it"))
	}
	if r.take("as") {
		table.name = r.next().name()
	}
	for i, column := range relation.Columns {
		if !column.Hidden && !column.Generated && i < len(table.columns) {
			filled = append(filled, table.columns[i])
		}
	}
	return table, filled
}

func (r *rewriter) insert(outer *scope) []*value {
	r.skipTo("into")
	r.expect("into")
	table, filled := r.target()
	if r.sees("(") {
		filled = table.pick(r.names())
	}
	if !r.take("default", "values") {
		r.storeAll(r.query(outer), filled)
	}
	in := &scope{outer: outer, sources: []*source{table, {name: "excluded", columns: table.columns}}}
	for r.take("on", "conflict") {
		// What comes before DO names an index.
		r.skipTo("do")
		r.expect("do")
		if !r.take("nothing") {
			r.expect("update", "set")
			r.assignments(in, table)
			r.grouping(in, nil)
		}
	}
	return r.returning(outer, table)
}

func (s *source) pick(names []string) (columns []*value) {
	for _, name := range names {
		columns = append(columns, cmp.Or(named(s.columns, name), &value{}))
	}
	return columns
}

func (r *rewriter) storeAll(values, into []*value) {
	for i := range min(len(values), len(into)) {
		r.store(values[i], into[i])
	}
}

// update parses an UPDATE or a DELETE.
func (r *rewriter) update(outer *scope) []*value {
	if !r.take("delete", "from") {
		r.expect("update")
	}
	if r.take("or") {
		r.next()
	}
	table, _ := r.target()
	r.skipTo("set", "where", "returning", "order", "limit")
	in := &scope{outer: outer, sources: []*source{table}}
	if r.take("set") {
		start := r.at
		r.skipToFrom()
		if r.take("from") {
			others := &scope{outer: outer}
			conditions := r.from(others)
			in.sources = append(in.sources, others.sources...)
			r.conditions(in, conditions)
			r.revisit(start, func() { r.assignments(in, table) })
		} else {
			r.at = start
			r.assignments(in, table)
		}
	}
	r.grouping(in, nil)
	return r.returning(outer, table)
}

func (r *rewriter) assignments(in *scope, table *source) {
	r.list(func() {
		names := r.names()
		if names == nil {
			names = []string{r.next().name()}
		}
		r.next()
		values := []*value{r.expression(in)}
		if len(names) > 1 {
			values = values[0].parts
		}
		r.storeAll(values, table.pick(names))
	})
}

func (r *rewriter) returning(outer *scope, table *source) []*value {
	if !r.take("returning") {
		return nil
	}
	return r.columns(&scope{outer: outer, sources: []*source{table}})
}

// Misjudged names a wide column that the definition of a trigger, a table or an index would take for text: in the
// trigger's statements, a CHECK, a generated column or an index's WHERE. SQLite runs those as they are stored. The name
// is empty if there is none.
func Misjudged(definition string, table Relation, catalogue Catalogue) string {
	r := newRewriter(definition, catalogue)
	r.inTrigger = true
	row, _ := r.columnsOf(table, "")
	in := &scope{}
	r.skipTo("table", "index", "trigger")
	if r.take("trigger") {
		in.sources = []*source{{name: "new", columns: row.columns}, {name: "old", columns: row.columns}}
		r.trigger(in)
	} else {
		// The table's name may stand before a column's.
		for _, t := range r.tokens {
			if r.tokens[min(t.index+1, len(r.tokens)-1)].word == "." {
				row.name = t.name()
			}
		}
		in.sources = []*source{row}
		for !r.sees("") {
			word := r.next().word
			if word == "where" {
				r.expression(in)
			} else if slices.Contains([]string{"check", "as"}, word) && r.sees("(") {
				r.operand(in)
			}
		}
	}
	if r.changed || r.err != nil {
		return r.cause
	}
	return ""
}

func (r *rewriter) trigger(in *scope) {
	r.skipTo("when", "begin")
	if r.take("when") {
		r.expression(in)
	}
	r.expect("begin")
	for !r.sees("end", "") {
		r.statement(in)
		r.expect(";")
	}
}
