package audit

import (
	"cmp"
	"context"
	"errors"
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
	// err says why the connection cannot be read.
	err error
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
	all, err := warehouse.All(ctx, s.reader, sql)
	if err != nil {
		return nil, err
	}
	numbers := make([]int64, len(all[0]))
	for i, value := range all[0] {
		if numbers[i], err = strconv.ParseInt(warehouse.Text(value), 10, 64); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// each visits the rows of a query, until visit fails.
func (s *source) each(ctx context.Context, sql string, visit func([]*string) error) error {
	result, err := s.reader.Query(ctx, sql)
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
	result, err := q.reader.Query(ctx, q.dialect.Limit("select * "+q.from(), 0))
	if err != nil {
		return nil, err
	}
	return result.Columns(), result.Close()
}

// exactSQL is the whole query, with exact arithmetic.
func (q query) exactSQL() (string, error) { return q.exact("select * " + q.from()) }
