package audit

import (
	"context"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Rows is a query that returns the bad rows.
type Rows string

// formHints gives the query several lines on a form.
func (Rows) formHints() string { return "lines" }

// Kind implements spec.TestDefinition.
func (Rows) Kind() string { return "rows" }

// Traits implements spec.TestDefinition.
func (Rows) Traits() spec.TestTraits { return spec.TestTraits{OwnSource: true, MayBeRenamed: true} }

// Uses implements spec.TestDefinition.
func (sql Rows) Uses() spec.Uses { return spec.Uses{Tables: []spec.TableUse{{SQL: string(sql)}}} }

// Check implements spec.TestDefinition.
func (sql Rows) Check(c spec.Checker, n *decode.Node, in spec.Audited) {
	c.Query(n, string(sql), in.Engines)
}

func (sql Rows) queries(c *check) ([]query, error) {
	q, err := c.query("", string(sql))
	return []query{q}, err
}

// run counts the rows of the user's own query.
func (Rows) run(ctx context.Context, c *check) (found outcome, err error) {
	q := c.queries[0]
	columns, err := q.columns(ctx)
	if err != nil {
		return found, err
	}
	c.audit.see(columns)
	bad, err := q.count(ctx, q.from())
	if err != nil {
		return found, err
	}
	found = counted(bad)
	found.message = steps.Count(bad, "bad row")
	if !found.failed {
		return found, nil
	}
	var order []string
	for i, column := range columns {
		if key := q.dialect.ResultKey(column, i+1); key != "" && !q.Ordered {
			order = append(order, key)
		}
	}
	found.sample, err = c.sample(ctx, "select * from "+q.Subquery()+" weir_query", order)
	return found, err
}

// listsBadRows is true of a check whose query returns rows, and not counts or sums.
func (c *check) listsBadRows() bool {
	_, is := c.Definition.(*Rows)
	return is
}
