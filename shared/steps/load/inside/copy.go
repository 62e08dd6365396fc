// Package inside is the source of a load whose rows never leave the target's database.
//
// The source is read once, into a temporary table, so that all that is counted, checked and inserted is the same rows,
// even if they come from the target itself. Where that is so anyway, the rows go straight into the table.
package inside

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extract"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Copy is the source of one attempt. After Prepare, one transaction calls Open and then Insert.
type Copy struct {
	job     jobs.Job
	step    *loadspec.Load
	target  *publish.Target
	dialect warehouse.Dialect
	query   extract.Query
	mapping *convert.Mapping
	drift   *extract.Drift

	// Prepare sets these.
	found   publish.Found
	receipt *receipts.Receipt
	// materialized is set by Open, unless the rows go straight into the table.
	materialized *sourceRows
}

// New makes the source of a job. It reads nothing yet.
func New(job jobs.Job, target *publish.Target) (*Copy, error) {
	dialect := target.Database().Dialect()
	query, err := extract.NewQuery(job, dialect)
	if err != nil {
		return nil, err
	}
	mapping := convert.NewMapping(job, query.Name, target)
	return &Copy{
		job: job, step: loadspec.Of(job.Step), target: target, dialect: dialect, query: query, mapping: mapping,
		drift: extract.NewDrift(job, query, target),
	}, nil
}

// Mapping gives the columns to load, which are known once Open has run.
func (c *Copy) Mapping() *convert.Mapping { return c.mapping }

// Prepare checks a source table for drift. One that is missing fails later, unless its letter case is why.
func (c *Copy) Prepare(ctx context.Context, found publish.Found, receipt *receipts.Receipt) error {
	c.found, c.receipt = found, receipt
	if c.step.From.Table == "" {
		return nil
	}
	var source *warehouse.Table
	err := c.target.Database().Read(ctx, func(reader warehouse.Reader) (err error) {
		source, err = warehouse.FindTarget(ctx, reader, c.query.Name)
		return err
	})
	if source == nil || err != nil {
		return err
	}
	return c.drift.Check(ctx, source.Columns, found.Table)
}

// Open finds the source's columns, and materializes its rows unless they can go straight. table is nil if it is
// missing.
func (c *Copy) Open(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) error {
	c.materialized = nil
	c.query.Log(c.job.Log)
	if c.step.Model && c.job.Step.Traits().Fills.FollowsColumns {
		if err := steps.CheckUnions(ctx, tx, c.query.SQL); err != nil {
			return c.cannotRead(err)
		}
	}
	if straight, err := c.goesStraight(ctx, tx, table); straight || err != nil {
		return err
	}
	materialized := &sourceRows{}
	err := c.readSource(ctx, tx, func() (err error) {
		materialized.columns, materialized.count, err = tx.Materialize(ctx, c.query.SQL)
		return err
	})
	if err != nil {
		return c.cannotRead(err)
	}
	c.materialized = materialized
	return c.findSources(materialized.columns)
}

func (c *Copy) cannotRead(err error) error {
	return fmt.Errorf("cannot read %s: %w", c.query.PlaceOf(err), err)
}

// readSource runs the statement that reads the source. A policy on the target still applies to all the others.
func (c *Copy) readSource(ctx context.Context, tx warehouse.Tx, read func() error) error {
	if securer, ok := c.target.Database().(warehouse.RowSecurer); ok && extract.NeedsEveryRow(c.step) {
		return extract.ExplainPolicy(securer.RunUnfiltered(ctx, tx, read))
	}
	return read()
}

// Insert has the database copy the rows, and counts them in an account.
func (c *Copy) Insert(
	ctx context.Context, tx warehouse.Tx, into warehouse.Insertion, plan *convert.Plan, account *convert.Account,
) error {
	if c.materialized == nil {
		return c.copyStraight(ctx, tx, into, account)
	}
	s := &validation{
		tx: tx, dialect: c.dialect, target: c.target, log: c.job.Log, plan: plan, shape: plan.Shape(), account: account,
		materialized: *c.materialized, sources: c.mapping.Sources,
	}
	return s.insert(ctx, into)
}

// Report gives the source's part of the result, and what the next run needs to know.
func (c *Copy) Report() (jobs.Result, extracts.Memo) {
	result := jobs.Result{Source: c.query.Label}
	c.drift.Report(&result)
	return result, extracts.Memo{Shape: c.drift.Shape}
}

// findSources completes the mapping. It leaves out the source's own stamps, unless columns asks for one.
func (c *Copy) findSources(offered []warehouse.Column) error {
	c.mapping.Wanted, c.mapping.Sources = c.step.Listed(), nil
	unread, err := c.mapping.Unread(offered)
	if err != nil {
		return err
	}
	var others []loadspec.Column
	for _, source := range unread {
		name := source.Name
		if c.dialect.Stored(name) != name {
			name = c.dialect.Quote(name)
		}
		others = append(others, loadspec.Column{Name: name, From: loadspec.OneOf(source.Name)})
	}
	if err := c.mapping.Admit(c.query.Name, others, c.found.Table); err != nil {
		return err
	}
	if len(c.mapping.Wanted) == 0 {
		return fmt.Errorf("%s has no column to load", c.query.Name)
	}
	for _, want := range c.mapping.Wanted {
		at, err := c.mapping.FindSource(offered, want)
		if err != nil {
			return err
		}
		c.mapping.Sources = append(c.mapping.Sources, offered[at])
	}
	if !c.step.Model {
		return nil
	}
	return c.declare()
}

// declare gives the wanted columns what a model's settings say of them.
func (c *Copy) declare() error {
	for _, declared := range c.step.Columns {
		at, err := c.mapping.FindSource(c.mapping.Sources, declared)
		if err != nil {
			return fmt.Errorf("columns: %w", err)
		}
		c.mapping.Wanted[at].Type, c.mapping.Wanted[at].Required = declared.Type, declared.Required
	}
	return nil
}
