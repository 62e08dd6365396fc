package extract

import (
	"cmp"
	"fmt"
	"io"
	"strings"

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
	// written is a query as the step has it, with its macros expanded. inFile is set if Name is its file.
	written string
	inFile  bool
}

// only gives a table's query with a list of columns in place of its star.
func (q Query) only(list string) Query {
	q.SQL = "select " + list + strings.TrimPrefix(q.SQL, "select *")
	return q
}

// PlaceOf names the source in the error of reading it, with the line of the fault if that is known.
func (q Query) PlaceOf(err error) string {
	switch line, known := warehouse.LineOfFault(err, q.written); {
	case !known:
		return q.Name
	case q.inFile:
		return fmt.Sprintf("%s:%d", q.Name, line)
	default:
		return fmt.Sprintf("line %d of %s", line, q.Name)
	}
}

// Log writes a query to a log, which may be nil.
func (q Query) Log(to io.Writer) {
	if q.written != "" && to != nil {
		fmt.Fprintf(to, "%s:\n%s\n", q.Name, strings.TrimSpace(q.written))
	}
}

// NewQuery writes a job's source in a dialect.
func NewQuery(job jobs.Job, d warehouse.Dialect) (q Query, err error) {
	step := loadspec.Of(job.Step)
	from := step.From
	if from.Table != "" {
		if q.Name, err = job.Macros.Name(from.Table); err != nil {
			return q, fmt.Errorf("from.table: %w", err)
		}
		q.SQL = "select * from " + d.Table(q.Name)
		if step.Replica != nil && step.Replica.Only {
			q.SQL = "select * from only " + d.Table(q.Name)
		}
	} else {
		query, err := steps.Bracketed(job.Macros, d, from.Query)
		if err != nil {
			return q, fmt.Errorf("from.query: %w", err)
		}
		q.Name, q.SQL = cmp.Or(from.QueryFile, "from.query"), "select * from "+query+" source"
		q.written, _ = job.Macros.SQL(from.Query, d.Engine, d.Text) // Bracketed has expanded it
		q.inFile = from.QueryFile != ""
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
		q.Label = from.Connection + ": " + cmp.Or(from.QueryFile, "a query")
	default:
		q.Label = from.Connection + ":" + q.Name
	}
	return q, nil
}
