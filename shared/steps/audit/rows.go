package audit

import (
	"context"

	"github.com/weir-etl/weir/shared/steps"
)

func rowsQuery(c *check) ([]query, error) {
	q, err := c.query("", c.Rows)
	return []query{q}, err
}

// badRows counts the rows of the user's own query.
func badRows(ctx context.Context, c *check) (found outcome, err error) {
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
