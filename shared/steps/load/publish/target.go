// Package publish puts a load's rows in its table, or holds them until an audit does. It knows nothing of where the
// rows come from.
//
// A Target is the table. Publish changes it and commits the load's receipt in one transaction, by an exchange or a merge.
// Hold leaves the rows in a staging table, which an audit's transaction later publishes in just the same way.
package publish

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Target is the table of one attempt of a load or a match.
type Target struct {
	*spec.Load
	job     jobs.Job
	db      warehouse.Database
	dialect warehouse.Dialect
	memory  Memory
	// table, where and summaryTable have their macros expanded.
	table, where, summaryTable string

	// receipt is set by Claim, and history by Find.
	receipt *receipts.Receipt
	history *history.History
	// shared is set by Find if the load may publish beside other appends.
	shared bool
}

// Memory is what a kind of source keeps in the target's database from one cycle to the next, such as a watermark.
type Memory interface {
	// Remember is called in the transaction that publishes the rows, with the Memo of their Report.
	Remember(ctx context.Context, tx warehouse.Tx, memo json.RawMessage) error
	// Forget is called in the transaction that rolls them back.
	Forget(ctx context.Context, tx warehouse.Tx) error
}

// Open changes nothing.
func Open(ctx context.Context, site steps.Site, job jobs.Job, memory Memory) (_ *Target, err error) {
	t := &Target{Load: job.Step.AsLoad(), job: job, memory: memory}
	if t.db, err = site.Database(ctx, t.To.Connection); err != nil {
		return nil, err
	}
	t.dialect = t.db.Dialect()
	if t.table, err = t.expandName(t.To.Table); err != nil {
		return nil, fmt.Errorf("to.table: %w", err)
	}
	if t.where, err = steps.Bracketed(job.Macros, t.dialect, t.To.Where); err != nil {
		return nil, fmt.Errorf("to.where: %w", err)
	}
	if t.Summary == nil {
		return t, nil
	}
	if t.summaryTable, err = t.expandName(t.Summary.To.Table); err != nil {
		return nil, fmt.Errorf("summary.to: %w", err)
	}
	return t, nil
}

func (t *Target) expandName(template string) (string, error) {
	name, err := t.job.Macros.Name(template)
	for _, part := range warehouse.SplitName(name) {
		if err == nil {
			err = t.dialect.CheckName(part)
		}
	}
	return name, err
}

// Database is the one that the table is in.
func (t *Target) Database() warehouse.Database { return t.db }

// Name is the table as the step names it.
func (t *Target) Name() string { return t.table }

// Place names the table with its connection.
func (t *Target) Place() string { return steps.Place(t.To.Connection, t.table) }

// Claim fences the step's earlier attempts. The receipt says whether one of them has done the work.
func (t *Target) Claim(ctx context.Context) (_ *receipts.Receipt, err error) {
	t.receipt, err = receipts.Claim(ctx, t.db, t.job)
	return t.receipt, err
}

// Found is a table as it was when an attempt began.
type Found struct {
	// Table is the template if the table is Missing, and nil if there is no template either.
	Table   *warehouse.Table
	Missing bool
}

// Describe only reads.
func (t *Target) Describe(ctx context.Context, reader warehouse.Reader) (found Found, err error) {
	if found.Table, err = warehouse.Find(ctx, reader, t.table); found.Table != nil || err != nil {
		return found, err
	}
	found.Missing = true
	found.Table, err = t.findTemplate(ctx, reader)
	return found, err
}

// Find describes the table, and makes ready to publish in it. It drops the rows that an earlier attempt has held.
func (t *Target) Find(ctx context.Context) (found Found, err error) {
	var held *hold
	err = t.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		if t.history, err = history.Find(ctx, reader, t.dialect, t.job); err != nil {
			return err
		}
		if held, err = t.readHold(ctx, reader); err != nil {
			return err
		}
		found, err = t.Describe(ctx, reader)
		return err
	})
	if err == nil && t.history == nil {
		t.history, err = history.Create(ctx, t.db, t.job)
	}
	if err == nil && held != nil {
		err = t.dropHold(ctx)
	}
	// Appends that can tell their own rows apart need not wait for each other.
	t.shared = err == nil && !found.Missing && t.Mode != spec.Replace && !t.Mode.Merges() && t.job.Step.Match == nil &&
		!t.To.RebuildIndexes && hasLoadStamp(*found.Table)
	return found, err
}

func (t *Target) logf(format string, args ...any) {
	if t.job.Log != nil {
		fmt.Fprintf(t.job.Log, format+"\n", args...)
	}
}
