package load

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/inside"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// conversion is the part of publish.Rows that every route shares: it fits a source to the table, and reports on it.
type conversion struct {
	source  source
	target  *publish.Target
	account *convert.Account
	// found is the table as it was when the attempt began. It is set by findTable, and plan by Fit.
	found publish.Found
	plan  *convert.Plan
}

func (c *conversion) findTable(ctx context.Context) (err error) {
	c.found, err = c.target.Find(ctx)
	return err
}

func (c *conversion) columnsIfMissing(table *warehouse.Table) ([]warehouse.Column, error) {
	return c.source.Mapping().ColumnsIfMissing(table, c.found)
}

func (c *conversion) Fit(table warehouse.Table) (_ publish.Shape, err error) {
	if c.plan, err = c.source.Mapping().PlanFor(table, c.found, c.target); err != nil {
		return publish.Shape{}, err
	}
	return c.plan.Shape(), nil
}

// foresee tells the target what is coming, once the source has chosen its columns.
func (c *conversion) foresee() error {
	if !c.found.Follows || c.found.Missing {
		return nil
	}
	shape, err := c.Fit(*c.found.Table)
	if err == nil {
		c.target.Foresee(*c.found.Table, shape)
	}
	return err
}

func (c *conversion) Tally() publish.Tally { return c.account.Inserted() }

func (c *conversion) Report() (publish.Report, error) {
	result, memo := c.source.Report()
	remarks := c.account.Report(&result, c.plan)
	encoded, err := json.Marshal(memo)
	return publish.Report{Result: result, Remarks: remarks, Memo: encoded}, err
}

// failure says how far a load came that published nothing.
func (c *conversion) failure(err error) jobs.Result {
	read, _ := c.source.Report()
	tally := &c.account.Tally
	alerts, _ := errors.AsType[publish.Mismatch](err)
	return jobs.Result{
		Rows:   &jobs.RowCounts{Read: tally.Read, Rejected: tally.Rejected, Filtered: tally.Filtered},
		Inputs: read.Inputs, Source: read.Source, Target: c.target.Place(), Alerts: alerts,
	}
}

// streamedRows pass through Weir within the transaction that publishes them.
type streamedRows struct {
	*conversion
	from convert.Source
}

func (s streamedRows) Open(_ context.Context, _ warehouse.Tx, table *warehouse.Table) ([]warehouse.Column, error) {
	if len(s.source.Mapping().Wanted) == 0 {
		// The files lack even a header.
		return nil, s.account.Judge()
	}
	return s.columnsIfMissing(table)
}

func (s streamedRows) Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	feed := convert.StartFeed(ctx, s.from, s.plan, s.account, time.Time{})
	defer feed.Stop()
	if s.target.SharesConnection() {
		feed.ReadAhead()
	}
	return feed.Insert(ctx, tx, s.target, into)
}

// copiedRows never leave the database.
type copiedRows struct {
	*conversion
	from *inside.Copy
}

func (c copiedRows) Open(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) ([]warehouse.Column, error) {
	if err := c.from.Open(ctx, tx, table); err != nil {
		return nil, err
	}
	return c.columnsIfMissing(table)
}

func (c copiedRows) Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	return c.from.Insert(ctx, tx, into, c.plan, c.account)
}
