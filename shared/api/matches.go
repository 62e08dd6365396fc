package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps/match"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Matches is a page of the rows that a match step wrote in one run, as its table has them now.
type Matches struct {
	Table string `json:"table"`
	QueryResult
	More bool `json:"more"`
	// Held is set, and there are no rows, if the results have not been published.
	Held *jobs.Hold `json:"held,omitempty"`
}

// MatchesQuery selects a page of the rows that a match wrote.
type MatchesQuery struct {
	StepPath
	Offset int `query:"offset" minimum:"0" maximum:"100000"`
	Limit  int `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

var GetMatches = define(Endpoint{
	Name: "matches", Method: http.MethodGet, Path: stepPath + "/matches", Role: RowReader,
	Summary: "A page of the rows that a match wrote",
}, getMatches)

func getMatches(ctx context.Context, c call, in MatchesQuery) (page Matches, err error) {
	job, err := c.Engine.Queries.LastJob(ctx, in.step())
	if err != nil {
		return page, err
	}
	if job.Step == nil || job.Step.Kind() != match.Kind.Definition.Kind() {
		return page, invalid(fmt.Errorf("%s is not a match", in.step()))
	}
	to := job.Step.Traits().Fills
	if page.Table, err = job.Macros.Name(to.Table); err != nil {
		return page, err
	}
	attempts, err := c.Engine.Queries.Attempts(ctx, in.step())
	if err != nil {
		return page, err
	}
	if hold := attempts[len(attempts)-1].Held; hold != nil && hold.Published.IsZero() {
		page.Held = hold
		page.QueryResult = QueryResult{Columns: []string{}, Rows: [][]*string{}}
		return page, nil
	}
	err = c.Runner.Read(ctx, job.Project, to.Connection, func(reader warehouse.Reader) error {
		table, err := reader.Describe(ctx, page.Table)
		if err != nil {
			return err
		}
		query, err := matchesSQL(reader.Dialect(), table, receipts.LoadOf(job))
		if err == nil {
			page.QueryResult, err = c.collect(ctx, reader, reader.Dialect().Limit(query, in.Offset+in.Limit+1),
				in.Offset)
		}
		return err
	})
	if err != nil {
		return page, &refusal.Error{
			Ground: refusal.Conflict, Message: fmt.Sprintf("cannot read %s: %s", page.Table, err),
		}
	}
	// A column that both sides have is named after its side too.
	hidden := sight.Of(ctx).HiddenFrom(job.Step)
	for _, name := range page.Columns {
		for rest, more := name, true; more; _, rest, more = strings.Cut(rest, "_") {
			if hidden.Has(rest) {
				hidden = append(hidden, name)
			}
		}
	}
	hidden.Values(page.Columns, page.Rows...)
	page.More = len(page.Rows) > in.Limit
	page.Rows = page.Rows[:min(len(page.Rows), in.Limit)]
	return page, nil
}

// matchesSQL selects the rows of one load. The table has no key, so it sorts by every column that any database can.
func matchesSQL(dialect warehouse.Dialect, table warehouse.Table, load int64) (string, error) {
	stamp, found := table.Column("etl_load")
	if !found {
		return "", errors.New("it has no column etl_load, to tell which rows are this run's")
	}
	var names, order []string
	for _, column := range table.Columns {
		if strings.HasPrefix(strings.ToLower(column.Name), "etl_") {
			continue
		}
		names = append(names, dialect.Quote(column.Name))
		if column.Type.Kind != rows.Other {
			order = append(order, dialect.Quote(column.Name))
		}
	}
	return fmt.Sprintf("select %s from %s where %s = %d order by %s",
		strings.Join(names, ", "), table.SQL, dialect.Quote(stamp.Name), load, strings.Join(order, ", ")), nil
}
