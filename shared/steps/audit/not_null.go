package audit

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// NotNull lists columns that each need a value.
type NotNull []string

// formHints has a form suggest the columns of the table.
func (NotNull) formHints() string { return "columns" }

// Kind implements spec.TestDefinition.
func (NotNull) Kind() string { return "not_null" }

// Traits implements spec.TestDefinition.
func (list NotNull) Traits() spec.TestTraits {
	return spec.TestTraits{Columns: list, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (NotNull) Uses() spec.Uses { return spec.Uses{} }

// Check implements spec.TestDefinition.
func (list NotNull) Check(c spec.Checker, n *decode.Node, _ spec.Audited) {
	checkColumnList(c, n, list.Kind(), list)
}

// condition finds the rows in which any of the columns is NULL.
func (NotNull) condition(c *check) (rowTest, error) {
	columns, err := c.columns(c.Columns())
	var names, missing, counts []string
	for _, column := range columns {
		names = append(names, column.Name)
		missing = append(missing, column.sql+" is null")
		counts = append(counts, "count(*) - count("+column.sql+")")
	}
	test := rowTest{bad: strings.Join(missing, " or "), fault: "NULL in " + strings.Join(names, " or "), about: columns}
	if len(columns) > 1 {
		test.detail = func(ctx context.Context) (string, error) {
			nulls, err := c.audit.counts(ctx, "select "+strings.Join(counts, ", ")+" "+c.subject.from)
			for i, count := range nulls {
				names[i] += ": " + humanize.Comma(count)
			}
			return strings.Join(names, ", "), err
		}
	}
	return test, err
}
