// Package publish puts a load's rows in its table, or holds them until an audit does. It knows nothing of where the
// rows come from.
//
// A Target is the table. Deliver changes it and commits the load's receipt in one transaction, a publication, in which
// the publisher of the load's mode does the work: see append.go, replace.go, upsert.go, sync.go and scd2.go. If an audit covers
// the table, Deliver leaves the rows in a staging table, and the audit's transaction later publishes them in the same
// way.
package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Target is the table of one attempt of a load or a match.
type Target struct {
	destination
	Staging Staging
	Indexes Indexes

	step    *loadspec.Load
	memory  Memory
	creator creator
	holds   holds
	// summaryTable has its macros expanded.
	summaryTable string

	// receipt is set by Claim, and history by Find.
	receipt *receipts.Receipt
	history *history.History
	// shared is set by Find if the load may publish beside other appends, and mayAlter if it may first have to change
	// the table's columns, which needs the table to itself.
	shared, mayAlter bool
}

// Memory is what a kind of source keeps in the target's database from one cycle to the next, such as a watermark.
type Memory interface {
	// Remember is called in the transaction that publishes the rows, with the Memo of their Report.
	Remember(ctx context.Context, tx warehouse.Tx, memo json.RawMessage) error
	// Forget is called in the transaction that rolls them back.
	Forget(ctx context.Context, tx warehouse.Tx) error
}

// Open finds a job's database, and expands the names in its definition. It changes nothing.
func Open(ctx context.Context, site steps.Site, job jobs.Job, memory Memory) (*Target, error) {
	step := loadspec.Of(job.Step)
	to, err := newDestination(ctx, site, job, step.To)
	if err != nil {
		return nil, err
	}
	maker := creator{destination: to, layout: step.To.Layout}
	if step.Mode.Merges() {
		maker.key = step.Key
		maker.versioned = step.Mode == spec.SCD2
	}
	t := &Target{
		destination: to, step: step, memory: memory, creator: maker, holds: holds{to},
		Staging: Staging{to: to, creator: maker},
		Indexes: Indexes{to: to, rebuilds: step.To.RebuildIndexes && !job.Trial},
	}
	if step.Summary == nil {
		return t, nil
	}
	if t.summaryTable, err = to.expandName(step.Summary.To.Table); err != nil {
		return nil, fmt.Errorf("summary.to: %w", err)
	}
	return t, nil
}

// Place names the table with its connection.
func (t *Target) Place() string { return steps.Place(t.step.To.Connection, t.table) }

// SharesConnection tells whether the step's source may need the very connection that takes its rows. A trial has only
// one to each database that it changes.
func (t *Target) SharesConnection() bool {
	urls := t.job.Project.Connections
	return t.job.Trial && t.job.Step.LoadedFile() == "" &&
		slices.ContainsFunc(t.job.Step.Uses().Tables, func(use spec.TableUse) bool {
			return !use.Writes && urls[use.Connection] == urls[t.step.To.Connection]
		})
}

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
	// Follows is set if the table follows the step's columns, or will once the step has made it.
	Follows bool
}

// Describe finds the table, or else its template. Unlike Find, it changes nothing.
func (t *Target) Describe(ctx context.Context, reader warehouse.Reader) (found Found, err error) {
	if t.history, err = history.Find(ctx, reader, t.dialect, t.job); err != nil {
		return found, err
	}
	if found, err = t.describe(ctx, reader); err != nil {
		return found, err
	}
	if found.Missing {
		// Another cycle may yet make the table first, with other columns.
		found.Follows = t.step.NewColumns == loadspec.AddNew
		return found, nil
	}
	found.Follows, err = t.follows(ctx, reader, *found.Table)
	return found, err
}

func (t *Target) describe(ctx context.Context, reader warehouse.Reader) (found Found, err error) {
	if found.Table, err = warehouse.FindTarget(ctx, reader, t.table); found.Table != nil || err != nil {
		return found, err
	}
	found.Missing = true
	found.Table, err = t.creator.findTemplate(ctx, reader)
	return found, err
}

// Find describes the table, and makes ready to publish in it. It drops the rows that an earlier attempt has held.
func (t *Target) Find(ctx context.Context) (found Found, err error) {
	var held *hold
	err = t.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		if held, err = t.holds.read(ctx, reader); err == nil {
			found, err = t.Describe(ctx, reader)
		}
		return err
	})
	if err == nil && t.history == nil {
		t.history, err = history.Create(ctx, t.db, t.job)
	}
	if err == nil && held != nil {
		err = t.holds.drop(ctx)
	}
	// Appends that can tell their own rows apart need not wait for each other.
	appends := t.step.Mode != spec.Replace && !t.step.Mode.Merges() && t.job.Step.CopiesRows()
	t.shared = err == nil && !found.Missing && appends && !t.step.To.RebuildIndexes && hasLoadStamp(*found.Table)
	t.mayAlter = found.Follows
	return found, err
}
