package extract

import (
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Query is a step's table or query, as one statement.
type Query struct {
	// Name is for messages. For a table it is the table's, with its macros expanded.
	Name string
	SQL  string
	// Label names the source in a result.
	Label string
}

// NewQuery writes a job's source in a dialect.
func NewQuery(job jobs.Job, d warehouse.Dialect) (q Query, err error) {
	from := loadspec.Of(job.Step).From
	if from.Table != "" {
		if q.Name, err = job.Macros.Name(from.Table); err != nil {
			return q, fmt.Errorf("from.table: %w", err)
		}
		q.SQL = "select * from " + d.Table(q.Name)
	} else {
		query, err := steps.Bracketed(job.Macros, d, from.Query)
		if err != nil {
			return q, fmt.Errorf("from.query: %w", err)
		}
		q.Name, q.SQL = "from.query", "select * from "+query+" source"
	}
	where, err := steps.Bracketed(job.Macros, d, from.Where)
	if err != nil {
		return q, fmt.Errorf("from.where: %w", err)
	}
	if where != "" {
		q.SQL += " where " + where
	}
	switch {
	case from.Connection == "":
		q.Label = q.Name
	case from.Query != "":
		q.Label = from.Connection + ": a query"
	default:
		q.Label = from.Connection + ":" + q.Name
	}
	return q, nil
}
