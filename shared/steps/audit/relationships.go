package audit

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Relationships needs each value of a column to be in another table. It ignores NULL.
type Relationships struct {
	// Column is checked.
	// On a form: The column to check.
	Column string `json:"column" form:"columns"`
	// To is the table that must hold each value.
	To string `json:"to" form:"tables"`
	// Field is the column of To that holds them.
	Field string `json:"field"`
}

// Kind implements spec.TestDefinition.
func (*Relationships) Kind() string { return "relationships" }

// Traits implements spec.TestDefinition.
func (r *Relationships) Traits() spec.TestTraits {
	return spec.TestTraits{Columns: []string{r.Column}, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (r *Relationships) Uses() spec.Uses {
	columns := func() []spec.ColumnUse { return []spec.ColumnUse{{Name: r.Field}} }
	return spec.Uses{Tables: []spec.TableUse{{Table: r.To, Columns: columns}}}
}

// Check implements spec.TestDefinition.
func (r *Relationships) Check(c spec.Checker, n *decode.Node, _ spec.Audited) {
	c.Name(n, "column", r.Column)
	c.Name(n, "to", r.To)
	c.Name(n, "field", r.Field)
}

// run counts the rows whose value is neither NULL nor in the other table. It has a query of its own,
// since within the shared scan the database could not join the tables.
func (r *Relationships) run(ctx context.Context, c *check) (outcome, error) {
	link, err := c.link(ctx, r)
	if err != nil {
		return outcome{}, err
	}
	test := link.test()
	test.suspects, test.err = c.audit.count(ctx, c.subject.from+" and "+test.bad)
	return c.judgeRows(ctx, test)
}

// link is a column of the subject, and the column of another table that should hold its values.
type link struct {
	*source
	child, parent column
	// to names the other table, and from reads it under an alias, which lets a table refer to itself.
	to, from string
}

func (c *check) link(ctx context.Context, related *Relationships) (l link, err error) {
	l.source = c.audit.source
	if l.child, err = c.column(c.subject.described, c.subject.Table, related.Column); err != nil {
		return l, err
	}
	if l.to, err = c.macros.Name(related.To); err != nil {
		return l, err
	}
	table, err := l.reader.Describe(ctx, l.to)
	if err != nil {
		return l, err
	}
	if l.parent, err = c.column(table, l.to, related.Field); err != nil {
		return l, err
	}
	// SQLite would take the code 0551 for the number 551.
	if a, b := l.child.Type.Kind, l.parent.Type.Kind; a == rows.Text && b.Numeric() || a.Numeric() && b == rows.Text {
		return l, fmt.Errorf("%s is %s but %s.%s is %s; give them one type", l.child.Name, a, l.to, l.parent.Name, b)
	}
	l.from = "from " + table.SQL + " weir_parent where 1 = 1"
	l.parent.sql = "weir_parent." + l.dialect.Quote(l.parent.Name)
	return l, nil
}

func (l link) test() rowTest {
	return rowTest{
		bad:   l.absent(l.child.sql, l.parent.sql, l.from),
		fault: fmt.Sprintf("%s not in %s.%s", l.child.Name, l.to, l.parent.Name), about: []column{l.child},
	}
}

// absent is the condition that value is not NULL, and that no row of "from ... where ..." has it as its field.
func (l link) absent(value, field, from string) string {
	search := warehouse.Search{Value: value, Field: field, From: from, Child: l.child.Column, Parent: l.parent.Column}
	return l.dialect.Absent(search)
}
