package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// source is one connection, as the audit sees it.
type source struct {
	db      warehouse.Database
	reader  warehouse.Reader
	dialect warehouse.Dialect
	// log takes each query of a check or report.
	log io.Writer
	// err says why the connection cannot be read.
	err error
}

// ask logs a query, and runs it.
func (s *source) ask(ctx context.Context, sql string) (warehouse.Rows, error) {
	fmt.Fprintf(s.log, "%s;\n", sql)
	return s.reader.Query(ctx, sql)
}

// connection finds the source that a check names, which by default is the audit's.
func (a *audit) connection(name string) (*source, error) {
	s := a.sources[cmp.Or(name, a.job.Step.Audit.Connection)]
	return s, s.err
}

// exact makes a query's arithmetic exact, where the engine's is not.
func (s *source) exact(sql string) (string, error) {
	return steps.Exact(s.reader, sql)
}

// count counts the rows of "from ...".
func (s *source) count(ctx context.Context, from string) (int64, error) {
	counts, err := s.counts(ctx, "select count(*) "+from)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// counts runs a query that returns one row of whole numbers.
func (s *source) counts(ctx context.Context, sql string) ([]int64, error) {
	var numbers []int64
	err := s.each(ctx, sql, func(row []*string) error {
		for _, value := range row {
			number, err := strconv.ParseInt(warehouse.Text(value), 10, 64)
			if err != nil {
				return err
			}
			numbers = append(numbers, number)
		}
		return nil
	})
	return numbers, err
}

// each visits the rows of a query, until visit fails.
func (s *source) each(ctx context.Context, sql string, visit func([]*string) error) error {
	result, err := s.ask(ctx, sql)
	if err != nil {
		return err
	}
	for err == nil && result.Next() {
		err = visit(result.Values())
	}
	return errors.Join(err, result.Close())
}

// query is a user's own SELECT.
type query struct {
	*source
	sqltext.Statement
}

func (r reading) query(connection, template string) (q query, err error) {
	if q.source, err = r.audit.connection(connection); err != nil {
		return q, err
	}
	text, err := r.macros.SQL(template, q.dialect.Engine, q.dialect.Text)
	if err == nil {
		q.Statement, err = sqltext.Query(text, q.dialect.Engine)
	}
	return q, err
}

// from gives the query as the FROM clause of another, where the database accepts nothing but a SELECT.
func (q query) from() string { return "from (" + q.Text + ") weir_query" }

func (q query) columns(ctx context.Context) ([]warehouse.Column, error) {
	result, err := q.ask(ctx, q.dialect.Limit("select * "+q.from(), 0))
	if err != nil {
		return nil, err
	}
	return result.Columns(), result.Close()
}

// exactSQL is the whole query, with exact arithmetic.
func (q query) exactSQL() (string, error) { return q.exact("select * " + q.from()) }
